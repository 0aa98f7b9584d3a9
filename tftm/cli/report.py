"""Write one web page, which works offline, that shows the model."""

import os
from argparse import Namespace
from pathlib import Path

import tftm
from tftm.cli import flags, grouping
from tftm.cli.inputs import input_paths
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
    grouping.add_flags(parser)
    flags.add_switch(
        parser, "mistakes",
        "List likely labelling mistakes by id. --nomistakes spares a refit on training texts.",
        default=True,
    )  # fmt: skip
    flags.add_min_documents(parser)
    flags.add_overwrite(parser)


def run(arguments: Namespace) -> None:
    inputs = [arguments.model, *input_paths(*arguments.data, arguments.vocabulary)]
    check_output(arguments.page, inputs, arguments.overwrite)
    if Path(arguments.page).suffix.lower() not in (".html", ".htm"):
        raise UserError(f"the page's name must end with .html, but it is {arguments.page}")
    model, corpus, split = grouping.load(arguments)
    tftm.write_report(
        model, arguments.page, corpus.texts, corpus.labels, ids=corpus.ids,
        groups=corpus.groups, examples=arguments.examples, min_documents=arguments.min_documents,
        mistakes=arguments.mistakes, data_name=list(map(_display_name, arguments.data)),
        model_name=arguments.model, overwrite=arguments.overwrite, **split._asdict(),
    )  # fmt: skip
    logger.info("Wrote %s", arguments.page)


def _display_name(data: str) -> str:
    return "standard input" if data == "-" else os.path.abspath(data)  # so that "." has a name
