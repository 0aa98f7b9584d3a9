"""Learning how many labels to give."""

import numpy as np
from scipy import sparse

from tftm.data.rankings import Choice
from tftm.metrics.label_metrics import averages

_CUTS = np.arange(0.1, 0.61, 0.02)
_USUAL_CUT = 0.35
# Even where every training text has a label, this share of such texts may go without, so that
# texts that fit none do.
_BLANK_SHARE = 0.025


def fit_choice(
    labels: np.ndarray,
    probabilities: np.ndarray,
    right: np.ndarray,
    truth: sparse.csr_array,
    fitting: np.ndarray,
    sizes: np.ndarray,
) -> Choice:
    """The cut with the best sum of micro and macro F1, for [texts, depth] rankings.

    The floor is set by the texts that are `fitting` a label that the ranker knew. `sizes` are
    the numbers of labels that texts have been seen to have.
    """
    best = probabilities[fitting, 0]
    least, most = int(sizes.min(initial=1)), int(sizes.max(initial=1))
    support = np.bincount(truth.indices, minlength=truth.shape[1])
    place = np.arange(labels.shape[1])
    # Only the labels that the lowest cut gives are in question, and some of them every cut gives.
    possible, certain = (
        Choice(cut, least, most).chosen(probabilities, probabilities, place)
        for cut in (_CUTS[0], np.inf)
    )
    label, is_right = labels[possible], right[possible]
    heights = np.where(certain, np.inf, probabilities)[possible]

    def merit(cut: float) -> float:
        chosen = heights >= cut
        counts = [np.bincount(label, own, len(support)) for own in (chosen & is_right, chosen)]
        figures = averages(np.stack([*counts, support]))
        # With few texts F1 is noisy, so an unusual cut has to earn its place.
        penalty = 10 * (cut - _USUAL_CUT) ** 2 / (len(labels) + 1) ** 0.5
        return figures["micro_f1"] + figures["macro_f1"] - penalty

    return Choice(round(float(max(_CUTS, key=merit)), 2), least, most, floor=fit_floor(best))


def fit_floor(best: np.ndarray) -> float:
    """From texts' best probabilities, the one below which a text need not get a label."""
    return float(np.quantile(best[best > 0], _BLANK_SHARE, method="lower")) if best.any() else 0.0
