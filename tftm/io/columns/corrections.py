"""Telling people's labels from the model's, in a table that `predict` wrote and people corrected.

Each run of `predict` adds three columns: the final labels, who gave them ("model" or "people"), and
a check. The check is "m" or "p" and a checksum of the labels as they were written. An edit
therefore shows, however the rows were sorted or saved.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tftm.data.spelling import spelling_key
from tftm.io.column_names import FINAL_COLUMNS, SUGGESTION_COLUMNS, name_key
from tftm.io.columns.label_cells import LabelCell, parse_cell, split
from tftm.io.table import quote_names

BY_MODEL = "model"  # The final labels are the model's suggestions.
BY_PEOPLE = "people"  # The final labels came with the input.
DELETED = (None,)  # This stands for the cell of a column that someone deleted.
_NAMED = re.compile(r"(.*\S) <([^<>]+)>")  # A name and its label, as in "Meals <food>".


class FinalCells(NamedTuple):
    """One row's cells from one run of `predict`."""

    final: LabelCell
    by: LabelCell
    check: LabelCell
    suggested: LabelCell

    def written_checksum(self) -> str:
        """Return the checksum of the final labels as `predict` wrote them.

        If the check is gone, the suggested labels stand in for those.
        """
        if check := _cell_key(self.check):
            return check[1:]
        return _checksum(self.final if self.suggested == DELETED else self.suggested)

    def edits(self, *cells: LabelCell) -> list[LabelCell]:
        """Return those of the cells whose labels differ from what `predict` wrote."""
        written = self.written_checksum()
        return [cell for cell in cells if cell != DELETED and _checksum(cell) != written]


def find_runs(columns: Sequence[str]) -> list[list[int | None]]:
    """Return the column indices of the `FinalCells` of each run of `predict`, earliest first.

    The index of a deleted column is None.
    """
    indices = {name_key(name): index for index, name in enumerate(columns)}
    runs = []
    for name in indices:
        if match := re.fullmatch(rf"{name_key(FINAL_COLUMNS[0])}(\d*)", name):
            wanted = (*FINAL_COLUMNS, SUGGESTION_COLUMNS[0])
            final, by, check, suggested = (
                indices.get(name_key(column) + match[1]) for column in wanted
            )
            if by is not None or check is not None:
                runs.append([final, by, check, suggested])
    return runs


def check_cell(final: str, by: str) -> str:
    """Return the check for a row's final labels: the initial of `by`, and their checksum."""
    return by[0] + _checksum(final)


def _checksum(cell: LabelCell) -> str:
    """Return a checksum that is the same for the same labels, in any order and spelling."""
    keys = sorted(set(map(spelling_key, _split_cell(cell))))
    return f"{zlib.crc32(ascii(keys).encode()):08x}"


def _split_cell(cell: LabelCell) -> list[str]:
    with suppress(ValueError):
        return parse_cell(cell, ";|\n") or []
    return []


def _cell_key(cell: LabelCell) -> str:
    return spelling_key(cell) if isinstance(cell, str) else ""


class Corrections:
    """Reads people's labels from the columns of one run of `predict`.

    `known` are labels and names from elsewhere, which help to split cells at commas.
    """

    def __init__(self, rows: Iterable[FinalCells], known: Iterable[str]) -> None:
        self.names: dict[str, str] = {}  # Each label's name, from cells such as "Meals <food>".
        self._known = set(map(spelling_key, known))
        written: set[str] = set()
        final: set[str] = set()
        self.has_human_labels = False
        for row in rows:
            is_edited = bool(row.edits(row.final, row.suggested))
            self.has_human_labels |= is_edited or _cell_key(row.by) != BY_MODEL
            final.update(_split_cell(row.final))
            for cell in (row.final, row.suggested):
                if not row.edits(cell):
                    written.update(_split_cell(cell))
        self.labels = set(map(self._without_name, written | final))
        # Only what `predict` wrote is sure to be one label.
        single_labels = [*map(self._without_name, written), *self.names.values()]
        self._written = set(map(spelling_key, single_labels))
        self._known |= self._written

    def read(self, row: FinalCells, earlier: Sequence[str] | None) -> Sequence[str] | None:
        """Return people's labels for a row, or None if it has only the model's.

        `earlier` are the labels in the row's earlier columns. An emptied cell gives ().
        """
        by, check = _cell_key(row.by), _cell_key(row.check)
        was_by_model = check.startswith(BY_MODEL[0]) if check else by == BY_MODEL
        if not check and not was_by_model:  # People may have added this row.
            labels = self._labels(row.final)
            return earlier if labels is None else labels

        edits = row.edits(row.final, row.suggested) if was_by_model else row.edits(row.final)
        if edits and not self._is_garbled(edits):
            labels = self._labels(edits[0])
            return () if labels is None else labels
        if by in (BY_MODEL, "") and was_by_model:
            return None if earlier == () else earlier  # An empty list was taken as unlabelled.
        return earlier or self._labels(row.final) or []

    def _is_garbled(self, edits: Sequence[LabelCell]) -> bool:
        """Return whether a spreadsheet made the edits, as when it turns 004 into 4 or 3-5 into a
        date.

        It then changes the final and the suggested column alike.
        """
        if len(edits) < 2 or edits[0] != edits[1]:
            return False
        return not self._written.issuperset(map(spelling_key, self._labels(edits[0]) or ()))

    def _labels(self, cell: LabelCell) -> list[str] | None:
        pieces = parse_cell(cell, ";|\n")
        if pieces is None:
            return None
        return [
            self._without_name(part) for piece in pieces for part in self._split_at_commas(piece)
        ]

    def _split_at_commas(self, piece: str) -> list[str]:
        """Split at commas if that gives known labels. A comma may also be part of a label."""

        def is_known(text: str) -> bool:
            named = _NAMED.fullmatch(text)
            return spelling_key(named[2] if named else text) in self._known

        parts = split(piece, ",")
        if len(parts) > 1 and all(map(is_known, parts)) and spelling_key(piece) not in self._known:
            return parts
        if (is_known(piece) and piece.count("<") < 2) or not any(map(is_known, parts)):
            return [piece]
        raise ValueError(
            f"{quote_names([piece])} could be one label or several; put semicolons between labels"
        )

    def _without_name(self, piece: str) -> str:
        """Return "food" for "Meals <food>", and remember that label's name."""
        named = _NAMED.fullmatch(piece)
        if not named or spelling_key(piece) in self._known:
            return piece
        self.names.setdefault(named[2], named[1])
        return named[2]
