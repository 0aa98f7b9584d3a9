"""Dealing a corpus's tokens into blocks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.parallel import cut_by_cost

# A document's tokens, and so a term's tokens within it, are spread over this many blocks a sweep.
SPREAD = 64


class Dealt(NamedTuple):
    """[blocks, tokens] arrays. Padding has document -1."""

    document: np.ndarray
    term: np.ndarray


def roomy(size: float, least: int = 1) -> int:
    """Round up to one of few sizes, since XLA compiles again for each new shape."""
    size = max(int(size), least)
    step = 1 << max(size.bit_length() - 5, 0)
    return -(-size // step) * step


def split_evenly(costs: np.ndarray, n_shards: int) -> list[slice]:
    """Exactly `n_shards` consecutive ranges of about equal cost."""
    ends = np.cumsum(costs, dtype=np.float64)
    inner = np.searchsorted(ends, np.arange(1, n_shards) * costs.sum(dtype=np.float64) / n_shards)
    return [slice(*bounds) for bounds in pairwise([0, *inner.tolist(), len(costs)])]


def deal(
    counts: sparse.csr_array,
    lengths: np.ndarray,
    costs: np.ndarray,
    rows: slice,
    part: int,
    n_parts: int,
    capacity: int,
) -> Iterator[Dealt]:
    """One cell's blocks, a stretch of documents at a time, so that their counts stay in cache.

    `costs` is the work of one token of each document, 0 if it has nothing to sample, and
    `capacity` the work that a block should hold.
    """
    spread = max(SPREAD // n_parts**2, 16)
    work = lengths[rows] * costs[rows]
    for stretch in cut_by_cost(work, capacity * spread * n_parts):
        first, last = rows.start + stretch.start, rows.start + stretch.stop
        stored = slice(counts.indptr[first], counts.indptr[last])
        document = np.repeat(np.arange(first, last), np.diff(counts.indptr[first : last + 1]))
        term = counts.indices[stored]
        copies = counts.data[stored] * ((term % n_parts == part) & (costs[document] > 0))
        document, term = np.repeat(document, copies), np.repeat(term, copies)
        if not len(document):
            continue
        # One huge document needs more blocks than an ordinary stretch.
        n_blocks = min(max(spread, int(costs[document].sum() // capacity)), len(document))
        padding = (0, -len(document) % n_blocks)
        yield Dealt(
            np.pad(document, padding, constant_values=-1).reshape(-1, n_blocks).T,
            np.pad(term, padding).reshape(-1, n_blocks).T,
        )
