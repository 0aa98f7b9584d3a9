"""Small operations on NumPy arrays and SciPy's CSR matrices, and splitting work into batches."""

from itertools import pairwise

import numpy as np
from scipy import sparse


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """Return a float32 matrix with `values` in place of the stored entries. Zeros are dropped."""
    stored = (values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy())
    result = sparse.csr_array(stored, shape=matrix.shape)
    result.eliminate_zeros()
    return result


def pattern_of(matrix: sparse.csr_array, n_rows: int) -> sparse.csr_array:
    """Return the first `n_rows` rows with a float32 1 at each stored entry.

    The result shares the matrix's indices.
    """
    size = matrix.indptr[n_rows]
    stored = (np.ones(size, np.float32), matrix.indices[:size], matrix.indptr[: n_rows + 1])
    return sparse.csr_array(stored, shape=(n_rows, matrix.shape[1]))


def largest_in_rows(matrix: sparse.csr_array, limit: int | np.ndarray) -> sparse.csr_array:
    """Keep the `limit` largest entries of each row.

    `limit` is one number, or one for each row. Among equal entries, the first are kept.
    """
    sizes, limits = np.diff(matrix.indptr), np.broadcast_to(limit, matrix.shape[0])
    thresholds = np.full(len(sizes), -np.inf, matrix.dtype)
    for row in np.flatnonzero(sizes > limits).tolist():
        values, row_limit = matrix.data[matrix.indptr[row] : matrix.indptr[row + 1]], limits[row]
        thresholds[row] = np.partition(values, -row_limit)[-row_limit]
    kept = np.flatnonzero(matrix.data >= np.repeat(thresholds, sizes))
    # Ties at a row's threshold may exceed its limit, so drop the last of the tied entries.
    starts = np.searchsorted(kept, matrix.indptr)
    rows = np.repeat(np.arange(len(sizes)), np.diff(starts))
    is_tied = matrix.data[kept] == thresholds[rows]
    ties_before = np.append(0, np.cumsum(is_tied))
    last_tie = ties_before[starts[1:]] - (np.diff(starts) - limits)
    kept = kept[~is_tied | (ties_before[1:] <= last_tie[rows])]
    starts = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    result = sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), matrix.shape)
    return with_values(result, result.data)


def best_first(matrix: sparse.csr_array) -> sparse.csr_array:
    """Return the same matrix, with each row's entries stored from the largest down."""
    order = np.lexsort((-matrix.data, rows_of(matrix)))
    return sparse.csr_array(
        (matrix.data[order], matrix.indices[order], matrix.indptr), matrix.shape
    )


def used_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the indices of the columns that hold an entry, and the matrix of those alone."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    renumbered = np.empty(matrix.shape[1], matrix.indices.dtype)
    renumbered[columns] = np.arange(len(columns))
    stored = (matrix.data, renumbered[matrix.indices], matrix.indptr)
    return columns, sparse.csr_array(stored, shape=(matrix.shape[0], len(columns)))


def split_evenly(costs: np.ndarray, n_ranges: int) -> list[slice]:
    """Split items into exactly `n_ranges` consecutive ranges of about equal cost.

    Some ranges may be empty.
    """
    ends = np.cumsum(costs, dtype=np.float64)
    inner = np.searchsorted(ends, np.arange(1, n_ranges) * costs.sum(dtype=np.float64) / n_ranges)
    return [slice(*bounds) for bounds in pairwise([0, *inner.tolist(), len(costs)])]


def batches_by_cost(costs: np.ndarray, budget: float, even: bool = False) -> list[slice]:
    """Split items into one or more ranges, each of which exceeds `budget` by at most one item.

    With `even`, a split aims at an even number of ranges, so that the last one does not run alone
    while other threads are idle.
    """
    n_ranges = int(np.ceil(costs.sum(dtype=np.float64) / budget))
    if n_ranges <= 1:
        return [slice(0, len(costs))]
    if even:
        n_ranges += n_ranges % 2
    return [rows for rows in split_evenly(costs, n_ranges) if rows.stop > rows.start]


def sorted_unique(values: np.ndarray) -> np.ndarray:
    """Return the distinct values in ascending order."""
    ascending = np.sort(values, None)
    is_first = np.ones(len(ascending), bool)
    is_first[1:] = ascending[1:] != ascending[:-1]
    return ascending[is_first]
