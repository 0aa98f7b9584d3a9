"""Where the labelled spreadsheet, the model and the report go, and how they are written."""

from collections.abc import Iterator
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


def plan_handover(sheet: Sheet) -> Handover:
    """Beside DATA, under the first names that hold nothing but an untouched earlier hand-over."""
    table_suffix = ".xlsx" if sheet.path.suffix.lower() in _WORKBOOK_SUFFIXES else ".csv"
    for number in count(1):
        stem = f"{sheet.path.stem}.labelled" + (f"-{number}" if number > 1 else "")
        table, model, report = (
            sheet.path.with_name(stem + suffix) for suffix in (table_suffix, ".tftm", ".html")
        )
        if all(not path.exists() or is_untouched(path) for path in (table, model, report)):
            break
    given = sheet.options
    options = ReadOptions(
        text_column=given.text_column,
        id_column=given.id_column,
        group_column=given.group_column,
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
