"""A batch of texts as tensors: as a sequence of tokens, and as bags of words."""

from typing import NamedTuple

import tensorflow as tf


class Tokens(NamedTuple):
    """The tokens of a batch of documents, laid end to end."""

    term: tf.Tensor  # [tokens] int32 in reading order; -1 for an unknown word
    document: tf.Tensor  # [tokens] int32, ascending
    n_documents: tf.Tensor
    key: tf.Tensor = None  # [tokens] int64 hash of the word, known or not; 0 unless from a string
    is_form_match: tf.Tensor = None  # [tokens] whether the term is an out-of-vocabulary match
    vector: tf.Tensor = None  # [documents, width] from an encoder
    word_vector: tf.Tensor = None  # [tokens, width] of each word alone, while explaining

    @classmethod
    def of_offsets(cls, terms: tf.Tensor, offsets: tf.Tensor, *others: tf.Tensor) -> Tokens:
        """Build a batch in which document `d` has `terms[offsets[d] : offsets[d + 1]]`."""
        offsets = tf.cast(offsets, tf.int32)
        lengths = offsets[1:] - offsets[:-1]
        _, document = ranges(tf.zeros_like(lengths), lengths)
        return cls(tf.convert_to_tensor(terms, tf.int32), document, tf.size(lengths), *others)

    def count(self, marked: tf.Tensor) -> tf.Tensor:
        """Return how many marked tokens each document holds."""
        ones = tf.cast(marked, tf.int32)
        return tf.math.unsorted_segment_sum(ones, self.document, self.n_documents)

    def lengths(self) -> tf.Tensor:
        offsets = tf.searchsorted(self.document, tf.range(self.n_documents + 1))
        return offsets[1:] - offsets[:-1]

    def known_share(self) -> tf.Tensor:
        """Return the share of each document's tokens that have a term, or 0 if it is empty."""
        known, lengths = self.count(self.term >= 0), self.lengths()
        return tf.math.divide_no_nan(tf.cast(known, tf.float32), tf.cast(lengths, tf.float32))


class Bags(NamedTuple):
    """A sparse [documents, terms] matrix in coordinate form.

    A document's entries are in order of first use, so that sums over them come out the same in any
    batch.
    """

    document: tf.Tensor  # [entries] int32, ascending
    term: tf.Tensor  # [entries] int32
    value: tf.Tensor  # [entries] float32; counts, until a scorer replaces them
    n_documents: tf.Tensor
    token: tf.Tensor = None  # [kept tokens, 1] indices into the batch's tokens
    entry: tf.Tensor = None  # [kept tokens] the entry that counts each token

    @classmethod
    def of_tokens(cls, tokens: Tokens, n_terms: int) -> Bags:
        """Count the terms whose id is below `n_terms`."""
        kept = tf.where((tokens.term >= 0) & (tokens.term < n_terms))
        keys = tf.cast(tokens.document, tf.int64) * n_terms + tf.cast(tokens.term, tf.int64)
        keys, entry, count = tf.unique_with_counts(tf.gather_nd(keys, kept))
        document = tf.truncatediv(keys, n_terms)
        term, value = tf.cast(keys - document * n_terms, tf.int32), tf.cast(count, tf.float32)
        return cls(tf.cast(document, tf.int32), term, value, tokens.n_documents, kept, entry)

    def only(self, wanted: tf.Tensor) -> Bags:
        """Keep the `wanted` entries. The result has no link to tokens, so `to_tokens` fails."""
        kept = tf.where(wanted)
        document, term, value = (tf.gather_nd(column, kept) for column in self[:3])
        return Bags(document, term, value, self.n_documents)

    def sums(self, values: tf.Tensor) -> tf.Tensor:
        """Add up [entries, ...] values within each document."""
        sums = tf.math.segment_sum(values, self.document)
        missing = [[0, self.n_documents - tf.shape(sums)[0]]]
        return tf.pad(sums, missing + [[0, 0]] * (values.shape.rank - 1))

    def lengths(self, values: tf.Tensor) -> tf.Tensor:
        """Return the Euclidean norm of each document's values."""
        # Use float64, since float32 roots differ in the last bit with a text's place in the batch.
        return tf.cast(tf.sqrt(self.sums(tf.square(tf.cast(values, tf.float64)))), tf.float32)

    def times(self, rows: tf.Tensor) -> tf.Tensor:
        """Return the product of this matrix with the dense [terms, k] matrix `rows`."""
        # This op is several times as fast as tf.sparse.sparse_dense_matmul, but it crashes on an
        # empty matrix, so a spare last document always holds one entry.
        indices = tf.concat([tf.stack([self.document, self.term], 1), [[self.n_documents, 0]]], 0)
        matrix = tf.raw_ops.SparseTensorToCSRSparseMatrix(
            indices=tf.cast(indices, tf.int64),
            values=tf.pad(self.value, [[0, 1]]),
            dense_shape=tf.cast(tf.stack([self.n_documents + 1, tf.shape(rows)[0]]), tf.int64),
        )
        product = tf.raw_ops.SparseMatrixMatMul(a=matrix, b=rows)
        return tf.ensure_shape(product, [None, rows.shape[1]])[:-1]

    def to_tokens(self, values: tf.Tensor, tokens: Tokens) -> tf.Tensor:
        """Spread [entries, k] values to [tokens, k].

        A token gets its entry's values, or zeros if it was not counted.
        """
        shape = tf.cast(tf.stack([tf.size(tokens.term), tf.shape(values)[1]]), tf.int64)
        return tf.scatter_nd(self.token, tf.gather(values, self.entry), shape)


_HIGH_BITS_UNIT = 2**32


def ranges(starts: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Concatenate int32 ranges, and also return the index of the range that each number is from.

    For example, starts [5, 0] and lengths [2, 1] give [5, 6, 0] and [0, 0, 1].
    """
    # The range's index is carried in the high bits, at a tenth of the cost of `tf.repeat`.
    rows = tf.cast(tf.range(tf.size(starts)), tf.int64)
    first = rows * _HIGH_BITS_UNIT + tf.cast(starts, tf.int64)
    limits = first + tf.cast(lengths, tf.int64)
    packed = tf.raw_ops.RaggedRange(starts=first, limits=limits, deltas=1).rt_dense_values
    return tf.cast(packed, tf.int32), tf.cast(tf.bitwise.right_shift(packed, 32), tf.int32)
