"""A vocabulary from a table with a row, or several, for each label."""

import re
from collections.abc import Sequence
from itertools import chain, repeat

from tftm.data.aliases import Label
from tftm.data.spelling import URI, tidy
from tftm.data.vocabulary import Vocabulary, VocabularyBuilder
from tftm.errors import UserError, logger
from tftm.io.columns.label_cells import as_list
from tftm.io.table import is_missing, listed
from tftm.io.vocabularies.column_roles import (
    Column,
    Role,
    columns_by_content,
    columns_by_heading,
    find_heading_row,
)
from tftm.io.vocabularies.grid import Grid

_BETWEEN_KEYWORDS = re.compile(r"[;,|\r\n；，、]")
_BETWEEN_NAMES = re.compile(r"[;|\r\n]")
_URI_AND_MORE = re.compile(r"<[^\s<>]+> .*")
_LONGEST_LABEL = 1000
_HINTS = (Role.KEYWORDS, Role.DESCRIPTION)


def read_table(grid: Grid, name: str) -> Vocabulary:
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
        raise UserError(f"{name} has no column of labels among {listed(header)}; head one 'label'")
    unused = [
        each for each, role in zip(header, roles, strict=False) if each and role == Role.UNUSED
    ]
    if unused:
        logger.warning(
            "Left out %s of %s; columns headed 'keywords' or 'description' are read",
            listed(unused), name,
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
    """With no header: all rows above a list of URIs, or one line above a gap and a wider table."""
    has_uri = [any(map(URI.fullmatch, row[:2])) for row in rows]
    if 2 * sum(has_uri) > len(rows):
        return has_uri.index(True)
    has_title = len(rows) > 2 and len(rows[0]) == 1 and not rows[1] and len(rows[2]) > 1
    return int(has_title)


def _add_row(
    builder: VocabularyBuilder, columns: Sequence[Column], row: Sequence[str], above: Label | None
) -> Label | None:
    """Returns the row's label. A row with none but with keywords goes on from the one `above`."""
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
        label = builder.add(_checked(by_role[Role.LABEL]), by_role.get(Role.NOTATION, ""))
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


def _checked(label: str) -> str:
    if len(label) > _LONGEST_LABEL:
        raise ValueError(f"a label is over the limit of {_LONGEST_LABEL:,} characters")
    if _URI_AND_MORE.fullmatch(label) and URI.fullmatch(label.split()[0]):
        raise ValueError("expected a URI, a tab and a name")
    return label
