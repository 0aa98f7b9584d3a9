"""Opening MODEL and DATA, in the order that reports a mistake soonest."""

import logging
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

import tftm
from tftm.cli.flags import read_options
from tftm.corpus import Corpus, Record, read_corpus, read_vocabulary
from tftm.storage import read_model

logger = logging.getLogger("tftm")

_LEAST_KNOWN_SHARE = 0.1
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

    @cache
    def model() -> Any:
        loaded = load_model(arguments)
        # A model fitted in Python may have numbers for labels, but a file's labels are strings.
        loaded.classes_ = np.array(list(map(str, loaded.classes_)), object)
        return loaded

    def known_labels() -> Iterator[Any]:  # asked for only once DATA has been read
        yield from model().classes_.tolist()

    corpus = read_corpus(
        arguments.data,
        read_options(arguments),
        need_labels=supervised,
        optional_labels=not need_labels,
        known_labels=known_labels() if supervised else (),
        extra_column=extra_column,
    )
    logger.info("%s", corpus.description)
    if supervised and not need_labels and not arguments.label_column:
        # A column such as "category" may be about something else, and would hide every text.
        known = set(known_labels())
        uses = [label in known for labels in corpus.labels for label in labels or ()]
        if sum(uses) < _LEAST_KNOWN_SHARE * len(uses):
            logger.warning(
                "The labels found are not the model's, so the texts count as unlabelled; "
                "to keep them, name their column with --label_column"
            )
            corpus.labels = [None] * len(corpus)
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
