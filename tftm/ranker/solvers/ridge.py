"""A kernel classifier for sentence vectors that keeps no example: ridge on random features."""

from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from tftm.data.documents import scramble

_RIDGE = 0.15
_THRESHOLD, _MEAN_SQUARE = 0.7, 0.142  # of a random unit's input, and of its output
_LINEAR_WEIGHT = 0.5
_HINGE_STEPS, _MOST_HINGE_LABELS = 5, 256


def directions(width: int, n_random: int) -> np.ndarray:
    """[width, n_random] signs. They are the same everywhere, so no model file holds them."""
    bits = scramble(np.arange(width * n_random)).reshape(width, n_random) >> np.uint64(63)
    return 2 * bits.astype(np.float32) - 1


def features(vectors: Any, signs: np.ndarray, ops: Any) -> Any:
    """Of unit vectors, by the `ops` of NumPy or of TensorFlow."""
    scale = (_MEAN_SQUARE * max(signs.shape[1], 1)) ** -0.5
    random = ops.maximum(vectors @ signs - _THRESHOLD, 0.0) * scale
    return ops.concat([vectors * _LINEAR_WEIGHT, random], axis=1)


def solve(values: np.ndarray, truth: sparse.csr_array) -> np.ndarray:
    """[features, labels] weights that score true labels 1 or more, and others 0 or less."""
    in_dual = len(values) < values.shape[1]
    gram = values @ values.T if in_dual else values.T @ values
    gram[np.diag_indices_from(gram)] += _RIDGE
    factor = linalg.cho_factor(gram, overwrite_a=True, check_finite=False)

    solved = partial(linalg.cho_solve, factor, check_finite=False)

    def least_squares(targets: Any) -> np.ndarray:
        return values.T @ solved(targets) if in_dual else solved(values.T @ targets)

    if truth.shape[1] > _MOST_HINGE_LABELS:
        return solved(values).T @ truth if in_dual else least_squares(truth)
    # Each step forgives the scores that overshoot, and so moves towards the squared hinge loss.
    true = truth.toarray()
    weights, before = least_squares(true), 0
    for step in range(_HINGE_STEPS):
        scores = values @ weights
        ahead, before = scores + step / (step + 3) * (scores - before), scores
        weights = least_squares(np.where(true > 0, np.maximum(ahead, 1), np.minimum(ahead, 0)))
    return weights
