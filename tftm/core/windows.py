"""Counting how often a topic's terms occur together, in windows that slide over documents."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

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
