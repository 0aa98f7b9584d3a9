"""Dividing a corpus's terms into parts, and its tokens into blocks. `sweep` defines both."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import split_evenly

_MIN_BLOCKS_PER_STRETCH = 16  # a stretch is a run of documents whose tokens are interleaved
_HEAVY_TERMS_PER_PART = 64  # so many frequent terms are balanced one by one


class BlockCapacity(NamedTuple):
    """The limits on what one block holds."""

    tokens: int
    work: int


class Cell(NamedTuple):
    """The tokens of one cell, as [blocks, tokens] arrays. Padding has document -1."""

    document: np.ndarray
    term: np.ndarray


def min_blocks_per_cell(n_shards: int) -> int:
    """Return the fewest blocks that a cell may have.

    Over all cells, the tokens of a document, and those of a term, are then spread over 32 blocks or
    more.
    """
    return max(32 // n_shards, 8)


def padded_size(size: float, min_step: int) -> int:
    """Round up to one of few sizes: XLA compiles again for each new shape, and never frees it."""
    step = max(1 << max(int(size).bit_length() - 5, 0), min_step)
    return max(-(-int(size) // step), 1) * step


def doubled_until(size: float, smallest: int, largest: int) -> int:
    """Round `size` up to `smallest` times a power of two, or beyond `largest` by `padded_size`.

    This gives fewer shapes still, and suits tables where padding costs little.
    """
    while smallest < min(size, largest):
        smallest *= 2
    return smallest if size <= smallest else padded_size(size, 1)


def parts_of_terms(work: np.ndarray, n_parts: int) -> np.ndarray:
    """Assign each term to a part, so that parts get about equal work and equally many terms."""
    by_work = np.argsort(-work, kind="stable")
    parts = np.empty(len(work), np.int8)
    parts[by_work] = np.arange(len(work)) % n_parts
    # Taking turns is fair but for the few heaviest terms, which each go to the lightest part.
    loads = [(0, part) for part in range(n_parts)]
    for term in by_work[: _HEAVY_TERMS_PER_PART * (n_parts - 1)].tolist():
        load, parts[term] = loads[0]
        heapq.heapreplace(loads, (load + max(int(work[term]), 1), loads[0][1]))
    return parts


def deal(
    counts: sparse.csr_array,
    costs: np.ndarray,
    rows: slice,
    part_of_term: np.ndarray,
    n_parts: int,
    room: BlockCapacity,
) -> Iterator[Cell]:
    """Yield the cells of the shard that has the documents `rows`, one for each part.

    `costs` is the work of one token of each document, or 0 if it has nothing to sample.
    """
    starts = counts.indptr[rows.start : rows.stop + 1]
    document = np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), np.diff(starts))
    term, repeats = counts.indices[starts[0] : starts[-1]], counts.data[starts[0] : starts[-1]]
    sampled = np.flatnonzero((costs > 0)[document])
    parts = part_of_term[term[sampled]]
    ends = np.cumsum(np.bincount(parts, minlength=n_parts))
    for entries in np.split(sampled[np.argsort(parts, kind="stable")], ends[:-1]):
        tokens = np.repeat(entries, repeats[entries])
        order, sizes = _order_into_blocks(
            costs[document[tokens]], room, min_blocks_per_cell(n_parts)
        )
        tokens, used = tokens[order], np.arange(room.tokens) < sizes[:, None]
        cell = Cell(np.full(used.shape, -1, np.int32), np.zeros(used.shape, np.int32))
        cell.document[used], cell.term[used] = document[tokens], term[tokens]
        yield cell


def _order_into_blocks(
    costs: np.ndarray, room: BlockCapacity, min_blocks: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return an order for a cell's tokens, and how many of them go into each block.

    Neighbours, which share a document and often a term, go into different blocks. That is done a
    stretch of documents at a time, so that their counts stay in cache.
    """
    if not len(costs):
        return np.zeros(0, int), np.zeros(0, int)
    max_tokens = min(room.tokens, -(-len(costs) // min_blocks))
    n_full = int(max(len(costs) / max_tokens, costs.sum(dtype=np.int64) / room.work))
    n_stretches = max(n_full // max(min_blocks, _MIN_BLOCKS_PER_STRETCH), 1)
    stride, strided = n_full // n_stretches, []
    for stretch in split_evenly(costs, n_stretches):
        places = np.arange(stretch.start, stretch.stop + (stretch.start - stretch.stop) % stride)
        grid = places.reshape(-1, stride).T
        strided.append(grid[grid < stretch.stop])
    order = np.concatenate(strided)

    work_before, bounds = np.append(0, np.cumsum(costs[order], dtype=np.int64)), [0]
    while (first := bounds[-1]) < len(costs):
        fitting = work_before.searchsorted(work_before[first] + room.work, "right") - 1
        bounds.append(min(fitting, first + max_tokens))
    return order, np.diff(bounds)
