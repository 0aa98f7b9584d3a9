"""Reading a whole corpus into memory, for training and evaluation."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import DTypeLike

from tftm.data.aliases import Aliases
from tftm.data.spelling import choose_spellings, respell, spelling_key, tidy
from tftm.data.vocabulary import Vocabulary
from tftm.errors import UserError
from tftm.io import limits
from tftm.io.columns.label_reader import LabelKey, LabelReader
from tftm.io.options import ReadOptions, Schema
from tftm.io.source import Source
from tftm.io.table import cell_text, quote_names
from tftm.io.vocabularies.loading import read_vocabulary
from tftm.runtime.files import PathLike

RARE_BELOW = 3  # The summary points out labels with fewer documents than this.


class Labels(list[str]):
    """One text's labels. They are array-like, as scikit-learn makes no folds of plain lists."""

    __slots__ = ()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self), dtype)


@dataclass
class Corpus:
    """The records of one or more files, as parallel lists with an item for each record."""

    ids: list[str | int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    labels: list[list[str] | None] = field(default_factory=list)  # None: not labelled yet.
    groups: list[str | None] | None = None  # Only with a group column.
    extra: list[str] | None = None  # Only with an extra column.
    label_names: dict[str, str] = field(default_factory=dict)  # From the vocabulary or the file.
    description: str = ""  # A line for each file.
    schema: Schema = field(default_factory=Schema)  # The first file's.
    vocabulary: Vocabulary = field(default_factory=Vocabulary)  # The one that the options name.
    extra_columns: dict[str, list[str]] = field(default_factory=dict)  # `extra`, column by column.
    dates: list[str] | None = None  # Only with a date column, and as they were written.

    def __len__(self) -> int:
        return len(self.texts)

    def summary(self) -> str:
        """Describe what was read, with any empty texts, duplicates and rare labels."""
        counts = Counter(chain.from_iterable(filter(None, self.labels)))
        unlabelled = self.labels.count(None)
        texts = [text for text in self.texts if text and not text.isspace()]
        rare = [
            self.label_names.get(label, label) for label in counts if counts[label] < RARE_BELOW
        ]
        cases = {
            "not labelled yet": unlabelled,
            "with no label that applies": self.labels.count([]),
            "with an empty text": len(self) - len(texts),
            "repeating an earlier text": len(texts) - len(set(texts)),
        }
        documents = [f"{count:,} {case}" for case, count in cases.items() if count]
        lines = [self.description, f"Documents: {len(self):,}"]
        if documents:
            lines[-1] += f" ({', '.join(documents)})"
        if counts:
            mean = counts.total() / (len(self) - unlabelled)
            lines.append(f"Labels: {len(counts):,}, {mean:.1f} a labelled document")
        if rare:
            lines[-1] += (
                f"; {len(rare):,} in fewer than {RARE_BELOW} documents: "
                f"{quote_names(rare, limit=3)}"
            )
        return "\n".join(lines)


def read_corpus(
    data: PathLike | Sequence[PathLike],
    options: ReadOptions | None = None,
    *,
    need_labels: bool = True,
    optional_labels: bool = False,
    known_labels: Iterable[Hashable] = (),
    label_names: Mapping[str, str] | None = None,
    known_vocabulary: Vocabulary | None = None,
    schema: Schema | None = None,
    extra_column: str | Sequence[str] | None = None,
    date_column: str | None = None,
    shard: tuple[int, int] = (0, 1),
) -> Corpus:
    """Read every record of a file, or of several in turn, each with its own columns.

    Without `need_labels`, labels that are missing or invalid are None. With `optional_labels`, they
    may be missing but not invalid.

    Four arguments come from a fitted model. `known_labels` settle spellings and ambiguous commas.
    The names in `label_names` and `known_vocabulary` stand for their labels. `schema` tells how the
    model's training file was read.

    The values of several extra columns are joined with " / ". `shard=(offset, n)` keeps every n-th
    record; columns, separators and spellings are still chosen from all of them.
    """
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if not paths:
        raise UserError("there is no file to read")
    options = options or ReadOptions()
    extra_columns = [extra_column] if isinstance(extra_column, str) else extra_column or ()
    collector = _Collector(extra_columns, date_column, shard)
    corpus = collector.corpus
    if options.vocabulary:
        corpus.vocabulary = read_vocabulary(options.vocabulary, options.vocabulary_language)
    files = []
    for path in paths:
        with Source(path, options, need_labels, optional_labels, schema) as source:
            files.append(collector.add(source))

    # Parse each file's label cells. The labels of earlier files help to split those of later ones.
    known = list(map(str, known_labels))
    label_names = label_names or {}
    vocabularies = list(filter(None, [known_vocabulary, corpus.vocabulary]))
    vocabulary_names = [name for vocabulary in vocabularies for name in vocabulary.aliases]
    parsed = []
    counts: Counter[str] = Counter()
    for file in files:
        expected = [*known, *counts, *chain(*label_names.items(), *corpus.label_names.items())]
        expected += vocabulary_names
        reader = file.source.choose_labels(expected, optional_labels and bool(known), file.counts)
        parsed.append(file.parse(reader, strict=need_labels))
        for key, row_labels in parsed[-1].items():
            counts.update(dict.fromkeys(row_labels or (), file.counts[key]))
        corpus.label_names = reader.names() | corpus.label_names
    corpus.description = "\n".join(file.source.describe(need_labels) for file in files)
    corpus.schema = files[0].source.schema()

    # Give each label one spelling across all files.
    in_use = {*known, *counts}
    names = {label: name for label, name in label_names.items() if label in in_use}
    spellings = _resolve_spellings(
        counts, known, [names, corpus.label_names], vocabularies, need_labels
    )
    corpus.label_names |= {
        str(label): name for label, name in corpus.vocabulary.given_names.items()
    }
    for file, labels in zip(files, parsed, strict=True):
        spelled = {key: respell(row_labels, spellings) for key, row_labels in labels.items()}
        corpus.labels += [
            None if (row_labels := spelled[key]) is None else Labels(row_labels)
            for key in file.keys
        ]

    described = corpus.description.replace("\n", ", and in ")
    if need_labels and shard[1] == 1 and not any(map(str.strip, corpus.texts)):
        raise UserError(f"every text is empty in {described}")
    all_blank = all(row_labels is None for labels in parsed for row_labels in labels.values())
    if need_labels and not optional_labels and all_blank:
        or_suggested = " or is a model's own" if reader.corrections else ""
        raise UserError(f"every label is blank{or_suggested} in {described}")
    corpus.groups = collector.groups if any(file.source.group_columns for file in files) else None
    corpus.extra_columns = collector.extra_columns()
    if extra_columns:
        corpus.extra = list(map(" / ".join, zip(*corpus.extra_columns.values(), strict=True)))
    corpus.dates = None if date_column is None else collector.dates
    return corpus


@dataclass
class _FileLabels:
    """One file's label cells, which can be parsed only when all of them have been seen."""

    source: Source
    keys: list[LabelKey] = field(default_factory=list)  # One for each record in the shard.
    counts: Counter[LabelKey] = field(default_factory=Counter)
    first_rows: dict[LabelKey, int] = field(default_factory=dict)  # For error messages.

    def parse(self, reader: LabelReader, strict: bool) -> dict[LabelKey, list[str] | None]:
        """Return the labels of each key. Invalid ones are an error if `strict`, and else None."""
        labels: dict[LabelKey, list[str] | None] = dict.fromkeys(self.counts)
        if reader.ambiguity and strict:
            raise reader.ambiguity
        for key in () if reader.ambiguity else self.counts:
            try:
                labels[key] = reader.parse(key)
            except ValueError as error:
                if strict:
                    place = f"{self.source.table.unit} {self.first_rows[key]}"
                    raise UserError(f"{self.source.name}, {place}: {error}") from None
        return labels


class _Collector:
    """Collects one shard of the records of each source in turn, within the limit on memory."""

    def __init__(
        self, extra_columns: Sequence[str], date_column: str | None, shard: tuple[int, int]
    ) -> None:
        self._offset, self._step = shard
        if not 0 <= self._offset < self._step:
            raise UserError(f"there is no shard {shard[0]} of {shard[1]}; they are numbered from 0")
        self.corpus = Corpus()
        self.groups: list[str | None] = []
        self.dates: list[str] = []
        self._extra_columns, self._date_column = extra_columns, date_column
        self._extra_names: list[str] = []  # As the first file spells them.
        self._extra: list[list[str]] = []
        self._count, self._bytes_left = 0, limits.corpus_bytes()

    def add(self, source: Source) -> _FileLabels:
        """Read a source's records into the corpus, and return its label cells unparsed."""
        file = _FileLabels(source)
        named = (source.finder.by_flag(name, "by", several=True) for name in self._extra_columns)
        extra_indices = list(dict.fromkeys(chain.from_iterable(named)))
        self._extra_names = self._extra_names or [
            source.finder.columns[index] for index in extra_indices
        ]
        date_index = None
        if self._date_column is not None:
            [date_index] = source.finder.by_flag(self._date_column, "date_column")
        for row_numbers, rows, _ in source.batches():
            kept = slice((self._offset - self._count) % self._step, None, self._step)
            keys = source.label_keys(rows)
            file.counts.update(keys)
            if len(file.counts) > len(file.first_rows):
                for key, row_number in zip(keys, row_numbers, strict=True):
                    file.first_rows.setdefault(key, row_number)
            file.keys += keys[kept]
            if extra_indices:
                self._extra += [
                    [tidy(cell_text(row[index])) for index in extra_indices] for row in rows
                ]
            if date_index is not None:
                self.dates += [cell_text(row[date_index]) for row in rows[kept]]
            numbers = range(self._count + 1, self._count + len(rows) + 1)
            texts = source.texts(rows[kept])
            self.corpus.ids += source.ids(rows[kept], numbers[kept])
            self.corpus.texts += texts
            self.groups += source.groups(rows[kept])
            self._count += len(rows)
            self._bytes_left -= sum(map(len, texts)) + limits.RECORD_OVERHEAD_BYTES * len(texts)
            if self._bytes_left < 0:
                raise UserError(
                    f"{source.name} needs over the limit of {limits.corpus_bytes():,} bytes, half "
                    f"of this machine's memory, by record {self._count:,}; use a part of it"
                )
        if not file.counts:
            raise UserError(f"{source.name} has no documents")
        return file

    def extra_columns(self) -> dict[str, list[str]]:
        """Return the shard's values of each extra column, with variant spellings merged."""
        columns = []
        for values in zip(*self._extra, strict=True):
            spellings = choose_spellings(Counter(values))
            columns.append([spellings[value] for value in values[self._offset :: self._step]])
        return dict(zip(self._extra_names, columns, strict=True))


def _resolve_spellings(
    counts: Counter[str],
    known: list[str],
    names: Sequence[Mapping[str, str]],
    vocabularies: Sequence[Vocabulary],
    strict: bool,
) -> dict[str, str]:
    """Map each label as it was written, which may be a name or a notation, to the label itself."""
    known_keys = set(map(spelling_key, known))
    vocabulary_labels = map(str, chain(*vocabularies))
    labels = [
        *known,
        *(label for label in vocabulary_labels if spelling_key(label) not in known_keys),
    ]
    tiers = [[(name, label) for label, name in mapping.items()] for mapping in names]
    vocabulary_tiers = [tier for vocabulary in vocabularies for tier in vocabulary.alias_tiers()]
    aliases = Aliases([*labels, *chain(*names)], [*tiers, *vocabulary_tiers])
    spellings = aliases.choose_labels(counts, labels, strict)
    return {written: str(label) for written, label in spellings.items()}
