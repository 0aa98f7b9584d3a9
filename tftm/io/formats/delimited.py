"""CSV and TSV, as spreadsheets export them and as people type them."""

import importlib.util
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import mode
from typing import Any, NamedTuple

from tftm.errors import UserError
from tftm.io import limits
from tftm.io.column_names import Roles
from tftm.io.formats.header import find_header
from tftm.io.table import Row, Table, is_blank, listed, without_final_blanks

# The limit on a cell's size is the csv module's own state, so we read with a copy of the module.
_spec: Any = importlib.util.find_spec("_csv")
csv: Any = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(csv)

# With the last, which text never holds, a lone column's commas need no quotes.
_DELIMITERS = {
    ",": "comma-separated",
    ";": "semicolon-separated",
    "\t": "tab-separated",
    "|": "bar-separated",
    "\x1f": "one column",
}


class Layout(NamedTuple):
    """One way to split a file's first lines. The better way compares greater."""

    roles: int
    has_columns: bool
    share_fitting: float
    delimiter: str
    header_index: int
    rows: list[list[str]]


def find_layout(head: Sequence[str], roles: Roles, only_tabs: bool = False) -> Layout:
    """Choose the delimiter that gives a header of known names, and rows as wide as it."""
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    layouts = []
    for delimiter in "\t" if only_tabs else _DELIMITERS:
        rows: list[list[str]] = []
        with suppress(csv.Error):  # Reading the rows reports it, with its line.
            rows.extend(islice(csv.reader(head, delimiter=delimiter, skipinitialspace=True), 100))
        index, named = find_header(rows, roles)
        if rows and re.fullmatch(r"sep=.\s*", head[0]):
            index = max(index, min(1, len(rows) - 1))
        widths = [len(row) for row in rows[index:] if not is_blank(row)] or [0]
        share = widths.count(widths[0]) / len(widths)
        layouts.append(Layout(named, widths[0] > 1, share, delimiter, index, rows))
    best = max(layouts, key=lambda layout: layout[:3])
    return best if best.has_columns else best._replace(delimiter="\x1f")


def read_delimited(lines: Iterator[str], name: str, layout: Layout) -> Table:
    delimiter = layout.delimiter
    top = []  # The lines down to the header's last.
    reader = csv.reader((top.append(line) or line for line in lines), delimiter=delimiter)  # type: ignore[func-returns-value]
    try:
        *titles, header = islice(reader, layout.header_index + 1)
    except csv.Error as error:
        raise _broken(name, reader.line_num, error) from None
    if not header:
        raise UserError(f"{name} has no header among its first rows, which are blank")
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    if spaced:
        header = layout.rows[layout.header_index]

    width = len(header)
    if delimiter == "\t":
        rows = _tab_rows(lines, len(top), width)
    else:
        rows = _quoted_rows(lines, len(top), name, delimiter, spaced)
    # Some exports end every row but the header with a delimiter.
    body = [row for row in layout.rows[layout.header_index + 1 :] if not is_blank(row)]
    padded = all(len(row) > width and is_blank(row[width:]) for row in body)
    rows = _checked(rows, name, header, padded)
    return Table(
        _DELIMITERS[delimiter],
        header,
        rows if width > 1 else without_final_blanks(rows),
        delimiter=delimiter,
        title_rows=[row for row in titles if not (row and row[0].startswith("sep="))],
    )


def read_rows(lines: Sequence[str], name: str, delimiter: str) -> Iterator[Row]:
    """Every row, however many cells it has, for a table that may have no header."""
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    if delimiter != "\t":
        return _quoted_rows(iter(lines), 0, name, delimiter, spaced=True)
    usual_tabs = mode([line.count("\t") for line in lines if "\t" in line] or [0])
    return _tab_rows(iter(lines), 0, usual_tabs + 1)


def _broken(name: str, line: int, error: Exception) -> UserError:
    if "field limit" in str(error):
        problem = f"a cell is over the limit of {limits.RECORD_CHARACTERS:,} characters"
    else:
        problem = 'a quote (") is not closed, or a quote inside a quoted cell is not doubled'
    return UserError(f"{name}, line {line}: {problem}")


def _quoted_rows(
    lines: Iterator[str], lines_read: int, name: str, delimiter: str, spaced: bool
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    first = number = lines_read + 1
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise _broken(name, number, error) from None


def _tab_rows(lines: Iterator[str], number: int, width: int) -> Iterator[Row]:
    """Spreadsheets quote a TSV's cells and scripts do not, so a leading quote may be text."""
    returned: list[str] = []  # Lines that were read ahead, the next one last.

    def take() -> str:
        return returned.pop() if returned else next(lines, "")

    while line := take():
        number += 1
        cells = line.rstrip("\r\n").split("\t")
        if line[0] == '"' or '\t"' in line:
            ahead: list[str] = []
            more = (ahead.append(later) or later for later in iter(take, ""))  # type: ignore[func-returns-value]
            with suppress(csv.Error):
                quoted = next(csv.reader(chain([line], more), delimiter="\t", strict=True))
                whole_rows = ahead and all(each.count("\t") == width - 1 for each in [line, *ahead])
                if len(quoted) == width and not whole_rows:
                    yield number, quoted
                    number += len(ahead)
                    continue
            returned.extend(reversed(ahead))
        yield number, cells


def _checked(rows: Iterator[Row], name: str, header: list[str], padded: bool) -> Iterator[Row]:
    width = len(header)
    named = max((at + 1 for at, column in enumerate(header) if column.strip()), default=0)
    for row in rows:
        number, cells = row
        if len(cells) == width and cells[0].strip() and cells != header:
            yield row
        elif is_blank(cells) or (cells == header and width > 1):  # Joined files repeat headers.
            yield number, ()
        elif named <= len(cells) <= width or (
            padded and len(cells) > width and is_blank(cells[width:])
        ):
            yield number, [*cells, *[""] * width][:width]
        else:
            advice = "put quotes round a cell that holds the delimiter or a line break"
            if len(cells) < width:
                advice = f"write empty cells too, and {advice}"
            raise UserError(
                f"{name}, line {number}: the header has {width} cells but the row that "
                f"starts {listed(cells[:1])} has {len(cells)}; {advice}"
            )
