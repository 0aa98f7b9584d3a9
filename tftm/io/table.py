"""What every format is read into: named columns and numbered rows of cells."""

import datetime
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

type Cells = Sequence[Any]
type Row = tuple[int, Cells]  # Its place in the file and its cells; a blank row has none.

HEAD_ROWS = 1000
# What databases, pandas and spreadsheets (#N/A, #DIV/0!, #WERT!) write in place of a value.
_MISSING = re.compile(r"null|NULL|nan|NaN|<NA>|\\N|#N/?[AVD]|#[A-Z/0]+[!?]")


@dataclass
class Table:
    """The rows can be read once. Each that is not blank has a cell for each column."""

    description: str
    columns: list[str]
    rows: Iterator[Row]
    unit: str = "line"
    delimiter: str = ","
    title_rows: Sequence[Cells] = ()
    subheaders: Sequence[Cells] = ()  # Further rows of the header.
    has_header: bool = True  # False where the format, not the file, names the columns.
    # JSON records may bring new keys at any point; finding them all takes a pass of its own.
    scan_columns: Callable[[], Iterable[str]] = field(default=list)


def peek[Item](items: Iterator[Item], count: int | None) -> tuple[list[Item], Iterator[Item]]:
    """The first items, and an iterator that still starts with them."""
    head = list(islice(items, count))
    return head, chain(head, items)


def cell_text(cell: object) -> str:
    """A cell as a person would type it: 12 for 12.0, and nothing for null or NaN."""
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
    """For one text a row: a blank row is an empty text, except at the end of the file."""
    blanks = range(0)
    for number, cells in rows:
        if is_blank(cells):
            blanks = range(blanks.start if blanks else number, number + 1)
            continue
        if blanks:
            yield from ((blank, [""]) for blank in blanks)
            blanks = range(0)
        yield number, cells


def listed(names: Iterable[str], most: int = 20) -> str:
    """Names for a one-line message, quoted, shortened and with control characters escaped."""
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
