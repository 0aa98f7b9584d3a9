"""Writing rows, one at a time, as CSV or as an Excel workbook."""

import csv
import datetime
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from tftm.errors import UserError
from tftm.io.table import cell_text
from tftm.io.writers.safe_text import spreadsheet_safe

if TYPE_CHECKING:
    from xlsxwriter import Workbook

type WriteRow = Callable[[Sequence[object]], object]

# Excel's limits on a sheet, and on the text of one cell.
MAX_EXCEL_ROWS = 1_048_576
MAX_EXCEL_COLUMNS = 16_384
MAX_EXCEL_CHARACTERS = 32_767
_TIME_FORMATS = {
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def printed_rows(stream: TextIO) -> WriteRow:
    """Return a function that prints a row as CSV, for a terminal or a pipe.

    Carriage returns become line feeds, as they would overwrite their line.
    """
    write = csv.writer(stream, lineterminator="\n").writerow
    return lambda cells: write(
        [
            spreadsheet_safe(cell_text(cell)).replace("\r\n", "\n").replace("\r", "\n")
            for cell in cells
        ]
    )


def csv_rows(stream: TextIO, delimiter: str) -> WriteRow:
    """Return a function that writes a row to a CSV or TSV file."""
    write = csv.writer(stream, delimiter=delimiter).writerow
    return lambda cells: write([spreadsheet_safe(cell_text(cell)) for cell in cells])


@contextmanager
def xlsx_rows(path: Path, header_row: int, widths: Sequence[int]) -> Iterator[WriteRow]:
    """Yield a function that writes a row to a new workbook of one sheet."""
    with xlsx_book(path) as workbook:
        yield add_sheet(workbook, "Suggestions", header_row, widths)


@contextmanager
def xlsx_book(path: Path) -> Iterator[Workbook]:
    """Yield a new workbook, which is written to `path` if the block succeeds."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # Buffer the rows in the folder of `path`, which `replacing` keeps private and removes.
    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    workbook = Workbook(path, options | {"remove_timezone": True})
    try:
        yield workbook
        workbook.close()
    except FileCreateError as error:
        raise error.args[0] from None  # The OSError, such as a full disk.
    finally:
        for sheet in workbook.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()


def add_sheet(
    workbook: Workbook,
    name: str,
    header_row: int,
    widths: Sequence[int],
    percentages: Collection[int] = (),
) -> WriteRow:
    """Add a sheet, and return a function that writes its next row.

    Strings are stored as strings, so none becomes a formula or loses its leading zeros.
    `percentages` are the indices of the columns to show as such.
    """
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(header_row + 1, 0)
    for column, width in enumerate(widths):
        sheet.set_column(column, column, width)
    bold = workbook.add_format({"bold": True})
    percent_formats = dict.fromkeys(percentages, workbook.add_format({"num_format": "0.0%"}))
    time_formats = {
        kind: workbook.add_format({"num_format": form}) for kind, form in _TIME_FORMATS.items()
    }
    row_indices = count()

    def write(cells: Sequence[object]) -> None:
        row = next(row_indices)
        if row >= MAX_EXCEL_ROWS or len(cells) > MAX_EXCEL_COLUMNS:
            raise UserError(
                f"Excel holds {MAX_EXCEL_ROWS:,} rows and {MAX_EXCEL_COLUMNS:,} columns at most; "
                "write a .csv file instead"
            )
        for column, cell in enumerate(cells):
            if type(cell) in time_formats:
                sheet.write_datetime(row, column, cell, time_formats[type(cell)])
            elif _is_exact_in_excel(cell):
                sheet.write(row, column, cell, percent_formats.get(column))
            elif _excel_length(text := cell_text(cell)) > MAX_EXCEL_CHARACTERS:
                raise UserError(
                    f"row {row + 1} has a cell longer than Excel's {MAX_EXCEL_CHARACTERS:,} "
                    "characters; write a .csv file instead"
                )
            elif text.startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter would take this for markup of its own, unless it comes in pieces.
                sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            elif text:
                sheet.write_string(row, column, text, bold if row == header_row else None)

    return write


def _excel_length(text: str) -> int:
    """Return the length as Excel counts it: in UTF-16, where an emoji is two characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _is_exact_in_excel(cell: object) -> bool:
    if isinstance(cell, float):
        return math.isfinite(cell)
    return isinstance(cell, int) and abs(cell) < 10**15
