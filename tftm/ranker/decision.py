"""The last step of every scorer: how many of a text's ranked labels it gets, if any.

A text gets the labels that reach the threshold. If none does, it still gets its best label, unless
the model abstains. Predictions, the exported graph and out-of-fold metrics all use `count_labels`.
"""

from typing import NamedTuple

import tensorflow as tf

_ABSTAIN_BELOW_TYPICALITY = 0.5


class DecisionRule(NamedTuple):
    threshold: float  # A label whose probability reaches this is given.
    min_labels: int  # It is 0 if some training texts had no label.
    max_labels: int
    min_score: float = 0.0  # The user's own `threshold`, which is on scores.
    abstain_below: float = 0.0  # `min_labels` does not hold for a best probability below this.


class TextEvidence(NamedTuple):
    """What is known of each text, apart from its ranking, that can make the model abstain."""

    has_content_words: tf.Tensor  # [texts] Whether the scorer knows any word but stop words.
    typicality: tf.Tensor  # [texts] See `out_of_distribution.py`.
    best_score: tf.Tensor  # [texts, 1] It is the best of all labels, even of an excluded one.


def count_labels(
    rule: DecisionRule, scores: tf.Tensor, probabilities: tf.Tensor, evidence: TextEvidence
) -> tf.Tensor:
    """Return how many labels each text gets, from [texts, k] rankings with the best first."""
    abstains = (
        ~evidence.has_content_words
        | (evidence.typicality < _ABSTAIN_BELOW_TYPICALITY)
        | (probabilities[:, 0] < rule.abstain_below)
    )
    rank = tf.range(tf.shape(scores)[1], dtype=tf.float32)
    # Excluding the best label must not force a poor one in, unless every text has just one label.
    may_be_forced = (scores >= evidence.best_score) | (rule.min_labels == rule.max_labels)
    is_forced = (rank < rule.min_labels) & may_be_forced & ~abstains[:, None]
    is_wanted = (probabilities >= rule.threshold) | is_forced
    is_allowed = (rank < rule.max_labels) & (scores >= rule.min_score) & (scores > 0)
    return tf.reduce_sum(tf.cast(is_wanted & is_allowed, tf.int32), 1)
