"""Dealing a corpus's tokens into blocks."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse


class Dealt(NamedTuple):
    """[blocks, tokens] arrays. Padding has document -1."""

    document: np.ndarray
    term: np.ndarray


def spread(n_parts: int) -> int:
    """Over how many of a cell's blocks a document's tokens, and so a term's within it, go."""
    return 64 if n_parts == 1 else 16


def roomy(size: float, least: int = 1) -> int:
    """Round up to one of few sizes, since XLA compiles again for each new shape."""
    size = max(int(size), least)
    step = 1 << max(size.bit_length() - 5, 0)
    return -(-size // step) * step


def split_evenly(costs: np.ndarray, n_ranges: int) -> list[slice]:
    """Exactly `n_ranges` consecutive ranges of about equal cost."""
    ends = np.cumsum(costs, dtype=np.float64)
    inner = np.searchsorted(ends, np.arange(1, n_ranges) * costs.sum(dtype=np.float64) / n_ranges)
    return [slice(*bounds) for bounds in pairwise([0, *inner.tolist(), len(costs)])]


def deal(
    counts: sparse.csr_array,
    costs: np.ndarray,
    rows: slice,
    part: int,
    n_parts: int,
    n_stretches: int,
) -> Iterator[Dealt]:
    """One cell's blocks, a stretch of documents at a time, so that their counts stay in cache.

    `costs` is the work of one token of each document, 0 if it has nothing to sample. Every cell
    gets equally many stretches, so that all blocks are about equally full.
    """
    starts = counts.indptr[rows.start : rows.stop + 1]
    document = np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), np.diff(starts))
    term, copies = counts.indices[starts[0] : starts[-1]], counts.data[starts[0] : starts[-1]]
    own = (term % n_parts == part) & (costs > 0)[document]
    document, term = (np.repeat(column[own], copies[own]) for column in (document, term))
    for stretch in split_evenly(costs[document], n_stretches):
        if not (size := stretch.stop - stretch.start):
            continue
        n_blocks = min(spread(n_parts), size)
        padding = (0, -size % n_blocks)
        yield Dealt(
            np.pad(document[stretch], padding, constant_values=-1).reshape(-1, n_blocks).T,
            np.pad(term[stretch], padding).reshape(-1, n_blocks).T,
        )
