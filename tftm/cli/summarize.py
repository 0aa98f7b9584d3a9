"""Count the texts about each label, in all and by a column, with 90% intervals."""

from argparse import Namespace

import tftm
from tftm.cli import flags, grouping
from tftm.cli.printing import print_rows
from tftm.errors import logger


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser, scoring=True)
    flags.add_data(parser, nargs="+")
    grouping.add_flags(parser)
    flags.add_format(parser, "csv", "table", "json")


def run(arguments: Namespace) -> None:
    model, corpus, split = grouping.load(arguments)
    rows = tftm.summarize(model, corpus.texts, corpus.labels, groups=corpus.groups, **split)
    if names := model.fitted_.labels.given_names:
        rows = [row | {"name": names.get(row["label"], row["label"])} for row in rows]
    if notations := model.fitted_.labels.notations:
        rows = [row | {"notation": notations.get(row["label"], "")} for row in rows]
    print_rows(rows, arguments.format)
    if "suggested" in rows[0]:
        logger.warning(
            "No text is labelled, so there are no estimates: `suggested` counts the model's "
            "unchecked guesses, which may be far off. Label some texts drawn at random"
        )
    elif weak := {row["label"] for row in rows if row.get("weak")}:
        logger.warning(
            "Labels marked weak (%d) have no estimate, as no text was given them",
            len(weak),
        )
