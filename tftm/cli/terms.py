"""Show the words behind each label or topic."""

import logging
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import tftm
from tftm.cli import flags
from tftm.cli.inputs import is_supervised
from tftm.cli.printing import print_rows, print_table
from tftm.corpus.labels import spelling_key
from tftm.corpus.table import listed
from tftm.errors import UserError
from tftm.models.top_terms import TopTerms
from tftm.output.sheets import printed_rows
from tftm.settings import PUBLIC_TERM_DOCUMENTS, TERM_WEIGHTINGS
from tftm.storage import read_model

logger = logging.getLogger("tftm")


class Topic(NamedTuple):
    number: int
    name: str
    terms: list[tuple[str, float]]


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
    flags.add_format(parser, "table", "csv", "json")


def run(arguments: Namespace) -> None:
    [summary] = read_model(arguments.model, "summary")
    supervised, top_k, least = (
        is_supervised(arguments.model),
        arguments.top_k,
        arguments.min_documents,
    )
    wanted = [
        number
        for label in arguments.label or ()
        for number in _topics_of(label, summary["topic_names"], arguments.model, supervised)
    ]
    if (
        top_k <= summary["top_k"]
        and least == PUBLIC_TERM_DOCUMENTS
        and not arguments.term_weighting
    ):
        topics = stored_terms(summary, top_k)
    else:
        model = tftm.load(arguments.model)
        table = model.top_term_table(
            top_k, term_weighting=arguments.term_weighting, min_documents=least
        )
        topics = _listed(table, model.topic_names_, model.terms_, top_k)
    topics = [topics[number] for number in wanted] or topics

    if arguments.format == "table":
        print_terms(topics, numbered=not supervised)
    elif arguments.format == "json":
        rows = [
            {"topic": number, "label": name, "terms": [{"term": t, "weight": w} for t, w in terms]}
            for number, name, terms in topics
        ]
        print_rows(rows, "json")
    else:
        write = printed_rows(sys.stdout)
        write(("topic", "label", "rank", "term", "weight"))
        for number, name, terms in topics:
            for rank, (term, weight) in enumerate(terms, 1):
                write((number, name, rank, term, weight))
    if bare := sum(not topic.terms for topic in topics):
        logger.warning(
            "%d of these have no term that is in %d training texts or more; see --min_documents",
            bare, least,
        )  # fmt: skip


def stored_terms(summary: Mapping[str, Any], top_k: int) -> list[Topic]:
    table = TopTerms(summary["terms"], summary["weights"])
    return _listed(table, summary["topic_names"], summary["words"], top_k)


def print_terms(topics: Sequence[Topic], numbered: bool) -> None:
    rows = [(number, name, ", ".join(term for term, _ in terms)) for number, name, terms in topics]
    print_table([row[0 if numbered else 1 :] for row in rows])


def _listed(table: TopTerms, names: Sequence[str], words: Any, top_k: int) -> list[Topic]:
    def terms(topic: int) -> list[tuple[str, float]]:
        return [
            (word, float(f"{weight:.6g}")) for word, weight in table.of_topic(topic, words, top_k)
        ]

    return [Topic(number, name, terms(number)) for number, name in enumerate(names)]


def _topics_of(wanted: str, names: Sequence[str], path: str, supervised: bool) -> Sequence[int]:
    def matching(candidates: Sequence[Any]) -> list[int]:
        key = spelling_key(wanted)
        return [at for at, name in enumerate(candidates) if spelling_key(str(name)) == key]

    if found := matching(names):
        return found
    if supervised:  # a URI, or a label with several topics
        [state] = read_model(path, "state")
        each = state["settings_"]["topics_per_label"]
        for label in matching(state["classes_"]) or matching(state["label_names_"]):
            return range(label * each, (label + 1) * each)
    elif wanted.isdecimal() and int(wanted) < len(names):
        return [int(wanted)]
    raise UserError(f"the model has no label or topic {wanted!r}; it has {listed(names, most=10)}")
