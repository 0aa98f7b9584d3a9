"""Label texts in a local web page."""

from argparse import Namespace

from tftm.cli import flags
from tftm.errors import UserError


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)


def run(arguments: Namespace) -> None:
    raise UserError("review is not built yet")
