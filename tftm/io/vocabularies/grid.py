"""A vocabulary's table as rows of strings, with any titles and header still among them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from tftm.errors import UserError
from tftm.io.column_names import Roles
from tftm.io.formats.delimited import read_rows
from tftm.io.formats.workbook import read_workbook
from tftm.io.options import ReadOptions, Schema
from tftm.io.table import HEAD_ROWS, Row, cell_text
from tftm.io.vocabularies.column_roles import HEADINGS, Role, count_headings, find_heading_row

_QUOTED = re.compile(r'"[^"]*"')
# People put a space after a comma in a name, as in "Health, public", or digits round it.
_END_OF_LABEL = re.compile(r"[;|]|,(?![ \d])|(?<!\d),(?=\d)|,(?=.*[;|])")


class Grid(NamedTuple):
    rows: list[list[str]]
    numbers: list[int]  # each row's place in the file
    unit: str
    tabbed: bool = False


def sheet_rows(content: bytes, name: str) -> Grid:
    """Of the sheet that has a vocabulary's headings."""
    roles = Roles(
        ReadOptions(
            text_column=_headings(Role.KEYWORDS, Role.DESCRIPTION),
            label_column=_headings(Role.LABEL),
            id_column=_headings(Role.URI, Role.NOTATION),
        ),
        Schema(),
    )
    table = read_workbook(content, name, None, roles, "save the vocabulary's as a file of its own")
    top = enumerate([*table.title_rows, table.columns], 1)
    return _grid([*top, *table.rows], "row")


def text_rows(lines: Sequence[str], name: str) -> Grid:
    if any("\0" in line for line in lines):
        raise UserError(f"{name} is neither text nor a workbook")
    if lines and re.fullmatch(r"sep=.\s*", lines[0]):
        delimiter, lines = lines[0][4], ["\n", *lines[1:]]
    else:
        delimiter = _delimiter(lines[:HEAD_ROWS], name)
    return _grid(read_rows(lines, name, delimiter), "line")._replace(tabbed=delimiter == "\t")


def _headings(*roles: Role) -> str:
    singular = [heading for role in roles for heading in HEADINGS[role]]
    return ",".join([*singular, *(f"{heading}s" for heading in singular)])


def _grid(rows: Iterable[Row], unit: str) -> Grid:
    grid = Grid([], [], unit)
    for number, cells in rows:
        texts = [cell_text(cell).strip() for cell in cells]
        while texts and not texts[-1]:
            texts.pop()
        if texts or (grid.rows and grid.rows[-1]):  # One blank row stands for a run of them.
            grid.rows.append(texts)
            grid.numbers.append(number)
    return grid


def _delimiter(head: Sequence[str], name: str) -> str:
    """The one that gives a header, or else that ends most labels. A plain list gets a tab."""
    headings = {delimiter: _count_headings(head, name, delimiter) for delimiter in "\t,;|"}
    if any(headings.values()):
        return max(headings, key=headings.__getitem__)
    lines = [line for line in _QUOTED.sub('""', "".join(head)).splitlines() if line.strip()]
    if any("\t" in line.strip() for line in lines):
        return "\t"
    # Keywords have delimiters of their own, so only a line's first counts.
    firsts = [found[0] for line in lines if (found := _END_OF_LABEL.search(line))]
    usual = max(",;|", key=firsts.count)
    return usual if 2 * firsts.count(usual) >= len(lines) else "\t"


def _count_headings(head: Sequence[str], name: str, delimiter: str) -> int:
    """How many known headings the header has, if the delimiter splits it."""
    rows: list[Row] = []
    with suppress(UserError):  # Reading all the rows reports it.
        rows.extend(read_rows(head, name, delimiter))
    grid = _grid(rows, "line")
    index = find_heading_row(grid.rows)
    if index is None or delimiter not in head[grid.numbers[index] - 1]:
        return 0
    return count_headings(grid.rows[index])
