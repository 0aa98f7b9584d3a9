"""Small operations on SciPy's CSR matrices."""

import numpy as np
from scipy import sparse


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """Each stored entry's row."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """The same places with other values, in float32. Zeros are dropped."""
    stored = (values.astype(np.float32), matrix.indices.copy(), matrix.indptr.copy())
    result = sparse.csr_array(stored, shape=matrix.shape)
    result.eliminate_zeros()
    return result


def largest_in_rows(matrix: sparse.csr_array, most: int | np.ndarray) -> sparse.csr_array:
    """At most `most` entries of each row, which may be one number or one a row."""
    values, limits = matrix.data.copy(), np.broadcast_to(most, matrix.shape[0])
    for row in np.flatnonzero(np.diff(matrix.indptr) > limits):
        own = values[matrix.indptr[row] : matrix.indptr[row + 1]]
        own[np.argpartition(-own, limits[row])[limits[row] :]] = 0
    return with_values(matrix, values)


def used_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """The columns that hold an entry, and the matrix of those alone."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    renumbered = np.empty(matrix.shape[1], matrix.indices.dtype)
    renumbered[columns] = np.arange(len(columns))
    stored = (matrix.data, renumbered[matrix.indices], matrix.indptr)
    return columns, sparse.csr_array(stored, shape=(matrix.shape[0], len(columns)))
