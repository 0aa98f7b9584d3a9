"""Opens MODEL and DATA, in the order that reports a mistake soonest."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import tftm
from tftm.cli.flags import read_options
from tftm.corpus import Corpus, Record, Vocabulary, read_corpus, read_vocabulary
from tftm.errors import UserError, logger
from tftm.io.formats.opening import locate
from tftm.io.model_file import read_summary

if TYPE_CHECKING:
    from tftm.estimators.base import TopicModel


_RECORDS_PER_BATCH = 4096
_CHARACTERS_PER_BATCH = 4_000_000


def load_model(arguments: Namespace, vocabulary: Vocabulary | None = None) -> TopicModel:
    """Load MODEL, with the names from any --vocabulary, which the caller may have read already."""
    language = arguments.vocabulary_language
    if arguments.vocabulary and not vocabulary:
        vocabulary = read_vocabulary(arguments.vocabulary, language)
    model = tftm.load(arguments.model, getattr(arguments, "encoder", None))
    if language and not vocabulary:
        vocabulary = model.fitted_.labels.vocabulary.in_language(language)
        if not vocabulary:
            raise UserError("--vocabulary_language needs --vocabulary, as the model has none")
    return model.use_vocabulary(vocabulary) if vocabulary else model


def load_with_corpus(
    arguments: Namespace,
    need_labels: bool = False,
    extra_column: Sequence[str] | None = None,
    date_column: str | None = None,
) -> tuple[TopicModel, Corpus]:
    """Read DATA as the model's training file was read, and then load MODEL, which is slower."""
    summary = read_summary(arguments.model)
    labels = summary.labels
    corpus = read_corpus(
        arguments.data,
        read_options(arguments),
        need_labels=labels.supervised,
        optional_labels=not need_labels,
        known_labels=labels.labels if labels.supervised else (),
        label_names={str(label): name for label, name in labels.given_names.items()},
        known_vocabulary=labels.vocabulary,
        schema=summary.schema,
        extra_column=extra_column,
        date_column=date_column,
    )
    log_lines(corpus.description)
    return load_model(arguments, corpus.vocabulary), corpus


def log_lines(text: str) -> None:
    for line in text.split("\n"):
        logger.info("%s", line)


def input_paths(*given: str | None) -> list[str]:
    """Return the paths of the files that a command reads, and so must never write."""
    return [locate(name) for name in given if name]


def batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yield the records in batches, so that a file of any size can be scored in bounded memory."""
    batch, n_characters = [], 0
    for record in records:
        batch.append(record)
        n_characters += len(record.text)
        if len(batch) == _RECORDS_PER_BATCH or n_characters >= _CHARACTERS_PER_BATCH:
            yield batch
            batch, n_characters = [], 0
    if batch:
        yield batch
