"""How many texts in each group have each label, with a 90% interval.

Summed probabilities lean toward the training prevalence, so this uses probabilistic adjusted
counts. Out-of-fold results give a label's mean probability on texts without it, the baseline, and
how much higher that is on texts with it, the separation. If k of a group's n texts have the label,
their probabilities sum to about n × baseline + k × separation, however large k is. The estimate
solves this for k. The interval holds every k whose expected sum is within 1.645 standard deviations
of the observed one (Fieller's method), counting both the spread of the group's own probabilities
and the uncertainty of the two means. It is for the count among these very texts.

Two biases are corrected, and a share of each correction is added to the uncertainty:

- The final model saw more examples than the folds' models, so it separates better than they did,
  from a slightly higher baseline.
- Texts with one label raise or lower another's baseline (spill), which matters in a group whose
  mix of labels differs from training's.

The method assumes that a label is worded in the group much as it was in training.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

UPPER_QUANTILE = 0.95
# A label is too weak without this many texts on each side, or this many standard errors of
# separation.
MINIMUM_EXAMPLES = 10
MINIMUM_SEPARATION = 3.0
SPILL_SOURCES = 32  # only the commonest labels' spill is kept, so that aggregates stay small
SPILL_PRIOR_TEXTS = 5  # pulls a spill measured on few texts toward 0
# Empirical: set with the ranker on samples of GoEmotions' training file.
REFIT_GAIN = 4.0
REFIT_BASELINE_GAIN = 0.1  # the relative rise of the baseline, from the folds' models to the final
REFIT_DRIFT = 0.11  # how far either mean moves beyond that, from label to label, as a share of it
REFIT_DOUBT = 0.8  # a correction's standard error, as a share of it
SPILL_DOUBT = 0.8
DRIFT = 0.02  # the relative error of either mean that no amount of training data removes


class Prevalence(NamedTuple):
    """Numbers of texts, [groups, labels]. The estimate and its bounds include those counted.

    For a weak label in a group with unlabelled texts, the estimate is NaN and the bounds are all
    that is possible.
    """

    counted: np.ndarray  # by people, on the labelled rows
    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    weak: np.ndarray  # [labels]


def error_aggregates(
    truth: sparse.csr_array, probabilities: sparse.csr_array, folds: int | None
) -> dict[str, np.ndarray]:
    """What `estimate_counts` needs of the out-of-fold results: small arrays, with no row's data.

    Both tables are [rows, labels], and a missing probability is 0. `folds` is the number of folds,
    or None if the very model that gave these probabilities will score the new rows.
    """
    truth = sparse.csr_array(truth).astype(bool).astype(np.float64)
    scores = sparse.csr_array(probabilities, dtype=np.float64)
    positives = truth.sum(axis=0)
    negatives = truth.shape[0] - positives
    positive_scores = scores.multiply(truth)
    negative_scores = scores - positive_scores
    positive_mean, positive_variance = _moments(positive_scores, positives)
    baseline, negative_variance = _moments(negative_scores, negatives)
    separation = positive_mean - baseline

    # One imagined mistake on each side keeps a short flawless record from looking certain.
    positive_variance += separation**2 / (positives + 1)
    negative_variance += separation**2 / (negatives + 1)
    positive_error = positive_variance / np.maximum(positives, 1)
    negative_error = negative_variance / np.maximum(negatives, 1)
    weak = (np.minimum(positives, negatives) < MINIMUM_EXAMPLES) | (
        separation <= MINIMUM_SEPARATION * np.sqrt(positive_error + negative_error)
    )

    growth = 1 + _refit_gain(separation, positives, folds)
    baseline_gain, drift = (0, 0) if folds is None else (REFIT_BASELINE_GAIN, REFIT_DRIFT)
    refitted_baseline = baseline * (1 + baseline_gain * (1 - baseline))
    refitted = np.minimum(separation * growth, 1 - refitted_baseline)
    return {
        "weak": weak,
        "share": positives / max(truth.shape[0], 1),
        "baseline": refitted_baseline,
        "separation": refitted,
        "positive_variance": positive_variance * growth,
        "negative_variance": negative_variance * growth,
        # The variances of the two means, as opposed to those of single texts.
        "positive_error": positive_error * _small_sample_factor(positives)
        + (REFIT_DOUBT * (refitted - separation)) ** 2
        + (DRIFT * separation) ** 2
        + (drift * separation * np.clip(1 - separation, 0, 1)) ** 2,
        "negative_error": negative_error * _small_sample_factor(negatives) * growth
        + (np.hypot(DRIFT, drift) * baseline) ** 2,
        **_spill(truth, negative_scores, baseline, weak),
    }


def estimate_counts(
    aggregates: Mapping[str, np.ndarray],
    probabilities: sparse.csr_array,
    groups: np.ndarray,
    labelled: sparse.csr_array | None = None,
    labelled_groups: np.ndarray | None = None,
) -> Prevalence:
    """Each group's count of each label: people's own, plus an estimate for the unlabelled rows.

    `probabilities` [unlabelled rows, labels] must be cut short just as the out-of-fold ones were.
    `labelled` is 0/1 [labelled rows, labels]; columns beyond the model's are ignored. `groups` and
    `labelled_groups` number each row's group from 0. Estimates do not add across groups: for a
    total, make all rows one group.
    """
    weak = aggregates["weak"]
    if (labelled is None) != (labelled_groups is None):
        raise ValueError("Give labelled and labelled_groups together.")
    if labelled is None or labelled_groups is None:
        labelled, labelled_groups = sparse.csr_array((0, len(weak))), np.zeros(0, dtype=int)
    group_count = 1 + max(np.max(groups, initial=-1), np.max(labelled_groups, initial=-1))
    known_labels = labelled[:, : len(weak)].astype(bool)
    counted = group_sums(known_labels, labelled_groups, group_count).astype(np.int64)
    sums = group_sums(probabilities, groups, group_count)
    sizes = np.bincount(groups, minlength=group_count)[:, None].astype(np.float64)

    # A weak label's separation may be 0. Its figures are discarded, so any divisor will do.
    errors = {**aggregates, "separation": np.where(weak, 1, aggregates["separation"])}
    spill = _expected_spill(errors, _adjusted_count(errors, sums, sizes), sizes)
    estimate = _adjusted_count(errors, sums - spill, sizes)
    low, high = _interval(errors, estimate, sizes, (SPILL_DOUBT * spill) ** 2)
    return Prevalence(
        counted=counted,
        estimate=counted + np.where(weak & (sizes > 0), np.nan, np.clip(estimate, low, high)),
        low=counted + np.where(weak, 0, low).astype(np.int64),
        high=counted + np.where(weak, sizes, high).astype(np.int64),
        weak=weak,
    )


def _moments(scores: sparse.csr_array, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = scores.sum(axis=0) / np.maximum(counts, 1)
    squares = np.maximum(scores.multiply(scores).sum(axis=0) - counts * mean**2, 0)
    return mean, squares / np.maximum(counts - 1, 1)


def _small_sample_factor(counts: np.ndarray) -> np.ndarray:
    """Widens a variance so that the normal quantile acts as Student's."""
    student = special.stdtrit(np.maximum(counts, MINIMUM_EXAMPLES) - 1, UPPER_QUANTILE)
    return (student / special.ndtri(UPPER_QUANTILE)) ** 2


def _refit_gain(separation: np.ndarray, positives: np.ndarray, folds: int | None) -> np.ndarray:
    """The relative rise in separation once the held-out fold joins training.

    It is greatest with few folds, few examples and much room to improve.
    """
    added_share = 0 if folds is None else 1 / max(folds - 1, 1)
    room = np.clip(1 - separation, 0, 1)
    return REFIT_GAIN * added_share * np.sqrt(room / np.maximum(positives, 1))


def _spill(
    truth: sparse.csr_array,
    negative_scores: sparse.csr_array,
    baseline: np.ndarray,
    weak: np.ndarray,
) -> dict[str, np.ndarray]:
    """How far each source label moves each baseline, [sources, labels], by ridge regression."""
    positives = truth.sum(axis=0)
    order = np.argsort(-positives, kind="stable")
    sources = order[~weak[order]][:SPILL_SOURCES]
    source_truth = truth[:, sources]
    all_pairs = (source_truth.T @ source_truth).toarray()
    source_sums = (source_truth.T @ negative_scores).toarray()
    texts_of_label = truth.T.tocsr()
    spill = np.zeros((len(sources), len(weak)), dtype=np.float32)
    own_spill = np.zeros(len(weak))
    for label in np.flatnonzero(~weak):
        with_label = source_truth[texts_of_label[[label]].indices]
        pairs = all_pairs - (with_label.T @ with_label).toarray()  # on texts without the label
        counts = pairs.diagonal()
        shares = counts / (truth.shape[0] - positives[label])
        scatter = pairs - np.outer(counts, shares) + SPILL_PRIOR_TEXTS * np.eye(len(sources))
        spill[:, label] = np.linalg.solve(scatter, source_sums[:, label] - counts * baseline[label])
        # A source rises and falls with the label itself as far as the two go together. That part
        # of its shift is not on texts without the label, so it spills nothing.
        own_spill[label] = spill[:, label] @ (with_label.mean(axis=0) - shares)
    return {"spill_sources": sources, "spill": spill, "own_spill": own_spill}


def group_sums(table: sparse.csr_array, groups: np.ndarray, group_count: int) -> np.ndarray:
    rows = np.arange(len(groups))
    members = sparse.csr_array((np.ones(len(rows)), (groups, rows)), (group_count, len(rows)))
    return (members @ table).toarray()


def _adjusted_count(
    errors: Mapping[str, np.ndarray], sums: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    return np.clip((sums - sizes * errors["baseline"]) / errors["separation"], 0, sizes)


def _sum_variance(
    errors: Mapping[str, np.ndarray], positives: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """The variance of a group's summed probabilities, if so many of its texts have the label."""
    negatives = sizes - positives
    return positives * (errors["positive_variance"] + positives * errors["positive_error"]) + (
        negatives * (errors["negative_variance"] + negatives * errors["negative_error"])
    )


def _expected_spill(
    errors: Mapping[str, np.ndarray], counts: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """What the groups' unusual mixes of other labels add to each label's summed probabilities."""
    usual = sizes * errors["share"]
    shift = counts - usual
    noise = _sum_variance(errors, usual, sizes) / errors["separation"] ** 2
    # Only the part of a shift that stands out from noise is believed.
    shift *= 1 - np.divide(noise, shift**2, out=np.ones_like(shift), where=shift**2 > noise)
    return shift[:, errors["spill_sources"]] @ errors["spill"] - shift * errors["own_spill"]


def _interval(
    errors: Mapping[str, np.ndarray],
    estimate: np.ndarray,
    sizes: np.ndarray,
    spill_variance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest k with (separation × (k - estimate))² ≤ z² × variance at k."""
    scale = (special.ndtri(UPPER_QUANTILE) / errors["separation"]) ** 2
    # The variance is a quadratic in k - estimate, so three values of it give its coefficients.
    below, at, above = (_sum_variance(errors, estimate + step, sizes) for step in (-1, 0, 1))
    slope = scale * (above - below) / 2
    # Only a weak label's means are uncertain enough to reach the floor.
    leading = np.maximum(1 - scale * ((above + below) / 2 - at), 1e-9)
    reach = np.sqrt(slope**2 + 4 * leading * scale * (at + spill_variance))
    low, high = (estimate + (slope + sign * reach) / (2 * leading) for sign in (-1, 1))
    return np.clip(np.round(low), 0, sizes), np.clip(np.round(high), 0, sizes)
