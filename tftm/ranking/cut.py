"""Learning how many labels to give."""

import numpy as np
from scipy import sparse

from tftm.scoring.scorer import Choice

_CUTS = np.arange(0.1, 0.61, 0.02)
_USUAL_CUT = 0.35


def fit_choice(
    labels: np.ndarray, probabilities: np.ndarray, right: np.ndarray, truth: sparse.csr_array
) -> Choice:
    """The cut with the best sum of micro and macro F1, for [texts, depth] rankings."""
    sizes = np.diff(truth.indptr)
    least, most = int(sizes.min(initial=1)), int(sizes.max(initial=1))
    support = np.bincount(truth.indices, minlength=truth.shape[1])

    def merit(cut: float) -> float:
        chosen = (
            np.arange(labels.shape[1]) < n_chosen(probabilities, Choice(cut, least, most))[:, None]
        )
        hits = np.bincount(labels[chosen & right], minlength=len(support))
        both = np.bincount(labels[chosen], minlength=len(support)) + support
        micro = 2 * hits.sum() / max(both.sum(), 1)
        macro = np.sum(2 * hits / np.maximum(both, 1)) / max(np.count_nonzero(both), 1)
        # With few texts F1 is noisy, so an unusual cut has to earn its place.
        return micro + macro - 10 * (cut - _USUAL_CUT) ** 2 / (len(labels) + 1) ** 0.5

    return Choice(round(float(max(_CUTS, key=merit)), 2), least, most)


def n_chosen(probabilities: np.ndarray, choice: Choice) -> np.ndarray:
    return np.clip((probabilities >= choice.cut).sum(1), choice.least, choice.most)
