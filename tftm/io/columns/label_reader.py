"""Turning a table's label cells into labels.

Some choices cannot be made from one cell, such as whether a comma separates labels. So the reader
first looks at the counts of all cells, and then parses one row at a time.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from tftm.data.spelling import spelling_key
from tftm.errors import UserError, logger
from tftm.io.columns import marks
from tftm.io.columns.corrections import Corrections, FinalCells
from tftm.io.columns.label_cells import LabelCell, parse_cell
from tftm.io.columns.separators import find_separators, given_separators
from tftm.io.options import ReadOptions, Schema
from tftm.io.table import cell_text, quote_names

# A column with a smaller share of the model's labels than this is about something else.
_MIN_KNOWN_SHARE = 0.1
_NUMBER = re.compile(r"-?\d+(\.\d+)?")

# A row's label cells, and then the `FinalCells` of each run of `predict`. Rows that have the same
# key are parsed only once.
type LabelKey = tuple[LabelCell, ...]


@dataclass
class LabelColumns:
    """The columns of people's labels, and how they were chosen."""

    file_name: str
    names: list[str] = field(default_factory=list)
    marked: bool = False  # They were chosen for holding yes/no marks, such as 0 and 1.
    is_form_match: bool = True  # No flag named them, so they may be about something else.


class LabelReader:
    """Parses each row's `LabelKey` into labels, in the way that fits the `counts` of all keys.

    `known` are labels that are sure to exist. With `only_known`, columns that no flag named are
    left out unless they hold such labels. If the cells could be read in several ways, the error is
    kept in `ambiguity`, for the caller to raise if it needs the labels.
    """

    def __init__(
        self,
        columns: LabelColumns,
        counts: Mapping[LabelKey, int],
        options: ReadOptions,
        schema: Schema,
        known: Collection[str],
        only_known: bool,
    ) -> None:
        self.columns = columns
        self.none_label = options.none_label or schema.none_label
        self.ambiguity: UserError | None = None
        self.mark_meanings: Mapping[str, bool] | None = None  # Only for columns of marks.
        self.separators: list[str] = []
        self._n_columns = len(columns.names)
        self._whole_numbers: dict[str, str] = {}
        self._known = set(map(spelling_key, known))

        cells: Counter[LabelCell] = Counter()
        for key, count in counts.items():
            for cell in key[: self._n_columns]:
                cells[cell] += count
        if options.label_separator:
            self.separators = given_separators(options.label_separator)
        self._choose_marks(cells, counts, has_separator=bool(options.label_separator))
        if self.mark_meanings is None and not options.label_separator and not self.ambiguity:
            self._choose_separators(cells, known, schema)
        label_counts = self._count_labels(cells)

        runs = zip(*map(self._final_cells, counts), strict=True)
        self.corrections = {
            run: Corrections(set(rows), [*known, *label_counts]) for run, rows in enumerate(runs)
        }
        self._choose_numbers(
            set(label_counts).union(*(run.labels for run in self.corrections.values()))
        )
        self._drop_unrelated_columns(label_counts, only_known)
        self._choose_empty(counts, options)

    def parse(self, key: LabelKey) -> list[str] | None:
        """Return a key's labels, or None if it is unlabelled. A ValueError says what is wrong."""
        labels = self._parse(key)
        if labels is None or (labels == () and self._empty_is_unlabelled):
            return None
        return [
            self._whole_numbers.get(label, label) for label in labels if not self._is_none(label)
        ]

    def names(self) -> dict[str, str]:
        """Return the names that the file gives to labels."""
        return {
            label: name for run in self.corrections.values() for label, name in run.names.items()
        }

    def _parse(self, key: LabelKey) -> Sequence[str] | None:
        """Return the labels after any corrections. () is a list written as empty, such as [].

        That may or may not mean that no label applies, which `_choose_empty` decides.
        """
        labels = self._parse_cells(key[: self._n_columns]) if self.columns.names else None
        for run, corrections in self.corrections.items():
            labels = corrections.read(self._final_cells(key)[run], labels)
        return labels

    def _final_cells(self, key: LabelKey) -> list[FinalCells]:
        size = len(FinalCells._fields)
        return [
            FinalCells(*key[index : index + size])
            for index in range(self._n_columns, len(key), size)
        ]

    def _parse_cells(self, cells: Sequence[LabelCell]) -> Sequence[str] | None:
        if self.mark_meanings is not None:
            return marks.parse_marks(cells, self.columns.names, self.mark_meanings)
        lists = [parse_cell(cell, self.separators) for cell in cells]
        written = [label for labels in lists for label in labels or ()]
        if self._na_is_blank:
            written = [label for label in written if label != "NA"]
        return written or (() if [] in lists else None)

    def _choose_marks(
        self, cells: Counter[LabelCell], keys: Iterable[LabelKey], has_separator: bool
    ) -> None:
        """Decide whether the columns hold yes/no marks, and if so, what each mark means."""
        names = self.columns.names
        if len(names) < 2:
            return
        texts = {cell_text(cell): count for cell, count in cells.items()}
        values = marks.two_values(texts)
        holds_names = has_separator or not self._known.isdisjoint(values)
        if holds_names and not marks.are_standard_marks(texts):
            return
        if not any(texts) and self._known.issuperset(map(spelling_key, names)):
            texts = {"x": 1}  # A stream's first rows may all be blank.
        self.mark_meanings = marks.find_meanings(texts, self.none_label)
        # Nobody gives a row the same label twice, so a value that repeats in a row may be a mark.
        rows = (key[: self._n_columns] for key in keys)
        repeats = any(row.count(cell) > 1 for row in rows for cell in row if marks.mark_key(cell))
        if self.mark_meanings is None and (self.columns.marked or (values and repeats)):
            self.mark_meanings = {}
            self.ambiguity = UserError(
                f"{self.columns.file_name}: the columns {quote_names(names)} hold "
                f"{quote_names(values)}; say "
                "which means no with --none_label, or that they are labels with "
                "--label_separator=none"
            )

    def _choose_separators(
        self, cells: Counter[LabelCell], known: Collection[str], schema: Schema
    ) -> None:
        name = self.columns.file_name
        try:
            self.separators = find_separators(cells, known, schema.separators, name)
        except UserError as error:
            self.ambiguity = error

    def _count_labels(self, cells: Counter[LabelCell]) -> Counter[str]:
        """Count how often each label occurs in the columns, as a column's name or in the cells."""
        if self.mark_meanings is not None:
            return Counter(self.columns.names)
        label_counts: Counter[str] = Counter()
        for cell, count in cells.items():
            with suppress(ValueError):
                label_counts.update(dict.fromkeys(parse_cell(cell, self.separators) or (), count))
        return label_counts

    def _choose_numbers(self, labels: Collection[str]) -> None:
        """Detect a column of whole numbers, where pandas writes 2.0 for 2 and R writes NA for a
        blank.
        """
        numbers = [label for label in labels if _NUMBER.fullmatch(label)]
        known_numbers = filter(_NUMBER.fullmatch, self._known)
        # Beside 250.1 or 004.0, the zero is part of a code.
        is_whole = re.compile(r"-?\d+|-?(0|[1-9]\d*)\.0").fullmatch
        if all(map(is_whole, numbers)) and not any("." in number for number in known_numbers):
            self._whole_numbers = {number: number.removesuffix(".0") for number in numbers}
        self._na_is_blank = bool(numbers) and set(labels).difference(numbers) == {"NA"}

    def _drop_unrelated_columns(self, label_counts: Counter[str], only_known: bool) -> None:
        """Drop columns that hold few of the expected labels.

        A column such as "category", or another model's output, may be about something else.
        """
        written = {
            run: Counter(corrections.labels) for run, corrections in self.corrections.items()
        }
        latest = written[len(written) - 1] if written else ()
        expected = self._known if only_known else set(map(spelling_key, latest))
        label_counts = Counter(
            {label: count for label, count in label_counts.items() if not self._is_none(label)}
        )

        def are_unrelated(labels: Counter[str]) -> bool:
            n_expected = sum(
                count for label, count in labels.items() if spelling_key(label) in expected
            )
            return bool(expected) and n_expected < _MIN_KNOWN_SHARE * labels.total()

        for run in [run for run, labels in written.items() if are_unrelated(labels)]:
            del self.corrections[run]
        if not are_unrelated(label_counts):
            return
        only_suggestions = not any(run.has_human_labels for run in self.corrections.values())
        if not self.columns.is_form_match or (only_suggestions and not only_known):
            self.corrections.clear()
        elif self.mark_meanings is not None or not self.ambiguity:
            logger.warning(
                "Left out %s of %s, as those are not the model's labels; to keep them, name their "
                "column with --label_column",
                quote_names(self.columns.names), self.columns.file_name,
            )  # fmt: skip
            self.columns = LabelColumns(self.columns.file_name)
            self.mark_meanings, self.separators, self.ambiguity = None, [], None

    def _is_none(self, label: str) -> bool:
        return self.none_label is not None and spelling_key(label) == spelling_key(self.none_label)

    def _choose_empty(self, counts: Mapping[LabelKey, int], options: ReadOptions) -> None:
        """Decide whether [] means "not labelled yet" or "no label applies".

        Labelling tools write [] for the rows that nobody has read, and so does Annif.
        """
        is_annif = self.columns.names == ["subjects"]
        meaning = options.empty_labels or ("unlabelled" if is_annif else None)
        self._empty_is_unlabelled = meaning == "unlabelled"
        if meaning:
            return
        empty, total = 0, sum(counts.values())
        for key, count in counts.items():
            with suppress(ValueError):
                empty += count * (self._parse(key) == ())
        if 2 * empty > total:
            self._empty_is_unlabelled = True
            self.ambiguity = self.ambiguity or UserError(
                f"{self.columns.file_name}: {empty:,} of {total:,} rows have an empty list of "
                "labels; use --empty_labels=unlabelled if they are not labelled yet, or "
                "--empty_labels=none if no label applies to them"
            )
