"""Reading a file as a stream of records, each with an id, a text and labels."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

from tftm.data.spelling import tidy
from tftm.errors import UserError
from tftm.io import column_names
from tftm.io.columns import marks
from tftm.io.columns.corrections import DELETED, find_runs
from tftm.io.columns.finder import ColumnFinder, count_cells
from tftm.io.columns.label_cells import LabelCell, as_label_cell
from tftm.io.columns.label_reader import LabelColumns, LabelKey, LabelReader
from tftm.io.columns.separators import DEFAULT_SEPARATORS
from tftm.io.formats.opening import locate, open_table
from tftm.io.formats.streams import read_blocks
from tftm.io.options import ReadOptions, Schema
from tftm.io.table import HEAD_ROWS, Cells, Table, cell_text, peek, quote_names
from tftm.runtime.files import PathLike


class Record(NamedTuple):
    """One document, with the cells of the row that it came from."""

    id: str | int  # A string as in the file; an int from JSON, or the record's number.
    text: str
    labels: list[str] | None  # None means not labelled yet, and [] means that no label applies.
    group: str | None
    cells: Cells
    blank_rows_above: int = 0


class Source:
    """The records of a file, a folder, "-", "sample" or "reuters:train", to be read once.

    Opening reads only the first rows, which is enough to choose the columns or to say what is wrong
    with them. With `need_labels`, missing or invalid labels are an error; without it, they are
    given as None. With `optional_labels` too, they may be missing but not invalid. `schema` tells
    how a model's training file was read.
    """

    def __init__(
        self,
        data: PathLike | Table,
        options: ReadOptions | None = None,
        need_labels: bool = False,
        optional_labels: bool = False,
        schema: Schema | None = None,
    ) -> None:
        self.options, self._schema = options or ReadOptions(), schema or Schema()
        self._reader: LabelReader | None = None
        with ExitStack() as opened:
            if isinstance(data, Table):
                self.path, self.name, self.table = "", data.description, data
            else:
                self.path = locate(os.fspath(data))
                self.name = "standard input" if data == "-" else os.fspath(data)
                self.table = open_table(
                    self.path,
                    self.name,
                    self.options,
                    column_names.ExpectedColumns(self.options, self._schema),
                    need_labels,
                    lambda: opened.enter_context(closing(read_blocks(self.path))),
                )
            self._choose_columns(need_labels, optional_labels)
            self._opened = opened.pop_all()

    @classmethod
    def of_texts(cls, texts: Sequence[str], name: str) -> Self:
        """Wrap texts that are in no file as a table of one column."""
        rows = enumerate(([text] for text in texts), 1)
        return cls(Table(name, ["text"], rows, has_header=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._opened.close()

    def _head(self, count: int | None = HEAD_ROWS) -> list[Cells]:
        head, self.table.rows = peek(self.table.rows, count)
        return [cells for _, cells in head if cells]

    def _choose_columns(self, need_labels: bool, optional_labels: bool) -> None:
        """Choose by the flags, then by the training file's columns, then by names and contents."""
        schema = self._schema
        self.finder = finder = ColumnFinder(self.name, self.table.columns)

        def by_flag(flag: str, several: bool = False) -> list[int]:
            value = getattr(self.options, flag)
            return finder.by_flag(value, flag, several) if value else []

        ignored_errors = () if need_labels else (UserError,)
        texts, labels = by_flag("text_column", several=True), []
        with suppress(*ignored_errors):
            labels = by_flag("label_column", several=True)
        if set(labels) & set(texts):
            raise UserError("--text_column and --label_column name the same column")
        self._guessed = not labels
        self.group_columns = by_flag("group_column") or finder.from_schema(schema.group_columns, [])
        self.id_columns = (
            by_flag("id_column")
            or finder.from_schema(schema.id_columns, [])
            or finder.by_common_name(column_names.IDS)[:1]
        )
        self._first_rows = self._head()  # A broken row is an error, with labels or without.
        labels = labels or finder.from_schema(schema.label_columns, texts)
        taken = labels + self.id_columns + self.group_columns
        if not texts and (texts := finder.from_schema(schema.text_columns, labels)):
            texts = (finder.title(taken + texts) if schema.with_title else []) + texts
        self.text_columns = texts or finder.text(taken, self._first_rows)

        self._predict_runs = find_runs(self.table.columns)
        self.label_columns: list[int] = []
        self._marked = False
        with suppress(*ignored_errors):
            self.label_columns = (
                self._without_predict_columns(labels)
                if labels
                else self._find_label_columns(need_labels)
            )
        if need_labels and not (optional_labels or self.label_columns or self._predict_runs):
            if not self.table.has_header:
                raise UserError(
                    f"{self.name} has no labels: it was read as {self.table.description}; "
                    "if it is in another format, name that with --input_format"
                )
            raise finder.error(
                "has no column of people's labels under a usual name", "name it with --label_column"
            )

    def _without_predict_columns(self, columns: list[int]) -> list[int]:
        """Drop the columns that `predict` wrote: only people's corrections in them are labels."""
        suggested = [
            index for index in columns if column_names.is_suggestion(self.table.columns[index])
        ]
        if suggested and not self._predict_runs:
            raise UserError(
                f"{self.name} does not tell which suggestions people corrected, so a model would "
                "learn its own answers; if people checked every row, give the column another name"
            )
        added = {*suggested, *chain.from_iterable(self._predict_runs)}
        return [index for index in columns if index not in added]

    def _find_label_columns(self, need_labels: bool) -> list[int]:
        """Find the columns of labels by their names, or by the yes/no marks in them."""
        taken = self.text_columns + self.id_columns + self.group_columns
        chosen = self.finder.labels(taken)
        if self.finder.by_common_name(column_names.LABELS[:1], taken):
            return chosen
        others = self.finder.unassigned(taken + chosen)
        # A column of marks may be blank for thousands of rows, so training looks at them all.
        rows = self._head(None) if need_labels and others and not chosen else self._first_rows
        columns = {index: count_cells(rows, index) for index in others}
        if not chosen:
            marked = marks.find_marked(columns)
            self._marked = len(marked) > 1
            choices = [
                index for index in others if any('{"choices":' in cell for cell in columns[index])
            ]
            return choices[:1] or (marked if self._marked else [])
        marked = [index for index in others if marks.are_standard_marks(columns[index])]
        if len(marked) > 2:
            raise UserError(
                f"{self.name} has {quote_names(self._names_of(chosen))} and also the 0/1 columns "
                f"{quote_names(self._names_of(marked))}; say which hold the labels with "
                "--label_column, with commas between several"
            )
        return chosen

    def _names_of(self, columns: Sequence[int]) -> list[str]:
        return [self.table.columns[index].strip() for index in columns]

    def ids(self, rows: Sequence[Cells], numbers: Sequence[int]) -> Sequence[str | int]:
        if not self.id_columns:
            return numbers
        index = self.id_columns[0]
        return [
            cell if type(cell := cells[index]) is int else cell_text(cell).strip() for cells in rows
        ]

    def texts(self, rows: Sequence[Cells]) -> list[str]:
        parts = [
            [cell if type(cell := cells[index]) is str else _as_text(cell) for cells in rows]
            for index in self.text_columns
        ]
        if len(parts) == 1:
            return parts[0]
        return ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]

    def groups(self, rows: Sequence[Cells]) -> list[str | None]:
        if not self.group_columns:
            return [None] * len(rows)
        return [tidy(cell_text(cells[self.group_columns[0]])) or None for cells in rows]

    def label_keys(self, rows: Sequence[Cells]) -> list[LabelKey]:
        """Return each row's label cells, unparsed, as a hashable key for a `LabelReader`."""

        def column(index: int | None) -> list[LabelCell]:
            if index is None:
                return [DELETED] * len(rows)
            return [
                cell if type(cell := cells[index]) is str else as_label_cell(cell) for cells in rows
            ]

        indices = [*self.label_columns, *(index for run in self._predict_runs for index in run)]
        return list(zip(*map(column, indices), strict=True)) if indices else [()] * len(rows)

    def choose_labels(
        self,
        known: Collection[str] = (),
        only_known: bool = False,
        counts: Mapping[LabelKey, int] | None = None,
    ) -> LabelReader:
        """Work out how labels are written, and return the reader that parses them.

        The evidence is `counts` of the `label_keys`, or else the first rows. `known` and
        `only_known` are as for `LabelReader`.
        """
        chosen = self._names_of(self.label_columns)
        columns = LabelColumns(self.name, chosen, self._marked, self._guessed)
        counts = Counter(self.label_keys(self._first_rows)) if counts is None else counts
        self._reader = LabelReader(columns, counts, self.options, self._schema, known, only_known)
        return self._reader

    def batches(self, size: int = 256) -> Iterator[tuple[list[int], list[Cells], list[int]]]:
        """Yield batches of rows as three lists: numbers, cells, and counts of blank rows above."""
        row_numbers: list[int] = []
        rows: list[Cells] = []
        blanks_above = [0] * size
        for row_number, cells in self.table.rows:
            if not cells:
                blanks_above[len(rows)] += 1
                continue
            row_numbers.append(row_number)
            rows.append(cells)
            if len(rows) == size:
                yield row_numbers, rows, blanks_above
                row_numbers, rows, blanks_above = [], [], [0] * size
        if rows:
            yield row_numbers, rows, blanks_above

    def __iter__(self) -> Iterator[Record]:
        reader = self._reader or self.choose_labels()

        @lru_cache(maxsize=4096)
        def labels_of(key: LabelKey) -> list[str] | None:
            try:
                labels = reader.parse(key)
            except ValueError:
                return None
            if not labels:
                return labels
            return list(dict.fromkeys(filter(None, map(tidy, labels)))) or None

        count = 0
        with self:
            for _, rows, blanks_above in self.batches():
                ids = self.ids(rows, range(count + 1, count + len(rows) + 1))
                labels = [
                    cached and cached.copy() for cached in map(labels_of, self.label_keys(rows))
                ]
                yield from map(
                    Record, ids, self.texts(rows), labels, self.groups(rows), rows, blanks_above
                )
                count += len(rows)

    def schema(self) -> Schema:
        """Return how this file is read, for a model to remember. Default choices are left out."""
        reader, options = self._reader or self.choose_labels(), self.options

        def unless_default(
            columns: list[str], flag: str | None, defaults: frozenset[str]
        ) -> list[str]:
            are_default = defaults.issuperset(map(column_names.name_key, columns))
            return [] if are_default and not flag else columns

        return Schema(
            unless_default(
                self._names_of(self.text_columns), options.text_column, column_names.TEXT[0]
            ),
            unless_default(reader.columns.names, options.label_column, column_names.LABELS[0]),
            unless_default(self._names_of(self.id_columns), options.id_column, column_names.IDS[0]),
            self._names_of(self.group_columns),
            [separator for separator in reader.separators if separator not in DEFAULT_SEPARATORS],
            reader.none_label,
            with_title=not self.finder.title(self.text_columns),
        )

    def describe(self, labels: bool = True) -> str:
        """Describe in one line the format, columns and separator that were chosen."""
        reader = self._reader or self.choose_labels()
        finals = [run[0] for run in self._predict_runs if run[0] is not None]
        roles = {
            "text from": self._names_of(self.text_columns),
            "labels from": reader.columns.names if labels else [],
            "corrections from": self._names_of(finals) if labels else [],
            "ids from": self._names_of(self.id_columns),
            "groups from": self._names_of(self.group_columns),
        }
        if not self.table.has_header:
            roles.clear()
        roles["labels split at"] = reader.separators if labels else []
        choices = [f"{role} {quote_names(chosen)}" for role, chosen in roles.items() if chosen]
        return f"{self.name}: {'; '.join([self.table.description, *choices])}"


def _as_text(cell: object) -> str:
    return " ".join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)
