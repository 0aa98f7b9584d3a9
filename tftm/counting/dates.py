"""Assigning a column of dates to weeks, months, quarters or years.

Whether the day or the month comes first is decided from the column as a whole.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import NamedTuple

import numpy as np

from tftm.counting.date_cells import DateReadings, DaySpan, date_text, is_serial_number, readings
from tftm.errors import UserError, logger
from tftm.io.table import quote_names

_ORDER_OPTIONS = "--day_first or --month_first (in Python, day_first=True or False)"
# An outlier lies further from the other dates than both of these.
_OUTLIER_YEARS = 5
_OUTLIER_PERIODS = 24
_OUTLIER_SHARE = 0.02  # the share of dates at each end that is ignored in finding the main range
_MAX_EMPTY_PERIODS = 1000
# What spreadsheets and databases hold in place of no date.
_PLACEHOLDERS = (
    date.min, date(1753, 1, 1), date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1),
    date(1904, 1, 1), date(1969, 12, 31), date(1970, 1, 1), date(2999, 12, 31), date.max,
)  # fmt: skip
_MIN_SWAPPED_DATES = 8  # so many different dates must fit before a swap is suspected


class Periods(NamedTuple):
    """The periods that a column of dates covers, and each text's period."""

    names: list[str]  # in order, with no gaps
    of_text: np.ndarray  # each text's index in `names`, or len(names) if it has no date


def read_periods(values: Iterable[object], period: str, day_first: bool | None = None) -> Periods:
    """Assign each date to a period. `day_first` decides dates like 03/05/2022 if no other does."""
    unit = period_called(period)
    texts = _date_texts(values)
    counts = Counter(filter(None, texts))
    if not counts:
        raise UserError("every date is blank")
    options = {text: readings(text) for text in counts}
    if unreadable := [text for text, reading in options.items() if not any(reading[:2])]:
        raise UserError(
            f"cannot read {quote_names(unreadable, limit=3)} as a date, first in record "
            f"{texts.index(unreadable[0]) + 1:,}; write it like 2022-05-31, or leave it blank"
        )
    spans = _in_one_order(options, unit, day_first)
    if serials := list(islice(filter(is_serial_number, spans), 1)):
        logger.info(
            "Numbers are read as Excel's dates: %s is %s", *serials, spans[serials[0]].first
        )
    numbers = {text: unit.number(span.first) for text, span in spans.items()}
    if vague := [text for text, span in spans.items() if unit.number(span.last) != numbers[text]]:
        raise UserError(
            f"cannot tell the {period} of {quote_names(vague, limit=3)}, first in record "
            f"{texts.index(vague[0]) + 1:,}; choose another --period, or give the full date"
        )
    if outliers := _outliers(numbers, spans, counts, unit):
        logger.warning(
            "Dates far from all others are counted as blank, in %s of the texts: %s",
            f"{sum(map(counts.__getitem__, outliers)):,}",
            quote_names(outliers, limit=3),
        )
        for text in outliers:
            del numbers[text]
    first, last = min(numbers.values()), max(numbers.values())
    if (empty := last - first + 1 - len(set(numbers.values()))) > _MAX_EMPTY_PERIODS:
        raise UserError(
            f"the dates run from {unit.name(first)} to {unit.name(last)}, with over the limit of "
            f"{_MAX_EMPTY_PERIODS:,} empty {period}s ({empty:,}); correct them, or choose a "
            "longer --period"
        )
    indices = np.array([numbers.get(text, last + 1) for text in texts]) - first
    return Periods(list(map(unit.name, range(first, last + 1))), indices)


def period_called(period: str) -> PeriodUnit:
    if not isinstance(period, str) or period not in PERIODS:
        raise UserError(f"period must be one of {', '.join(PERIODS)}, not {period!r}")
    return PERIODS[period]


def looks_like_dates(values: Iterable[object]) -> bool:
    """Return whether the first hundred distinct values are all dates, and could not be codes."""
    texts = list(filter(None, map(date_text, islice(dict.fromkeys(values), 100))))
    return bool(texts) and all(
        any(readings(text)[:2]) and (len(text) >= 8 or not text.replace(".", "").isdigit())
        for text in texts
    )


def _date_texts(values: Iterable[object]) -> list[str]:
    values = list(values)
    of_strings = {value: date_text(value) for value in {v for v in values if isinstance(v, str)}}
    return [of_strings[value] if isinstance(value, str) else date_text(value) for value in values]


def _in_one_order(
    options: Mapping[str, DateReadings], unit: PeriodUnit, day_first: bool | None
) -> dict[str, DaySpan]:
    """Choose between the day-first and month-first readings, for the whole column.

    A date that can be read only one way is read that way, whatever the order.
    """
    only_day_first = [text for text, reading in options.items() if not reading.month_first]
    only_month_first = [text for text, reading in options.items() if not reading.day_first]
    undecided = [
        text
        for text, (if_day_first, if_month_first, _) in options.items()
        if if_day_first
        and if_month_first
        and unit.number(if_day_first.first) != unit.number(if_month_first.first)
    ]
    clash = ""
    if only_day_first and only_month_first:
        clash = f"{only_day_first[0]!r} has the day first and {only_month_first[0]!r} the month"
    if day_first is None:
        _refuse_years_first(options)
        if undecided and clash:
            raise UserError(
                f"the dates contradict each other: {clash}, so {undecided[0]!r} could be either; "
                f"correct them, or choose for the doubtful ones with {_ORDER_OPTIONS}"
            )
        if undecided and not (only_day_first or only_month_first):
            raise UserError(
                f"cannot tell whether dates such as {undecided[0]!r} have the day or the month "
                f"first; give {_ORDER_OPTIONS}"
            )
        day_first = not only_month_first
    elif (against := only_month_first if day_first else only_day_first) and not clash:
        raise UserError(
            f"{against[0]!r} cannot have the {'day' if day_first else 'month'} first; leave out "
            f"{_ORDER_OPTIONS}, as the dates show their order"
        )
    if clash:
        doubt = f". Those such as {undecided[0]!r} may be in the wrong period" if undecided else ""
        logger.warning("The dates are in both orders: %s%s", clash, doubt)
    _warn_if_swapped(options, only_day_first + only_month_first)
    spans = {
        text: (if_day_first or if_month_first) if day_first else (if_month_first or if_day_first)
        for text, (if_day_first, if_month_first, _) in options.items()
    }
    return {text: span for text, span in spans.items() if span}


def _refuse_years_first(options: Mapping[str, DateReadings]) -> None:
    """Raise an error if two-digit years seem to come first.

    For example, 22/05/03 to 22/05/31 are one month's days, and not the 22nd of May in many years.
    """
    triples = {
        text: reading
        for text, reading in options.items()
        if reading.year_first or reading[0] != reading[1]
    }
    if not all(reading.year_first for reading in triples.values()):
        return
    if_first = {reading.year_first.first.year for reading in triples.values() if reading.year_first}
    if_last = {span.first.year for reading in triples.values() for span in reading[:2] if span}
    if triples and max(if_last) - min(if_last) > 2 * (max(if_first) - min(if_first)) + 2:
        raise UserError(
            f"dates such as {next(iter(triples))!r} may have the year first; if so, write it with "
            f"four digits, and if not, give {_ORDER_OPTIONS}"
        )


def _warn_if_swapped(options: Mapping[str, DateReadings], one_way: Sequence[str]) -> None:
    """Warn if a spreadsheet seems to have swapped days and months.

    One that expects the other order converts the dates that it can, and leaves the rest as text.
    """
    if len(one_way) < _MIN_SWAPPED_DATES:
        return
    rest = [options[text] for text in options.keys() - one_way]
    converted = [span.first for span, other, _ in rest if span and span == other]
    days = {day for day in converted if day.day <= 12}
    all_converted = len(converted) == len(rest) and days.issuperset(converted)
    if all_converted and len(days) >= _MIN_SWAPPED_DATES:
        logger.warning(
            "Dates after the 12th are written like %r, and all others differently. A spreadsheet "
            "may have swapped the day and month of those others, so check one, such as %s",
            one_way[0],
            max(days, key=lambda day: (abs(day.day - day.month), day)),
        )


def _outliers(
    numbers: Mapping[str, int], spans: Mapping[str, DaySpan], counts: Counter[str], unit: PeriodUnit
) -> list[str]:
    """Return the dates far outside the range of the others: mistyped years and placeholders."""
    gap = max(_OUTLIER_YEARS * unit.per_year, _OUTLIER_PERIODS)
    real = [text for text in numbers if spans[text].first not in _PLACEHOLDERS]
    if not real:
        return []
    ordered = np.sort(np.repeat([numbers[text] for text in real], [counts[text] for text in real]))
    n_ignored = max(int(_OUTLIER_SHARE * len(ordered)), min(2, (len(ordered) - 1) // 3))
    low, high = ordered[n_ignored], ordered[-1 - n_ignored]
    gap = max(gap, high - low)
    used = np.unique(list(numbers.values()))
    runs = np.split(used, np.flatnonzero(np.diff(used) > gap) + 1)
    kept = next(run for run in runs if run[0] <= low <= run[-1])
    return [text for text, number in numbers.items() if not kept[0] <= number <= kept[-1]]


class PeriodUnit(NamedTuple):
    """A length of period, such as a month. Consecutive periods have consecutive numbers."""

    number: Callable[[date], int]  # gives the number of the period that holds a day
    name: Callable[[int], str]  # gives the name of a numbered period, such as "2022-Q2"
    per_year: int


def _week_name(number: int) -> str:
    year, week, _ = date.fromordinal(7 * number + 1).isocalendar()  # day 1 was a Monday
    return f"{year:04}-W{week:02}"


PERIODS = {
    "week": PeriodUnit(lambda day: (day.toordinal() - 1) // 7, _week_name, 52),
    "month": PeriodUnit(
        lambda day: 12 * day.year + day.month - 1,
        lambda number: f"{number // 12:04}-{number % 12 + 1:02}",
        12,
    ),
    "quarter": PeriodUnit(
        lambda day: 4 * day.year + (day.month - 1) // 3,
        lambda number: f"{number // 4:04}-Q{number % 4 + 1}",
        4,
    ),
    "year": PeriodUnit(lambda day: day.year, lambda number: f"{number:04}", 1),
}
