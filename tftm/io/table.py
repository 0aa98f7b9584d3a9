"""The `Table` of named columns and numbered rows that every file format is read into."""

import datetime
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

type Cells = Sequence[object]
type Row = tuple[int, Cells]  # A row's number in the file, and its cells (none if it is blank).

HEAD_ROWS = 1000  # How many rows are read ahead to detect a file's format and columns.
# What databases, pandas and spreadsheets (#N/A, #DIV/0!, #WERT!) write in place of a value.
_MISSING = re.compile(r"null|NULL|nan|NaN|<NA>|\\N|#N/?[AVD]|#[A-Z/0]+[!?]")


@dataclass
class Table:
    """A file's column names and rows.

    The rows can be read only once. Each row that is not blank has a cell for every column.
    """

    description: str  # The format, for messages: "comma-separated".
    columns: list[str]
    rows: Iterator[Row]
    unit: str = "line"  # What messages call a row.
    delimiter: str = ","
    title_rows: Sequence[Cells] = ()  # The rows above the header.
    subheaders: Sequence[Cells] = ()  # Further rows of the header.
    has_header: bool = True  # False where the format, not the file, names the columns.
    # JSON records may bring new keys at any point; finding them all takes a pass of its own.
    scan_columns: Callable[[], Iterable[str]] = field(default=list)


def peek[Item](items: Iterator[Item], count: int | None) -> tuple[list[Item], Iterator[Item]]:
    """Return the first `count` items, and an iterator that still starts with them."""
    head = list(islice(items, count))
    return head, chain(head, items)


def cell_text(cell: object) -> str:
    """Return a cell as a person would type it: "12" for 12.0, and "" for null or NaN."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else str(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date().isoformat()
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return str(cell)


def is_missing(text: str) -> bool:
    return not text or bool(_MISSING.fullmatch(text))


def is_blank(cells: Iterable[object]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)


def without_final_blanks(rows: Iterable[Row]) -> Iterator[Row]:
    """Read a one-column table's blank rows as empty texts, but drop those at the end."""
    blanks = range(0)
    for number, cells in rows:
        if is_blank(cells):
            blanks = range(blanks.start if blanks else number, number + 1)
            continue
        if blanks:
            yield from ((blank, [""]) for blank in blanks)
            blanks = range(0)
        yield number, cells


def quote_names(names: Iterable[str], limit: int = 20) -> str:
    """Join names for a one-line message: quoted, shortened, and with control characters escaped."""
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in names]
    more = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more
