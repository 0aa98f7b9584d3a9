"""Name a model's topics, or set the names under which its labels are shown."""

from argparse import Namespace

import tftm
from tftm.cli import flags
from tftm.errors import UserError, logger
from tftm.io.model_file import read_summary
from tftm.runtime.files import check_writable


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)
    parser.add_argument(
        "names", nargs="+", metavar="TOPIC=NAME",
        help="A topic's number or name, or a label, and its new name: 0=Food 3=Cost.",
    )  # fmt: skip


def run(arguments: Namespace) -> None:
    pairs = [given.rpartition("=") for given in arguments.names]
    for old, equals, new in pairs:
        if not old or not new.strip():
            raise UserError(f"expected TOPIC=NAME, such as 0=Food, not {old + equals + new!r}")
    check_writable(arguments.model)
    labels = read_summary(arguments.model).labels
    names = {labels.labels[labels.number_of(old)]: new.strip() for old, _, new in pairs}
    tftm.load(arguments.model).rename(names).save(arguments.model)
    for label, name in names.items():
        logger.info("%s is now shown as %s", label, name)
