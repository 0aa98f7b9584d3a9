"""Each topic's heaviest terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class TopTerms(NamedTuple):
    terms: np.ndarray  # [topics, k] term ids, heaviest first; -1 where a topic has no more
    weights: np.ndarray

    def of_topic(self, topic: int, words: Sequence[str], top_k: int) -> list[tuple[str, float]]:
        pairs = zip(*(part[topic, :top_k].tolist() for part in self), strict=True)
        return [(words[term], weight) for term, weight in pairs if term >= 0]
