"""DATA as a stream of records."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

from tftm.data.spelling import tidy
from tftm.errors import UserError
from tftm.io import column_names as names
from tftm.io.columns import marks
from tftm.io.columns.corrections import DELETED, find_runs
from tftm.io.columns.finder import ColumnFinder, column_cells
from tftm.io.columns.label_cells import Frozen, freeze
from tftm.io.columns.label_reader import LabelColumns, LabelKey, LabelReader
from tftm.io.columns.separators import USUAL_SEPARATORS
from tftm.io.formats.opening import locate, open_table
from tftm.io.formats.streams import read_blocks
from tftm.io.options import ReadOptions, Schema
from tftm.io.table import HEAD_ROWS, Cells, Table, cell_text, listed, peek
from tftm.runtime.files import PathLike


class Record(NamedTuple):
    id: str | int  # A string as in the file; an int from JSON, or the record's number.
    text: str
    labels: list[str] | None  # None is not labelled yet; [] is that no label applies.
    group: str | None
    cells: Cells
    blank_rows_above: int = 0


class Source:
    """The records of a file, a folder, "-", "sample" or "reuters:train", to be read once.

    Opening reads only the first rows, which is enough to choose the columns or to say what is
    wrong with them. Unless `need_labels` is set, labels that make no sense are given as None.
    With `optional_labels` too, there may be none, but those that there are must make sense.
    `schema` tells how a model's training file was read.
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
                    names.Roles(self.options, self._schema),
                    need_labels,
                    lambda: opened.enter_context(closing(read_blocks(self.path))),
                )
            self._choose_columns(need_labels, optional_labels)
            self._opened = opened.pop_all()

    @classmethod
    def of_texts(cls, texts: Sequence[str], name: str) -> Self:
        """Texts that are in no file, as a table of one column."""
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
        """Flags go first, then the training file's columns, and then usual names and contents."""
        schema = self._schema
        self.finder = finder = ColumnFinder(self.name, self.table.columns)

        def named(flag: str, several: bool = False) -> list[int]:
            value = getattr(self.options, flag)
            return finder.named(value, flag, several) if value else []

        texts, labels = named("text_column", several=True), []
        with suppress(*() if need_labels else (UserError,)):
            labels = named("label_column", several=True)
        if set(labels) & set(texts):
            raise UserError("--text_column and --label_column name the same column")
        self._guessed = not labels
        self.group_columns = named("group_column") or finder.remembered(schema.group_columns, [])
        self.id_columns = (
            named("id_column")
            or finder.remembered(schema.id_columns, [])
            or finder.usual(names.IDS)[:1]
        )
        self._first_rows = self._head()  # A broken row is an error, with labels or without.
        labels = labels or finder.remembered(schema.label_columns, texts)
        taken = labels + self.id_columns + self.group_columns
        if not texts and (texts := finder.remembered(schema.text_columns, labels)):
            texts = (finder.title(taken + texts) if schema.with_title else []) + texts
        self.text_columns = texts or finder.text(taken, self._first_rows)

        self._runs = find_runs(self.table.columns)
        self.label_columns: list[int] = []
        self._marked = False
        with suppress(*() if need_labels else (UserError,)):
            self.label_columns = self._own_labels(labels) if labels else self._guess(need_labels)
        if need_labels and not (optional_labels or self.label_columns or self._runs):
            if not self.table.has_header:
                raise UserError(
                    f"{self.name} has no labels: it was read as {self.table.description}; "
                    "if it is in another format, name that with --input_format"
                )
            raise finder.error(
                "has no column of people's labels under a usual name", "name it with --label_column"
            )

    def _own_labels(self, named: list[int]) -> list[int]:
        """Of columns that `predict` wrote, only people's corrections count, even if named."""
        suggested = [at for at in named if names.is_suggestion(self.table.columns[at])]
        if suggested and not self._runs:
            raise UserError(
                f"{self.name} does not tell which suggestions people corrected, so a model would "
                "learn its own answers; if people checked every row, give the column another name"
            )
        added = {*suggested, *chain.from_iterable(self._runs)}
        return [at for at in named if at not in added]

    def _guess(self, need_labels: bool) -> list[int]:
        """The columns of labels, by their names or by the marks in them."""
        taken = self.text_columns + self.id_columns + self.group_columns
        chosen = self.finder.labels(taken)
        if self.finder.usual(names.LABELS[:1], taken):
            return chosen
        others = self.finder.free(taken + chosen)
        # A column of marks may be blank for thousands of rows, so training looks at them all.
        rows = self._head(None) if need_labels and others and not chosen else self._first_rows
        columns = {at: column_cells(rows, at) for at in others}
        if not chosen:
            marked = marks.find_marked(columns)
            self._marked = len(marked) > 1
            choices = [at for at in others if any('{"choices":' in cell for cell in columns[at])]
            return choices[:1] or (marked if self._marked else [])
        marked = [at for at in others if marks.are_usual_marks(columns[at])]
        if len(marked) > 2:
            raise UserError(
                f"{self.name} has {listed(self._names(chosen))} and also the 0/1 columns "
                f"{listed(self._names(marked))}; say which hold the labels with --label_column, "
                "with commas between several"
            )
        return chosen

    def _names(self, columns: Sequence[int]) -> list[str]:
        return [self.table.columns[at].strip() for at in columns]

    def ids(self, rows: Sequence[Cells], numbers: Sequence[int]) -> Sequence[str | int]:
        if not self.id_columns:
            return numbers
        at = self.id_columns[0]
        return [
            cell if type(cell := cells[at]) is int else cell_text(cell).strip() for cells in rows
        ]

    def texts(self, rows: Sequence[Cells]) -> list[str]:
        parts = [
            [cell if type(cell := cells[at]) is str else _as_text(cell) for cells in rows]
            for at in self.text_columns
        ]
        if len(parts) == 1:
            return parts[0]
        return ["\n".join(filter(None, row)) for row in zip(*parts, strict=True)]

    def groups(self, rows: Sequence[Cells]) -> list[str | None]:
        if not self.group_columns:
            return [None] * len(rows)
        return [tidy(cell_text(cells[self.group_columns[0]])) or None for cells in rows]

    def label_keys(self, rows: Sequence[Cells]) -> list[LabelKey]:
        def column(at: int | None) -> list[Frozen]:
            if at is None:
                return [DELETED] * len(rows)
            return [cell if type(cell := cells[at]) is str else freeze(cell) for cells in rows]

        places = [*self.label_columns, *(at for run in self._runs for at in run)]
        return list(zip(*map(column, places), strict=True)) if places else [()] * len(rows)

    def choose_labels(
        self,
        known: Collection[str] = (),
        only_known: bool = False,
        counts: Mapping[LabelKey, int] | None = None,
    ) -> LabelReader:
        """Settle how labels are written, from the first rows or from `counts` of `label_keys`.

        `known` and `only_known` are as for `LabelReader`.
        """
        chosen = self._names(self.label_columns)
        columns = LabelColumns(self.name, chosen, self._marked, self._guessed)
        counts = Counter(self.label_keys(self._first_rows)) if counts is None else counts
        self._reader = LabelReader(columns, counts, self.options, self._schema, known, only_known)
        return self._reader

    def batches(self, size: int = 256) -> Iterator[tuple[list[int], list[Cells], list[int]]]:
        """Places, cells and the count of blank rows above, for up to `size` records at a time."""
        places: list[int] = []
        rows: list[Cells] = []
        gaps = [0] * size
        for place, cells in self.table.rows:
            if not cells:
                gaps[len(rows)] += 1
                continue
            places.append(place)
            rows.append(cells)
            if len(rows) == size:
                yield places, rows, gaps
                places, rows, gaps = [], [], [0] * size
        if rows:
            yield places, rows, gaps

    def __iter__(self) -> Iterator[Record]:
        reader = self._reader or self.choose_labels()

        @lru_cache(maxsize=4096)
        def labels_of(key: LabelKey) -> list[str] | None:
            try:
                labels = reader.parse(key)
            except ValueError:
                return None
            return labels and (list(dict.fromkeys(filter(None, map(tidy, labels)))) or None)

        count = 0
        with self:
            for _, rows, gaps in self.batches():
                ids = self.ids(rows, range(count + 1, count + len(rows) + 1))
                labels = [each and each.copy() for each in map(labels_of, self.label_keys(rows))]
                yield from map(Record, ids, self.texts(rows), labels, self.groups(rows), rows, gaps)
                count += len(rows)

    def schema(self) -> Schema:
        """How this file is read, for a model to remember, less what is found first in any file."""
        reader, options = self._reader or self.choose_labels(), self.options

        def unusual(columns: list[str], flag: str | None, first: frozenset[str]) -> list[str]:
            return columns if flag or not first.issuperset(map(names.plain, columns)) else []

        return Schema(
            unusual(self._names(self.text_columns), options.text_column, names.TEXT[0]),
            unusual(reader.columns.names, options.label_column, names.LABELS[0]),
            unusual(self._names(self.id_columns), options.id_column, names.IDS[0]),
            self._names(self.group_columns),
            [mark for mark in reader.separators if mark not in USUAL_SEPARATORS],
            reader.none_label,
            with_title=not self.finder.title(self.text_columns),
        )

    def describe(self, labels: bool = True) -> str:
        """The format, columns and separator that were chosen."""
        reader = self._reader or self.choose_labels()
        finals = [run[0] for run in self._runs if run[0] is not None]
        roles = {
            "text from": self._names(self.text_columns),
            "labels from": reader.columns.names if labels else [],
            "corrections from": self._names(finals) if labels else [],
            "ids from": self._names(self.id_columns),
            "groups from": self._names(self.group_columns),
        }
        if not self.table.has_header:
            roles.clear()
        roles["labels split at"] = reader.separators if labels else []
        choices = [f"{role} {listed(chosen)}" for role, chosen in roles.items() if chosen]
        return f"{self.name}: {'; '.join([self.table.description, *choices])}"


def _as_text(cell: object) -> str:
    return " ".join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)
