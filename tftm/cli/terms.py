"""Show the words behind each label or topic."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any, NamedTuple

from tftm.cli import flags
from tftm.cli.printing import print_rows, print_table
from tftm.errors import logger
from tftm.io.model_file import Summary, read_model, read_summary
from tftm.io.writers.sheets import printed_rows
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, TERM_WEIGHTINGS


class Topic(NamedTuple):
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
    summary, least = read_summary(arguments.model), arguments.min_documents
    wanted = [
        topic for each in arguments.label or () for topic in summary.labels.topics_called(each)
    ]
    top_k, weighting, phrases = arguments.top_k, arguments.term_weighting, arguments.phrases
    if top_k > summary.top_k or least != PUBLIC_TERM_DOCUMENTS or weighting or not phrases:
        model = read_model(arguments.model)
        table = model.top_terms(top_k, weighting, least, phrases=phrases)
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
    if bare := sum(not topic.terms for topic in topics):
        logger.warning(
            "%d of these have no term that is in %d training texts or more; see --min_documents",
            bare, least,
        )  # fmt: skip


def _as_json(topic: Topic, with_notation: bool) -> dict[str, Any]:
    notation = {"notation": topic.notation} if with_notation else {}
    terms = [{"term": term, "weight": weight} for term, weight in topic.terms]
    return {"topic": topic.number, "label": topic.name, **notation, "terms": terms}


def print_terms(topics: Sequence[Topic], numbered: bool) -> None:
    with_notations = any(topic.notation for topic in topics)
    rows = []
    for number, name, terms, notation in topics:
        words = ", ".join(term for term, _ in terms)
        rows.append([*[number] * numbered, *[notation] * with_notations, name, words])
    print_table(rows)


def list_terms(summary: Summary, top_k: int) -> list[Topic]:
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
        Topic(at, name, terms(at), notations.get(at, ""))
        for at, name in enumerate(labels.topic_names)
    ]
