"""Each topic's heaviest terms."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from scipy import sparse


class TopTerms(NamedTuple):
    terms: np.ndarray  # [topics, k] term ids, heaviest first; -1 where a topic has no more
    weights: np.ndarray

    @classmethod
    def of(cls, weights: "sparse.csr_array", shown: np.ndarray, top_k: int) -> "TopTerms":
        """From [terms, topics] weights, among the terms that `shown` marks."""
        by_topic = weights.tocsc()
        width = min(top_k, np.diff(by_topic.indptr).max(initial=1))
        shape = (weights.shape[1], width)
        table = cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        for topic, (start, stop) in enumerate(pairwise(by_topic.indptr.tolist())):
            places = start + np.flatnonzero(shown[by_topic.indices[start:stop]])
            own = by_topic.data[places]
            if len(own) > 8 * width:
                places = places[own >= np.partition(own, -width)[-width]]
            best = places[np.argsort(-by_topic.data[places], kind="stable")[:width]]
            table.terms[topic, : len(best)] = by_topic.indices[best]
            table.weights[topic, : len(best)] = by_topic.data[best]
        return table

    def of_topic(self, topic: int, words: Sequence[str], top_k: int) -> list[tuple[str, float]]:
        pairs = zip(*(part[topic, :top_k].tolist() for part in self), strict=True)
        return [(words[term], weight) for term, weight in pairs if term >= 0]
