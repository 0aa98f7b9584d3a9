"""Small operations on SciPy's CSR matrices."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import _sparsetools


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """Each stored entry's row."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same places with other values, in float32. Zeros are dropped."""
    stored = (values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy())
    result = sparse.csr_array(stored, shape=matrix.shape)
    result.eliminate_zeros()
    return result


def pattern_of(matrix: sparse.csr_array, n_rows: int) -> sparse.csr_array:
    """1 at each stored entry of the first rows, in float32. It shares the matrix's indices."""
    size = matrix.indptr[n_rows]
    stored = (np.ones(size, np.float32), matrix.indices[:size], matrix.indptr[: n_rows + 1])
    return sparse.csr_array(stored, shape=(n_rows, matrix.shape[1]))


def largest_in_rows(matrix: sparse.csr_array, most: int | np.ndarray) -> sparse.csr_array:
    """At most `most` entries of each row, one number or one a row. Of equals, the first stay."""
    sizes, limits = np.diff(matrix.indptr), np.broadcast_to(most, matrix.shape[0])
    least = np.full(len(sizes), -np.inf, matrix.dtype)
    for row in np.flatnonzero(sizes > limits).tolist():
        own, limit = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]], limits[row]
        least[row] = np.partition(own, -limit)[-limit]
    kept = np.flatnonzero(matrix.data >= np.repeat(least, sizes))
    # Entries that tie with a row's least may be too many. Its last ones then go.
    starts = np.searchsorted(kept, matrix.indptr)
    rows = np.repeat(np.arange(len(sizes)), np.diff(starts))
    is_tied = matrix.data[kept] == least[rows]
    ties_before = np.append(0, np.cumsum(is_tied))
    last_tie = ties_before[starts[1:]] - (np.diff(starts) - limits)
    kept = kept[~is_tied | (ties_before[1:] <= last_tie[rows])]
    starts = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    result = sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)
    return with_values(result, result.data)


def best_first(matrix: sparse.csr_array) -> sparse.csr_array:
    """The same matrix, with each row's entries stored from the largest down."""
    order = np.lexsort((-matrix.data, rows_of(matrix)))
    return sparse.csr_array(
        (matrix.data[order], matrix.indices[order], matrix.indptr), matrix.shape
    )


def used_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """The columns that hold an entry, and the matrix of those alone."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    renumbered = np.empty(matrix.shape[1], matrix.indices.dtype)
    renumbered[columns] = np.arange(len(columns))
    stored = (matrix.data, renumbered[matrix.indices], matrix.indptr)
    return columns, sparse.csr_array(stored, shape=(matrix.shape[0], len(columns)))


# SciPy's own kernels for `@`. It publishes no way to add a product in place or to multiply by some
# rows without copying them, and the copies took longer than the products.
def add_product(
    total: np.ndarray, matrix: sparse.csr_array, rows: slice, dense: np.ndarray
) -> None:
    """`total += matrix[rows] @ dense`, for contiguous arrays of the matrix's type."""
    stored = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
    _sparsetools.csr_matvecs(len(total), *dense.shape, *stored, dense.ravel(), total.ravel())


def add_transposed_product(
    total: np.ndarray, matrix: sparse.csr_array, rows: slice, dense: np.ndarray
) -> None:
    """`total += matrix[rows].T @ dense`, likewise."""
    stored = (matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data)
    _sparsetools.csc_matvecs(len(total), *dense.shape, *stored, dense.ravel(), total.ravel())


def split_evenly(costs: np.ndarray, n_ranges: int) -> list[slice]:
    """Exactly `n_ranges` consecutive ranges of about equal cost. Some may be empty."""
    ends = np.cumsum(costs, dtype=np.float64)
    inner = np.searchsorted(ends, np.arange(1, n_ranges) * costs.sum(dtype=np.float64) / n_ranges)
    return [slice(*bounds) for bounds in pairwise([0, *inner.tolist(), len(costs)])]


def batches_by_cost(costs: np.ndarray, budget: float, even: bool = False) -> list[slice]:
    """At least one range, each costing at most `budget` plus one item's overshoot.

    With `even`, several ranges come in pairs, so that threads do not leave a last to run alone.
    """
    n_ranges = int(np.ceil(costs.sum(dtype=np.float64) / budget))
    if n_ranges <= 1:
        return [slice(0, len(costs))]
    if even:
        n_ranges += n_ranges % 2
    return [rows for rows in split_evenly(costs, n_ranges) if rows.stop > rows.start]


def sorted_unique(values: np.ndarray) -> np.ndarray:
    """The different values, ascending."""
    ascending = np.sort(values, None)
    is_first = np.ones(len(ascending), bool)
    is_first[1:] = ascending[1:] != ascending[:-1]
    return ascending[is_first]
