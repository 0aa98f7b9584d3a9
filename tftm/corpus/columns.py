"""Finding the header row, and the columns of texts, labels and ids, by their names."""

import re
import statistics
from collections.abc import Iterable, Sequence
from typing import Any

from tftm.corpus.labels import spelling_key
from tftm.corpus.options import ReadOptions
from tftm.corpus.table import cell_text, listed
from tftm.errors import UserError

SUGGESTION_COLUMNS = (
    "suggested_labels",
    "suggested_scores",
    "suggestion_note",
    "suggestion_evidence",
)


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In order of preference. Names are compared without case, spaces and punctuation.
TEXT = (
    _names("text texts texto texte teksti tekst testo текст 文本"),
    _names("""body content contents comment comments commenttext abstract description review
        reviews reviewtext message feedback response answer verbatim fulltext freetext sentence
        tweet article narrative comentario commentaire kommentar kommentti"""),
    _names("document doc summary question post note notes utterance transcript tokens"),
)
TITLE = _names("title headline heading titulo título titre titel otsikko")
LABELS = (
    _names("labels label subjecturis"),
    _names("""tags tag categories category topics topic subjects classes class themes theme codes
        keywords aspects aspect cats etiquetas etiqueta categoría categoria catégorie kategorie
        asiasanat aiheet luokka 标签"""),
    _names("subject code target intent sentiment genre genres emotion emotions"),
)
IDS = (
    _names("id"),
    _names("documentid docid recordid textid commentid responseid reviewid identifier uid uuid"),
)
_ROLES = (TITLE.union(*TEXT), frozenset().union(*LABELS), frozenset().union(*IDS))


def _plain(column: str) -> str:
    return re.sub(r"^metadata\.|[\W_]+", "", spelling_key(column))


def _unnumbered(column: str) -> str:
    return _plain(column).rstrip("0123456789")


def is_suggestion(column: str) -> bool:
    """Whether `predict` wrote this column. It is never taken for people's labels."""
    return _unnumbered(column) in map(_plain, SUGGESTION_COLUMNS)


def count_roles(cells: Iterable[Any], options: ReadOptions) -> int:
    """How many of text, labels and id a row names, if it is taken as the header."""
    names = {_plain(cell) for cell in cells if isinstance(cell, str) and len(cell) < 500} - {""}
    flags = (options.text_column, options.label_column, options.id_column)
    return sum(
        not names.isdisjoint(map(_plain, [flag, *flag.split(",")]) if flag else usual)
        for flag, usual in zip(flags, _ROLES, strict=True)
    )


def find_header(rows: Sequence[Sequence[Any]], options: ReadOptions) -> tuple[int, int]:
    """The header's index among the first rows, past any titles, and its count of roles."""
    filled = [[at for at, cell in enumerate(row) if cell_text(cell).strip()] for row in rows]
    margin = min((places[0] for places in filled if places), default=0)
    extents = [places[-1] + 1 - margin if places else 0 for places in filled]
    usual_extent = statistics.median_high([extent for extent in extents if extent] or [0])
    found = []
    fullest = 0
    for index, row in enumerate(rows[:40]):
        roles = count_roles(row, options)
        # A row of data with a cell such as "feedback" is no header: a title is less full.
        if roles > 1 or (len(filled[index]) > fullest and 2 * extents[index] > usual_extent):
            found.append((index, roles))
        fullest = max(fullest, len(filled[index]))
    first_filled = next((index for index, places in enumerate(filled) if places), 0)
    return max(found, key=lambda candidate: candidate[1], default=(first_filled, 0))


def names_labels(columns: Iterable[str], options: ReadOptions) -> bool:
    """Whether the columns of labels are among these."""
    if flag := options.label_column:
        names = set(map(_plain, columns))
        return _plain(flag) in names or names.issuperset(map(_plain, flag.split(",")))
    return not _ROLES[1].isdisjoint(map(_unnumbered, columns))


class ColumnFinder:
    """Gives indices of columns, or an error that lists the columns and names the flag."""

    def __init__(self, file_name: str, columns: Sequence[str]) -> None:
        self.file_name, self.columns = file_name, columns

    def error(self, problem: str, advice: str) -> UserError:
        columns = listed(column for column in self.columns if column.strip())
        return UserError(f"{self.file_name} {problem}; its columns are {columns}; {advice}")

    def named(self, value: str, flag: str, several: bool = False) -> list[int]:
        """The columns that a flag names. A name that holds commas is tried whole first."""
        for form in (str, spelling_key, _plain):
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

    def usual(self, tiers: Iterable[frozenset[str]], taken: Sequence[int] = ()) -> list[int]:
        """The columns in the first tier of names that has any."""
        for names in tiers:
            found = [at for at, name in enumerate(self.columns) if _plain(name) in names]
            if found := [at for at in found if at not in taken]:
                return found
        return []

    def text(self, taken: Sequence[int]) -> list[int]:
        """The column of texts, after the column of titles if there is one."""
        bodies = self.usual(TEXT, taken)
        if len(bodies) > 1:
            raise self._several("texts", bodies, "text_column")
        if found := self.usual([TITLE], taken)[:1] + bodies:
            return found
        raise self.error(
            "has no column with a usual name for texts",
            "name it with --text_column (without a header row, add one or use --input_format)",
        )

    def labels(self, taken: Sequence[int]) -> list[int]:
        """The column of labels, or a numbered series such as "Label 1" and "Label 2"."""
        for names in LABELS:
            found = [at for at, name in enumerate(self.columns) if _unnumbered(name) in names]
            found = [at for at in found if at not in taken]
            if len({_unnumbered(self.columns[at]) for at in found}) > 1:
                raise self._several("labels", found, "label_column")
            if found:
                return found
        return []

    def _several(self, role: str, found: Sequence[int], flag: str) -> UserError:
        names = listed(self.columns[at] for at in found)
        return UserError(
            f"{self.file_name} has several columns that could hold the {role}: {names}; "
            f"name one with --{flag}, or several with commas between them"
        )
