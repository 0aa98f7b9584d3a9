"""The names that columns of texts, labels and ids commonly have, and how names are compared."""

import re
from collections.abc import Iterable

from tftm.data.spelling import spelling_key
from tftm.io.options import ReadOptions, Schema

# `predict` adds these columns to a table. Those of a second run end in _2.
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


# Each tuple holds tiers of names, the most preferred first. Names are as `name_key` returns them.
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


def name_key(column: str) -> str:
    """Return a name without case, spaces and punctuation: "Review_Text" gives "reviewtext"."""
    return re.sub(r"^metadata\.|[\W_]+", "", spelling_key(column))


def unnumbered_key(column: str) -> str:
    """Return the `name_key` without a final number: "Label 2" gives "label"."""
    return name_key(column).rstrip("0123456789")


def is_suggestion(column: str) -> bool:
    return unnumbered_key(column) in map(name_key, SUGGESTION_COLUMNS)


def is_predict_column(column: str) -> bool:
    """Return whether `predict` wrote this column."""
    return is_suggestion(column) or unnumbered_key(column) in map(name_key, FINAL_COLUMNS)


class ExpectedColumns:
    """The column names that are expected for each of three roles: text, labels and id.

    The format readers use them to recognise a header row, a delimiter or the right sheet.
    """

    def __init__(self, options: ReadOptions, schema: Schema) -> None:
        self._label_flag = options.label_column
        self._texts = _expected_names(options.text_column, schema.text_columns, TITLE, *TEXT)
        self._labels = _expected_names(options.label_column, schema.label_columns, *LABELS)
        self._ids = _expected_names(options.id_column, schema.id_columns, *IDS)

    def count_roles(self, cells: Iterable[object]) -> int:
        """Return how many of the three roles a row has a name for, if it is taken as the header."""
        names = {name_key(cell) for cell in cells if isinstance(cell, str) and 0 < len(cell) < 500}
        return sum(not names.isdisjoint(role) for role in (self._texts, self._labels, self._ids))

    def has_labels(self, columns: Iterable[str]) -> bool:
        """Return whether the columns of labels are among these."""
        names = set(map(name_key, columns))
        if flag := self._label_flag:
            return name_key(flag) in names or names.issuperset(map(name_key, flag.split(",")))
        return not self._labels.isdisjoint([*names, *map(unnumbered_key, names)])


def _expected_names(
    flag: str | None, from_schema: Iterable[str], *common: frozenset[str]
) -> set[str]:
    """Return the names in a flag if it is given, or else the schema's and the common ones."""
    if flag:
        return set(map(name_key, [flag, *flag.split(",")])) - {""}
    return set(map(name_key, from_schema)).union(*common) - {""}
