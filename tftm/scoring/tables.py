"""A sparse [terms, columns] table, arranged for fast products with bags of terms."""

import tensorflow as tf
from scipy import sparse

from tftm.scoring.bags import Bags

_ALL_DENSE_BELOW = 4_000_000  # entries
# Adding a dense row costs about as much as scattering one entry in this many.
_DENSE_ABOVE_FILL = 16


class TermTable:
    """Well-filled terms get a dense row. The others keep their entries, so memory stays within
    a constant of the number of entries.

    Most of a large vocabulary's labels have no entry at all, so such columns share one slot.
    """

    def __init__(
        self, term: tf.Tensor, column: tf.Tensor, value: tf.Tensor, n_terms: int, n_columns: int
    ) -> None:
        """The entries must be in order of term, then of column. Later terms have none."""
        self.n_terms, self.n_columns = n_terms, n_columns
        used = tf.math.bincount(column, minlength=n_columns) > 0
        n_used = tf.get_static_value(tf.math.count_nonzero(used))  # None while tracing
        self._slot, self._n_slots = None, n_columns
        if n_used is not None and 2 * n_used < n_columns:
            self._slot = tf.where(used, tf.cumsum(tf.cast(used, tf.int32)), 0)
            self._n_slots = n_columns = int(n_used) + 1
            column = tf.gather(self._slot, column)
        lengths = tf.math.bincount(term, minlength=n_terms + 1)
        self._held = lengths > 0
        self._all_dense = n_terms * n_columns <= _ALL_DENSE_BELOW
        is_dense = self._held & ((lengths * _DENSE_ABOVE_FILL >= n_columns) | self._all_dense)
        ones = tf.cast(is_dense, tf.int32)
        self._row = tf.cumsum(ones) * ones  # row 0 is all zeros
        row = tf.gather(self._row, term)
        places = tf.stack([row, column], 1)
        shape = [tf.reduce_sum(ones) + 1, n_columns]
        self._dense = tf.scatter_nd(places, tf.where(row > 0, value, 0.0), shape)
        self._starts = tf.pad(tf.cumsum(lengths * (1 - ones)), [[1, 0]])
        self._column = column[row == 0]
        # A last key beyond all others gives every search somewhere to land.
        last = self._key([n_terms + 1], [0])
        self._keys = tf.concat([self._key(term[row == 0], self._column), last], 0)
        self._value = tf.pad(value[row == 0], [[0, 1]])

    @classmethod
    def of_matrix(cls, matrix: sparse.sparray) -> "TermTable":
        entries = sparse.csr_array(matrix).sorted_indices().tocoo()
        term, column = (tf.constant(part.astype("int32")) for part in entries.coords)
        return cls(term, column, tf.constant(entries.data.astype("float32")), *matrix.shape)

    def product(self, bags: Bags) -> tf.Tensor:
        """[documents, columns]"""
        return self._widened(self._product_by_slot(bags))

    def product_at(self, bags: Bags, columns: tf.Tensor) -> tf.Tensor:
        """[documents, k]: the product in each document's own [documents, k] columns."""
        return tf.gather(self._product_by_slot(bags), self._slots_of(columns), batch_dims=1)

    def _product_by_slot(self, bags: Bags) -> tf.Tensor:
        bags = bags.only(tf.gather(self._held, tf.minimum(bags.term, self.n_terms)))
        result = bags.times(self._dense, tf.gather(self._row, bags.term), bags.value)
        return self._add_sparse(result, bags.term, bags.document, bags.value)

    def rows(self, terms: tf.Tensor) -> tf.Tensor:
        """[len(terms), columns]"""
        result = tf.gather(self._dense, tf.gather(self._row, terms))
        targets, ones = tf.range(tf.size(terms)), tf.ones_like(terms, "float32")
        return self._widened(self._add_sparse(result, terms, targets, ones))

    def entries(self, bags: Bags, columns: tf.Tensor) -> tf.Tensor:
        """[entries, k]: each entry's term in its document's own [documents, k] columns."""
        wanted = tf.gather(self._slots_of(columns), bags.document)
        term = tf.minimum(bags.term, self.n_terms)[:, None]
        row = tf.broadcast_to(tf.gather(self._row, term), tf.shape(wanted))
        result = tf.gather_nd(self._dense, tf.stack([row, wanted], 2))
        if self._all_dense:
            return result
        keys = tf.reshape(self._key(term, wanted), [-1])
        stored = tf.searchsorted(self._keys, keys)
        found = tf.where(tf.gather(self._keys, stored) == keys, tf.gather(self._value, stored), 0.0)
        return result + tf.reshape(found, tf.shape(result))

    def _slots_of(self, columns: tf.Tensor) -> tf.Tensor:
        return columns if self._slot is None else tf.gather(self._slot, columns)

    def _widened(self, by_slot: tf.Tensor) -> tf.Tensor:
        return by_slot if self._slot is None else tf.gather(by_slot, self._slot, axis=1)

    def _key(self, term: tf.Tensor, column: tf.Tensor) -> tf.Tensor:
        return tf.cast(term, tf.int64) * self._n_slots + tf.cast(column, tf.int64)

    def _add_sparse(
        self, result: tf.Tensor, terms: tf.Tensor, targets: tf.Tensor, factors: tf.Tensor
    ) -> tf.Tensor:
        if self._all_dense:
            return result
        spans = tf.ragged.range(tf.gather(self._starts, terms), tf.gather(self._starts, terms + 1))
        stored, owner = spans.values, spans.value_rowids()
        places = tf.stack([tf.gather(targets, owner), tf.gather(self._column, stored)], 1)
        values = tf.gather(self._value, stored) * tf.gather(factors, owner)
        return tf.tensor_scatter_nd_add(result, places, values)
