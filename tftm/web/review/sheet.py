"""DATA as the page asks it: each different text once, with the rows that hold it."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from tftm.corpus import Corpus, ReadOptions, Record, Source, read_corpus, read_vocabulary
from tftm.data.vocabulary import Vocabulary
from tftm.errors import UserError
from tftm.io.column_names import is_added
from tftm.io.table import cell_text


@dataclass
class Text:
    key: str  # the same wherever its rows move
    content: str
    rows: list[int] = field(default_factory=list)
    given: list[str] | None = None  # the labels of its first labelled row


class Sheet:
    """Read once, and never written. A text's number is its place in `texts`."""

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
            key = _key_of(content)
            text = by_key.setdefault(key, Text(key, content))
            text.rows.append(row)
            if text.given is None:
                text.given = self.corpus.labels[row]
        self._shown_elsewhere = set(self.source.text_columns)
        if any(self.corpus.labels):
            self._shown_elsewhere.update(self.source.label_columns)
        self.texts = list(by_key.values())
        self.number_of = {key: number for number, key in enumerate(by_key)}

    def other_cells(self, number: int) -> list[tuple[str, str]]:
        """(column, value) for what else the text's first row holds."""
        cells = self.records[self.texts[number].rows[0]].cells
        return [
            (column, cell_text(cell))
            for at, (column, cell) in enumerate(zip(self.source.table.columns, cells, strict=False))
            if at not in self._shown_elsewhere and not is_added(column) and cell_text(cell).strip()
        ]

    def search(self, query: str) -> list[int]:
        """The texts that hold every word of the query, in any case."""
        found = list(range(len(self.texts)))
        for word in query.casefold().split():
            found = [number for number in found if word in self._folded[number]]
        return found

    @cached_property
    def _folded(self) -> list[str]:
        return [text.content.casefold() for text in self.texts]


def _read(data: str, options: ReadOptions, ignore_labels: bool) -> Corpus:
    """Given a vocabulary, a column such as "category" is not taken for labels by its name alone."""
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


def _key_of(content: str) -> str:
    spaced_evenly = " ".join(content.split())
    return hashlib.blake2b(spaced_evenly.encode(errors="surrogatepass"), digest_size=16).hexdigest()
