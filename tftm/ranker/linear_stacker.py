"""The stacker's first layer: a weighted sum of the base scores, cheap enough for every label.

Its few weights start at values that suit most corpora, and move as far as out-of-fold scores take
them. A text's labels with the highest sums form its shortlist.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from tftm.ranker.config import RankerConfig

# Scores are on the scale of an SVM's margin. This factor turns them into logits.
LOGIT_SCALE = 5.0


@dataclass(frozen=True)
class LinearStacker:
    weights: dict[str, float]  # By the name of the base score.
    offset: float = 0.0

    def combine(self, base_scores: Mapping[str, tf.Tensor]) -> tf.Tensor:
        return sum(
            (weight * base_scores[name] for name, weight in self.weights.items()), self.offset
        )


class OutOfFoldScores(NamedTuple):
    """Base scores for some candidate labels of each text, from models that never saw the text."""

    scores: np.ndarray  # [texts, candidates, base scores]
    is_known: np.ndarray  # [texts, candidates] Whether the fold's model knew the label at all.
    is_true: np.ndarray  # [texts, candidates]


def prior_linear_stacker(score_names: Sequence[str], config: RankerConfig) -> LinearStacker:
    """Return the weights that are used before any labelled text has been seen."""
    has_encoder = any(name in config.encoder_score_weights for name in score_names)
    word_share = config.word_share_with_encoder if has_encoder else 1
    logits = {name: word_share * weight for name, weight in config.word_score_weights.items()}
    logits |= {**config.encoder_score_weights, **config.frequency_score_weights}
    return LinearStacker({name: logits.get(name, 1.0) / LOGIT_SCALE for name in score_names})


def fit_linear_stacker(
    score_names: Sequence[str], data: OutOfFoldScores, config: RankerConfig
) -> LinearStacker:
    """Find the most probable weights, if each text picks its labels by a softmax over candidates.

    The optimiser's variables are distances from the prior, in standard deviations. There is one
    for each weight, and a last one that scales all weights but the labels' frequencies together.
    """
    prior = LOGIT_SCALE * np.array(list(prior_linear_stacker(score_names, config).weights.values()))
    is_frequency = np.isin(score_names, list(config.frequency_score_weights))
    has_label = data.is_true.any(1)
    mask = np.where(data.is_known[has_label], 0, -1e4)
    targets = data.is_true[has_label] / data.is_true[has_label].sum(1, keepdims=True)
    scores = data.scores[has_label].reshape(-1, len(score_names)).T.copy()
    target_sums = scores @ targets.ravel()

    def weights_at(distances: np.ndarray) -> np.ndarray:
        individual, shared = distances[:-1], distances[-1]
        scaled = prior * np.exp(config.log_weight_std * (individual + shared))
        return np.where(is_frequency, prior + config.frequency_weight_std * individual, scaled)

    def loss_and_gradient(distances: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(distances)
        logits = (weights @ scores).reshape(mask.shape) + mask
        highest = logits.max(1, keepdims=True)
        odds = np.exp(logits - highest)
        totals = odds.sum(1, keepdims=True)
        loss = distances @ distances / 2 + (highest + np.log(totals)).sum() - weights @ target_sums
        gradient = scores @ (odds / totals).ravel() - target_sums
        gradient *= np.where(
            is_frequency, config.frequency_weight_std, config.log_weight_std * weights
        )
        return loss, distances + np.append(gradient, gradient[~is_frequency].sum())

    start = np.zeros(len(score_names) + 1)
    bounds = [(-8, 8)] * len(start)
    result = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    weights = weights_at(result.x) / LOGIT_SCALE
    # The offset puts a typical text's best label at 0, where an SVM's margin would be.
    offset = -np.median((data.scores @ weights).max(1)) if len(data.scores) else 0
    return LinearStacker(dict(zip(score_names, weights.tolist(), strict=True)), float(offset))


def linear_features(scores: tf.Tensor, shortlist_scores: tf.Tensor) -> dict[str, tf.Tensor]:
    """Describe some labels' [texts, k] scores in relation to those of the text's shortlist."""
    odds = tf.exp(LOGIT_SCALE * shortlist_scores)
    log_total = tf.math.log(tf.reduce_sum(odds, 1, keepdims=True))
    expected_labels = tf.reduce_sum(odds / (1 + odds), 1, keepdims=True)
    return {
        "linear": scores,
        "linear.log_softmax": LOGIT_SCALE * scores - log_total,
        "linear.gap": scores - shortlist_scores[:, :1],
        "linear.log_expected_labels": tf.math.log(expected_labels),
    }


def shortlist_shares(shortlist_scores: tf.Tensor) -> tf.Tensor:
    """Return the softmax of each text's scores over its shortlist."""
    odds = tf.exp(LOGIT_SCALE * shortlist_scores)
    return odds / tf.reduce_sum(odds, 1, keepdims=True)
