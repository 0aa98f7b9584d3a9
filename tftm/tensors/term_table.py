"""A sparse [terms, columns] table, arranged for fast products with bags of terms."""

from functools import reduce
from operator import add

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.tensors.bags import Bags
from tftm.tensors.sparse_rows import Entries, SparseRows, scatter

_ALL_DENSE_BELOW, _ALL_DENSE_WIDTH = 4_000_000, 128  # entries, and columns
# Adding a dense row costs about as much as adding one stored entry in this many.
_DENSE_ABOVE_FILL = 8
_BLOCK, _BLOCKS_ABOVE_LENGTH = 8, 3  # entries a block, where the mean row is long enough to gain


class TermTable:
    """Well-filled terms get a dense row. The others keep their entries, so memory stays within
    a constant of the number of entries.

    Most of a large vocabulary's labels have no entry at all. Such columns then share slot 0, and
    `slot` gives each column's. Otherwise it is None, and each column is its own slot.
    """

    def __init__(
        self, term: tf.Tensor, column: tf.Tensor, value: tf.Tensor, n_terms: int, n_columns: int
    ) -> None:
        """The entries must be in order of term, then of column. Later terms have none."""
        self.n_terms, self.slot, self.n_slots = n_terms, None, n_columns
        used = tf.math.bincount(column, minlength=n_columns) > 0
        if 2 * _count(used, n_columns) < n_columns:
            self.slot = tf.where(used, tf.cumsum(tf.cast(used, tf.int32)), 0)
            self.n_slots = _count(used, n_columns) + 1
            column = tf.gather(self.slot, column)

        lengths = tf.math.bincount(term, minlength=n_terms + 1)
        is_dense, n_held = lengths > 0, _count(lengths, n_terms)
        self._sparse = None
        if self.n_slots > _ALL_DENSE_WIDTH or n_held * self.n_slots > _ALL_DENSE_BELOW:
            is_dense = lengths * _DENSE_ABOVE_FILL >= self.n_slots
            entries, in_dense = Entries(term, column, value), tf.gather(is_dense, term)
            n_rows = n_held - _count(is_dense, 0)
            width = _BLOCK if _count(~in_dense, 0) >= _BLOCKS_ABOVE_LENGTH * n_rows else 1
            self._sparse = SparseRows(entries.only(~in_dense), n_terms + 1, self.n_slots, width)
            term, column, value = entries.only(in_dense)

        self._dense = None
        if self._sparse is None or _count(is_dense, 1):
            ones = tf.cast(is_dense, tf.int32)
            self._row = tf.cumsum(ones) * ones  # row 0 is all zeros
            places = tf.gather(self._row, term) * self.n_slots + column
            dense = scatter(value, places, (tf.reduce_sum(ones) + 1) * self.n_slots)
            self._dense = tf.reshape(dense, [-1, self.n_slots])

    @classmethod
    def of_matrix(cls, matrix: sparse.sparray) -> TermTable:
        return cls(*Entries.of_matrix(matrix), *matrix.shape)

    def product(self, bags: Bags) -> tf.Tensor:
        """[documents, columns]"""
        return in_columns(self.product_by_slot(bags), self.slot)

    def product_at(self, bags: Bags, columns: tf.Tensor) -> tf.Tensor:
        """[documents, k]: the product in each document's own [documents, k] columns."""
        return in_columns(self.product_by_slot(bags), self.slot, columns)

    def product_by_slot(self, bags: Bags) -> tf.Tensor:
        """[documents, slots]"""
        bags, parts = bags._replace(term=tf.minimum(bags.term, self.n_terms)), []
        if self._dense is not None:
            row = tf.gather_nd(self._row, bags.term[:, None])
            parts.append(bags._replace(term=row).only(row > 0).times(self._dense))
        if self._sparse is not None:
            parts.append(self._sparse.product(bags))
        return reduce(add, parts)

    def rows(self, terms: tf.Tensor) -> tf.Tensor:
        """[len(terms), columns]"""
        parts = []
        if self._dense is not None:
            parts.append(tf.gather(self._dense, tf.gather(self._row, terms)))
        if self._sparse is not None:
            n_rows = tf.size(terms)
            one_each = Bags(tf.range(n_rows), terms, tf.ones([n_rows]), n_rows)
            parts.append(self._sparse.product(one_each))
        return in_columns(reduce(add, parts), self.slot)

    def entries(self, bags: Bags, columns: tf.Tensor) -> tf.Tensor:
        """[entries, k]: each entry's term in its document's own [documents, k] columns."""
        slots = columns if self.slot is None else tf.gather(self.slot, columns)
        wanted = tf.gather(slots, bags.document)
        term, parts = tf.minimum(bags.term, self.n_terms)[:, None], []
        if self._dense is not None:
            row = tf.broadcast_to(tf.gather(self._row, term), tf.shape(wanted))
            parts.append(tf.gather_nd(self._dense, tf.stack([row, wanted], 2)))
        if self._sparse is not None:
            parts.append(self._sparse.entries(term, wanted))
        return reduce(add, parts)


def in_columns(
    by_slot: tf.Tensor, slot: tf.Tensor | None, columns: tf.Tensor | None = None
) -> tf.Tensor:
    """From [texts, slots] to all columns, to [k] of them, or to each text's own [texts, k]."""
    if slot is not None:
        columns = slot if columns is None else tf.gather(slot, columns)
    if columns is None:
        return by_slot
    return tf.gather(by_slot, columns, axis=1, batch_dims=columns.shape.rank - 1)


def _count(values: tf.Tensor, while_tracing: int) -> int:
    """How many are not 0."""
    return int(np.count_nonzero(values)) if tf.executing_eagerly() else while_tracing
