"""Show the words behind each label or topic."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import NamedTuple

from tftm.cli import flags
from tftm.cli.printing import print_rows, print_table
from tftm.errors import logger
from tftm.io.model_file import ModelSummary, read_model, read_summary
from tftm.io.writers.sheets import printed_rows
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, TERM_WEIGHTINGS


class TermListing(NamedTuple):
    """One topic, and its top terms with their weights."""

    number: int
    name: str
    terms: list[tuple[str, float]]
    notation: str


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)
    parser.add_argument(
        "--top_k", type=flags.at_least(1), default=10, metavar="N",
        help="Terms for each label or topic. Default: 10.",
    )  # fmt: skip
    parser.add_argument(
        "--label", action="append", help="Only this label, or topic by name or number. Repeatable."
    )
    flags.add_min_documents(parser)
    parser.add_argument(
        "--term_weighting", choices=TERM_WEIGHTINGS, help="Another order than the model's own."
    )
    flags.add_switch(parser, "phrases", "List phrases among the words; or --nophrases.", True)
    flags.add_format(parser, "table", "csv", "json")


def run(arguments: Namespace) -> None:
    summary, min_documents = read_summary(arguments.model), arguments.min_documents
    wanted = [
        topic for name in arguments.label or () for topic in summary.labels.topics_called(name)
    ]
    top_k, weighting, phrases = arguments.top_k, arguments.term_weighting, arguments.phrases
    # The file's summary holds a short list made with the defaults. Any other needs the whole model.
    if top_k > summary.top_k or min_documents != PUBLIC_TERM_DOCUMENTS or weighting or not phrases:
        model = read_model(arguments.model)
        table = model.top_terms(top_k, weighting, min_documents, phrases=phrases)
        summary = summary._replace(top_terms=table, words=model.lexicon.terms_and_phrases)
    topics = list_terms(summary, top_k)
    topics = [topics[number] for number in wanted] or topics

    with_notations = bool(summary.labels.notations)
    if arguments.format == "table":
        print_terms(topics, numbered=not summary.labels.supervised)
    elif arguments.format == "json":
        print_rows([_as_json(topic, with_notations) for topic in topics], "json")
    else:
        write = printed_rows(sys.stdout)
        write(["topic", "label", "rank", "term", "weight"] + ["notation"] * with_notations)
        for number, name, terms, notation in topics:
            for rank, (term, weight) in enumerate(terms, 1):
                write([number, name, rank, term, weight] + [notation] * with_notations)
    if n_empty := sum(not topic.terms for topic in topics):
        logger.warning(
            "%d of these have no term that is in %d training texts or more; see --min_documents",
            n_empty, min_documents,
        )  # fmt: skip


def _as_json(topic: TermListing, with_notation: bool) -> dict[str, object]:
    notation = {"notation": topic.notation} if with_notation else {}
    terms = [{"term": term, "weight": weight} for term, weight in topic.terms]
    return {"topic": topic.number, "label": topic.name, **notation, "terms": terms}


def print_terms(topics: Sequence[TermListing], numbered: bool) -> None:
    with_notations = any(topic.notation for topic in topics)
    rows = []
    for number, name, terms, notation in topics:
        words = ", ".join(term for term, _ in terms)
        number_cell = [number] if numbered else []
        notation_cell = [notation] if with_notations else []
        rows.append([*number_cell, *notation_cell, name, words])
    print_table(rows)


def list_terms(summary: ModelSummary, top_k: int) -> list[TermListing]:
    """Return the `top_k` terms of every topic, from a model file's summary."""

    def terms(topic: int) -> list[tuple[str, float]]:
        pairs = summary.top_terms.of_topic(topic, summary.words, top_k)
        return [(word, float(f"{weight:.6g}")) for word, weight in pairs]

    labels = summary.labels
    notations = {
        topic: labels.notations.get(label, "")
        for number, label in enumerate(labels.labels)
        for topic in labels.topics_of(number)
    }
    return [
        TermListing(topic, name, terms(topic), notations.get(topic, ""))
        for topic, name in enumerate(labels.topic_names)
    ]
