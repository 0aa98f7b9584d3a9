"""DATA's rows again, with the labels as they now stand in new columns after them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tftm.corpus import Source
from tftm.errors import UserError
from tftm.io import column_names as names
from tftm.io.columns.corrections import find_runs
from tftm.io.columns.label_cells import join_labels, parse_cell
from tftm.io.columns.separators import find_separators
from tftm.io.table import cell_text
from tftm.io.writers.sheets import csv_rows, xlsx_rows
from tftm.web.review.work import Work

LABELS_COLUMN = "labels"
_NAMES_COLUMN, _SOURCE_COLUMN, _RANDOM_COLUMN = "label_names", "labelled_in", "drawn_at_random"
_EARLIER = "earlier_"
_TEXT_WIDTH, _OTHER_WIDTH = 60, 20


def labelled_rows(work: Work) -> list[list[Any]]:
    """The header, and then each row. An unlabelled one is blank, and "none applies" is []."""
    sheet, catalogue = work.sheet, work.catalogue
    text_of = {row: number for number, text in enumerate(sheet.texts) for row in text.rows}
    keys, origins = [], []
    for row, own in enumerate(sheet.corpus.labels):
        text = text_of.get(row)
        if text is not None and (own is None or text in work.answered):
            own = work.keys_of(text)
        keys.append(None if own is None else catalogue.all_current(own))
        origins.append("" if own is None else "review" if text in work.answered else "data")

    added = {LABELS_COLUMN: _label_cells([catalogue.labels_of(own) for own in keys])}
    if any(entry.name != entry.label for entry in catalogue.entries.values()):
        added[_NAMES_COLUMN] = [
            "; ".join(catalogue.entries[key].name for key in own or ()) for own in keys
        ]
    added[_SOURCE_COLUMN] = origins
    drawn = {sheet.texts[text].rows[0] for text in work.drawn_at_random}
    added[_RANDOM_COLUMN] = ["drawn" if row in drawn else "" for row in range(len(keys))]

    header = [*_kept_columns(sheet.source, list(added)), *added]
    rows: list[list[Any]] = [header]
    width = len(sheet.source.table.columns)
    for record, *new in zip(sheet.records, *added.values(), strict=True):
        padding = [None] * (width - len(record.cells))
        rows.append([*record.cells[:width], *padding, *new])
    return rows


def write_rows(rows: list[list[Any]], path: Path, source: Source) -> None:
    with ExitStack() as stack:
        if path.suffix == ".xlsx":
            places = range(len(rows[0]))
            widths = [_TEXT_WIDTH if at in source.text_columns else _OTHER_WIDTH for at in places]
            write_row = stack.enter_context(xlsx_rows(path, 0, widths))
        else:
            stream = stack.enter_context(path.open("w", encoding="utf-8-sig", newline=""))
            write_row = csv_rows(stream, ";" if source.table.delimiter == ";" else ",")
        for row in rows:
            write_row(row)


def _kept_columns(source: Source, added: list[str]) -> Iterator[str]:
    """Those that would be mistaken for the new ones are marked as earlier."""
    columns = source.table.columns
    corrections = {at for run in find_runs(columns) for at in run}
    taken = set(map(names.plain, [*columns, *added]))
    for at, column in enumerate(columns):
        looks_like_labels = names.unnumbered(column) in names.LABELS[0] or at in corrections
        if looks_like_labels or names.plain(column) in map(names.plain, added):
            while names.plain(column) in taken:
                column = _EARLIER + column
            taken.add(names.plain(column))
        yield column


def _label_cells(labels: list[list[str] | None]) -> list[str]:
    """With semicolons, unless a reader would then doubt or split a label: then as JSON lists."""
    cells = ["" if own is None else join_labels(own) for own in labels]
    try:
        separators = find_separators(Counter(cells), (), (), LABELS_COLUMN)
        meant = dict(zip(cells, labels, strict=True))
        if all(parse_cell(cell, separators) == own for cell, own in meant.items()):
            return cells
    except UserError, ValueError:
        pass
    return [cell_text(own) for own in labels]
