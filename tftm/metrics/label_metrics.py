"""Multi-label metrics of rankings and suggestions, computed without a dense texts × labels table.

The functions share these arguments:

truth: sparse 0/1 [texts, labels]. Columns beyond the model's are true labels that it never saw.
ranking: label numbers [texts, depth], best first, -1 for no entry. Places beyond the depth are
    misses, so rank at least five labels, and as many as any text truly has.
chosen: sparse 0/1 [texts, the model's labels].

A fraction with a denominator of 0 is 0, so every metric is finite.
"""

from collections.abc import Sequence
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tftm.data.rankings import Rankings

MAX_CUTOFF = 5  # the largest k of precision@k and nDCG@k
RARE_BELOW = 10  # a label with fewer training examples is rare
CALIBRATION_DEPTH = 5  # calibration is measured on so many of each text's best labels
CALIBRATION_BINS = 10


class Confusion(TypedDict):
    """A label that was wrongly suggested for `count` of the texts where another was missed."""

    label: str
    count: int


class PerLabelMetrics(TypedDict):
    """One label's row of `LabelMetrics["by_label"]`."""

    label: str
    training_examples: int
    support: int  # texts that truly have the label
    suggested: int  # texts for which it was suggested
    precision: float
    recall: float
    f1: float
    confused_with: list[Confusion]


class AveragedMetrics(TypedDict):
    micro_precision: float
    micro_recall: float
    micro_f1: float
    macro_f1: float


class CutoffMetrics(TypedDict):
    precision_at_1: float
    precision_at_3: float
    precision_at_5: float
    ndcg_at_1: float
    ndcg_at_3: float
    ndcg_at_5: float


class CalibrationMetrics(TypedDict, total=False):
    """These keys are present only if probabilities were given."""

    expected_calibration_error: float
    brier_score: float


class LabelSubsetMetrics(AveragedMetrics):
    """Averages over only the rare labels, or only the frequent ones."""

    labels: int
    support: int
    training_examples_below: NotRequired[int]  # only for the rare labels


class LabelMetrics(AveragedMetrics, CutoffMetrics, CalibrationMetrics):
    """The result of `label_figures`, to which evaluation adds how it was measured."""

    texts: int
    r_precision: float
    rare: LabelSubsetMetrics
    frequent: LabelSubsetMetrics
    unseen_labels: dict[str, int]  # the support of each true label that the model lacks
    by_label: list[PerLabelMetrics]
    copies: NotRequired[int]  # duplicate texts that were left out
    folds: NotRequired[int]
    basis: NotRequired[str]  # what was measured, such as "new texts" or "cross-validation"
    trained_on: NotRequired[int]  # how many of the texts were training texts


def r_precision(truth: sparse.csr_array, ranking: np.ndarray) -> float:
    """Return the mean share of right labels in a text's top R, R being its true label count.

    Texts with no true label are left out.
    """
    hits, true_counts = _labelled_hits(truth, ranking)
    within = np.arange(hits.shape[1]) < true_counts[:, None]
    return _mean((hits & within).sum(axis=1) / true_counts)  # Eq. 8, averaged by Eq. 9


def label_figures(
    truth: sparse.csr_array,
    ranking: np.ndarray,
    chosen: sparse.csr_array,
    names: Sequence[object],
    training_counts: ArrayLike,
    probabilities: np.ndarray | None = None,
) -> LabelMetrics:
    """Return every metric, as plain values that JSON accepts.

    `names` has an entry for each column of `truth`, and `training_counts` for each of the model's
    labels. `probabilities`, shaped like `ranking`, adds the metrics of `calibration`.

    Ranking metrics leave out texts with no true label; F1 counts wrong suggestions for them.
    Macro F1 is the mean over labels that are true or suggested at least once. The unseen labels
    are in every overall metric and in `by_label`, but are neither `rare` nor `frequent`.
    """
    truth = _indicator(truth)
    chosen = _indicator(chosen, columns=truth.shape[1])
    right = truth.multiply(chosen)
    counts = np.stack([table.sum(axis=0) for table in (right, chosen, truth)])
    _, suggested, support = counts
    n_known = np.size(training_counts)
    examples = np.pad(np.asarray(training_counts, dtype=np.int64), (0, len(names) - n_known))
    seen = np.arange(len(names)) < n_known
    rare = examples < RARE_BELOW
    precision, recall, f1 = _precision_recall_f1(counts)
    confused_with = _confusions(truth - right, chosen - right, names)

    calibration_metrics: CalibrationMetrics = {}
    if probabilities is not None:
        calibration_metrics = calibration(truth, ranking, probabilities)
    return {
        "texts": int(truth.shape[0]),
        "r_precision": r_precision(truth, ranking),
        **_metrics_at_cutoffs(truth, ranking),
        **averages(counts),
        **calibration_metrics,
        "rare": _subset_metrics(counts[:, seen & rare]) | {"training_examples_below": RARE_BELOW},
        "frequent": _subset_metrics(counts[:, seen & ~rare]),
        "unseen_labels": {
            str(names[label]): int(support[label])
            for label in np.flatnonzero(~seen & (support > 0)).tolist()
        },
        "by_label": [
            {
                "label": str(name),
                "training_examples": int(examples[label]),
                "support": int(support[label]),
                "suggested": int(suggested[label]),
                "precision": float(precision[label]),
                "recall": float(recall[label]),
                "f1": float(f1[label]),
                "confused_with": confused_with[label],
            }
            for label, name in enumerate(names)
        ],
    }


def ranking_metrics(
    truth: sparse.csr_array, ranked: Rankings, names: Sequence[object], training_counts: ArrayLike
) -> LabelMetrics:
    """Call `label_figures` on a model's `Rankings`."""
    chosen = ranked.chosen(np.size(training_counts))
    return label_figures(truth, ranked.labels, chosen, names, training_counts, ranked.probabilities)


def out_of_fold_metrics(
    truth: sparse.csr_array,
    ranked: Rankings,
    counted: np.ndarray,
    names: Sequence[object],
    training_counts: ArrayLike,
) -> LabelMetrics:
    """Return the metrics of the `counted` rows, which hold one of each set of duplicates.

    Duplicates are held out together, so a frequent text would repeat an error that the final model,
    having seen that text, never makes.
    """
    metrics = ranking_metrics(truth[counted], ranked.at(counted), names, training_counts)
    return metrics | {"copies": truth.shape[0] - len(counted)}


def calibration(
    truth: sparse.csr_array, ranking: np.ndarray, probabilities: np.ndarray
) -> CalibrationMetrics:
    """Return the expected calibration error (in ten equal bins) and Brier score of the top five.

    `probabilities` [texts, depth] belong to the labels in `ranking`.
    """
    top = ranking[:, :CALIBRATION_DEPTH]
    stated = probabilities[:, :CALIBRATION_DEPTH][top >= 0].astype(np.float64)
    errors = stated - _hits(_indicator(truth), top)[top >= 0]
    bins = np.clip((stated * CALIBRATION_BINS).astype(int), 0, CALIBRATION_BINS - 1)
    gaps = np.abs(np.bincount(bins, weights=errors))
    return {
        "expected_calibration_error": float(_fraction(gaps.sum(), errors.size)),
        "brier_score": _mean(errors**2),
    }


def _indicator(table: sparse.csr_array, columns: int | None = None) -> sparse.csr_array:
    """Return a 0/1 copy with no stored zeros, in a type that counts cannot overflow."""
    ones = sparse.csr_array(table, copy=True).astype(bool).astype(np.int64)
    ones.eliminate_zeros()
    if columns is not None:
        ones.resize((ones.shape[0], columns))
    return ones


def _hits(truth: sparse.csr_array, ranking: np.ndarray) -> np.ndarray:
    """Return whether each ranked label is true, [texts, depth]."""
    hits = np.zeros(ranking.shape, dtype=bool)
    texts, places = np.nonzero(ranking >= 0)
    if texts.size:
        hits[texts, places] = truth[texts, ranking[texts, places]]
    return hits


def _labelled_hits(truth: sparse.csr_array, ranking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the hits and the number of true labels, for the texts that have any."""
    truth = _indicator(truth)
    true_counts = np.diff(truth.indptr)
    return _hits(truth, ranking)[true_counts > 0], true_counts[true_counts > 0]


def _metrics_at_cutoffs(truth: sparse.csr_array, ranking: np.ndarray) -> CutoffMetrics:
    hits, true_counts = _labelled_hits(truth, ranking[:, :MAX_CUTOFF])
    discounts = 1 / np.log2(np.arange(MAX_CUTOFF) + 2)
    gains = hits * discounts[: hits.shape[1]]

    def precision(k: int) -> float:
        return _mean(hits[:, :k].sum(axis=1) / k)

    def ndcg(k: int) -> float:
        best_gain = discounts.cumsum()[np.minimum(true_counts, k) - 1]
        return _mean(gains[:, :k].sum(axis=1) / best_gain)

    return {
        "precision_at_1": precision(1),
        "precision_at_3": precision(3),
        "precision_at_5": precision(5),
        "ndcg_at_1": ndcg(1),
        "ndcg_at_3": ndcg(3),
        "ndcg_at_5": ndcg(5),
    }


def _precision_recall_f1(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    right, suggested, support = counts
    f1 = _fraction(2 * right, suggested + support)
    return _fraction(right, suggested), _fraction(right, support), f1


def averages(counts: np.ndarray) -> AveragedMetrics:
    """Average over labels. The rows of [3, labels] `counts` are right, suggested and true."""
    precision, recall, f1 = _precision_recall_f1(counts.sum(axis=1))
    *_, f1_by_label = _precision_recall_f1(counts[:, counts.any(axis=0)])
    return {
        "micro_precision": float(precision),
        "micro_recall": float(recall),
        "micro_f1": float(f1),
        "macro_f1": _mean(f1_by_label),
    }


def _subset_metrics(counts: np.ndarray) -> LabelSubsetMetrics:
    *_, support = counts
    return {"labels": support.size, "support": int(support.sum()), **averages(counts)}


def _confusions(
    missed: sparse.csr_array, wrong: sparse.csr_array, names: Sequence[object], limit: int = 3
) -> list[list[Confusion]]:
    """For each label, list those most often suggested wrongly for the texts where it was missed."""
    pairs = (missed.T @ wrong).tocoo()
    order = np.lexsort((pairs.col, -pairs.data, pairs.row))
    labels = pairs.row[order]
    kept = order[np.arange(labels.size) - np.searchsorted(labels, labels) < limit]
    confusions: list[list[Confusion]] = [[] for _ in names]
    for label, other, count in zip(pairs.row[kept], pairs.col[kept], pairs.data[kept], strict=True):
        confusions[label].append({"label": str(names[other]), "count": int(count)})
    return confusions


def _fraction(part: np.ndarray, whole: ArrayLike) -> np.ndarray:
    return part / np.maximum(whole, 1)


def _mean(values: np.ndarray) -> float:
    return float(_fraction(values.sum(), values.size))


class Residuals(NamedTuple):
    """Sums over held-out labelled texts, from which label counts are corrected.

    Each array is [labels]. y is 1 if a text has the label and else 0, and p is its probability.
    """

    n_texts: int
    true: np.ndarray  # Σ y
    predicted: np.ndarray  # Σ p
    predicted_squares: np.ndarray  # Σ p²
    squares: np.ndarray  # Σ (y - p)²
    cubes: np.ndarray  # Σ (y - p)³

    @classmethod
    def of(cls, truth: sparse.csr_array, probabilities: sparse.csr_array) -> Residuals:
        probabilities = probabilities.astype(np.float64)
        errors = truth - probabilities
        tables = (truth, probabilities, probabilities.power(2), errors.power(2), errors.power(3))
        return cls(truth.shape[0], *(np.asarray(table.sum(0), np.float64) for table in tables))
