"""A sparse [terms, columns] table, arranged for fast products with bags of terms."""

from functools import reduce
from operator import add

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.tensors.bags import Bags
from tftm.tensors.sparse_rows import Entries, SparseRows, scatter

# A table within both of these limits is stored as dense rows alone.
_ALL_DENSE_BELOW = 4_000_000  # entries
_ALL_DENSE_WIDTH = 128  # columns
# Adding a dense row costs about as much as adding a sparse row with one entry in this many.
_DENSE_ABOVE_FILL = 8
_BLOCK_WIDTH = 8  # entries in a block of a sparse row
_MIN_ROW_LENGTH_FOR_BLOCKS = 3  # blocks gain nothing if the mean sparse row is shorter


class TermTable:
    """A table that stores well-filled rows densely, and the others sparsely.

    Its memory therefore stays within a constant factor of the number of entries.

    The columns that are really stored are called slots. With a large vocabulary of labels, most
    columns have no entry at all. Those then share slot 0, and `slot` maps each column to its slot.
    Otherwise `slot` is None, and each column is its own slot.
    """

    def __init__(
        self, term: tf.Tensor, column: tf.Tensor, value: tf.Tensor, n_terms: int, n_columns: int
    ) -> None:
        """Take entries sorted by term, then by column. Terms from `n_terms` on have empty rows."""
        self.n_terms, self.slot, self.n_slots = n_terms, None, n_columns
        used = tf.math.bincount(column, minlength=n_columns) > 0
        if 2 * _count_nonzero(used, n_columns) < n_columns:
            self.slot = tf.where(used, tf.cumsum(tf.cast(used, tf.int32)), 0)
            self.n_slots = _count_nonzero(used, n_columns) + 1
            column = tf.gather(self.slot, column)

        lengths = tf.math.bincount(term, minlength=n_terms + 1)
        is_dense, n_nonempty = lengths > 0, _count_nonzero(lengths, n_terms)
        self._sparse = None
        if self.n_slots > _ALL_DENSE_WIDTH or n_nonempty * self.n_slots > _ALL_DENSE_BELOW:
            is_dense = lengths * _DENSE_ABOVE_FILL >= self.n_slots
            entries, in_dense = Entries(term, column, value), tf.gather(is_dense, term)
            n_rows = n_nonempty - _count_nonzero(is_dense, 0)
            width = (
                _BLOCK_WIDTH
                if _count_nonzero(~in_dense, 0) >= _MIN_ROW_LENGTH_FOR_BLOCKS * n_rows
                else 1
            )
            self._sparse = SparseRows(entries.only(~in_dense), n_terms + 1, self.n_slots, width)
            term, column, value = entries.only(in_dense)

        self._dense = None
        if self._sparse is None or _count_nonzero(is_dense, 1):
            ones = tf.cast(is_dense, tf.int32)
            self._row = tf.cumsum(ones) * ones  # row 0 is all zeros
            indices = tf.gather(self._row, term) * self.n_slots + column
            dense = scatter(value, indices, (tf.reduce_sum(ones) + 1) * self.n_slots)
            self._dense = tf.reshape(dense, [-1, self.n_slots])

    @classmethod
    def of_matrix(cls, matrix: sparse.sparray) -> TermTable:
        return cls(*Entries.of_matrix(matrix), *matrix.shape)

    def product(self, bags: Bags) -> tf.Tensor:
        """Return the [documents, columns] product of the bags with this table."""
        return in_columns(self.product_by_slot(bags), self.slot)

    def product_at(self, bags: Bags, columns: tf.Tensor) -> tf.Tensor:
        """Return the product only at `columns`, which lists k columns for each document."""
        return in_columns(self.product_by_slot(bags), self.slot, columns)

    def product_by_slot(self, bags: Bags) -> tf.Tensor:
        """Return the product as [documents, slots]."""
        bags, parts = bags._replace(term=tf.minimum(bags.term, self.n_terms)), []
        if self._dense is not None:
            row = tf.gather_nd(self._row, bags.term[:, None])
            parts.append(bags._replace(term=row).only(row > 0).times(self._dense))
        if self._sparse is not None:
            parts.append(self._sparse.product(bags))
        return reduce(add, parts)

    def rows(self, terms: tf.Tensor) -> tf.Tensor:
        """Return the terms' rows as a dense [len(terms), columns] matrix."""
        parts = []
        if self._dense is not None:
            parts.append(tf.gather(self._dense, tf.gather(self._row, terms)))
        if self._sparse is not None:
            n_rows = tf.size(terms)
            one_each = Bags(tf.range(n_rows), terms, tf.ones([n_rows]), n_rows)
            parts.append(self._sparse.product(one_each))
        return in_columns(reduce(add, parts), self.slot)

    def entries(self, bags: Bags, columns: tf.Tensor) -> tf.Tensor:
        """Return [entries, k] values: each entry's term in the k `columns` of its document."""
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
    """Expand [texts, slots] values to all columns, or to the given `columns`.

    Those are either [k] for all texts, or [texts, k] for each text separately.
    """
    if slot is not None:
        columns = slot if columns is None else tf.gather(slot, columns)
    if columns is None:
        return by_slot
    return tf.gather(by_slot, columns, axis=1, batch_dims=columns.shape.rank - 1)


def _count_nonzero(values: tf.Tensor, while_tracing: int) -> int:
    """Count the non-zero values. While tracing they are unknown, so return `while_tracing`."""
    return int(np.count_nonzero(values)) if tf.executing_eagerly() else while_tracing
