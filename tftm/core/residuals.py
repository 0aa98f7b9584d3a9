"""How a model's probabilities compare with people's labels, in sums that hold no row's data."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Residuals(NamedTuple):
    """Sums over labelled texts that the model never saw, [labels]. y is 0 or 1, p the chance."""

    n_texts: int
    true: np.ndarray  # Σ y
    predicted: np.ndarray  # Σ p
    predicted_squares: np.ndarray  # Σ p²
    squares: np.ndarray  # Σ (y - p)²
    cubes: np.ndarray  # Σ (y - p)³

    @classmethod
    def of(cls, truth: sparse.csr_array, chances: sparse.csr_array) -> Residuals:
        chances = chances.astype(np.float64)
        errors = truth - chances
        tables = (truth, chances, chances.power(2), errors.power(2), errors.power(3))
        return cls(truth.shape[0], *(np.asarray(table.sum(0), np.float64) for table in tables))
