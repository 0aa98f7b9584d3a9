"""Opening MODEL and DATA, in the order that reports a mistake soonest."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import tftm
from tftm.cli.flags import read_options
from tftm.corpus import Corpus, Record, read_corpus, read_vocabulary
from tftm.corpus.formats import locate
from tftm.errors import logger
from tftm.io.model_file import read_summary

if TYPE_CHECKING:
    from tftm.models.base import TopicModel


_RECORDS_A_BATCH, _CHARACTERS_A_BATCH = 4096, 4_000_000


def load_model(arguments: Namespace) -> "TopicModel":
    """MODEL, with the names from any --vocabulary."""
    names = read_vocabulary(arguments.vocabulary) if arguments.vocabulary else {}
    return tftm.load(arguments.model).use_vocabulary(names)


def load_with_corpus(
    arguments: Namespace, need_labels: bool = False, extra_column: Sequence[str] | None = None
) -> tuple["TopicModel", Corpus]:
    summary = read_summary(arguments.model)
    labels = summary.labels
    corpus = read_corpus(
        arguments.data,
        read_options(arguments),
        need_labels=labels.supervised,
        optional_labels=not need_labels,
        known_labels=labels.labels if labels.supervised else (),
        label_names={str(label): name for label, name in labels.given_names.items()},
        schema=summary.schema,
        extra_column=extra_column,
    )
    log_lines(corpus.description)
    return load_model(arguments), corpus


def log_lines(text: str) -> None:
    for line in text.split("\n"):
        logger.info("%s", line)


def input_paths(*given: str | None) -> list[str]:
    """The files that a command reads, and so must never write."""
    return [locate(each) for each in given if each]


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
