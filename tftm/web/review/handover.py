"""Where the labelled spreadsheet, the model and the report go, and how they are written."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tftm.corpus import ReadOptions
from tftm.runtime.files import is_untouched, replacing_output
from tftm.web.review.labelled_sheet import LABELS_COLUMN
from tftm.web.review.sheet import Sheet

_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Handover(NamedTuple):
    sheet: Path
    model: Path
    report: Path
    options: ReadOptions  # by which that sheet is read


def plan_handover(sheet: Sheet, earlier: Collection[str]) -> Handover:
    """Beside DATA, under the first names that are free.

    So are those of this journal's `earlier` spreadsheets, if nobody has saved those files since.
    """
    table_suffix = ".xlsx" if sheet.path.suffix.lower() in _WORKBOOK_SUFFIXES else ".csv"
    for number in count(1):
        stem = f"{sheet.path.stem}.labelled" + (f"-{number}" if number > 1 else "")
        table, model, report = (
            sheet.path.with_name(stem + suffix) for suffix in (table_suffix, ".tftm", ".html")
        )
        existing = [path for path in (table, model, report) if path.exists()]
        if not existing or (table.name in earlier and all(map(is_untouched, existing))):
            break

    source = sheet.source
    options = ReadOptions(
        text_column=",".join(source.table.columns[at] for at in source.text_columns),
        id_column=source.options.id_column,
        group_column=source.options.group_column,
        label_column=LABELS_COLUMN,
        empty_labels="none",
    )
    return Handover(table, model, report, options)


@contextmanager
def private_output(path: Path) -> Iterator[Path]:
    """Like `replacing_output`, for a file that its owner alone may read."""
    with replacing_output(path) as scratch:
        yield scratch
        scratch.chmod(0o600)
