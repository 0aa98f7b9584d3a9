"""Dealing a corpus's tokens into blocks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.core.batches import split_evenly


class Dealt(NamedTuple):
    """[blocks, tokens] arrays. Padding has document -1."""

    document: np.ndarray
    term: np.ndarray


def spread(n_parts: int) -> int:
    """Over how many of a cell's blocks a document's tokens, and so a term's within it, go."""
    return 64 if n_parts == 1 else 16


def padded_size(size: float, least_step: int) -> int:
    """Round up to one of few sizes: XLA compiles again for each new shape, and never frees it."""
    step = max(1 << max(int(size).bit_length() - 5, 0), least_step)
    return max(-(-int(size) // step), 1) * step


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
