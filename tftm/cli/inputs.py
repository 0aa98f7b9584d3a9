"""Opening MODEL and DATA, in the order that reports a mistake soonest."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import tftm
from tftm.cli.flags import read_options
from tftm.corpus import Corpus, Record, read_corpus, read_vocabulary
from tftm.storage import read_model

_RECORDS_A_BATCH, _CHARACTERS_A_BATCH = 4096, 4_000_000


def is_supervised(path: str) -> bool:
    """Also the quick check that a file is a model."""
    return read_model(path, "summary")[0].get("model") in ("LabeledLDA", "DependencyLDA")


def load_model(arguments: Namespace) -> Any:
    """MODEL, with the names from any --vocabulary."""
    named = arguments.vocabulary and is_supervised(arguments.model)
    names = read_vocabulary(arguments.vocabulary) if named else {}
    model = tftm.load(arguments.model)
    return model.rename(names) if names else model


def load_with_corpus(
    arguments: Namespace, need_labels: bool = False, extra_column: str | None = None
) -> tuple[Any, Corpus]:
    supervised = is_supervised(arguments.model)
    model = cache(lambda: load_model(arguments))

    def known_labels() -> Iterator[Any]:  # asked for only once DATA has been read
        yield from model().classes_.tolist()

    corpus = read_corpus(
        arguments.data,
        read_options(arguments),
        need_labels=need_labels and supervised,
        known_labels=known_labels() if supervised else (),
        extra_column=extra_column,
    )
    # A model fitted in Python may have numbers for labels, but a file's labels are strings.
    model().classes_ = model().classes_.astype(object)
    model().classes_[:] = list(map(str, model().classes_))
    return model(), corpus


def given_labels(corpus: Corpus) -> list[Any] | None:
    return None if all(labels is None for labels in corpus.labels) else corpus.labels


def label_names(model: Any) -> dict[Any, str]:
    """Names for the labels, such as URIs, that have one."""
    pairs = zip(model.classes_.tolist(), getattr(model, "label_names_", ()), strict=False)
    return {label: name for label, name in pairs if name != str(label)}


def shown(label: Any, names: dict[Any, str]) -> str:
    return f"{names[label]} <{label}>" if label in names else str(label)


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record.text)
        if len(batch) == _RECORDS_A_BATCH or size >= _CHARACTERS_A_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
