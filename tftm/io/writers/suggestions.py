"""Writing the input's rows again, with the suggested and final labels in new columns."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress, count

from tftm.errors import logger
from tftm.io.column_names import FINAL_COLUMNS, SUGGESTION_COLUMNS, name_key
from tftm.io.columns.corrections import BY_MODEL, BY_PEOPLE, check_cell
from tftm.io.columns.label_cells import join_labels
from tftm.io.source import Record, Source
from tftm.io.table import quote_names
from tftm.io.writers.result_tables import table_suffix
from tftm.io.writers.sheets import WriteRow, csv_rows, printed_rows, xlsx_rows
from tftm.runtime.files import PathLike, replacing_output

SUFFIXES = (".csv", ".tsv", ".xlsx")


class SuggestionWriter:
    """Writes a row for each record. `write_suggestions` makes one."""

    def __init__(
        self,
        write_row: WriteRow,
        source: Source,
        evidence: bool,
        notations: bool,
        keep_layout: bool,
    ) -> None:
        self._write_row, self._keep_layout = write_row, keep_layout
        self._label_columns = source.label_columns
        self._adds_id = _needs_id_column(source)
        columns = source.table.columns
        self.width = len(columns)
        self._wanted = (True, True, True, evidence, notations)  # Which SUGGESTION_COLUMNS to write.
        names = [*compress(SUGGESTION_COLUMNS, self._wanted), *FINAL_COLUMNS]
        added = _unused_names(columns, names)
        for cells in source.table.title_rows if keep_layout else ():
            write_row(cells)
        id_column = ["id"] if self._adds_id else []
        write_row([*id_column, *columns, *added])
        for cells in source.table.subheaders if keep_layout else ():
            write_row([*cells, *[None] * len(added)])

    def write(
        self,
        record: Record,
        labels: Iterable[object],
        scores: Iterable[float],
        note: str = "",
        evidence: str = "",
        notations: Sequence[str] = (),
    ) -> None:
        """Write a record's row, with the suggested `labels` and their `scores` and `notations`.

        If there are no suggestions, `note` says why.
        """
        for _ in range(record.blank_rows_above if self._keep_layout else 0):
            self._write_row(())
        cells = [*record.cells[: self.width], *[None] * (self.width - len(record.cells))]
        for index in self._label_columns:
            if isinstance(cell := cells[index], list) and _can_join(cell):
                cells[index] = "; ".join(cell)
        names = list(map(str, labels))
        suggested = join_labels(names) if names else ""
        suggestion = [suggested, "; ".join(f"{score:.3f}" for score in scores), note, evidence]
        suggestion.append("; ".join(notations) if any(notations) else "")
        cells += compress(suggestion, self._wanted)
        if record.labels is None:
            final, by = suggested, BY_MODEL
        else:
            final, by = join_labels(record.labels), BY_PEOPLE
        id_cell = [record.id] if self._adds_id else []
        self._write_row([*id_cell, *cells, final, by, check_cell(final, by)])


def _needs_id_column(source: Source) -> bool:
    return not (source.id_columns or source.table.has_header)


def _column_widths(source: Source) -> list[int]:
    """Return the width in characters of each column of a workbook of suggestions."""
    indices = range(len(source.table.columns))
    id_width = [8] if _needs_id_column(source) else []
    input_widths = [60 if index in source.text_columns else 16 for index in indices]
    added_widths = [30] * len(SUGGESTION_COLUMNS + FINAL_COLUMNS)
    return id_width + input_widths + added_widths


def _can_join(labels: Sequence[object]) -> bool:
    """Return whether a list reads the same with semicolons. If not, it is written as JSON."""
    return bool(labels) and all(
        isinstance(label, str) and not set(label) & set(";|,\n") for label in labels
    )


def _unused_names(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    """Return the new columns' names, ending in _2, _3 and so on if an earlier run took them."""
    taken = set(map(name_key, columns))
    series = ([f"{name}_{run}" if run > 1 else name for name in names] for run in count(1))
    return next(numbered for numbered in series if taken.isdisjoint(map(name_key, numbered)))


@contextmanager
def write_suggestions(
    source: Source,
    path: PathLike | None = None,
    *,
    evidence: bool = False,
    notations: bool = False,
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
) -> Iterator[SuggestionWriter]:
    """Write to a .csv, .tsv or .xlsx file, or CSV to standard output if there is no path.

    A path that cannot be used is refused on entry, and the file appears only if the block succeeds.
    `inputs` are other files to protect, such as the model. A file also keeps titles and blank rows.
    """
    table = source.table
    suffix = table_suffix(path, SUFFIXES) if path else ".csv"
    with ExitStack() as stack:
        if path:
            scratch = stack.enter_context(replacing_output(path, [source.path, *inputs], overwrite))
        table.columns.extend([key for key in table.scan_columns() if key not in table.columns])
        if not path:
            write_row = printed_rows(sys.stdout)
        elif suffix == ".xlsx":
            widths = _column_widths(source)
            write_row = stack.enter_context(xlsx_rows(scratch, len(table.title_rows), widths))
        else:
            # Excel needs the byte-order mark, and semicolons wherever it exported them.
            stream = stack.enter_context(scratch.open("w", encoding="utf-8-sig", newline=""))
            csv_delimiter = ";" if table.delimiter == ";" else ","
            write_row = csv_rows(stream, "\t" if suffix == ".tsv" else csv_delimiter)
        writer = SuggestionWriter(write_row, source, evidence, notations, keep_layout=bool(path))
        yield writer
    if late_columns := table.columns[writer.width :]:
        logger.warning(
            "The output lacks %s, which came after its header was written; "
            "read from a file to keep every key",
            quote_names(late_columns),
        )
