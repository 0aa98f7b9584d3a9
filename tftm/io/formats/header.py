"""Finding a table's header: below any titles, and with the further rows that surveys give it."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import replace

from tftm.io.column_names import ExpectedColumns, name_key
from tftm.io.table import Cells, Table, cell_text, peek

# What Qualtrics and SurveyMonkey write under the name of a column of texts.
_SURVEY_HEADING = re.compile(r'\{"ImportId":.*|Open-Ended Response')
_MAX_SUBHEADERS = 2  # How many rows below the header may still belong to it.


def find_header(rows: Sequence[Cells], expected: ExpectedColumns) -> tuple[int, int]:
    """Return the header's index among the first rows, and how many roles it has names for.

    The header is the row with the most expected column names. Any rows above it are titles.
    """
    filled = [
        [column for column, cell in enumerate(row) if cell_text(cell).strip()] for row in rows
    ]
    margin = min((columns[0] for columns in filled if columns), default=0)
    extents = [columns[-1] + 1 - margin if columns else 0 for columns in filled]
    median_extent = statistics.median_high([extent for extent in extents if extent] or [0])
    candidates = []
    fullest = 0
    for index, row in enumerate(rows[:40]):
        n_roles = expected.count_roles(row)
        # One expected name, such as "feedback", may be a cell of data. So such a row must also
        # have more cells than any row above it, as a header has more than a title.
        is_fuller = len(filled[index]) > fullest and 2 * extents[index] > median_extent
        if (n_roles > 1 or is_fuller) and not _has_survey_heading(row):
            candidates.append((index, n_roles))
        fullest = max(fullest, len(filled[index]))
    first_filled = next((index for index, columns in enumerate(filled) if columns), 0)
    return max(candidates, key=lambda candidate: candidate[1], default=(first_filled, 0))


def with_subheaders(table: Table) -> Table:
    """Move the rows that continue the header, such as a survey's questions, out of the data."""
    head, rows = peek(table.rows, 50)
    top = [cells for _, cells in head if cells]
    count = int(len(top) > 1 and _describes_columns(top[0], table.columns, top[_MAX_SUBHEADERS:]))
    for index, cells in enumerate(top[:_MAX_SUBHEADERS]):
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
    """Return whether a row repeats the names, or lacks the ids and dates that start all records."""

    def is_restated(index: int) -> bool:
        return name_key(cell_text(row[index])) == name_key(columns[index]) != ""

    def is_unlike_records(index: int) -> bool:
        has_ids_below = bool(below) and all(_is_id_or_date(cells[index]) for cells in below)
        return is_restated(index) or (has_ids_below and not _is_id_or_date(row[index]))

    if len(columns) < 2:
        return False
    if is_restated(0) and name_key(columns[0]).endswith("id"):
        return True
    return is_unlike_records(0) and any(map(is_unlike_records, range(1, len(columns))))


def _is_id_or_date(cell: object) -> bool:
    text = cell_text(cell)
    return len(text) >= 4 and 2 * sum(map(str.isdigit, text)) > len(text)
