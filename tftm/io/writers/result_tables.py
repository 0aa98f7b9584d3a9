"""Writing finished tables to a file whose name sets the format."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tftm.errors import UserError
from tftm.io.table import cell_text
from tftm.io.writers.sheets import add_sheet, csv_rows, xlsx_book
from tftm.runtime.files import PathLike, replacing_output

SUFFIXES = (".csv", ".tsv", ".json", ".xlsx")
_MIN_COLUMN_WIDTH = 8  # The narrowest column of a workbook, in characters.
_MAX_COLUMN_WIDTH = 80  # The widest column.
_ROWS_MEASURED = 5000  # How many rows a column's width is chosen from.


class ResultTable(NamedTuple):
    """A named table of results, whose rows map column names to values."""

    name: str
    columns: Sequence[str]
    rows: Sequence[Mapping[str, object]]
    percentages: Collection[str] = ()  # The columns of fractions, which Excel shows as percentages.

    def lines(self) -> Iterable[Sequence[object]]:
        """Yield the header, and then each row's cells."""
        yield self.columns
        yield from ([row[column] for column in self.columns] for row in self.rows)


def table_suffix(path: PathLike, allowed: Sequence[str] = SUFFIXES) -> str:
    """Return the path's suffix in lower case, or refuse it if it is not `allowed`."""
    if (suffix := Path(path).suffix.lower()) not in allowed:
        raise UserError(f"cannot write a table to {path}; end its name with {', '.join(allowed)}")
    return suffix


def write_tables(
    path: PathLike, main: ResultTable, others: Iterable[ResultTable], overwrite: bool
) -> None:
    """Write the `main` table. The `others` are written only to a workbook, as further sheets."""
    suffix = table_suffix(path)
    with replacing_output(path, overwrite=overwrite) as scratch:
        if suffix == ".xlsx":
            _write_workbook(scratch, [main, *others])
        elif suffix == ".json":
            lines = ",\n".join(json.dumps(row, ensure_ascii=False) for row in main.rows)
            # Python's escape for a lone surrogate is also JSON's.
            scratch.write_text(f"[\n{lines}\n]\n", "utf-8", "backslashreplace")
        else:
            # Excel needs the byte-order mark.
            with scratch.open("w", encoding="utf-8-sig", newline="") as stream:
                write = csv_rows(stream, "\t" if suffix == ".tsv" else ",")
                for line in main.lines():
                    write(line)


def _write_workbook(path: Path, sheets: Sequence[ResultTable]) -> None:
    with xlsx_book(path) as workbook:
        for sheet in sheets:
            percentages = [
                index for index, name in enumerate(sheet.columns) if name in sheet.percentages
            ]
            widths = [_column_width(sheet, column) for column in sheet.columns]
            write = add_sheet(workbook, sheet.name, 0, widths, percentages)
            for line in sheet.lines():
                write(line)


def _column_width(sheet: ResultTable, column: str) -> int:
    cells = [column, *(row[column] for row in sheet.rows[:_ROWS_MEASURED])]
    return min(
        max(_MIN_COLUMN_WIDTH, *(len(cell_text(cell)) + 2 for cell in cells)), _MAX_COLUMN_WIDTH
    )
