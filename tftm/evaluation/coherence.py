"""Topic coherence and diversity, with the values of gensim's `c_npmi`, `c_v` and `u_mass`.

terms: every document's term ids, end to end; -1 is an unknown word, which keeps its position.
offsets: [documents + 1], where each document starts in `terms`.
topics: term ids [topics, n], best first, padded with -1.

A topic's coherence is a mean over the pairs of its terms, and 0 if it has no pair.
"""

import numpy as np

from tftm.core.windows import count_windows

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
