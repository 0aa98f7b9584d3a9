"""Topic coherence and diversity, with the values of gensim's `c_npmi`, `c_v` and `u_mass`.

The functions share these arguments:

terms: every document's term ids, end to end; -1 is an unknown word, which keeps its position.
offsets: [documents + 1], where each document starts in `terms`.
topics: term ids [topics, n], best first, padded with -1.

A topic's coherence is a mean over the pairs of its terms, and 0 if it has no pair.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

EPSILON = 1e-12  # gensim's value, which sets the penalty for a pair that never co-occurs
# These two bound the memory that counting takes.
CHUNK_TOKENS = 200_000
BLOCK_TERMS = 1_000


def npmi(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int = 10
) -> np.ndarray:
    """Return each topic's normalised pointwise mutual information in sliding windows, -1 to 1.

    A document shorter than the window is one window. A pair with a term that the documents never
    hold scores 0, where gensim's score is infinite.
    """
    return _mean_over_pairs(_npmi(_joint_probabilities(terms, offsets, topics, window)), topics)


def c_v(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int = 110
) -> np.ndarray:
    """Return each topic's mean cosine between a term's NPMI vector and the sum of those vectors."""
    real = topics >= 0
    vectors = (
        _npmi(_joint_probabilities(terms, offsets, topics, window))
        * real[:, :, None]
        * real[:, None, :]
    )
    sums = vectors.sum(1, keepdims=True)
    lengths = np.linalg.norm(vectors, axis=2) * np.linalg.norm(sums, axis=2)
    cosines = (vectors * sums).sum(2) / np.maximum(lengths, EPSILON)
    return np.where(real.sum(1) > 1, cosines.sum(1) / np.maximum(real.sum(1), 1), 0)


def umass(terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Return each topic's mean log probability that a document with a term has a later one too.

    As in gensim, a pair whose earlier term the documents never hold scores 0.
    """
    joint = _joint_probabilities(terms, offsets, topics, window=max(len(terms), 1))
    return _mean_over_pairs(_log_ratio(joint + EPSILON, _marginals(joint)[:, :, None]), topics)


def diversity(topics: np.ndarray) -> float:
    """Return the share of all topics' terms that are distinct: 1 if no two share a term."""
    listed = topics[topics >= 0]
    return np.unique(listed).size / max(listed.size, 1)


def _log_ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.log(
        np.divide(numerator, denominator, out=np.ones_like(numerator), where=denominator > 0)
    )


def _marginals(joint: np.ndarray) -> np.ndarray:
    """Return each term's own probability, which is the diagonal of `joint`."""
    return np.diagonal(joint, axis1=1, axis2=2)


def _npmi(joint: np.ndarray) -> np.ndarray:
    expected = _marginals(joint)[:, :, None] * _marginals(joint)[:, None, :]
    return _log_ratio(joint + EPSILON, expected) / -np.log(joint + EPSILON)


def _mean_over_pairs(scores: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Average [topics, n, n] scores over the pairs of a term and a later one."""
    real = np.triu((topics[:, :, None] >= 0) & (topics[:, None, :] >= 0), 1)
    return scores.sum(axis=(1, 2), where=real) / np.maximum(real.sum(axis=(1, 2)), 1)


def _joint_probabilities(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int
) -> np.ndarray:
    """Return [topics, n, n], the share of windows that hold both of two terms."""
    together, n_windows = count_windows(terms, offsets, topics, window)
    return together / max(n_windows, 1)


def count_windows(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int
) -> tuple[np.ndarray, int]:
    """Return [topics, n, n] counts of windows that hold both terms, and the number of windows."""
    offsets = np.asarray(offsets, dtype=np.int64)
    topic_count, length = topics.shape
    listed, columns = np.unique(topics, return_inverse=True)
    together = np.zeros((topic_count, length, length), dtype=np.int64)
    block_topics = max(BLOCK_TERMS // max(length, 1), 1)
    for chunk in _chunks(offsets):
        presence = _presence(terms[chunk[0] : chunk[-1]], chunk - chunk[0], listed, window)
        for first in range(0, topic_count, block_topics):
            block = slice(first, first + block_topics)
            used, local = np.unique(columns[block], return_inverse=True)
            part = presence[:, used]
            together[block] += (part.T @ part).toarray()[local[:, :, None], local[:, None, :]]
    return together, int(np.maximum(np.diff(offsets) - window + 1, 1).sum())


def _chunks(offsets: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the offsets of runs of whole documents, each of about CHUNK_TOKENS tokens."""
    _, firsts = np.unique(offsets[:-1] // CHUNK_TOKENS, return_index=True)
    for first, last in pairwise([*firsts, len(offsets) - 1]):
        yield offsets[first : last + 1]


def _presence(
    terms: np.ndarray, offsets: np.ndarray, listed: np.ndarray, window: int
) -> sparse.csc_array:
    """Return 0/1 [tokens, listed], which windows hold which terms. A window's row is its start.

    This follows gensim, so that the metrics compare with published ones: when one occurrence of a
    term slides out, the term counts as absent until another slides in, even if some remain.
    """
    positions = np.flatnonzero((terms >= 0) & np.isin(terms, listed))
    keys = np.sort(np.searchsorted(listed, terms[positions]) * len(terms) + positions)
    columns, positions = np.divmod(keys, len(terms))
    documents = np.searchsorted(offsets, positions, side="right") - 1
    first_windows = offsets[documents]
    last_windows = np.maximum(offsets[documents + 1] - window, first_windows)
    enters = np.maximum(positions - window + 1, first_windows)
    oldest = np.searchsorted(keys, columns * len(terms) + enters)
    spans = np.minimum(positions[oldest], last_windows) - enters + 1
    # Occurrences that leave with the same oldest one lie within the span of the first of them.
    spans[np.diff(oldest, prepend=-1) == 0] = 0
    starts = np.concatenate([[0], spans.cumsum()])
    rows = np.repeat(enters - starts[:-1], spans) + np.arange(starts[-1])
    column_starts = starts[np.searchsorted(columns, np.arange(len(listed) + 1))]
    ones = np.ones(rows.size, dtype=np.int32)
    return sparse.csc_array((ones, rows, column_starts), shape=(len(terms), len(listed)))
