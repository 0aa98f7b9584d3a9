"""A text's prior that leans to one main topic, which its words and its vector choose together.

A few words say too little for LDA to settle on a mixture, but enough to pick one topic.
"""

from typing import Any, NamedTuple

import numpy as np

# Beside a vector, a text's words count as this share of themselves, and as at most so many.
_WORD_WEIGHT, _MOST_WORDS = 0.5, 6.0
_SHARPNESS = 50.0  # about how many independent things a vector says


class Guide(NamedTuple):
    """What a new text's main topic is chosen by, beside Φ. Its methods take arrays or tensors."""

    centres: np.ndarray | None = None  # [topics, width] of the topics' texts, with an encoder
    spread: float = 1.0  # the mean squared distance of the training vectors from their mean

    def by_vector(self, vectors: Any) -> Any:
        """[texts, topics] log odds, as if each topic's vectors were a round Gaussian."""
        assert self.centres is not None
        centres = self.centres.astype(np.float64)
        return self.precision * (vectors @ centres.T - np.square(centres).sum(1) / 2)

    @property
    def precision(self) -> float:
        return _SHARPNESS / self.spread


def log_odds(by_words: Any, by_vector: Any, lengths: Any, ops: Any) -> Any:
    """[texts, topics], from the words' log-likelihood, by the `ops` of NumPy or of TensorFlow."""
    if by_vector is None:
        return by_words
    share = _WORD_WEIGHT / ops.maximum(lengths / _MOST_WORDS, 1.0)
    return by_vector + share[:, None] * by_words


def prior_tokens(lengths: Any) -> Any:
    """What the prior of a text's main topic gains."""
    return 2 + lengths // 2
