"""The flags that split counts by columns and by period, for `summarize` and `report`."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tftm.cli import flags
from tftm.cli.inputs import load_with_corpus
from tftm.corpus import Corpus
from tftm.counting.dates import PERIODS, looks_like_dates
from tftm.errors import UserError, logger

if TYPE_CHECKING:
    from tftm.estimators.base import TopicModel


class Grouping(NamedTuple):
    """The arguments of `summarize` and `write_report` that split the counts."""

    by: Mapping[str, Sequence[object]] | None  # the values of each column, by its name
    dates: Sequence[object] | None
    period: str
    day_first: bool | None


def add_flags(parser: flags.Parser) -> None:
    group = parser.add_argument_group("splitting the counts")
    group.add_argument(
        "--by", action="append", metavar="COLUMN",
        help="A column to group by. Several, with commas or by repeating the flag, are crossed.",
    )  # fmt: skip
    group.add_argument("--date_column", metavar="COLUMN", help="A column of dates, for trends.")
    group.add_argument("--period", choices=PERIODS, help="The step of a trend. Default: month.")
    flags.add_switch(group, "day_first", "03/05/2022 is in May, if the column cannot tell.", None)
    flags.add_switch(group, "month_first", "03/05/2022 is in March.", None)


def load(arguments: Namespace) -> tuple[TopicModel, Corpus, Grouping]:
    """Check the grouping flags, and return MODEL, DATA and how to split its counts."""
    for name in ("period", "day_first", "month_first"):
        if getattr(arguments, name) is not None and arguments.date_column is None:
            raise UserError(f"--{name} needs --date_column, to say which column holds the dates")
    day_first = arguments.day_first
    if arguments.month_first is not None:
        if day_first == arguments.month_first:
            raise UserError("give --day_first or --month_first, not both")
        day_first = not arguments.month_first
    model, corpus = load_with_corpus(
        arguments, extra_column=arguments.by, date_column=arguments.date_column
    )
    for name, values in corpus.extra_columns.items():
        if corpus.dates is None and looks_like_dates(values):
            logger.warning(
                "%r holds dates. For a trend, give it as --date_column, with a --period", name
            )
    grouping = Grouping(
        by=corpus.extra_columns or None,
        dates=corpus.dates,
        period=arguments.period or "month",
        day_first=day_first,
    )
    return model, corpus, grouping
