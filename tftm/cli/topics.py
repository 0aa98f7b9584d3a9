"""Give each text's topic proportions: the document-topic table."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tftm.cli import flags
from tftm.cli.inputs import batches, load_model
from tftm.cli.printing import json_text
from tftm.corpus import Source
from tftm.errors import logger
from tftm.io.model_file import read_summary
from tftm.io.writers.sheets import printed_rows

if TYPE_CHECKING:
    from tftm.inference.fitted_model import FittedModel


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser, scoring=True)
    flags.add_data(parser)
    flags.add_format(parser, "csv", "json")


def run(arguments: Namespace) -> None:
    schema = read_summary(arguments.model).schema
    with Source(arguments.data, flags.read_options(arguments), schema=schema) as source:
        logger.info("%s", source.describe(labels=False))
        model = load_model(arguments)
        names, rows = model.topic_names_, _proportions(model.fitted_, source)
        if arguments.format == "csv":
            write = printed_rows(sys.stdout)
            write(["id", *names])
            for record_id, shares in rows:
                write([record_id, *(shares if shares else [""] * len(names))])
            return
        print(f'{{"topics": {json_text(names)}, "documents": [', end="")
        for number, (record_id, shares) in enumerate(rows):
            separator = ",\n" if number else "\n"
            print(separator + json_text({"id": record_id, "proportions": shares}), end="")
        print("\n]}")


def _proportions(
    model: FittedModel, source: Source
) -> Iterator[tuple[str | int, list[float] | None]]:
    """Yield each record's id and topic proportions.

    A text with no known word gets None, as its proportions would be the prior alone.
    """
    n_topical = model.lexicon.n_topical
    for records in batches(source):
        documents = model.read([record.text for record in records])
        model.lexicon.warn_of_unknown_words(documents)
        usable = documents if model.topics.reads_vectors else documents.below(n_topical)
        table = model.topics.proportions(documents)
        for record, n_tokens, shares in zip(records, usable.lengths, table, strict=True):
            yield record.id, shares.round(6).tolist() if n_tokens else None
