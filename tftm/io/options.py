"""How to read a data file: the user's options, and the choices that a model remembers."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field

from tftm.errors import UserError
from tftm.settings.arguments import VOCABULARY_LANGUAGE_HELP

FORMATS = ("csv", "tsv", "xlsx", "json", "jsonl", "lines", "fasttext", "mallet", "annif")
EMPTY_MEANINGS = ("unlabelled", "none")


def _option(description: str) -> str | None:
    return field(default=None, metadata={"help": description})


@dataclass(frozen=True)
class ReadOptions:
    """The user's choices of how to read a file. Each field is also a command-line flag.

    Every field is a string, or None to have it worked out from the data.
    """

    text_column: str | None = _option(
        "The column of texts. Several, separated by commas, are joined: title,body."
    )
    label_column: str | None = _option(
        "The column of labels, or several separated by commas, such as a 0/1 column for each label."
    )
    id_column: str | None = _option("The column of ids. Without one, records are numbered from 1.")
    group_column: str | None = _option(
        "A column that tells which documents belong together, such as their author or source."
    )
    label_separator: str | None = _option(
        "What stands between the labels in a cell: any text, or space, tab, newline or none."
    )
    encoding: str | None = _option(
        "The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252: cp1251, shift_jis, ..."
    )
    input_format: str | None = _option(f"The file's format: one of {', '.join(FORMATS)}.")
    sheet: str | None = _option("The sheet of a workbook, by name or by number from 1.")
    none_label: str | None = _option(
        "The label that means that no label applies. A blank means not labelled yet."
    )
    vocabulary: str | None = _option(
        "The labels, with any names and keywords: a spreadsheet, a CSV, a list, Annif's subject "
        "list or SKOS."
    )
    empty_labels: str | None = _option(
        "What an empty list of labels, [], means: unlabelled, or none (no label applies)."
    )
    vocabulary_language: str | None = _option(VOCABULARY_LANGUAGE_HELP)

    def __post_init__(self) -> None:
        if self.empty_labels and self.empty_labels not in EMPTY_MEANINGS:
            raise UserError(
                f"--empty_labels={self.empty_labels} is unknown; use {' or '.join(EMPTY_MEANINGS)}"
            )
        if self.input_format and self.input_format not in FORMATS:
            raise UserError(
                f"--input_format={self.input_format} is unknown; use one of {', '.join(FORMATS)}"
            )
        try:
            codecs.getincrementaldecoder(self.encoding or "utf-8")
            "".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise UserError(
                f"--encoding={self.encoding} is unknown; examples are utf-8, cp1251 and shift_jis"
            ) from None


@dataclass(frozen=True)
class Schema:
    """A record of how a file was read. A model keeps that of its training file.

    Later files are then read alike. Unlike an option, each part applies only where it fits the
    file.
    """

    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    id_columns: Sequence[str] = ()
    group_columns: Sequence[str] = ()
    separators: Sequence[str] = ()
    none_label: str | None = None
    with_title: bool = True  # False if the file had a column of titles that was left out.
