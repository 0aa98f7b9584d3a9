"""Reading a vocabulary from a table that has a row, or several, for each label.

`sheet_rows` or `text_rows` reads the file into a `Grid`, and `read_table` interprets that.
"""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import NamedTuple

from tftm.data.aliases import Label
from tftm.data.spelling import URI, tidy
from tftm.data.vocabulary import Vocabulary, VocabularyBuilder
from tftm.errors import UserError, logger
from tftm.io.column_names import ExpectedColumns
from tftm.io.columns.label_cells import as_list
from tftm.io.formats.delimited import read_rows
from tftm.io.formats.workbook import read_workbook
from tftm.io.options import ReadOptions, Schema
from tftm.io.table import HEAD_ROWS, Row, cell_text, is_missing, quote_names
from tftm.io.vocabularies.column_roles import (
    HEADINGS,
    Column,
    Role,
    columns_by_content,
    columns_by_heading,
    count_headings,
    find_heading_row,
)

_QUOTED = re.compile(r'"[^"]*"')
# People put a space after a comma in a name, as in "Health, public", or digits round it.
_END_OF_LABEL = re.compile(r"[;|]|,(?![ \d])|(?<!\d),(?=\d)|,(?=.*[;|])")
_BETWEEN_KEYWORDS = re.compile(r"[;,|\r\n；，、]")
_BETWEEN_NAMES = re.compile(r"[;|\r\n]")
_URI_AND_MORE = re.compile(r"<[^\s<>]+> .*")
_MAX_LABEL_LENGTH = 1000  # In characters.
_HINTS = (Role.KEYWORDS, Role.DESCRIPTION)


class Grid(NamedTuple):
    """A table as rows of strings, with any titles and header still among them."""

    rows: list[list[str]]
    numbers: list[int]  # Each row's number in the file.
    unit: str  # What messages call a row.
    tabbed: bool = False  # The file is tab-separated.


def sheet_rows(content: bytes, name: str) -> Grid:
    """Read the sheet of a workbook that has a vocabulary's headings."""
    expected = ExpectedColumns(
        ReadOptions(
            text_column=_headings(Role.KEYWORDS, Role.DESCRIPTION),
            label_column=_headings(Role.LABEL),
            id_column=_headings(Role.URI, Role.NOTATION),
        ),
        Schema(),
    )
    table = read_workbook(
        content, name, None, expected, "save the vocabulary's as a file of its own"
    )
    top = enumerate([*table.title_rows, table.columns], 1)
    return _grid([*top, *table.rows], "row")


def text_rows(lines: Sequence[str], name: str) -> Grid:
    """Read a delimited file or a plain list."""
    if any("\0" in line for line in lines):
        raise UserError(f"{name} is neither text nor a workbook")
    if lines and re.fullmatch(r"sep=.\s*", lines[0]):
        delimiter, lines = lines[0][4], ["\n", *lines[1:]]
    else:
        delimiter = _find_delimiter(lines[:HEAD_ROWS], name)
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


def _find_delimiter(head: Sequence[str], name: str) -> str:
    """Return the delimiter that gives a header or ends most labels. A plain list gets a tab."""
    headings = {delimiter: _count_headings(head, name, delimiter) for delimiter in "\t,;|"}
    if any(headings.values()):
        return max(headings, key=headings.__getitem__)
    lines = [line for line in _QUOTED.sub('""', "".join(head)).splitlines() if line.strip()]
    if any("\t" in line.strip() for line in lines):
        return "\t"
    # Keywords have delimiters of their own, so only a line's first counts.
    firsts = [match[0] for line in lines if (match := _END_OF_LABEL.search(line))]
    commonest = max(",;|", key=firsts.count)
    return commonest if 2 * firsts.count(commonest) >= len(lines) else "\t"


def _count_headings(head: Sequence[str], name: str, delimiter: str) -> int:
    """Return how many known headings the header has, if the delimiter splits it."""
    rows: list[Row] = []
    with suppress(UserError):  # Reading all the rows reports it.
        rows.extend(read_rows(head, name, delimiter))
    grid = _grid(rows, "line")
    index = find_heading_row(grid.rows)
    if index is None or delimiter not in head[grid.numbers[index] - 1]:
        return 0
    return count_headings(grid.rows[index])


def read_table(grid: Grid, name: str) -> Vocabulary:
    """Find the header and the columns' roles, and build a vocabulary from the rows."""
    index = find_heading_row(grid.rows)
    header = [] if index is None else grid.rows[index]
    start = _count_titles(grid.rows) if index is None else index + 1
    rows = grid.rows[start:]
    columns = columns_by_heading(header, rows) if header else columns_by_content(rows, grid.tabbed)
    builder = VocabularyBuilder(name)
    if not any(rows):
        return builder.finish()
    roles = [column.role for column in columns]
    if Role.LABEL not in roles:
        raise UserError(
            f"{name} has no column of labels among {quote_names(header)}; head one 'label'"
        )
    unused = [
        heading
        for heading, role in zip(header, roles, strict=False)
        if heading and role == Role.UNUSED
    ]
    if unused:
        logger.warning(
            "Left out %s of %s; columns headed 'keywords' or 'description' are read",
            quote_names(unused), name,
        )  # fmt: skip

    label: Label | None = None
    for number, row in zip(grid.numbers[start:], rows, strict=True):
        if any(row) and row != header:  # Joined files repeat their headers.
            try:
                label = _add_row(builder, columns, row, label)
            except ValueError as error:
                raise UserError(f"{name}, {grid.unit} {number}: {error}") from None
    return builder.finish()


def _count_titles(rows: Sequence[Sequence[str]]) -> int:
    """Count the title rows of a table that has no header.

    They are all rows above a list of URIs, or one line above a gap and a wider table.
    """
    has_uri = [any(map(URI.fullmatch, row[:2])) for row in rows]
    if 2 * sum(has_uri) > len(rows):
        return has_uri.index(True)
    has_title = len(rows) > 2 and len(rows[0]) == 1 and not rows[1] and len(rows[2]) > 1
    return int(has_title)


def _add_row(
    builder: VocabularyBuilder, columns: Sequence[Column], row: Sequence[str], above: Label | None
) -> Label | None:
    """Add a row, and return its label. A row of keywords alone continues the label `above`."""
    # Keywords and descriptions that were typed without quotes spill over the last column.
    if len(row) > len(columns) and columns[-1].role not in _HINTS:
        raise ValueError(
            f"the row has {len(row)} cells but the header has {len(columns)}; put quotes round a "
            "cell that holds the delimiter"
        )
    pairs = zip(chain(columns, repeat(columns[-1])), row, strict=False)
    cells = [(column, cell) for column, cell in pairs if not is_missing(tidy(cell))]
    by_role = {column.role: cell for column, cell in reversed(cells)}
    if Role.LABEL in by_role:
        label = builder.add(_checked_label(by_role[Role.LABEL]), by_role.get(Role.NOTATION, ""))
    elif by_role.keys() <= {Role.UNUSED}:
        return above
    elif above is None or Role.NAME in by_role or Role.NOTATION in by_role:
        raise ValueError("the label is blank")
    else:
        label = above

    for (role, tag), cell in cells:
        if role == Role.NAME or (role == Role.LABEL and tag):
            builder.add_name(label, cell, tag)
        elif role == Role.OTHER_NAMES:
            for other_name in _BETWEEN_NAMES.split(cell):
                builder.add_other_name(label, other_name, tag)
        elif role == Role.KEYWORDS:
            for keyword in as_list(cell) or _BETWEEN_KEYWORDS.split(cell):
                builder.add_hint(label, keyword or "", tag)
        elif role == Role.DESCRIPTION:
            builder.add_hint(label, cell, tag)
    return label


def _checked_label(label: str) -> str:
    if len(label) > _MAX_LABEL_LENGTH:
        raise ValueError(f"a label is over the limit of {_MAX_LABEL_LENGTH:,} characters")
    if _URI_AND_MORE.fullmatch(label) and URI.fullmatch(label.split()[0]):
        raise ValueError("expected a URI, a tab and a name")
    return label
