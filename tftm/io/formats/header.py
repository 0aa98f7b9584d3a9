"""Finding a table's header: below any titles, and with the further rows that surveys give it."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import replace

from tftm.io.column_names import Roles, plain
from tftm.io.table import Cells, Table, cell_text, peek

# What Qualtrics and SurveyMonkey write under the name of a column of texts.
_SURVEY_HEADING = re.compile(r'\{"ImportId":.*|Open-Ended Response')
_MOST_SUBHEADERS = 2


def find_header(rows: Sequence[Cells], roles: Roles) -> tuple[int, int]:
    """The header's index among the first rows, past any titles, and its count of roles."""
    filled = [[at for at, cell in enumerate(row) if cell_text(cell).strip()] for row in rows]
    margin = min((places[0] for places in filled if places), default=0)
    extents = [places[-1] + 1 - margin if places else 0 for places in filled]
    usual_extent = statistics.median_high([extent for extent in extents if extent] or [0])
    found = []
    fullest = 0
    for index, row in enumerate(rows[:40]):
        named = roles.count(row)
        # A row of data with a cell such as "feedback" is no header: a title is less full.
        is_fuller = len(filled[index]) > fullest and 2 * extents[index] > usual_extent
        if (named > 1 or is_fuller) and not _has_survey_heading(row):
            found.append((index, named))
        fullest = max(fullest, len(filled[index]))
    first_filled = next((index for index, places in enumerate(filled) if places), 0)
    return max(found, key=lambda candidate: candidate[1], default=(first_filled, 0))


def with_subheaders(table: Table) -> Table:
    """The table with the rows that continue its header, such as the questions, set apart."""
    head, rows = peek(table.rows, 50)
    top = [cells for _, cells in head if cells]
    count = int(len(top) > 1 and _describes_columns(top[0], table.columns, top[_MOST_SUBHEADERS:]))
    for index, cells in enumerate(top[:_MOST_SUBHEADERS]):
        if _has_survey_heading(cells):
            count = index + 1
    if not count:
        return replace(table, rows=rows)
    subheaders = top[:count]
    # A question that spans several columns is named once, with its choices below.
    names = zip(table.columns, subheaders[0], strict=True)
    return replace(
        table,
        columns=[name if name.strip() else cell_text(below) for name, below in names],
        rows=(row for row in rows if row[1] not in subheaders),
        subheaders=subheaders,
    )


def _has_survey_heading(row: Cells) -> bool:
    return any(isinstance(cell, str) and _SURVEY_HEADING.fullmatch(cell) for cell in row)


def _describes_columns(row: Cells, columns: Sequence[str], below: Sequence[Cells]) -> bool:
    """Whether a row restates the names, or lacks the ids and dates that all records start with."""

    def is_restated(at: int) -> bool:
        return plain(cell_text(row[at])) == plain(columns[at]) != ""

    def is_unlike_records(at: int) -> bool:
        stamped = bool(below) and all(_is_id_or_date(cells[at]) for cells in below)
        return is_restated(at) or (stamped and not _is_id_or_date(row[at]))

    if len(columns) < 2:
        return False
    if is_restated(0) and plain(columns[0]).endswith("id"):
        return True
    return is_unlike_records(0) and any(map(is_unlike_records, range(1, len(columns))))


def _is_id_or_date(cell: object) -> bool:
    text = cell_text(cell)
    return len(text) >= 4 and 2 * sum(map(str.isdigit, text)) > len(text)
