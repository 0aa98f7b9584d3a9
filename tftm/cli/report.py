"""Write one web page, which works offline, that shows the model."""

import logging
from argparse import Namespace
from pathlib import Path

from tftm.cli import flags
from tftm.cli.inputs import given_labels, load_with_corpus
from tftm.errors import UserError
from tftm.files import check_writable

logger = logging.getLogger("tftm")


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)
    flags.add_data(parser)
    parser.add_argument("page", metavar="OUT.html", help="The page to write.")
    parser.add_argument(
        "--examples", type=flags.at_least(0), default=0, metavar="N",
        help="Quote N texts for each label. By default the page quotes none.",
    )  # fmt: skip
    parser.add_argument("--by", metavar="COLUMN", help="A column by which to chart the counts.")
    flags.add_min_documents(parser)


def run(arguments: Namespace) -> None:
    check_writable(arguments.page, [arguments.model, arguments.data])
    if Path(arguments.page).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"the page's name must end with .html, but it is {arguments.page}")
    model, corpus = load_with_corpus(arguments, extra_column=arguments.by)
    from tftm.report import write_report

    write_report(
        model, arguments.page, corpus.texts, given_labels(corpus), ids=corpus.ids,
        groups=corpus.groups, by=corpus.extra, by_name=arguments.by, examples=arguments.examples,
        min_documents=arguments.min_documents,
    )  # fmt: skip
    logger.info("Wrote %s", arguments.page)
