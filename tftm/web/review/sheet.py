"""Reads DATA for a review, and groups duplicate rows so that each text is labelled once."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tftm.corpus import Corpus, ReadOptions, Record, Source, read_corpus, read_vocabulary
from tftm.data.duplicates import text_key
from tftm.data.vocabulary import Vocabulary
from tftm.errors import UserError
from tftm.io.column_names import is_predict_column
from tftm.io.table import cell_text


@dataclass
class Text:
    """One distinct text, and the rows of DATA that hold it."""

    key: str  # a hash of the content, so it stays the same if the rows move
    content: str
    rows: list[int] = field(default_factory=list)
    given_labels: list[str] | None = None  # the labels of its first labelled row


class Sheet:
    """The contents of DATA, which is never written. A text's number is its index in `texts`."""

    def __init__(self, data: str, options: ReadOptions, ignore_labels: bool = False) -> None:
        if data == "-" or (os.path.exists(data) and Path(data).is_fifo()):
            raise UserError("review needs a file, beside which it keeps the answers")
        # The bundled corpora have no place of their own, so their files go in this folder.
        self.path = Path(os.path.abspath(data if os.path.exists(data) else data.replace(":", "-")))
        self.corpus = _read(data, options, ignore_labels)
        self.source = Source(data, options, need_labels=not ignore_labels, optional_labels=True)
        self.records: list[Record] = list(self.source)
        if [record.text for record in self.records] != self.corpus.texts:
            raise UserError(f"{data} changed while it was read; try again")

        by_key: dict[str, Text] = {}
        for row, content in enumerate(self.corpus.texts):
            if not content.strip():
                continue
            key = _content_hash(content)
            text = by_key.setdefault(key, Text(key, content))
            text.rows.append(row)
            if text.given_labels is None:
                text.given_labels = self.corpus.labels[row]
        self._shown_elsewhere = set(self.source.text_columns)
        if any(self.corpus.labels):
            self._shown_elsewhere.update(self.source.label_columns)
        self.texts = list(by_key.values())
        self.number_of = {key: number for number, key in enumerate(by_key)}

    def other_cells(self, number: int) -> list[tuple[str, str]]:
        """Return (column, value) for the cells of the text's first row, besides text and labels."""
        cells = self.records[self.texts[number].rows[0]].cells
        return [
            (column, cell_text(cell))
            for position, (column, cell) in enumerate(
                zip(self.source.table.columns, cells, strict=False)
            )
            if position not in self._shown_elsewhere
            and not is_predict_column(column)
            and cell_text(cell).strip()
        ]

    def search(self, query: str) -> list[int]:
        """Return the numbers of the texts that hold every word of the query, ignoring case."""
        matches = list(range(len(self.texts)))
        for word in query.casefold().split():
            matches = [number for number in matches if word in self._casefolded[number]]
        return matches

    @cached_property
    def _casefolded(self) -> list[str]:
        return [text.content.casefold() for text in self.texts]


def _read(data: str, options: ReadOptions, ignore_labels: bool) -> Corpus:
    """Read DATA and its vocabulary.

    Given a vocabulary, a column such as "category" is not taken for labels by its name alone.
    """
    vocabulary = Vocabulary()
    if options.vocabulary:
        vocabulary = read_vocabulary(options.vocabulary, options.vocabulary_language)
    corpus = read_corpus(
        data,
        replace(options, vocabulary=None),
        need_labels=not ignore_labels,
        optional_labels=True,
        known_labels=vocabulary,
        known_vocabulary=vocabulary,
    )
    if ignore_labels:
        corpus.labels = [None] * len(corpus)
    return replace(corpus, vocabulary=vocabulary)


def _content_hash(content: str) -> str:
    """Return the key under which journals store a text. It must never change."""
    encoded = text_key(content).encode(errors="surrogatepass")
    return hashlib.blake2b(encoded, digest_size=16).hexdigest()
