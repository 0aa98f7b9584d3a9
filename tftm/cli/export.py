"""Write the scoring graph as a TensorFlow SavedModel, which runs without tftm."""

from argparse import Namespace

import tftm
from tftm.cli import flags
from tftm.io.model_file import read_summary


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser)
    parser.add_argument("folder", metavar="DIR", help="A new folder, or an earlier export.")
    flags.add_overwrite(parser)


def run(arguments: Namespace) -> None:
    read_summary(arguments.model)  # a mistyped name is reported before TensorFlow is imported
    print(tftm.load(arguments.model).export(arguments.folder, arguments.overwrite))
