"""The input's rows again, with suggested and final labels in new columns after them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import compress, count

from tftm.errors import logger
from tftm.io.column_names import FINAL_COLUMNS, SUGGESTION_COLUMNS, plain
from tftm.io.columns.corrections import BY_MODEL, BY_PEOPLE, check_cell
from tftm.io.columns.label_cells import join_labels
from tftm.io.source import Record, Source
from tftm.io.table import listed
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
        self._numbered = not (source.id_columns or source.table.has_header)
        columns = source.table.columns
        self.width = len(columns)
        self._wanted = (True, True, True, evidence, notations)  # Of the SUGGESTION_COLUMNS.
        names = [*compress(SUGGESTION_COLUMNS, self._wanted), *FINAL_COLUMNS]
        added = _unused_names(columns, names)
        for cells in source.table.title_rows if keep_layout else ():
            write_row(cells)
        write_row(["id"] * self._numbered + columns + added)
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
        """`scores` and `notations` are those of `labels`; `note` says why there are none."""
        for _ in range(record.blank_rows_above if self._keep_layout else 0):
            self._write_row(())
        cells = [*record.cells[: self.width], *[None] * (self.width - len(record.cells))]
        for at in self._label_columns:
            if isinstance(cell := cells[at], list) and _can_join(cell):
                cells[at] = "; ".join(cell)
        names = list(map(str, labels))
        suggested = join_labels(names) if names else ""
        suggestion = [suggested, "; ".join(f"{score:.3f}" for score in scores), note, evidence]
        suggestion.append("; ".join(notations) if any(notations) else "")
        cells += compress(suggestion, self._wanted)
        if record.labels is None:
            final, by = suggested, BY_MODEL
        else:
            final, by = join_labels(record.labels), BY_PEOPLE
        self._write_row([record.id] * self._numbered + cells + [final, by, check_cell(final, by)])


def _can_join(labels: Sequence[object]) -> bool:
    """Whether a list reads the same with semicolons. If not, it is written as JSON."""
    return bool(labels) and all(
        isinstance(label, str) and not set(label) & set(";|,\n") for label in labels
    )


def _unused_names(columns: Iterable[str], names: Sequence[str]) -> list[str]:
    taken = set(map(plain, columns))
    series = ([f"{name}_{run}" if run > 1 else name for name in names] for run in count(1))
    return next(numbered for numbered in series if taken.isdisjoint(map(plain, numbered)))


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
            widths = [60 if at in source.text_columns else 16 for at in range(len(table.columns))]
            widths = [8] * (not (source.id_columns or table.has_header)) + widths + [30] * 8
            write_row = stack.enter_context(xlsx_rows(scratch, len(table.title_rows), widths))
        else:
            # Excel needs the byte-order mark, and semicolons wherever it exported them.
            stream = stack.enter_context(scratch.open("w", encoding="utf-8-sig", newline=""))
            write_row = csv_rows(
                stream, "\t" if suffix == ".tsv" else ";" if table.delimiter == ";" else ","
            )
        writer = SuggestionWriter(write_row, source, evidence, notations, keep_layout=bool(path))
        yield writer
    if late := table.columns[writer.width :]:
        logger.warning(
            "The output lacks %s, which came after its header was written; "
            "read from a file to keep every key",
            listed(late),
        )
