"""Telling people's labels from the model's in a table that `predict` wrote and people corrected.

Each row has its final labels, whose they are, and a check: that owner's initial and a checksum of
the labels as they were written. So an edit shows, however the rows were sorted or saved.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tftm.data.spelling import spelling_key
from tftm.io.column_names import FINAL_COLUMNS, SUGGESTION_COLUMNS, plain
from tftm.io.columns.label_cells import Frozen, parse_cell, split
from tftm.io.table import listed

BY_MODEL, BY_PEOPLE = "model", "people"
DELETED = (None,)  # The cell of a column that is no longer there.
_NAMED = re.compile(r"(.*\S) <([^<>]+)>")  # As in "Meals <food>".


class FinalCells(NamedTuple):
    """One row's cells from one run of `predict`."""

    final: Frozen
    by: Frozen
    check: Frozen
    suggested: Frozen

    def written_checksum(self) -> str:
        """Of the final labels as they were written. Without a check, the suggestions stand in."""
        if check := _word(self.check):
            return check[1:]
        return _checksum(self.final if self.suggested == DELETED else self.suggested)

    def edits(self, *cells: Frozen) -> list[Frozen]:
        written = self.written_checksum()
        return [cell for cell in cells if cell != DELETED and _checksum(cell) != written]


def find_runs(columns: Sequence[str]) -> list[list[int | None]]:
    """The places of `FinalCells` for each run of `predict`, the earliest first."""
    places = {plain(name): at for at, name in enumerate(columns)}
    runs = []
    for name in places:
        if match := re.fullmatch(rf"{plain(FINAL_COLUMNS[0])}(\d*)", name):
            wanted = (*FINAL_COLUMNS, SUGGESTION_COLUMNS[0])
            final, by, check, suggested = (places.get(plain(each) + match[1]) for each in wanted)
            if by is not None or check is not None:
                runs.append([final, by, check, suggested])
    return runs


def check_cell(final: str, by: str) -> str:
    return by[0] + _checksum(final)


def _checksum(cell: Frozen) -> str:
    """The same for the same labels, in any order and spelling."""
    keys = sorted(set(map(spelling_key, _pieces(cell))))
    return f"{zlib.crc32(ascii(keys).encode()):08x}"


def _pieces(cell: Frozen) -> list[str]:
    with suppress(ValueError):
        return parse_cell(cell, ";|\n") or []
    return []


def _word(cell: Frozen) -> str:
    return spelling_key(cell) if isinstance(cell, str) else ""


class Corrections:
    """Reads one run's columns. `known` are labels and names from elsewhere."""

    def __init__(self, rows: Iterable[FinalCells], known: Iterable[str]) -> None:
        self.names: dict[str, str] = {}  # By label, from cells such as "Meals <food>".
        self._known = set(map(spelling_key, known))
        written: set[str] = set()
        final: set[str] = set()
        self.has_peoples = False
        for row in rows:
            is_edited = bool(row.edits(row.final, row.suggested))
            self.has_peoples |= is_edited or _word(row.by) != BY_MODEL
            final.update(_pieces(row.final))
            for cell in (row.final, row.suggested):
                if not row.edits(cell):
                    written.update(_pieces(cell))
        self.labels = set(map(self._without_name, written | final))
        # Only what `predict` wrote is sure to be one label.
        sure = [*map(self._without_name, written), *self.names.values()]
        self._written = set(map(spelling_key, sure))
        self._known |= self._written

    def read(self, row: FinalCells, earlier: Sequence[str] | None) -> Sequence[str] | None:
        """People's labels for a row, given those in its earlier columns. () is an emptied cell."""
        by, check = _word(row.by), _word(row.check)
        was_models = check.startswith(BY_MODEL[0]) if check else by == BY_MODEL
        if not check and not was_models:  # Such as a row that people added.
            labels = self._labels(row.final)
            return earlier if labels is None else labels

        edits = row.edits(row.final, row.suggested) if was_models else row.edits(row.final)
        if edits and not self._is_garbled(edits):
            labels = self._labels(edits[0])
            return () if labels is None else labels
        if by in (BY_MODEL, "") and was_models:
            return None if earlier == () else earlier  # An empty list was taken as unlabelled.
        return earlier or self._labels(row.final) or []

    def _is_garbled(self, edits: Sequence[Frozen]) -> bool:
        """A spreadsheet that makes 4 of 004, or a date of 3-5, does so in both columns alike."""
        if len(edits) < 2 or edits[0] != edits[1]:
            return False
        return not self._written.issuperset(map(spelling_key, self._labels(edits[0]) or ()))

    def _labels(self, cell: Frozen) -> list[str] | None:
        pieces = parse_cell(cell, ";|\n")
        return pieces and [
            self._without_name(part) for each in pieces for part in self._parts(each)
        ]

    def _parts(self, piece: str) -> list[str]:
        """People type commas too, but a comma may also be part of a label."""

        def is_known(text: str) -> bool:
            named = _NAMED.fullmatch(text)
            return spelling_key(named[2] if named else text) in self._known

        parts = split(piece, ",")
        if len(parts) > 1 and all(map(is_known, parts)) and spelling_key(piece) not in self._known:
            return parts
        if (is_known(piece) and piece.count("<") < 2) or not any(map(is_known, parts)):
            return [piece]
        raise ValueError(
            f"{listed([piece])} could be one label or several; put semicolons between labels"
        )

    def _without_name(self, piece: str) -> str:
        named = _NAMED.fullmatch(piece)
        if not named or spelling_key(piece) in self._known:
            return piece
        self.names.setdefault(named[2], named[1])
        return named[2]
