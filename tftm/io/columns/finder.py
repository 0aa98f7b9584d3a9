"""Choosing the columns of texts, labels and ids: by flag, by name, or by what they hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tftm.data.spelling import spelling_key
from tftm.errors import UserError
from tftm.io import column_names as names
from tftm.io.column_names import plain, unnumbered
from tftm.io.table import Cells, cell_text, listed

_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")  # Thai, Lao, Japanese, Chinese.
_CLEARLY_MORE = 3  # times as many words


class ColumnFinder:
    """Gives indices of columns, or an error that lists the columns and names the flag."""

    def __init__(self, file_name: str, columns: Sequence[str]) -> None:
        self.file_name, self.columns = file_name, columns

    def error(self, problem: str, advice: str) -> UserError:
        columns = listed(column for column in self.columns if column.strip())
        return UserError(f"{self.file_name} {problem}; its columns are {columns}; {advice}")

    def named(self, value: str, flag: str, several: bool = False) -> list[int]:
        """The columns that a flag names. A name that holds commas is tried whole first."""
        for form in (str, spelling_key, plain):
            found = [at for at, name in enumerate(self.columns) if form(name) == form(value) != ""]
            if len(found) == 1:
                return found
            if found:
                raise self.error(f"has {len(found)} columns called {value!r}", "rename one")
            if several and "," in value and form is spelling_key:
                parts = filter(str.strip, value.split(","))
                if found := [at for part in parts for at in self.named(part, flag)]:
                    return list(dict.fromkeys(found))
        raise self.error(f"has no column {value!r}", f"correct --{flag}")

    def remembered(self, columns: Iterable[str], taken: Sequence[int]) -> list[int]:
        """The columns of a model's training file, if all of them are here and free."""
        try:
            found = [at for name in columns for at in self.named(name, "")]
        except UserError:
            return []
        return found if set(found).isdisjoint(taken) else []

    def usual(self, tiers: Iterable[frozenset[str]], taken: Sequence[int] = ()) -> list[int]:
        """The columns in the first tier of names that has any."""
        for tier in tiers:
            found = [at for at, name in enumerate(self.columns) if plain(name) in tier]
            if found := [at for at in found if at not in taken]:
                return found
        return []

    def free(self, taken: Sequence[int]) -> list[int]:
        """The named columns that have no role yet, and that `predict` did not write."""
        return [
            at
            for at, name in enumerate(self.columns)
            if at not in taken and name.strip() and not names.is_added(name)
        ]

    def title(self, taken: Sequence[int]) -> list[int]:
        return self.usual([names.TITLE], taken)[:1]

    def text(self, taken: Sequence[int], rows: Sequence[Cells]) -> list[int]:
        """The column of texts, after the column of titles if there is one."""
        title = self.title(taken)
        bodies = self.usual(names.TEXT[:1], taken) or self._bodies(title, taken, rows)
        if len(bodies) > 1:
            raise self._several("texts", bodies, "text_column")
        if title or (bodies and self._has_header(bodies[0], rows)):
            return title + bodies
        raise self.error(
            "has no column that clearly holds the texts",
            "name it with --text_column (without a header row, add one or use --input_format)",
        )

    def _bodies(self, title: list[int], taken: Sequence[int], rows: Sequence[Cells]) -> list[int]:
        """The likeliest columns of texts, where none is simply called "text"."""
        label_names = frozenset().union(*names.LABELS)
        words = {
            at: _words_of_prose(rows, at)
            for at in self.free([*taken, *title])
            if unnumbered(self.columns[at]) not in label_names
        }
        # A question with prose under it is as good a name as "comment".
        questions = [at for at in words if words[at] and _is_question(self.columns[at])]
        if named := self.usual(names.TEXT[1:2], taken) + questions:
            named = sorted(set(named))
            return [at for at in named if words[at]] or named
        most = max(words.values(), default=0)
        # Beside titles, a few phrases that come again and again are categories.
        least = sum(_words_of_prose(rows, at) for at in title) / 10
        prose = [at for at in words if _CLEARLY_MORE * words[at] > most and words[at] > least]
        return prose or self.usual(names.TEXT[2:], taken)

    def _has_header(self, text_at: int, rows: Sequence[Cells]) -> bool:
        """Whether the first row holds names. If it were a record, that record would be lost."""
        if self.usual([*names.TEXT, *names.LABELS, *names.IDS]):
            return True
        others = [(self.columns[at], column_cells(rows, at)) for at in self.free([text_at])]
        if any(not _has_digit(name) and all(map(_has_digit, cells)) for name, cells in others):
            return True
        if any(name[0].isdigit() or name in cells for name, cells in others):
            return False
        return len(self.columns[text_at].split()) < 3 or _is_question(self.columns[text_at])

    def labels(self, taken: Sequence[int]) -> list[int]:
        """The column of labels, or a numbered series such as "Label 1" and "Label 2"."""
        for tier in names.LABELS:
            found = [at for at in self.free(taken) if unnumbered(self.columns[at]) in tier]
            if len({unnumbered(self.columns[at]) for at in found}) > 1:
                raise self._several("labels", found, "label_column")
            if found:
                return found
        return []

    def _several(self, role: str, found: Sequence[int], flag: str) -> UserError:
        candidates = listed(self.columns[at] for at in found)
        return UserError(
            f"{self.file_name} has several columns that could hold the {role}: {candidates}; "
            f"name one with --{flag}, or several with commas between them"
        )


def column_cells(rows: Iterable[Cells], at: int) -> Counter[str]:
    """How often each value comes in a column."""
    return Counter(cell_text(cells[at]).strip() for cells in rows if at < len(cells))


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _is_question(name: str) -> bool:
    return "?" in name or "？" in name


def _words_of_prose(rows: Sequence[Cells], at: int) -> int:
    """The words in a column's different cells; 0 if they are single words, numbers or names."""
    texts = {cells[at] for cells in rows if at < len(cells) and isinstance(cells[at], str)} - {""}
    spaced = _UNSPACED_SCRIPTS.sub(r" \g<0>", " ".join(text[:1000] for text in texts))
    words = [word for word in spaced.split() if word[0].isalpha()]
    capitalised = sum(map(str.istitle, words))
    is_prose = len(words) >= 1.5 * len(texts) and capitalised <= 0.6 * len(words)
    return len(words) if is_prose else 0
