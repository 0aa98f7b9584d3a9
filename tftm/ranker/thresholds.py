"""The last stage of the ranker's fit: choosing the numbers by which the decision is made."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.data.rankings import Rankings
from tftm.metrics.label_metrics import averages
from tftm.ranker.config import RankerConfig
from tftm.ranker.decision import DecisionRule, TextEvidence, count_labels
from tftm.ranker.design_matrix import DesignMatrix
from tftm.ranker.out_of_distribution import evidence_measures, fit_typical_minimums, typicality
from tftm.ranker.out_of_fold import HeldOutTexts, are_true

_CANDIDATE_THRESHOLDS = np.arange(0.1, 0.61, 0.02)


@dataclass(frozen=True)
class Thresholds:
    rule: DecisionRule
    typical_minimums: np.ndarray  # See `out_of_distribution.py`.
    unlisted_probability: float  # The probability that a label outside the shortlist is true.


class RankedTexts(NamedTuple):
    """Labelled texts' shortlists, each in order of probability."""

    labels: np.ndarray  # [texts, shortlist size]
    probabilities: np.ndarray  # [texts, shortlist size]
    truth: sparse.csr_array
    is_answerable: np.ndarray  # [texts] Whether the model knew any of the text's true labels.


def choose_thresholds(
    design: DesignMatrix, held_out: HeldOutTexts, probabilities: np.ndarray
) -> tuple[Thresholds, Rankings]:
    """Return the thresholds, and the held-out texts' final rankings, given the stacker's output.

    The labels that a held-out text gets are decided by a rule that left out its part.
    """
    config, candidates = design.plan.config, held_out.candidates
    labelled, truth = slice(held_out.n_labelled), held_out.truth
    has_encoder = "name_vector" in candidates.features
    measures = evidence_measures(candidates.statistics, probabilities, has_encoder).numpy()
    is_ordinary = (
        candidates.has_words[labelled] & held_out.is_answerable & held_out.is_representative
    )
    minimums = fit_typical_minimums(measures[labelled][is_ordinary], has_encoder, config)
    typical = typicality(measures, minimums).numpy()
    probabilities = probabilities * typical[:, None]
    order = np.argsort(-probabilities, 1, kind="stable")
    labels = np.take_along_axis(candidates.labels, order, 1)
    probabilities = np.take_along_axis(probabilities, order, 1)

    def rule_from(is_used: np.ndarray, all_truth: sparse.csr_array) -> DecisionRule:
        rows = np.flatnonzero(is_used & held_out.is_representative)
        ranked = RankedTexts(
            labels[rows], probabilities[rows], truth[rows], held_out.is_answerable[rows]
        )
        return fit_decision_rule(ranked, np.diff(all_truth.indptr), config)

    n_chosen = np.zeros(len(labels), np.int32)
    for part in range(held_out.n_parts):
        is_other, rows = held_out.part[labelled] != part, held_out.part == part
        scores = tf.constant(probabilities[rows])
        evidence = TextEvidence(candidates.has_content_words[rows], typical[rows], scores[:, :1])
        n_chosen[rows] = count_labels(
            rule_from(is_other, truth[is_other]), scores, scores, evidence
        )

    n_unlisted = held_out.n_labelled * (truth.shape[1] - labels.shape[1])
    n_missed = truth.nnz - are_true(truth, labels[labelled]).sum()
    thresholds = Thresholds(
        rule=rule_from(held_out.is_representative, design.corpus.truth),
        typical_minimums=minimums,
        unlisted_probability=float((n_missed + 1) / (n_unlisted + 100)),
    )
    labels = np.where(probabilities > 0, labels, -1)
    return thresholds, Rankings(
        labels, probabilities, probabilities, n_chosen, candidates.has_words
    )


def fit_decision_rule(
    ranked: RankedTexts, labels_per_text: np.ndarray, config: RankerConfig
) -> DecisionRule:
    """Choose the threshold with the best sum of micro and macro F1.

    A text never gets more labels than any training text had, as `labels_per_text` gives them.
    """
    min_labels, max_labels = (
        int(labels_per_text.min(initial=1)),
        int(labels_per_text.max(initial=1)),
    )
    rank, probabilities = np.arange(ranked.labels.shape[1]), ranked.probabilities
    # Only the labels that some threshold would give are kept. Every threshold gives forced ones.
    is_allowed = (rank < max_labels) & (probabilities > 0)
    probabilities = np.where(rank < min_labels, np.inf, probabilities)
    is_kept = is_allowed & (probabilities >= _CANDIDATE_THRESHOLDS[0])
    label, probability = ranked.labels[is_kept], probabilities[is_kept]
    is_true = are_true(ranked.truth, ranked.labels)[is_kept]
    support = np.bincount(ranked.truth.indices, minlength=ranked.truth.shape[1])

    def penalised_f1(threshold: float) -> float:
        is_given = probability >= threshold
        n_correct = np.bincount(label, is_given & is_true, len(support))
        n_given = np.bincount(label, is_given, len(support))
        metrics = averages(np.stack([n_correct, n_given, support]))
        distance = (threshold - config.prior_threshold) ** 2
        penalty = config.threshold_penalty * distance / (len(ranked.labels) + 1) ** 0.5
        return metrics["micro_f1"] + metrics["macro_f1"] - penalty

    threshold = round(float(max(_CANDIDATE_THRESHOLDS, key=penalised_f1)), 2)
    abstain_below = abstention_level(ranked.probabilities[ranked.is_answerable, 0], config)
    return DecisionRule(threshold, min_labels, max_labels, abstain_below=abstain_below)


def abstention_level(best: np.ndarray, config: RankerConfig) -> float:
    """Return a low quantile of texts' best probabilities."""
    if not best.any():
        return 0.0
    return float(np.quantile(best[best > 0], config.abstain_share, method="lower"))
