"""A document prior that favours one main topic, chosen by a text's words and its vector.

A short text has too few words for LDA to estimate a mixture, but enough to pick one topic.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np
import tensorflow as tf

# The functions here serve training in NumPy and scoring in TensorFlow.
type Array = np.ndarray | tf.Tensor

_WORD_WEIGHT = 0.5  # Beside a vector, the words' log-likelihood is multiplied by this.
_MAX_WORDS = 6.0  # Beside a vector, a longer text counts as only this many words.
_SHARPNESS = 50.0  # A vector has about this many independent dimensions.


class MainTopicPrior(NamedTuple):
    """What chooses a new text's main topic, besides Φ. With no centres, only its words do."""

    centres: np.ndarray | None = None  # [topics, width] mean vectors, if there is an encoder
    spread: float = 1.0  # the mean squared distance of the training vectors from their mean

    def vector_log_odds(self, vectors: Array) -> Array:
        """Return [texts, topics] log odds, taking each topic's vectors as a spherical Gaussian."""
        assert self.centres is not None
        centres = self.centres.astype(np.float64)
        return self.precision * (vectors @ centres.T - np.square(centres).sum(1) / 2)

    @property
    def precision(self) -> float:
        return _SHARPNESS / self.spread


def main_topic_log_odds(
    word_log_likelihood: Array, vector_log_odds: Array | None, lengths: Array, ops: ModuleType
) -> Array:
    """Combine words and vectors into [texts, topics] log odds. `ops` is `np` or `tf`."""
    if vector_log_odds is None:
        return word_log_likelihood
    share = _WORD_WEIGHT / ops.maximum(lengths / _MAX_WORDS, 1.0)
    return vector_log_odds + share[:, None] * word_log_likelihood


def main_topic_strength(lengths: Array) -> Array:
    """Return how many tokens a text of each length adds to the prior of its main topic."""
    return 2 + lengths // 2
