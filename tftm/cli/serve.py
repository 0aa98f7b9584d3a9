"""Answer requests for suggestions over HTTP, as Annif does."""

from argparse import Namespace

from tftm.cli import flags
from tftm.errors import UserError


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)


def run(arguments: Namespace) -> None:
    raise UserError("serve is not built yet")
