"""The usual names of columns, and which of them a file's header may be known by."""

import re
from collections.abc import Iterable

from tftm.data.spelling import spelling_key
from tftm.io.options import ReadOptions, Schema

# What `predict` adds to a table. A second run's columns end in _2.
SUGGESTION_COLUMNS = (
    "suggested_labels",
    "suggested_scores",
    "suggestion_note",
    "suggestion_evidence",
    "suggested_notations",
)
FINAL_COLUMNS = ("final_labels", "final_labels_by", "final_labels_check")


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# In order of preference, and in their `plain` form.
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
    _names("subject code target intent sentiment genre genres emotion emotions choice choices"),
)
IDS = (
    _names("id"),
    _names("""documentid docid recordid textid commentid responseid respondentid reviewid
        identifier uid uuid"""),
)


def plain(column: str) -> str:
    """A name without case, spaces and punctuation."""
    return re.sub(r"^metadata\.|[\W_]+", "", spelling_key(column))


def unnumbered(column: str) -> str:
    return plain(column).rstrip("0123456789")


def is_suggestion(column: str) -> bool:
    return unnumbered(column) in map(plain, SUGGESTION_COLUMNS)


def is_added(column: str) -> bool:
    """Whether `predict` wrote this column."""
    return is_suggestion(column) or unnumbered(column) in map(plain, FINAL_COLUMNS)


class Roles:
    """The names under which texts, labels and ids are looked for."""

    def __init__(self, options: ReadOptions, schema: Schema) -> None:
        self._label_flag = options.label_column
        self._texts = _expected(options.text_column, schema.text_columns, TITLE, *TEXT)
        self._labels = _expected(options.label_column, schema.label_columns, *LABELS)
        self._ids = _expected(options.id_column, schema.id_columns, *IDS)

    def count(self, cells: Iterable[object]) -> int:
        """How many of the three a row names, if it is taken as the header."""
        names = {plain(cell) for cell in cells if isinstance(cell, str) and 0 < len(cell) < 500}
        return sum(not names.isdisjoint(role) for role in (self._texts, self._labels, self._ids))

    def has_labels(self, columns: Iterable[str]) -> bool:
        """Whether the columns of labels are among these."""
        names = set(map(plain, columns))
        if flag := self._label_flag:
            return plain(flag) in names or names.issuperset(map(plain, flag.split(",")))
        return not self._labels.isdisjoint([*names, *map(unnumbered, names)])


def _expected(flag: str | None, remembered: Iterable[str], *usual: frozenset[str]) -> set[str]:
    if flag:
        return set(map(plain, [flag, *flag.split(",")])) - {""}
    return set(map(plain, remembered)).union(*usual) - {""}
