"""Choosing the columns of texts, labels and ids: by flag, by name, or by what they hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tftm.data.spelling import spelling_key
from tftm.errors import UserError
from tftm.io import column_names
from tftm.io.column_names import name_key, unnumbered_key
from tftm.io.table import Cells, cell_text, quote_names

_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")  # Thai, Lao, Japanese, Chinese.
_MIN_WORD_RATIO = 3  # A column is the text if it has this many times the words of any other.


class ColumnFinder:
    """Finds the indices of columns, or raises an error that lists them and names the flag to use.

    In every method, `taken` are the indices of the columns that already have a role.
    """

    def __init__(self, file_name: str, columns: Sequence[str]) -> None:
        self.file_name, self.columns = file_name, columns

    def error(self, problem: str, advice: str) -> UserError:
        columns = quote_names(column for column in self.columns if column.strip())
        return UserError(f"{self.file_name} {problem}; its columns are {columns}; {advice}")

    def by_flag(self, value: str, flag: str, several: bool = False) -> list[int]:
        """Return the columns that a flag names. A value with commas is first tried whole."""
        for form in (str, spelling_key, name_key):
            matches = [
                index for index, name in enumerate(self.columns) if form(name) == form(value) != ""
            ]
            if len(matches) == 1:
                return matches
            if matches:
                raise self.error(f"has {len(matches)} columns called {value!r}", "rename one")
            if several and "," in value and form is spelling_key:
                parts = filter(str.strip, value.split(","))
                if matches := [index for part in parts for index in self.by_flag(part, flag)]:
                    return list(dict.fromkeys(matches))
        raise self.error(f"has no column {value!r}", f"correct --{flag}")

    def from_schema(self, columns: Iterable[str], taken: Sequence[int]) -> list[int]:
        """Return the columns of a model's training file, if all are here and none is taken."""
        try:
            matches = [index for name in columns for index in self.by_flag(name, "")]
        except UserError:
            return []
        return matches if set(matches).isdisjoint(taken) else []

    def by_common_name(
        self, tiers: Iterable[frozenset[str]], taken: Sequence[int] = ()
    ) -> list[int]:
        """Return the columns that match the first tier of names with any match."""
        for tier in tiers:
            matches = [index for index, name in enumerate(self.columns) if name_key(name) in tier]
            if matches := [index for index in matches if index not in taken]:
                return matches
        return []

    def unassigned(self, taken: Sequence[int]) -> list[int]:
        """Return the named columns that have no role yet, and that `predict` did not write."""
        return [
            index
            for index, name in enumerate(self.columns)
            if index not in taken and name.strip() and not column_names.is_predict_column(name)
        ]

    def title(self, taken: Sequence[int]) -> list[int]:
        return self.by_common_name([column_names.TITLE], taken)[:1]

    def text(self, taken: Sequence[int], rows: Sequence[Cells]) -> list[int]:
        """Return the column of texts, after the column of titles if there is one."""
        title = self.title(taken)
        bodies = self.by_common_name(column_names.TEXT[:1], taken) or self._likely_texts(
            title, taken, rows
        )
        if len(bodies) > 1:
            raise self._ambiguity_error("texts", bodies, "text_column")
        if title or (bodies and self._has_header(bodies[0], rows)):
            return title + bodies
        raise self.error(
            "has no column that clearly holds the texts",
            "name it with --text_column (without a header row, add one or use --input_format)",
        )

    def _likely_texts(
        self, title: list[int], taken: Sequence[int], rows: Sequence[Cells]
    ) -> list[int]:
        """Return the likeliest columns of texts, where none is simply called "text"."""
        label_names = frozenset().union(*column_names.LABELS)
        word_counts = {
            index: _words_of_prose(rows, index)
            for index in self.unassigned([*taken, *title])
            if unnumbered_key(self.columns[index]) not in label_names
        }
        # A question with prose under it is as good a name as "comment".
        questions = [
            index
            for index in word_counts
            if word_counts[index] and _is_question(self.columns[index])
        ]
        if named := self.by_common_name(column_names.TEXT[1:2], taken) + questions:
            named = sorted(set(named))
            return [index for index in named if word_counts[index]] or named
        max_words = max(word_counts.values(), default=0)
        # Beside titles, a few phrases that come again and again are categories.
        min_words = sum(_words_of_prose(rows, index) for index in title) / 10
        prose = [
            index
            for index in word_counts
            if _MIN_WORD_RATIO * word_counts[index] > max_words and word_counts[index] > min_words
        ]
        return prose or self.by_common_name(column_names.TEXT[2:], taken)

    def _has_header(self, text_index: int, rows: Sequence[Cells]) -> bool:
        """Return whether the first row holds names. If it were a record, that would be lost."""
        if self.by_common_name([*column_names.TEXT, *column_names.LABELS, *column_names.IDS]):
            return True
        others = [
            (self.columns[index], count_cells(rows, index))
            for index in self.unassigned([text_index])
        ]
        if any(not _has_digit(name) and all(map(_has_digit, cells)) for name, cells in others):
            return True
        if any(name[0].isdigit() or name in cells for name, cells in others):
            return False
        return len(self.columns[text_index].split()) < 3 or _is_question(self.columns[text_index])

    def labels(self, taken: Sequence[int]) -> list[int]:
        """Return the column of labels, or a numbered series such as "Label 1" and "Label 2"."""
        for tier in column_names.LABELS:
            matches = [
                index
                for index in self.unassigned(taken)
                if unnumbered_key(self.columns[index]) in tier
            ]
            if len({unnumbered_key(self.columns[index]) for index in matches}) > 1:
                raise self._ambiguity_error("labels", matches, "label_column")
            if matches:
                return matches
        return []

    def _ambiguity_error(self, role: str, matches: Sequence[int], flag: str) -> UserError:
        candidates = quote_names(self.columns[index] for index in matches)
        return UserError(
            f"{self.file_name} has several columns that could hold the {role}: {candidates}; "
            f"name one with --{flag}, or several with commas between them"
        )


def count_cells(rows: Iterable[Cells], index: int) -> Counter[str]:
    """Count how often each value occurs in a column."""
    return Counter(cell_text(cells[index]).strip() for cells in rows if index < len(cells))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_question(name: str) -> bool:
    return "?" in name or "？" in name


def _words_of_prose(rows: Sequence[Cells], index: int) -> int:
    """Count the words in a column's distinct cells. Single words, numbers or names give 0."""
    column = (cells[index] for cells in rows if index < len(cells))
    texts = {cell for cell in column if isinstance(cell, str) and cell}
    spaced = _UNSPACED_SCRIPTS.sub(r" \g<0>", " ".join(text[:1000] for text in texts))
    words = [word for word in spaced.split() if word[0].isalpha()]
    capitalised = sum(map(str.istitle, words))
    is_prose = len(words) >= 1.5 * len(texts) and capitalised <= 0.6 * len(words)
    return len(words) if is_prose else 0
