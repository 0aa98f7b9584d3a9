"""Telling a text that is unlike the training texts, such as one that fits no label.

The stacker has only seen texts that have its labels, so it favours some label for any text. So we
measure how much evidence a text offers. Where a measure is below that of nearly all training texts,
the text's *typicality* falls from 1 in proportion, and its probabilities are multiplied by that.
"""

import numpy as np
import tensorflow as tf

from tftm.ranker.config import RankerConfig
from tftm.ranker.signals.signal import ShortlistedBatch

_TYPICALITY_FLOOR = 0.01  # It is above 0, so that the labels keep their order.
_LINEAR_SCORE_WEIGHT = 2.0


def text_statistics(batch: ShortlistedBatch) -> tf.Tensor:
    """Return four numbers for each text, [texts, 4], from which the measures are made.

    They are the share of known words; how far the best margin has risen from an empty text's -1;
    that rise times the text's norm; and the linear stacker's best score.
    """
    margin = batch.base_scores["margin"]
    assert margin.from_text is not None
    intercepts = margin.constant
    if margin.slot is not None:
        n_slots = tf.shape(margin.from_text)[1]
        intercepts = tf.math.unsorted_segment_max(intercepts, margin.slot, n_slots)
    rise = tf.nn.relu(tf.reduce_max(margin.from_text + intercepts, 1) + 1)
    best_score = batch.shortlist_scores[:, 0]
    return tf.stack([batch.tokens.known_share(), rise, rise * batch.svm_norm[:, 0], best_score], 1)


def evidence_measures(
    statistics: tf.Tensor, probabilities: tf.Tensor, has_encoder: bool
) -> tf.Tensor:
    """Return [texts, measures] of how much evidence each text offers. None is negative."""
    of_words, best_score = statistics[:, :3], statistics[:, 3:]
    if not has_encoder:
        return tf.convert_to_tensor(of_words)
    # An encoder needs no known word, and is far surer of the texts that fit than of the others.
    best = tf.reduce_max(probabilities, 1, keepdims=True)
    return best / (1.0001 - best) * tf.exp(_LINEAR_SCORE_WEIGHT * best_score)


def fit_typical_minimums(
    measures: np.ndarray, has_encoder: bool, config: RankerConfig
) -> np.ndarray:
    """Return the lowest value of each measure that is typical of the held-out texts."""
    if not len(measures):
        return np.zeros(measures.shape[1], np.float32)
    share = config.atypical_share_with_encoder if has_encoder else config.atypical_share
    return np.quantile(measures, share, 0, method="lower")


def typicality(measures: tf.Tensor, minimums: np.ndarray) -> tf.Tensor:
    """Return a number up to 1 for each text. It is 1 if the text falls short in no measure."""
    ratios = tf.where(measures < minimums, tf.math.divide_no_nan(measures, minimums), 1.0)
    return tf.maximum(tf.reduce_prod(ratios, 1), _TYPICALITY_FLOOR)
