"""DATA as a stream of records."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import lru_cache
from typing import Any, NamedTuple, Self

from tftm.corpus import columns, label_cells
from tftm.corpus.formats import locate, open_table
from tftm.corpus.labels import spelling_key, tidy
from tftm.corpus.options import ReadOptions
from tftm.corpus.streams import read_blocks
from tftm.corpus.table import HEAD_ROWS, Table, cell_text, listed, peek
from tftm.errors import UserError
from tftm.files import PathLike

logger = logging.getLogger("tftm")

Cells = Sequence[Any]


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
    """

    def __init__(
        self,
        data: PathLike,
        options: ReadOptions | None = None,
        need_labels: bool = False,
        optional_labels: bool = False,
    ) -> None:
        self.options = options or ReadOptions()
        self.path = locate(os.fspath(data))
        self.name = "standard input" if data == "-" else os.fspath(data)
        self.separators: list[str] = []
        with ExitStack() as opened:
            self.table = open_table(
                self.path,
                self.name,
                self.options,
                need_labels,
                lambda: opened.enter_context(closing(read_blocks(self.path))),
            )
            self._choose_columns(need_labels, optional_labels)
            self._opened = opened.pop_all()

    @classmethod
    def of_texts(cls, texts: Sequence[str], name: str) -> Self:
        """Texts that are in no file, as a table of one column."""
        source = cls.__new__(cls)
        source.options, source.path, source.name, source.separators = ReadOptions(), "", name, []
        rows = enumerate(([text] for text in texts), 1)
        source.table, source._opened = Table(name, ["text"], rows, has_header=False), ExitStack()
        source._choose_columns(need_labels=False, optional_labels=True)
        return source

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._opened.close()

    def _head(self, count: int | None = HEAD_ROWS) -> list[Cells]:
        head, self.table.rows = peek(self.table.rows, count)
        return [cells for _, cells in head if cells]

    def _choose_columns(self, need_labels: bool, optional_labels: bool) -> None:
        options = self.options
        self.finder = finder = columns.ColumnFinder(self.name, self.table.columns)

        def named(flag: str, several: bool = False) -> list[int]:
            value = getattr(options, flag)
            return finder.named(value, flag, several) if value else []

        self.group_columns = named("group_column")
        self.id_columns = named("id_column") or finder.usual(columns.IDS)[:1]
        self.label_columns: list[int] = []
        self.marks = False
        with suppress(*() if need_labels else (UserError,)):
            self.label_columns = named("label_column", several=True)
        self.text_columns = named("text_column", several=True) or finder.text(
            self.label_columns + self.id_columns
        )
        if set(self.label_columns) & set(self.text_columns):
            raise UserError("--text_column and --label_column name the same column")
        self._first_rows = self._head()  # A broken row is an error, with labels or without.
        with suppress(*() if need_labels else (UserError,)):
            self._choose_label_columns(need_labels, optional_labels)

    def _choose_label_columns(self, need_labels: bool, optional_labels: bool) -> None:
        names = self.table.columns
        taken = self.text_columns + self.id_columns + self.group_columns
        chosen = self.label_columns or self.finder.labels(taken)
        others = [
            at
            for at, name in enumerate(names)
            if at not in taken and name.strip() and not columns.is_suggestion(name)
        ]
        # A column of marks may be blank for thousands of rows, so training looks at them all.
        rows = self._head(None) if need_labels and len(chosen) != 1 and others else self._first_rows

        def column(at: int) -> Iterator[Any]:
            return (cells[at] for cells in rows if at < len(cells))

        if not self.label_columns:
            marked = [at for at in others if label_cells.are_marks(column(at))]
            if len(marked) > 1 and not chosen:
                chosen = marked
            elif len(set(marked) - set(chosen)) > 2 and not self.finder.usual(columns.LABELS[:1]):
                raise UserError(
                    f"{self.name} has {listed(names[at] for at in chosen)} and also the 0/1 "
                    f"columns {listed(names[at] for at in marked)}; say which hold the labels "
                    "with --label_column, with commas between several"
                )
        if need_labels and not optional_labels and not chosen:
            if not self.table.has_header:
                raise UserError(
                    f"{self.name} has no labels: it was read as {self.table.description}; "
                    "if it is in another format, name that with --input_format"
                )
            raise self.finder.error(
                "has no column of people's labels under a usual name", "name it with --label_column"
            )
        self.label_columns = chosen
        self.marks = len(chosen) > 1 and label_cells.are_marks(
            cell for at in chosen for cell in column(at)
        )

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

    def label_keys(self, rows: Sequence[Cells]) -> list[tuple[Hashable, ...]]:
        """Each row's label cells, frozen, so that each distinct value is parsed only once."""
        parts = [
            [cell if type(cell := cells[at]) is str else label_cells.freeze(cell) for cells in rows]
            for at in self.label_columns
        ]
        return list(zip(*parts, strict=True)) if parts else [()] * len(rows)

    def choose_separators(
        self, keys: Mapping[tuple[Hashable, ...], int], known: Collection[str] = ()
    ) -> None:
        if self.options.label_separator:
            self.separators = label_cells.given_separators(self.options.label_separator)
        elif not self.marks:
            cells: Counter[Hashable] = Counter()
            for key, count in keys.items():
                for cell in key:
                    cells[cell] += count
            self.separators = label_cells.find_separators(cells, known, self.name)

    def parse_labels(self, key: tuple[Hashable, ...]) -> list[str] | None:
        """The labels that one of `label_keys` stands for. A ValueError says what is wrong."""
        if self.marks:
            names = [self.table.columns[at].strip() for at in self.label_columns]
            lists = [label_cells.parse_marks(key, names)]
        else:
            lists = [label_cells.parse_cell(cell, self.separators) for cell in key]
        if all(labels is None for labels in lists):
            return None
        labels = [label for labels in lists for label in labels or ()]
        if none := self.options.none_label:
            labels = [label for label in labels if spelling_key(label) != spelling_key(none)]
        return labels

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
        with suppress(UserError):
            self.choose_separators(Counter(self.label_keys(self._first_rows)))

        @lru_cache(maxsize=4096)
        def labels_of(key: tuple[Hashable, ...]) -> list[str] | None:
            try:
                labels = self.parse_labels(key)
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

    def describe(self) -> str:
        """The format, columns and separator that were chosen."""
        choices = [self.table.description]
        roles = {
            "text": self.text_columns,
            "labels": self.label_columns,
            "ids": self.id_columns,
            "groups": self.group_columns,
        }
        for role, chosen in roles.items():
            if chosen and self.table.has_header:
                kind = "the 0/1 columns " if role == "labels" and self.marks else ""
                choices.append(
                    f"{role} from {kind}{listed(self.table.columns[at] for at in chosen)}"
                )
        if self.separators:
            choices.append(f"labels split at {listed(self.separators)}")
        return f"{self.name}: {'; '.join(choices)}"


def _as_text(cell: Any) -> str:
    return " ".join(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell)
