"""Ranking phrases among a topic's words. A phrase weighs the part of its words that it takes up."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tftm.arrays import rows_of, with_values
from tftm.data.phrases import Phrases

_SHARE_KEPT = 0.7  # of that weight, or any pair of rare words would outrank both
_REPLACING = 0.5  # a phrase that takes up so much of a word stands in its place


def with_phrases(
    weights: sparse.csr_array,
    counts: sparse.csr_array,
    phrases: Phrases,
    public: Callable[[sparse.csr_array], np.ndarray],
) -> sparse.csr_array:
    """[topics, terms] `weights` with a column added for each phrase, given [terms, topics] counts.

    `public` marks the [topics, phrases] entries that may be shown.
    """
    by_term = with_values(counts, counts.data / counts.sum(1)[rows_of(counts)]).sorted_indices()
    chances = _topics_of_phrases(by_term, counts.sum(0), phrases).T.tocsr()
    chances = with_values(chances, chances.data * public(chances))
    topic, phrase = rows_of(chances), chances.indices
    weights = weights.sorted_indices()
    sums, least = np.zeros(chances.nnz), np.zeros(chances.nnz)
    replaced = sparse.csr_array(weights.shape, dtype=bool)
    for terms, shares in zip(phrases.terms.T, phrases.shares.T, strict=True):
        if not len(own := np.flatnonzero(shares[phrase] > 0)):
            continue
        places = (topic[own], terms[phrase[own]])
        of_word = np.maximum(by_term[places[::-1]], 1e-9)
        taken = np.minimum(chances.data[own] * shares[phrase[own]] / of_word, 1)
        weight, whole = weights[places], taken >= _REPLACING
        sums[own] += _SHARE_KEPT * taken * weight
        least[own] = np.maximum(least[own], whole * weight)
        replaced += sparse.csr_array((whole, places), shape=weights.shape)
    words = weights - weights.multiply(replaced)
    joined = sparse.hstack([words, with_values(chances, np.maximum(sums, least))], "csr")
    joined.eliminate_zeros()
    return joined


def _topics_of_phrases(
    by_term: sparse.csr_array, totals: np.ndarray, phrases: Phrases
) -> sparse.csr_array:
    """[phrases, topics] chances, as if a topic drew a phrase's two ends independently."""
    both = by_term[phrases.terms[:, 0]].multiply(by_term[phrases.terms[:, -1]]).tocsr()
    both = with_values(both, both.data * totals.sum() / totals[both.indices])
    return with_values(both, both.data / both.sum(1)[rows_of(both)])
