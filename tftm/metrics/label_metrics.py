"""How well rankings and chosen labels match the true ones, without a dense texts × labels table.

truth: sparse 0/1 [texts, labels]. Columns beyond the model's are true labels that it never saw.
ranking: label numbers [texts, depth], best first, -1 for no entry. Places beyond the depth are
    misses, so rank at least five labels, and as many as any text truly has.
chosen: sparse 0/1 [texts, the model's labels].

A fraction of nothing is 0, so every figure is finite.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tftm.data.rankings import Rankings

CUTOFFS = (1, 3, 5)
RARE_BELOW = 10  # training examples
CALIBRATION_DEPTH = 5
CALIBRATION_BINS = 10


def r_precision(truth: sparse.csr_array, ranking: np.ndarray) -> float:
    """The mean share of right labels among a text's top R, R being its number of true labels.

    Texts with no true label are left out.
    """
    hits, true_counts = _labelled_hits(truth, ranking)
    within = np.arange(hits.shape[1]) < true_counts[:, None]
    return _mean((hits & within).sum(axis=1) / true_counts)  # Eq. 8, averaged by Eq. 9


def label_figures(
    truth: sparse.csr_array,
    ranking: np.ndarray,
    chosen: sparse.csr_array,
    names: Sequence[Any],
    training_counts: ArrayLike,
    probabilities: np.ndarray | None = None,
) -> dict[str, Any]:
    """Every figure, as plain values that JSON accepts.

    `names` has an entry for each column of `truth`, and `training_counts` for each of the model's
    labels. `probabilities`, shaped like `ranking`, adds the figures of `calibration`.

    Ranking figures leave out texts with no true label; F1 counts wrong suggestions for them.
    Macro F1 is the mean over labels that are true or suggested at least once. The unseen labels
    are in every overall figure and in `by_label`, but are neither `rare` nor `frequent`.
    """
    truth = _indicator(truth)
    chosen = _indicator(chosen, columns=truth.shape[1])
    right = truth.multiply(chosen)
    counts = np.stack([table.sum(axis=0) for table in (right, chosen, truth)])
    _, suggested, support = counts
    known = np.size(training_counts)
    examples = np.pad(np.asarray(training_counts, dtype=np.int64), (0, len(names) - known))
    seen = np.arange(len(names)) < known
    rare = examples < RARE_BELOW
    precision, recall, f1 = _precision_recall_f1(counts)
    confused_with = _confusions(truth - right, chosen - right, names)
    return {
        "texts": int(truth.shape[0]),
        "r_precision": r_precision(truth, ranking),
        **_figures_at_cutoffs(truth, ranking),
        **averages(counts),
        **({} if probabilities is None else calibration(truth, ranking, probabilities)),
        "rare": _part(counts[:, seen & rare]) | {"training_examples_below": RARE_BELOW},
        "frequent": _part(counts[:, seen & ~rare]),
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
    truth: sparse.csr_array, ranked: Rankings, names: Sequence[Any], training_counts: ArrayLike
) -> dict[str, Any]:
    chosen = ranked.chosen(np.size(training_counts))
    return label_figures(truth, ranked.labels, chosen, names, training_counts, ranked.probabilities)


def out_of_fold_metrics(
    truth: sparse.csr_array,
    ranked: Rankings,
    counted: np.ndarray,
    names: Sequence[Any],
    training_counts: ArrayLike,
) -> dict[str, Any]:
    """Of the `counted` rows, which have one of each set of copies. Copies are held out together, so
    a stock answer would repeat an error that the final model, having seen it, never makes."""
    figures = ranking_metrics(truth[counted], ranked.at(counted), names, training_counts)
    return figures | {"copies": truth.shape[0] - len(counted)}


def calibration(
    truth: sparse.csr_array, ranking: np.ndarray, probabilities: np.ndarray
) -> dict[str, float]:
    """Expected calibration error (ten equal-width bins) and Brier score of each text's top five.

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
    """A 0/1 copy with no stored zeros, in a type that counts cannot overflow."""
    ones = sparse.csr_array(table, copy=True).astype(bool).astype(np.int64)
    ones.eliminate_zeros()
    if columns is not None:
        ones.resize((ones.shape[0], columns))
    return ones


def _hits(truth: sparse.csr_array, ranking: np.ndarray) -> np.ndarray:
    """Whether each ranked label is true, [texts, depth]."""
    hits = np.zeros(ranking.shape, dtype=bool)
    texts, places = np.nonzero(ranking >= 0)
    if texts.size:
        hits[texts, places] = truth[texts, ranking[texts, places]]
    return hits


def _labelled_hits(truth: sparse.csr_array, ranking: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hits and the number of true labels of each text that has any."""
    truth = _indicator(truth)
    true_counts = np.diff(truth.indptr)
    return _hits(truth, ranking)[true_counts > 0], true_counts[true_counts > 0]


def _figures_at_cutoffs(truth: sparse.csr_array, ranking: np.ndarray) -> dict[str, float]:
    hits, true_counts = _labelled_hits(truth, ranking[:, : max(CUTOFFS)])
    discounts = 1 / np.log2(np.arange(max(CUTOFFS)) + 2)
    gains = hits * discounts[: hits.shape[1]]
    figures = {f"precision_at_{k}": _mean(hits[:, :k].sum(axis=1) / k) for k in CUTOFFS}
    for k in CUTOFFS:
        best_gain = discounts.cumsum()[np.minimum(true_counts, k) - 1]
        figures[f"ndcg_at_{k}"] = _mean(gains[:, :k].sum(axis=1) / best_gain)
    return figures


def _precision_recall_f1(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    right, suggested, support = counts
    f1 = _fraction(2 * right, suggested + support)
    return _fraction(right, suggested), _fraction(right, support), f1


def averages(counts: np.ndarray) -> dict[str, float]:
    """From [3, labels] counts: right suggestions, all suggestions, and true labels."""
    precision, recall, f1 = _precision_recall_f1(counts.sum(axis=1))
    *_, f1_by_label = _precision_recall_f1(counts[:, counts.any(axis=0)])
    return {
        "micro_precision": float(precision),
        "micro_recall": float(recall),
        "micro_f1": float(f1),
        "macro_f1": _mean(f1_by_label),
    }


def _part(counts: np.ndarray) -> dict[str, float]:
    *_, support = counts
    return {"labels": support.size, "support": int(support.sum()), **averages(counts)}


def _confusions(
    missed: sparse.csr_array, wrong: sparse.csr_array, names: Sequence[str], limit: int = 3
) -> list[list[dict[str, Any]]]:
    """For each label, those most often suggested wrongly for the texts where it was missed."""
    pairs = (missed.T @ wrong).tocoo()
    order = np.lexsort((pairs.col, -pairs.data, pairs.row))
    labels = pairs.row[order]
    kept = order[np.arange(labels.size) - np.searchsorted(labels, labels) < limit]
    confusions: list[list[dict[str, Any]]] = [[] for _ in names]
    for label, other, count in zip(pairs.row[kept], pairs.col[kept], pairs.data[kept], strict=True):
        confusions[label].append({"label": str(names[other]), "count": int(count)})
    return confusions


def _fraction(part: np.ndarray, whole: ArrayLike) -> np.ndarray:
    return part / np.maximum(whole, 1)


def _mean(values: np.ndarray) -> float:
    return float(_fraction(values.sum(), values.size))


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
