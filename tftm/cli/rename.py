"""Name a model's topics, or set the names under which its labels are shown."""

import logging
from argparse import Namespace

import tftm
from tftm.cli import flags
from tftm.errors import UserError
from tftm.files import check_writable

logger = logging.getLogger("tftm")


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
    model = tftm.load(arguments.model)
    labels = model.classes_[model._label_numbers(old for old, _, _ in pairs)].tolist()
    names = dict(zip(labels, (new.strip() for _, _, new in pairs), strict=True))
    model.rename(names).save(arguments.model)
    for label, name in names.items():
        logger.info("%s is now shown as %s", label, name)
