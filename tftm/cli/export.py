"""Write the scoring graph as a TensorFlow SavedModel, which runs without tftm."""

from argparse import Namespace

import tftm
from tftm.cli import flags


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)
    parser.add_argument("folder", metavar="DIR", help="A new folder, or an earlier export.")


def run(arguments: Namespace) -> None:
    model = tftm.load(arguments.model)
    from tftm.export import export

    print(export(model, arguments.folder))
