"""Packing pieces of text end to end into batches of a few shapes, with little padding."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PADDING = -1  # stands in `PackedBatch.pieces` where there is no piece
_MIN_ROW_LENGTH = 64  # longer rows are this times a power of two, since XLA compiles for each shape
_TOKENS_PER_BATCH = 512

type Row = list[int]  # the numbers of its pieces


class PackedBatch(NamedTuple):
    """Rows of tokens, each holding several pieces. Every field is int32 [rows, tokens]."""

    tokens: np.ndarray
    positions: np.ndarray  # within the piece
    pieces: np.ndarray  # the number of each token's piece, or PADDING


def pack(pieces: Sequence[list[int]]) -> list[PackedBatch]:
    """Pack lists of token ids into batches. No piece is split between rows."""
    batches = []
    for row_length, rows in _fill_rows([len(piece) for piece in pieces]).items():
        n_rows = max(_TOKENS_PER_BATCH // row_length, 1)
        if len(rows) <= n_rows / 2:  # single rows beat a batch that is half padding
            n_rows = 1
        for first in range(0, len(rows), n_rows):
            batches.append(_lay_out(pieces, rows[first : first + n_rows], (n_rows, row_length)))
    return batches


def _fill_rows(lengths: list[int]) -> dict[int, list[Row]]:
    """Assign pieces to rows, and return the rows grouped by length.

    The longest piece left starts a row, and the longest ones that fit fill it. Attention costs the
    square of a row's length, so a row is as short as its first piece allows.
    """
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
    rows = defaultdict(list)
    while waiting:
        row_length = _MIN_ROW_LENGTH
        while row_length < lengths[waiting[-1]]:
            row_length *= 2
        row: Row = []
        room = row_length
        while n_fitting := bisect_right(waiting, room, key=lengths.__getitem__):
            row.append(waiting.pop(n_fitting - 1))
            room -= lengths[row[-1]]
        rows[row_length].append(row)
    return rows


def _lay_out(pieces: Sequence[list[int]], rows: list[Row], shape: tuple[int, int]) -> PackedBatch:
    batch = PackedBatch(
        tokens=np.zeros(shape, np.int32),
        positions=np.zeros(shape, np.int32),
        pieces=np.full(shape, PADDING, np.int32),
    )
    for row_number, row in enumerate(rows):
        start = 0
        for piece in row:
            length = len(pieces[piece])
            place = row_number, slice(start, start + length)
            batch.tokens[place] = pieces[piece]
            batch.positions[place] = np.arange(length)
            batch.pieces[place] = piece
            start += length
    return batch
