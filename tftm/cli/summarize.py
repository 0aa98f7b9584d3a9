"""Count the texts about each label, in all, by columns and over time, with 90% intervals."""

from argparse import Namespace
from typing import TYPE_CHECKING

import tftm
from tftm.cli import flags, grouping
from tftm.cli.inputs import input_paths
from tftm.cli.printing import print_rows
from tftm.errors import UserError, logger
from tftm.io.writers.result_tables import table_suffix
from tftm.runtime.files import check_output

if TYPE_CHECKING:
    from tftm.active.unmatched import Unmatched
    from tftm.counting.count_table import Row


def add_flags(parser: flags.Parser) -> None:
    flags.add_model(parser, scoring=True)
    flags.add_data(parser, nargs="+")
    grouping.add_flags(parser)
    parser.add_argument(
        "--format", choices=("csv", "table", "json"), help="Of what is printed. By default, csv."
    )
    parser.add_argument(
        "--output", metavar="FILE",
        help="A .csv, .tsv, .json or .xlsx file. The last also lists the texts that fit no label.",
    )  # fmt: skip
    flags.add_overwrite(parser)


def run(arguments: Namespace) -> None:
    if arguments.output is not None:
        _check_output(arguments)
    model, corpus, split = grouping.load(arguments)
    summary = tftm.Summary(
        model, corpus.texts, corpus.labels, groups=corpus.groups, **split._asdict()
    )
    if arguments.output:
        summary.write(arguments.output, corpus.ids, arguments.overwrite)
        logger.info("Wrote %s", arguments.output)
    else:
        print_rows(summary.rounded_rows(), arguments.format or "csv")
    _notice_missing_estimates(summary.rows)
    if summary.unmatched:
        _notice_unmatched(summary.unmatched)


def _check_output(arguments: Namespace) -> None:
    suffix = table_suffix(arguments.output)
    if arguments.format and f".{arguments.format}" != suffix:
        raise UserError(f"--format={arguments.format} does not suit {arguments.output}; drop it")
    inputs = input_paths(*arguments.data, arguments.model, arguments.vocabulary)
    check_output(arguments.output, inputs, arguments.overwrite)


def _notice_missing_estimates(rows: list[Row]) -> None:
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


def _notice_unmatched(unmatched: Unmatched) -> None:
    """Log how many texts fit no label, and any words that hint at a new theme."""
    share = len(unmatched.rows) / max(unmatched.n_texts, 1)
    line = (
        f"Texts that fit no label: {len(unmatched.rows):,} of {unmatched.n_texts:,} ({share:.1%})"
    )
    if shared := [
        f"{word.word} ({len(word.rows):,})" for word in unmatched.words if not word.is_new
    ]:
        line += f". Words that they share: {', '.join(shared)}"
    logger.info("%s", line)
    if not unmatched.new_words:
        return
    new = [
        f"{word} ({len(rows):,}, against {expected:,.0f})"
        for word, rows, expected in unmatched.new_words
    ]
    logger.warning("There may be a new theme. More texts than expected hold: %s", ", ".join(new))
    if unmatched.doubtful_rows:
        labelled = f"{len(unmatched.doubtful_rows):,}"
        logger.warning("The model gives a label to %s of those texts, perhaps wrongly", labelled)
