"""A batch of texts in the graph: as tokens, and as bags of terms."""

from typing import NamedTuple

import tensorflow as tf


class Tokens(NamedTuple):
    term: tf.Tensor  # [tokens] int32 in reading order; -1 for an unknown word
    document: tf.Tensor  # [tokens] int32, ascending
    n_documents: tf.Tensor
    key: tf.Tensor = None  # [tokens] int64 hash of the word, known or not; 0 unless from a string
    guessed: tf.Tensor = None  # [tokens] whether a new word stands for its term
    vector: tf.Tensor = None  # [documents, width] from an encoder
    word_vector: tf.Tensor = None  # [tokens, width] of each word alone, while explaining

    @classmethod
    def of_offsets(cls, terms: tf.Tensor, offsets: tf.Tensor, *others: tf.Tensor) -> "Tokens":
        offsets = tf.cast(offsets, tf.int32)
        document = tf.searchsorted(offsets[1:], tf.range(tf.size(terms)), side="right")
        return cls(tf.convert_to_tensor(terms, tf.int32), document, tf.size(offsets) - 1, *others)

    def count(self, marked: tf.Tensor) -> tf.Tensor:
        """How many marked tokens each document holds."""
        running = tf.pad(tf.cumsum(tf.cast(marked, tf.int32)), [[1, 0]])
        bounds = tf.gather(running, self._offsets())
        return bounds[1:] - bounds[:-1]

    def known_share(self) -> tf.Tensor:
        offsets = self._offsets()
        known, lengths = self.count(self.term >= 0), offsets[1:] - offsets[:-1]
        return tf.math.divide_no_nan(tf.cast(known, tf.float32), tf.cast(lengths, tf.float32))

    def _offsets(self) -> tf.Tensor:
        return tf.searchsorted(self.document, tf.range(self.n_documents + 1))


class Bags(NamedTuple):
    """A sparse [documents, terms] matrix. A document's entries are in order of first use, so that
    sums over them come out the same in any batch."""

    document: tf.Tensor  # [entries] int32, ascending
    term: tf.Tensor  # [entries] int32
    value: tf.Tensor  # [entries] float32; counts, until a scorer replaces them
    n_documents: tf.Tensor
    token: tf.Tensor  # [kept tokens] places in the batch's tokens
    entry: tf.Tensor  # [kept tokens] each one's entry

    @classmethod
    def of_tokens(cls, tokens: Tokens, n_terms: int) -> "Bags":
        """Counts of the terms whose id is below `n_terms`."""
        kept = tf.where((tokens.term >= 0) & (tokens.term < n_terms))[:, 0]
        term, document = (tf.cast(tf.gather(column, kept), tf.int64) for column in tokens[:2])
        keys, entry, count = tf.unique_with_counts(tf.bitwise.left_shift(document, 32) + term)
        document = tf.cast(tf.bitwise.right_shift(keys, 32), tf.int32)
        value = tf.cast(count, tf.float32)
        return cls(document, tf.cast(keys, tf.int32), value, tokens.n_documents, kept, entry)

    def only(self, wanted: tf.Tensor) -> "Bags":
        """Some of the entries, for sums and products alone: the link to tokens is not kept up."""
        kept = tf.reshape(tf.where(wanted), [-1])
        document, term, value = (tf.gather(column, kept) for column in self[:3])
        return self._replace(document=document, term=term, value=value)

    def sums(self, values: tf.Tensor) -> tf.Tensor:
        """Add up [entries, ...] values within each document."""
        sums = tf.math.segment_sum(values, self.document)
        missing = [[0, self.n_documents - tf.shape(sums)[0]]]
        return tf.pad(sums, missing + [[0, 0]] * (values.shape.rank - 1))

    def times(self, rows: tf.Tensor, row_of_entry: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
        """For each document, the sum over its entries of value × that entry's row."""
        # Several times as fast as tf.sparse.sparse_dense_matmul, but it crashes on an empty
        # matrix, so a spare last document always holds one entry.
        places = tf.concat([tf.stack([self.document, row_of_entry], 1), [[self.n_documents, 0]]], 0)
        matrix = tf.raw_ops.SparseTensorToCSRSparseMatrix(
            indices=tf.cast(places, tf.int64),
            values=tf.pad(values, [[0, 1]]),
            dense_shape=tf.cast(tf.stack([self.n_documents + 1, tf.shape(rows)[0]]), tf.int64),
        )
        product = tf.raw_ops.SparseMatrixMatMul(a=matrix, b=rows)
        return tf.ensure_shape(product, [None, rows.shape[1]])[:-1]

    def to_tokens(self, values: tf.Tensor, tokens: Tokens) -> tf.Tensor:
        """[entries, k] values as [tokens, k]: each token gets its entry's, or 0 if not kept."""
        shape = tf.cast(tf.stack([tf.size(tokens.term), tf.shape(values)[1]]), tf.int64)
        return tf.scatter_nd(self.token[:, None], tf.gather(values, self.entry), shape)
