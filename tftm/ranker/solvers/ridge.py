"""A kernel classifier that stores no training vector: ridge regression on random features.

The features are rectified random projections, which approximate an arc-cosine kernel (Cho and Saul
2009).
"""

from types import ModuleType

import numpy as np
import tensorflow as tf
from scipy import linalg, sparse

from tftm.data.documents import scramble

_BIAS = 0.7  # It is taken off each projection before the ReLU.
_MEAN_SQUARE = 0.142  # This is the mean square of what the ReLU then gives.
_LINEAR_WEIGHT = 0.5  # The vector itself is a feature too, with this weight.


def random_directions(width: int, n_random: int) -> np.ndarray:
    """Return [width, n_random] signs. They are always the same, so no model file holds them."""
    bits = scramble(np.arange(width * n_random)).reshape(width, n_random) >> np.uint64(63)
    return 2 * bits.astype(np.float32) - 1


def random_features(
    vectors: np.ndarray | tf.Tensor, directions: np.ndarray | tf.Tensor, ops: ModuleType
) -> np.ndarray | tf.Tensor:
    """Expand unit vectors into [vectors, width + n_random]. `ops` is NumPy or TensorFlow."""
    scale = (_MEAN_SQUARE * max(directions.shape[1], 1)) ** -0.5
    projections = ops.maximum(vectors @ directions - _BIAS, 0.0) * scale
    return ops.concat([vectors * _LINEAR_WEIGHT, projections], axis=1)


def solve(
    values: np.ndarray, truth: sparse.csr_array, alpha: float, hinge_steps: int
) -> np.ndarray:
    """Return [features, labels] weights that score true labels near 1, and others near 0.

    Each of the `hinge_steps` forgives the scores that overshoot their target, and so moves the
    solution towards that of the squared hinge loss.
    """
    in_dual = len(values) < values.shape[1]
    gram = values @ values.T if in_dual else values.T @ values
    gram[np.diag_indices_from(gram)] += alpha
    cholesky = linalg.cho_factor(gram, overwrite_a=True, check_finite=False)

    def times_inverse(matrix: np.ndarray) -> np.ndarray:
        return linalg.cho_solve(cholesky, matrix, check_finite=False)

    def least_squares(targets: np.ndarray | sparse.csr_array) -> np.ndarray:
        return values.T @ times_inverse(targets) if in_dual else times_inverse(values.T @ targets)

    if not hinge_steps:  # The labels may be many, so `truth` stays sparse.
        return times_inverse(values).T @ truth if in_dual else least_squares(truth)
    targets = truth.toarray()
    weights, previous_scores = least_squares(targets), 0
    for step in range(hinge_steps):
        scores = values @ weights
        ahead = scores + step / (step + 3) * (scores - previous_scores)  # Nesterov's momentum.
        previous_scores = scores
        weights = least_squares(np.where(targets > 0, np.maximum(ahead, 1), np.minimum(ahead, 0)))
    return weights
