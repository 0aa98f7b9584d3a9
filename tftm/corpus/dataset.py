"""A whole corpus in memory, for training and evaluation."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from tftm.corpus import limits
from tftm.corpus.labels import choose_spellings, respell, spelling_key, tidy
from tftm.corpus.options import ReadOptions
from tftm.corpus.source import Source
from tftm.corpus.table import cell_text, listed
from tftm.corpus.vocabulary import read_vocabulary
from tftm.errors import UserError
from tftm.files import PathLike

RARE_BELOW = 3


@dataclass
class Corpus:
    """Parallel lists, with an item for each record."""

    ids: list[str | int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    labels: list[list[str] | None] = field(default_factory=list)  # None: not labelled yet.
    groups: list[str | None] | None = None  # Only with a group column.
    extra: list[str] | None = None  # Only with an extra column.
    label_names: dict[str, str] = field(default_factory=dict)  # By URI, from the vocabulary.
    description: str = ""

    def __len__(self) -> int:
        return len(self.texts)

    def summary(self) -> str:
        """A few lines on what was read, and on what in it deserves a look."""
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
                f"; {len(rare):,} in fewer than {RARE_BELOW} documents: {listed(rare, most=3)}"
            )
        return "\n".join(lines)


def read_corpus(
    data: PathLike,
    options: ReadOptions | None = None,
    *,
    need_labels: bool = True,
    optional_labels: bool = False,
    known_labels: Iterable[Hashable] = (),
    extra_column: str | None = None,
    shard: tuple[int, int] = (0, 1),
) -> Corpus:
    """Read every record of DATA.

    Without `need_labels`, labels that are missing or make no sense are None; with
    `optional_labels`, they may only be missing. `known_labels`, a model's, settle spellings and
    doubtful commas. `shard=(offset, n)` keeps every n-th record; columns, separators and spellings
    are still chosen from all of them.
    """
    offset, step = shard
    if not 0 <= offset < step:
        raise UserError(f"there is no shard {offset} of {step}; shards are numbered from 0")
    corpus = Corpus()
    groups: list[str | None] = []
    extra: list[str] = []
    keys: list[Any] = []
    key_counts: Counter[Any] = Counter()
    extra_counts: Counter[str] = Counter()
    first_places: dict[Any, int] = {}
    count, room = 0, limits.corpus_bytes()
    with Source(data, options, need_labels, optional_labels) as source:
        if source.options.vocabulary:
            corpus.label_names = read_vocabulary(source.options.vocabulary)
        extra_at = source.finder.named(extra_column, "by")[0] if extra_column else None
        for places, rows, _ in source.batches():
            kept = slice((offset - count) % step, None, step)
            batch_keys = source.label_keys(rows)
            key_counts.update(batch_keys)
            if len(key_counts) > len(first_places):
                for key, place in zip(batch_keys, places, strict=True):
                    first_places.setdefault(key, place)
            if extra_at is not None:
                values = [tidy(cell_text(cells[extra_at])) for cells in rows]
                extra_counts.update(values)
                extra += values[kept]
            texts = source.texts(rows[kept])
            corpus.ids += source.ids(rows[kept], range(count + 1, count + len(rows) + 1)[kept])
            corpus.texts += texts
            groups += source.groups(rows[kept])
            keys += batch_keys[kept]
            count += len(rows)
            room -= sum(map(len, texts)) + limits.RECORD_OVERHEAD_BYTES * len(texts)
            if room < 0:
                raise UserError(
                    f"{source.name} needs over the limit of {limits.corpus_bytes():,} bytes, half "
                    f"of this machine's memory, by record {count:,}; use a part of it"
                )
    if not count:
        raise UserError(f"{source.name} has no documents")

    if need_labels and step == 1 and not any(map(str.strip, corpus.texts)):
        raise UserError(f"every text is empty in {source.describe()}")

    known = [label for label in known_labels if isinstance(label, str)]
    labels = _parse_all(source, key_counts, first_places, known, need_labels)
    if need_labels and not optional_labels and all(each is None for each in labels.values()):
        raise UserError(f"every label is blank in {source.describe()}")
    labels = _one_spelling(labels, key_counts, known, corpus.label_names)
    corpus.labels = [None if each is None else each.copy() for each in map(labels.get, keys)]
    corpus.groups = groups if source.group_columns else None
    if extra_column:
        corpus.extra = list(map(choose_spellings(extra_counts).__getitem__, extra))
    corpus.description = source.describe()
    return corpus


def _parse_all(
    source: Source, counts: Counter[Any], places: Mapping[Any, int], known: list[str], strict: bool
) -> dict[Any, list[str] | None]:
    labels: dict[Any, list[str] | None] = dict.fromkeys(counts)
    try:
        source.choose_separators(counts, known)
    except UserError:
        if strict:
            raise
        return labels
    for key in counts:
        try:
            labels[key] = source.parse_labels(key)
        except ValueError as error:
            if strict:
                raise UserError(
                    f"{source.name}, {source.table.unit} {places[key]}: {error}"
                ) from None
    return labels


def _one_spelling(
    labels: Mapping[Any, list[str] | None],
    key_counts: Counter[Any],
    known: list[str],
    names: Mapping[str, str],
) -> dict[Any, list[str] | None]:
    counts: Counter[str] = Counter()
    for key, each in labels.items():
        for label in each or ():
            counts[label] += key_counts[key]
    spellings = choose_spellings(counts, known)
    # Annif's .key files give subjects by name; a name that only one subject has means its URI.
    name_counts = Counter(map(spelling_key, names.values()))
    uris = {key: uri for uri, name in names.items() if name_counts[key := spelling_key(name)] == 1}
    for label, spelling in spellings.items() if uris else ():
        if spelling not in known:
            spellings[label] = uris.get(spelling_key(label), spelling)
    return {key: respell(each, spellings) for key, each in labels.items()}
