"""The rows of a sparse table, stored so that many can be fetched and added up at once."""

from functools import cached_property
from typing import NamedTuple

import tensorflow as tf
from scipy import sparse

from tftm.tensors.bags import Bags, ranges


def scatter(values: tf.Tensor, indices: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Return `size` zeros with `values` at `indices`. `tf.scatter_nd` takes six times as long."""
    return tf.math.unsorted_segment_sum(values, indices, size)


class Entries(NamedTuple):
    """The stored entries of a sparse [terms, columns] table, sorted by term, then by column."""

    term: tf.Tensor
    column: tf.Tensor
    value: tf.Tensor

    @classmethod
    def of_matrix(cls, matrix: sparse.sparray) -> Entries:
        entries = sparse.csr_array(matrix).sorted_indices().tocoo()
        term, column = (tf.constant(part.astype("int32")) for part in entries.coords)
        return cls(term, column, tf.constant(entries.data.astype("float32")))

    def only(self, wanted: tf.Tensor) -> Entries:
        kept = tf.where(wanted)
        return Entries(*(tf.gather_nd(part, kept) for part in self))


class RowBlocks(NamedTuple):
    """The blocks of a `SparseRows` table that belong to the terms of some bags."""

    document: tf.Tensor  # [blocks] ascending
    factor: tf.Tensor  # [blocks] the term's value in its bag
    column: tf.Tensor  # [blocks, width]
    value: tf.Tensor  # [blocks, width]


class SparseRows:
    """A sparse [terms, columns] table whose rows are cut into blocks of `width` entries.

    `tf.gather` takes about as long to fetch a block as one number. A row's last block is padded
    with zeros in the last column.
    """

    def __init__(self, entries: Entries, n_terms: int, n_columns: int, width: int = 1) -> None:
        term, column, value = entries
        self._n_columns, self._width = n_columns, width
        lengths = tf.math.bincount(term, minlength=n_terms)
        self._n_blocks = (lengths + width - 1) // width
        self._starts = tf.cumsum(self._n_blocks, exclusive=True)
        padding = tf.cumsum(self._n_blocks * width - lengths, exclusive=True)
        indices = tf.range(tf.size(term)) + tf.gather(padding, term)
        size, last = tf.reduce_sum(self._n_blocks) * width, self._n_columns - 1
        columns = last + scatter(column - last, indices, size)
        self._column = tf.reshape(columns, [-1, width])
        self._value = tf.reshape(scatter(value, indices, size), [-1, width])

    def blocks(self, bags: Bags) -> RowBlocks:
        """Fetch the row of each entry's term."""
        n_blocks = tf.gather_nd(self._n_blocks, bags.term[:, None])
        nonempty = tf.where(n_blocks > 0)
        starts = tf.gather(self._starts, tf.gather_nd(bags.term, nonempty))
        block, owner = ranges(starts, tf.gather_nd(n_blocks, nonempty))
        entry = tf.gather(nonempty, owner)
        return RowBlocks(
            tf.gather_nd(bags.document, entry),
            tf.gather_nd(bags.value, entry),
            tf.gather(self._column, block),
            tf.gather(self._value, block),
        )

    def product(self, bags: Bags) -> tf.Tensor:
        """Return the [documents, columns] product of the bags with this table."""
        blocks = self.blocks(bags)
        offsets = tf.searchsorted(blocks.document, tf.range(bags.n_documents + 1), out_type="int64")
        # Unlike other bincounts, this one adds in order on any number of cores.
        sums = tf.raw_ops.RaggedBincount(
            splits=offsets * self._width,
            values=tf.reshape(blocks.column, [-1]),
            size=self._n_columns,
            weights=tf.reshape(blocks.value * blocks.factor[:, None], [-1]),
        )
        return tf.ensure_shape(sums, [None, self._n_columns])

    def entries(self, term: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
        """Return the table's values at `[term, column]`. The two shapes broadcast."""
        keys, values = self._by_key
        wanted = self._key(term, column)
        index = tf.reshape(tf.searchsorted(keys, tf.reshape(wanted, [-1])), tf.shape(wanted))
        return tf.where(tf.gather(keys, index) == wanted, tf.gather(values, index), 0.0)

    @cached_property
    def _by_key(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the entries' sorted keys and their values, which only explanations need.

        An extra last key keeps the result of every search in bounds.
        """
        with tf.init_scope():
            _, term = ranges(self._starts, self._n_blocks)
            keys = tf.reshape(self._key(term[:, None], self._column), [-1])
            values = tf.reshape(self._value, [-1])
            return tf.pad(keys, [[0, 1]], constant_values=tf.int64.max), tf.pad(values, [[0, 1]])

    def _key(self, term: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
        return tf.cast(term, tf.int64) * self._n_columns + tf.cast(column, tf.int64)
