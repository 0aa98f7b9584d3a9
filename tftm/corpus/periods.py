"""Weeks, months, quarters and years, numbered so that each follows the last."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple


class Period(NamedTuple):
    number: Callable[[date], int]  # of the period that holds a day
    name: Callable[[int], str]  # of such a number
    a_year: int


def _week_name(number: int) -> str:
    year, week, _ = date.fromordinal(7 * number + 1).isocalendar()  # day 1 was a Monday
    return f"{year:04}-W{week:02}"


PERIODS = {
    "week": Period(lambda day: (day.toordinal() - 1) // 7, _week_name, 52),
    "month": Period(
        lambda day: 12 * day.year + day.month - 1,
        lambda number: f"{number // 12:04}-{number % 12 + 1:02}",
        12,
    ),
    "quarter": Period(
        lambda day: 4 * day.year + (day.month - 1) // 3,
        lambda number: f"{number // 4:04}-Q{number % 4 + 1}",
        4,
    ),
    "year": Period(lambda day: day.year, lambda number: f"{number:04}", 1),
}
