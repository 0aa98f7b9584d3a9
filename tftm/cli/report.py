"""Write one web page, which works offline, that shows the model."""

from argparse import Namespace
from pathlib import Path

import tftm
from tftm.cli import flags
from tftm.cli.inputs import input_paths, load_with_corpus
from tftm.errors import UserError, logger
from tftm.runtime.files import check_output


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser, scoring=True)
    flags.add_data(parser, nargs="+")
    parser.add_argument("page", metavar="OUT.html", help="The page to write.")
    parser.add_argument(
        "--examples", type=flags.at_least(0), default=0, metavar="N",
        help="Quote N texts for each label. By default the page quotes none.",
    )  # fmt: skip
    flags.add_by(parser, "A column by which to chart the counts.")
    flags.add_min_documents(parser)
    flags.add_overwrite(parser)


def run(arguments: Namespace) -> None:
    inputs = [arguments.model, *input_paths(*arguments.data, arguments.vocabulary)]
    check_output(arguments.page, inputs, arguments.overwrite)
    if Path(arguments.page).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"the page's name must end with .html, but it is {arguments.page}")
    model, corpus = load_with_corpus(arguments, extra_column=arguments.by)
    tftm.write_report(
        model, arguments.page, corpus.texts, corpus.labels, ids=corpus.ids,
        groups=corpus.groups, by=corpus.extra, by_name=", ".join(arguments.by or ()) or None,
        examples=arguments.examples, min_documents=arguments.min_documents,
        overwrite=arguments.overwrite,
    )  # fmt: skip
    logger.info("Wrote %s", arguments.page)
