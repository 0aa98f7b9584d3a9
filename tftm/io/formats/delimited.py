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
from tftm.io.column_names import ExpectedColumns
from tftm.io.formats.header import find_header
from tftm.io.table import Row, Table, is_blank, quote_names, without_final_blanks

# The limit on a cell's size is the csv module's own state, so we read with a copy of the module.
_spec: Any = importlib.util.find_spec("_csv")
csv: Any = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(csv)

# Text never holds the last delimiter. It keeps a one-column file's lines whole, commas and all.
_DELIMITERS = {
    ",": "comma-separated",
    ";": "semicolon-separated",
    "\t": "tab-separated",
    "|": "bar-separated",
    "\x1f": "one column",
}

type _TextRow = tuple[int, list[str]]  # A `Row` whose cells are all strings.


class CsvDialect(NamedTuple):
    """One way to split a file's first lines into cells. The first three fields rank the ways."""

    n_roles: int  # How many of text, labels and id the header has a name for.
    has_columns: bool  # The header has more than one cell.
    share_fitting: float  # The share of rows that are as wide as the header.
    delimiter: str
    header_index: int
    rows: list[list[str]]


def find_dialect(
    head: Sequence[str], expected: ExpectedColumns, only_tabs: bool = False
) -> CsvDialect:
    """Choose the delimiter that gives a header of known names, and rows as wide as it."""
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    dialects = []
    for delimiter in "\t" if only_tabs else _DELIMITERS:
        rows: list[list[str]] = []
        with suppress(csv.Error):  # Reading the rows reports it, with its line.
            rows.extend(islice(csv.reader(head, delimiter=delimiter, skipinitialspace=True), 100))
        index, n_roles = find_header(rows, expected)
        if rows and re.fullmatch(r"sep=.\s*", head[0]):
            index = max(index, min(1, len(rows) - 1))
        widths = [len(row) for row in rows[index:] if not is_blank(row)] or [0]
        share = widths.count(widths[0]) / len(widths)
        dialects.append(CsvDialect(n_roles, widths[0] > 1, share, delimiter, index, rows))
    best = max(dialects, key=lambda dialect: dialect[:3])
    return best if best.has_columns else best._replace(delimiter="\x1f")


def read_delimited(lines: Iterator[str], name: str, dialect: CsvDialect) -> Table:
    """Read a table with a header, split as `find_dialect` chose."""
    delimiter = dialect.delimiter
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        *titles, header = islice(reader, dialect.header_index + 1)
    except csv.Error as error:
        raise _syntax_error(name, reader.line_num, error) from None
    if not header:
        raise UserError(f"{name} has no header among its first rows, which are blank")
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    if spaced:
        header = dialect.rows[dialect.header_index]

    width = len(header)
    if delimiter == "\t":
        rows = _tab_rows(lines, reader.line_num, width)
    else:
        rows = _quoted_rows(lines, reader.line_num, name, delimiter, spaced)
    # Some exports end every row but the header with a delimiter.
    body = [row for row in dialect.rows[dialect.header_index + 1 :] if not is_blank(row)]
    padded = all(len(row) > width and is_blank(row[width:]) for row in body)
    fitted = _fit_to_header(rows, name, header, padded)
    return Table(
        _DELIMITERS[delimiter],
        header,
        fitted if width > 1 else without_final_blanks(fitted),
        delimiter=delimiter,
        title_rows=[row for row in titles if not (row and row[0].startswith("sep="))],
    )


def read_rows(lines: Sequence[str], name: str, delimiter: str) -> Iterator[Row]:
    """Yield every row, however many cells it has, for a table that may have no header."""
    csv.field_size_limit(limits.RECORD_CHARACTERS)
    if delimiter != "\t":
        return _quoted_rows(iter(lines), 0, name, delimiter, spaced=True)
    typical_tabs = mode([line.count("\t") for line in lines if "\t" in line] or [0])
    return _tab_rows(iter(lines), 0, typical_tabs + 1)


def _syntax_error(name: str, line: int, error: Exception) -> UserError:
    if "field limit" in str(error):
        problem = f"a cell is over the limit of {limits.RECORD_CHARACTERS:,} characters"
    else:
        problem = 'a quote (") is not closed, or a quote inside a quoted cell is not doubled'
    return UserError(f"{name}, line {line}: {problem}")


def _quoted_rows(
    lines: Iterator[str], lines_read: int, name: str, delimiter: str, spaced: bool
) -> Iterator[_TextRow]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
    first = number = lines_read + 1
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise _syntax_error(name, number, error) from None


def _tab_rows(lines: Iterator[str], number: int, width: int) -> Iterator[_TextRow]:
    """Yield the rows of a TSV. Quotes count only where they give a row of the right width.

    Spreadsheets quote a TSV's cells and scripts do not, so a leading quote may be part of the text.
    """
    pushed_back: list[str] = []  # Lines that were read ahead, the next one last.

    def take() -> str:
        return pushed_back.pop() if pushed_back else next(lines, "")

    def read_ahead(taken: list[str]) -> Iterator[str]:
        while later := take():
            taken.append(later)
            yield later

    while line := take():
        number += 1
        cells = line.rstrip("\r\n").split("\t")
        if line[0] == '"' or '\t"' in line:
            ahead: list[str] = []
            more = read_ahead(ahead)
            with suppress(csv.Error):
                quoted = next(csv.reader(chain([line], more), delimiter="\t", strict=True))
                whole_rows = ahead and all(text.count("\t") == width - 1 for text in [line, *ahead])
                if len(quoted) == width and not whole_rows:
                    yield number, quoted
                    number += len(ahead)
                    continue
            pushed_back.extend(reversed(ahead))
        yield number, cells


def _fit_to_header(
    rows: Iterator[_TextRow], name: str, header: list[str], padded: bool
) -> Iterator[Row]:
    """Give each row the header's width, or raise an error. `padded` allows extra blank cells."""
    width = len(header)
    min_width = max((index + 1 for index, column in enumerate(header) if column.strip()), default=0)
    for row in rows:
        number, cells = row
        if len(cells) == width and cells[0].strip() and cells != header:
            yield row
        elif is_blank(cells) or (cells == header and width > 1):  # Joined files repeat headers.
            yield number, ()
        elif min_width <= len(cells) <= width or (
            padded and len(cells) > width and is_blank(cells[width:])
        ):
            yield number, [*cells, *[""] * width][:width]
        else:
            advice = "put quotes round a cell that holds the delimiter or a line break"
            if len(cells) < width:
                advice = f"write empty cells too, and {advice}"
            raise UserError(
                f"{name}, line {number}: the header has {width} cells but the row that "
                f"starts {quote_names(cells[:1])} has {len(cells)}; {advice}"
            )
