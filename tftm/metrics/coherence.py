"""Topic coherence and diversity, with the values of gensim's `c_npmi`, `c_v` and `u_mass`.

terms: every document's term ids, end to end; -1 is an unknown word, which keeps its position.
offsets: [documents + 1], where each document starts in `terms`.
topics: term ids [topics, n], best first, padded with -1.

A topic's coherence is a mean over the pairs of its terms, and 0 if it has no pair.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

EPSILON = 1e-12  # gensim's, which sets the penalty for a pair that never meets


def npmi(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int = 10
) -> np.ndarray:
    """Normalised pointwise mutual information in sliding windows, [topics], from -1 to 1.

    A document shorter than the window is one window. A pair with a term that the documents never
    hold scores 0, where gensim's score is infinite.
    """
    return _mean_over_pairs(_npmi(_shares(terms, offsets, topics, window)), topics)


def c_v(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int = 110
) -> np.ndarray:
    """How alike each term's NPMI with the topic's terms is to the sum of theirs, [topics]."""
    real = topics >= 0
    vectors = _npmi(_shares(terms, offsets, topics, window)) * real[:, :, None] * real[:, None, :]
    sums = vectors.sum(1, keepdims=True)
    lengths = np.linalg.norm(vectors, axis=2) * np.linalg.norm(sums, axis=2)
    cosines = (vectors * sums).sum(2) / np.maximum(lengths, EPSILON)
    return np.where(real.sum(1) > 1, cosines.sum(1) / np.maximum(real.sum(1), 1), 0)


def umass(terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """The mean log probability that a document with a term has a later one too, [topics].

    As in gensim, a pair whose earlier term the documents never hold scores 0.
    """
    joint = _shares(terms, offsets, topics, window=max(len(terms), 1))
    return _mean_over_pairs(_log_ratio(joint + EPSILON, _alone(joint)[:, :, None]), topics)


def diversity(topics: np.ndarray) -> float:
    """The share of all topics' terms that are distinct: 1 when no two topics share a term."""
    listed = topics[topics >= 0]
    return np.unique(listed).size / max(listed.size, 1)


def _log_ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.log(np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0))


def _alone(joint: np.ndarray) -> np.ndarray:
    return np.diagonal(joint, axis1=1, axis2=2)


def _npmi(joint: np.ndarray) -> np.ndarray:
    expected = _alone(joint)[:, :, None] * _alone(joint)[:, None, :]
    return _log_ratio(joint + EPSILON, expected) / -np.log(joint + EPSILON)


def _mean_over_pairs(scores: np.ndarray, topics: np.ndarray) -> np.ndarray:
    """Of [topics, n, n] scores, for each term with those after it."""
    real = np.triu((topics[:, :, None] >= 0) & (topics[:, None, :] >= 0), 1)
    return scores.sum(axis=(1, 2), where=real) / np.maximum(real.sum(axis=(1, 2)), 1)


def _shares(terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int) -> np.ndarray:
    """[topics, n, n] the shares of windows that hold both of two terms."""
    together, n_windows = count_windows(terms, offsets, topics, window)
    return together / max(n_windows, 1)


CHUNK_TOKENS = 200_000  # with BLOCK_TERMS, bounds the memory that counting takes
BLOCK_TERMS = 1_000


def count_windows(
    terms: np.ndarray, offsets: np.ndarray, topics: np.ndarray, window: int
) -> tuple[np.ndarray, int]:
    """[topics, n, n] how many windows hold both of two of a topic's terms; and all windows."""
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
    """The offsets of runs of whole documents, each of about CHUNK_TOKENS tokens."""
    _, firsts = np.unique(offsets[:-1] // CHUNK_TOKENS, return_index=True)
    for first, last in pairwise([*firsts, len(offsets) - 1]):
        yield offsets[first : last + 1]


def _presence(
    terms: np.ndarray, offsets: np.ndarray, listed: np.ndarray, window: int
) -> sparse.csc_array:
    """Which windows hold which listed terms, 0/1 [tokens, listed]. A window's row is its start.

    This follows gensim, so that figures compare with published ones: when one copy of a term
    slides out, the term counts as absent until a new copy slides in, even if others remain.
    """
    positions = np.flatnonzero((terms >= 0) & np.isin(terms, listed))
    keys = np.sort(np.searchsorted(listed, terms[positions]) * len(terms) + positions)
    columns, positions = np.divmod(keys, len(terms))
    documents = np.searchsorted(offsets, positions, side="right") - 1
    first_windows = offsets[documents]
    last_windows = np.maximum(offsets[documents + 1] - window, first_windows)
    enters = np.maximum(positions - window + 1, first_windows)
    oldest_copy = np.searchsorted(keys, columns * len(terms) + enters)
    spans = np.minimum(positions[oldest_copy], last_windows) - enters + 1
    # Copies that leave with the same oldest copy lie within the first one's span.
    spans[np.diff(oldest_copy, prepend=-1) == 0] = 0
    starts = np.concatenate([[0], spans.cumsum()])
    rows = np.repeat(enters - starts[:-1], spans) + np.arange(starts[-1])
    column_starts = starts[np.searchsorted(columns, np.arange(len(listed) + 1))]
    ones = np.ones(rows.size, dtype=np.int32)
    return sparse.csc_array((ones, rows, column_starts), shape=(len(terms), len(listed)))
