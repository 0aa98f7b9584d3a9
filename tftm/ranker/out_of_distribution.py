"""Telling a text that is unlike the training texts.

The network has only seen texts that have its labels, so it favours some label for any text. A text
that offers less to go on than nearly all of those has its probabilities scaled down to match.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from tftm.ranker.signals.signal import Batch

FAMILIAR = 0.5  # below this, a text gets no label just for being its best
# With an encoder, nearly all of these texts are left blank, so fewer count as unusual.
_UNUSUAL_SHARE, _UNUSUAL_WITH_ENCODER = 0.05, 0.04
_LEAST = 0.01  # leaves the labels their order
_STANDING_WEIGHT = 2.0


def clues(batch: Batch) -> tf.Tensor:
    """[texts, 4]: the share of known words; how far the best label's margin has risen from a blank
    text's -1, both for the text's length and in all; and the best standing."""
    rise = tf.nn.relu(batch.votes["margin"].highest() + 1)
    standing = batch.standings[:, 0]
    return tf.stack([batch.tokens.known_share(), rise, rise * batch.norm[:, 0], standing], 1)


def measures(found: Any, probabilities: Any, has_encoder: bool) -> tf.Tensor:
    """[texts, measures] of how much a text offers, from its clues and its shortlist's chances."""
    if not has_encoder:
        return tf.convert_to_tensor(found[:, :3])
    # An encoder needs no known word, and is far surer of the texts that fit than of the others.
    best = tf.reduce_max(probabilities, 1, keepdims=True)
    return best / (1.0001 - best) * tf.exp(_STANDING_WEIGHT * found[:, 3:])


def fit_usual(out_of_fold: np.ndarray, has_encoder: bool) -> np.ndarray:
    """The least that is usual for each measure."""
    if not len(out_of_fold):
        return np.zeros(out_of_fold.shape[1], np.float32)
    share = _UNUSUAL_WITH_ENCODER if has_encoder else _UNUSUAL_SHARE
    return np.quantile(out_of_fold, share, 0, method="lower")


def familiarity(measured: Any, usual: np.ndarray) -> tf.Tensor:
    """[texts] from 0 to 1, which a text has if it falls short in no measure."""
    shares = tf.where(measured < usual, tf.math.divide_no_nan(measured, usual), 1.0)
    return tf.maximum(tf.reduce_prod(shares, 1), _LEAST)
