"""The hand-over, which ends a review: a labelled copy of DATA, a model and a report.

This module names the three files and writes the spreadsheet. The learner writes the other two.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tftm.corpus import ReadOptions, Source
from tftm.errors import UserError
from tftm.io import column_names
from tftm.io.columns.corrections import find_runs
from tftm.io.columns.label_cells import join_labels, parse_cell
from tftm.io.columns.separators import find_separators
from tftm.io.table import cell_text
from tftm.io.writers.sheets import csv_rows, xlsx_rows
from tftm.runtime.files import is_untouched, replacing_output
from tftm.web.review.sheet import Sheet
from tftm.web.review.work import Work

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TEXT_WIDTH = 60  # of a workbook's column, in characters
_OTHER_WIDTH = 20

# The columns that are added to those of DATA.
_LABELS_COLUMN = "labels"
_NAMES_COLUMN = "label_names"
_ORIGIN_COLUMN = "labelled_in"
_RANDOM_COLUMN = "drawn_at_random"
_EARLIER_PREFIX = "earlier_"  # for a column of DATA that could be mistaken for one of them


class Handover(NamedTuple):
    """The paths of the files that one hand-over writes."""

    sheet: Path
    model: Path
    report: Path
    options: ReadOptions  # how to read `sheet`


def plan_handover(sheet: Sheet, earlier_sheets: Collection[str]) -> Handover:
    """Choose the first free names beside DATA, such as data.labelled.csv or data.labelled-2.csv.

    A name in `earlier_sheets`, which this review wrote before, is used again if nobody has saved
    its files since.
    """
    table_suffix = ".xlsx" if sheet.path.suffix.lower() in _WORKBOOK_SUFFIXES else ".csv"
    for number in count(1):
        stem = f"{sheet.path.stem}.labelled" + (f"-{number}" if number > 1 else "")
        table, model, report = (
            sheet.path.with_name(stem + suffix) for suffix in (table_suffix, ".tftm", ".html")
        )
        existing = [path for path in (table, model, report) if path.exists()]
        if not existing or (table.name in earlier_sheets and all(map(is_untouched, existing))):
            break

    source = sheet.source
    options = ReadOptions(
        text_column=",".join(source.table.columns[position] for position in source.text_columns),
        id_column=source.options.id_column,
        group_column=source.options.group_column,
        label_column=_LABELS_COLUMN,
        empty_labels="none",
    )
    return Handover(table, model, report, options)


@contextmanager
def private_output(path: Path) -> Iterator[Path]:
    """Write a file as `replacing_output` does, but let its owner alone read it."""
    with replacing_output(path) as scratch:
        yield scratch
        scratch.chmod(0o600)


def labelled_rows(work: Work) -> list[list[object]]:
    """Return the header and rows of DATA, with the current labels in added columns.

    The labels' cell is blank for an unlabelled row, and [] where no label applies.
    """
    sheet, codebook = work.sheet, work.codebook
    text_of = {row: number for number, text in enumerate(sheet.texts) for row in text.rows}
    keys_by_row: list[list[str] | None] = []
    origins = []
    for row, keys in enumerate(sheet.corpus.labels):
        text = text_of.get(row)
        if text is not None and (keys is None or text in work.answered):
            keys = work.keys_of(text)
        if keys is None:
            keys_by_row.append(None)
            origins.append("")
        else:
            keys_by_row.append(codebook.all_current(keys))
            origins.append("review" if text in work.answered else "data")

    added = {_LABELS_COLUMN: _label_cells([codebook.labels_of(keys) for keys in keys_by_row])}
    if any(entry.name != entry.label for entry in codebook.entries.values()):
        added[_NAMES_COLUMN] = [
            "; ".join(codebook.entries[key].name for key in keys or ()) for keys in keys_by_row
        ]
    added[_ORIGIN_COLUMN] = origins
    drawn = {sheet.texts[text].rows[0] for text in work.drawn_at_random}
    added[_RANDOM_COLUMN] = ["drawn" if row in drawn else "" for row in range(len(origins))]

    header: list[object] = [*_kept_columns(sheet.source, list(added)), *added]
    rows = [header]
    width = len(sheet.source.table.columns)
    for record, *added_cells in zip(sheet.records, *added.values(), strict=True):
        padding = [None] * (width - len(record.cells))
        rows.append([*record.cells[:width], *padding, *added_cells])
    return rows


def write_rows(rows: list[list[object]], path: Path, source: Source) -> None:
    """Write the rows as a workbook or as CSV, by the path's suffix."""
    with ExitStack() as stack:
        if path.suffix == ".xlsx":
            positions = range(len(rows[0]))
            widths = [
                _TEXT_WIDTH if position in source.text_columns else _OTHER_WIDTH
                for position in positions
            ]
            write_row = stack.enter_context(xlsx_rows(path, 0, widths))
        else:
            stream = stack.enter_context(path.open("w", encoding="utf-8-sig", newline=""))
            write_row = csv_rows(stream, ";" if source.table.delimiter == ";" else ",")
        for row in rows:
            write_row(row)


def _kept_columns(source: Source, added: list[str]) -> Iterator[str]:
    """Yield the names of DATA's columns, with a prefix on any that look like the added ones."""
    columns = source.table.columns
    corrections = {position for run in find_runs(columns) for position in run}
    taken = set(map(column_names.name_key, [*columns, *added]))
    for position, column in enumerate(columns):
        looks_like_labels = (
            column_names.unnumbered_key(column) in column_names.LABELS[0] or position in corrections
        )
        if looks_like_labels or column_names.name_key(column) in map(column_names.name_key, added):
            while column_names.name_key(column) in taken:
                column = _EARLIER_PREFIX + column
            taken.add(column_names.name_key(column))
        yield column


def _label_cells(labels: list[list[str] | None]) -> list[str]:
    """Format each row's labels as one cell.

    Labels are joined by semicolons. If they would not be read back unchanged that way, all cells
    are JSON lists instead.
    """
    cells = ["" if row_labels is None else join_labels(row_labels) for row_labels in labels]
    try:
        separators = find_separators(Counter(cells), (), (), _LABELS_COLUMN)
        intended = dict(zip(cells, labels, strict=True))
        if all(parse_cell(cell, separators) == row_labels for cell, row_labels in intended.items()):
            return cells
    except UserError, ValueError:
        pass
    return [cell_text(row_labels) for row_labels in labels]
