"""Each topic's heaviest terms."""

from collections.abc import Sequence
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
        entries = weights.tocoo()
        term, topic, weight = (part[shown[entries.row]] for part in (*entries.coords, entries.data))
        order = np.lexsort((-weight, topic))
        term, topic, weight = term[order], topic[order], weight[order]
        place = np.arange(len(topic)) - np.searchsorted(topic, topic)
        shape, kept = (weights.shape[1], min(top_k, place.max(initial=0) + 1)), place < top_k
        table = cls(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        table.terms[topic[kept], place[kept]] = term[kept]
        table.weights[topic[kept], place[kept]] = weight[kept]
        return table

    def of_topic(self, topic: int, words: Sequence[str], top_k: int) -> list[tuple[str, float]]:
        pairs = zip(*(part[topic, :top_k].tolist() for part in self), strict=True)
        return [(words[term], weight) for term, weight in pairs if term >= 0]
