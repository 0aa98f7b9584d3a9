"""Dealing a corpus's terms into parts, and its tokens into blocks."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import split_evenly

_BLOCKS_A_STRETCH = 16
_HEAVY_TERMS_A_PART = 64


class Room(NamedTuple):
    """What one block holds."""

    tokens: int
    work: int


class Dealt(NamedTuple):
    """A cell's [blocks, tokens] arrays. Padding has document -1."""

    document: np.ndarray
    term: np.ndarray


def spread(n_shards: int) -> int:
    """The fewest blocks in a cell, so that a document's tokens, and a term's, go into 32."""
    return max(32 // n_shards, 8)


def padded_size(size: float, least_step: int) -> int:
    """Round up to one of few sizes: XLA compiles again for each new shape, and never frees it."""
    step = max(1 << max(int(size).bit_length() - 5, 0), least_step)
    return max(-(-int(size) // step), 1) * step


def doubled_until(size: float, least: int, most: int) -> int:
    """Fewer sizes still, for where padding costs little: `least` doubled, up to `most`."""
    while least < min(size, most):
        least *= 2
    return least if size <= least else padded_size(size, 1)


def parts_of_terms(work: np.ndarray, n_parts: int) -> np.ndarray:
    """A part for each term, so that parts get about equal work and equally many terms."""
    by_work = np.argsort(-work, kind="stable")
    parts = np.empty(len(work), np.int8)
    parts[by_work] = np.arange(len(work)) % n_parts
    # Taking turns is fair but for the few heaviest terms, which each go to the lightest part.
    loads = [(0, part) for part in range(n_parts)]
    for term in by_work[: _HEAVY_TERMS_A_PART * (n_parts - 1)].tolist():
        load, parts[term] = loads[0]
        heapq.heapreplace(loads, (load + max(int(work[term]), 1), loads[0][1]))
    return parts


def deal(
    counts: sparse.csr_array,
    costs: np.ndarray,
    rows: slice,
    part_of_term: np.ndarray,
    n_parts: int,
    room: Room,
) -> Iterator[Dealt]:
    """A shard's cells, one for each part.

    `costs` is the work of one token of each document, 0 if it has nothing to sample.
    """
    starts = counts.indptr[rows.start : rows.stop + 1]
    document = np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), np.diff(starts))
    term, copies = counts.indices[starts[0] : starts[-1]], counts.data[starts[0] : starts[-1]]
    sampled = np.flatnonzero((costs > 0)[document])
    parts = part_of_term[term[sampled]]
    ends = np.cumsum(np.bincount(parts, minlength=n_parts))
    for own in np.split(sampled[np.argsort(parts, kind="stable")], ends[:-1]):
        tokens = np.repeat(own, copies[own])
        order, sizes = _blocks(costs[document[tokens]], room, spread(n_parts))
        tokens, used = tokens[order], np.arange(room.tokens) < sizes[:, None]
        dealt = Dealt(np.full(used.shape, -1, np.int32), np.zeros(used.shape, np.int32))
        dealt.document[used], dealt.term[used] = document[tokens], term[tokens]
        yield dealt


def _blocks(costs: np.ndarray, room: Room, fewest: int) -> tuple[np.ndarray, np.ndarray]:
    """An order for a cell's tokens, and how many of them go into each block.

    Neighbours, which share a document and often a term, go into different blocks. That is done a
    stretch of documents at a time, so that their counts stay in cache.
    """
    if not len(costs):
        return np.zeros(0, int), np.zeros(0, int)
    most_tokens = min(room.tokens, -(-len(costs) // fewest))
    n_full = int(max(len(costs) / most_tokens, costs.sum(dtype=np.int64) / room.work))
    n_stretches = max(n_full // max(fewest, _BLOCKS_A_STRETCH), 1)
    stride, strided = n_full // n_stretches, []
    for stretch in split_evenly(costs, n_stretches):
        places = np.arange(stretch.start, stretch.stop + (stretch.start - stretch.stop) % stride)
        grid = places.reshape(-1, stride).T
        strided.append(grid[grid < stretch.stop])
    order = np.concatenate(strided)

    work_before, bounds = np.append(0, np.cumsum(costs[order], dtype=np.int64)), [0]
    while (first := bounds[-1]) < len(costs):
        fitting = work_before.searchsorted(work_before[first] + room.work, "right") - 1
        bounds.append(min(fitting, first + most_tokens))
    return order, np.diff(bounds)
