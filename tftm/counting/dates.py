"""A column of dates, as periods. The column as a whole says whether days or months come first."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from tftm.counting.date_cells import Readings, Span, date_text, is_serial_number, readings
from tftm.errors import UserError, logger
from tftm.io.table import listed

_CHOOSE = "--day_first or --month_first (in Python, day_first=True or False)"
_STRAY_YEARS, _STRAY_PERIODS = 5, 24  # a stray date is further than both from the rest
_STRAY_SHARE = 0.02
_MOST_EMPTY_PERIODS = 1000
# What spreadsheets and databases hold in place of no date.
_PLACEHOLDERS = (
    date.min, date(1753, 1, 1), date(1899, 12, 30), date(1899, 12, 31), date(1900, 1, 1),
    date(1904, 1, 1), date(1969, 12, 31), date(1970, 1, 1), date(2999, 12, 31), date.max,
)  # fmt: skip
_BEYOND_CHANCE = 8  # different dates that all fit a pattern


class Periods(NamedTuple):
    names: list[str]  # in order, with no gaps
    of_text: np.ndarray  # each text's place among them, or len(names) if it has no date


def read_periods(values: Iterable[Any], period: str, day_first: bool | None = None) -> Periods:
    """`day_first` settles dates such as 03/05/2022, where the other values do not."""
    unit = period_called(period)
    texts = _date_texts(values)
    counts = Counter(filter(None, texts))
    if not counts:
        raise UserError("every date is blank")
    options = {text: readings(text) for text in counts}
    if unreadable := [text for text, each in options.items() if not any(each[:2])]:
        raise UserError(
            f"cannot read {listed(unreadable, most=3)} as a date, first in record "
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
            f"cannot tell the {period} of {listed(vague, most=3)}, first in record "
            f"{texts.index(vague[0]) + 1:,}; choose another --period, or give the full date"
        )
    if strays := _strays(numbers, spans, counts, unit):
        logger.warning(
            "Dates far from all others are counted as blank, in %s of the texts: %s",
            f"{sum(map(counts.__getitem__, strays)):,}",
            listed(strays, most=3),
        )
        for text in strays:
            del numbers[text]
    first, last = min(numbers.values()), max(numbers.values())
    if (empty := last - first + 1 - len(set(numbers.values()))) > _MOST_EMPTY_PERIODS:
        raise UserError(
            f"the dates run from {unit.name(first)} to {unit.name(last)}, with over the limit of "
            f"{_MOST_EMPTY_PERIODS:,} empty {period}s ({empty:,}); correct them, or choose a "
            "longer --period"
        )
    places = np.array([numbers.get(text, last + 1) for text in texts]) - first
    return Periods(list(map(unit.name, range(first, last + 1))), places)


def period_called(period: str) -> Period:
    if not isinstance(period, str) or period not in PERIODS:
        raise UserError(f"period must be one of {', '.join(PERIODS)}, not {period!r}")
    return PERIODS[period]


def plainly_dates(values: Iterable[Any]) -> bool:
    """Whether the first different values are all dates, and could not be codes."""
    texts = list(filter(None, map(date_text, islice(dict.fromkeys(values), 100))))
    return bool(texts) and all(
        any(readings(text)[:2]) and (len(text) >= 8 or not text.replace(".", "").isdigit())
        for text in texts
    )


def _date_texts(values: Iterable[Any]) -> list[str]:
    values = list(values)
    of_strings = {value: date_text(value) for value in {v for v in values if isinstance(v, str)}}
    return [of_strings[value] if isinstance(value, str) else date_text(value) for value in values]


def _in_one_order(
    options: Mapping[str, Readings], unit: Period, day_first: bool | None
) -> dict[str, Span]:
    """A date that can be read only one way is read that way, whatever the order."""
    by_day = [text for text, each in options.items() if not each.month_first]
    by_month = [text for text, each in options.items() if not each.day_first]
    undecided = [
        text
        for text, (one, other, _) in options.items()
        if one and other and unit.number(one.first) != unit.number(other.first)
    ]
    clash = by_day and by_month and f"{by_day[0]!r} has the day first and {by_month[0]!r} the month"
    if day_first is None:
        _refuse_years_first(options)
        if undecided and clash:
            raise UserError(
                f"the dates contradict each other: {clash}, so {undecided[0]!r} could be either; "
                f"correct them, or choose for the doubtful ones with {_CHOOSE}"
            )
        if undecided and not (by_day or by_month):
            raise UserError(
                f"cannot tell whether dates such as {undecided[0]!r} have the day or the month "
                f"first; give {_CHOOSE}"
            )
        day_first = not by_month
    elif (against := by_month if day_first else by_day) and not clash:
        raise UserError(
            f"{against[0]!r} cannot have the {'day' if day_first else 'month'} first; leave out "
            f"{_CHOOSE}, as the dates show their order"
        )
    if clash:
        doubt = f". Those such as {undecided[0]!r} may be in the wrong period" if undecided else ""
        logger.warning("The dates are in both orders: %s%s", clash, doubt)
    _notice_swapped(options, by_day + by_month)
    spans = {
        text: (one or other) if day_first else (other or one)
        for text, (one, other, _) in options.items()
    }
    return {text: span for text, span in spans.items() if span}


def _refuse_years_first(options: Mapping[str, Readings]) -> None:
    """22/05/03 to 22/05/31 are one month's days, and not the 22nd of May in many years."""
    triples = {
        text: each for text, each in options.items() if each.year_first or each[0] != each[1]
    }
    if not all(each.year_first for each in triples.values()):
        return
    if_first = {each.year_first.first.year for each in triples.values() if each.year_first}
    if_last = {span.first.year for each in triples.values() for span in each[:2] if span}
    if triples and max(if_last) - min(if_last) > 2 * (max(if_first) - min(if_first)) + 2:
        raise UserError(
            f"dates such as {next(iter(triples))!r} may have the year first; if so, write it with "
            f"four digits, and if not, give {_CHOOSE}"
        )


def _notice_swapped(options: Mapping[str, Readings], one_way: Sequence[str]) -> None:
    """A spreadsheet that expects the other order converts what it can, and leaves the rest."""
    if len(one_way) < _BEYOND_CHANCE:
        return
    rest = [options[text] for text in options.keys() - one_way]
    days = {one.first for one, other, _ in rest if one and one == other and one.first.day <= 12}
    all_converted = all(one and one == other and one.first in days for one, other, _ in rest)
    if all_converted and len(days) >= _BEYOND_CHANCE:
        logger.warning(
            "Dates after the 12th are written like %r, and all others differently. A spreadsheet "
            "may have swapped the day and month of those others, so check one, such as %s",
            one_way[0],
            max(days, key=lambda day: (abs(day.day - day.month), day)),
        )


def _strays(
    numbers: Mapping[str, int], spans: Mapping[str, Span], counts: Counter[str], unit: Period
) -> list[str]:
    """Mistyped years and placeholders, which lie far outside the run of the other dates."""
    gap = max(_STRAY_YEARS * unit.a_year, _STRAY_PERIODS)
    real = [text for text in numbers if spans[text].first not in _PLACEHOLDERS]
    if not real:
        return []
    ordered = np.sort(np.repeat([numbers[text] for text in real], [counts[text] for text in real]))
    spare = max(int(_STRAY_SHARE * len(ordered)), min(2, (len(ordered) - 1) // 3))
    low, high = ordered[spare], ordered[-1 - spare]
    gap = max(gap, high - low)
    used = np.unique(list(numbers.values()))
    runs = np.split(used, np.flatnonzero(np.diff(used) > gap) + 1)
    kept = next(run for run in runs if run[0] <= low <= run[-1])
    return [text for text, number in numbers.items() if not kept[0] <= number <= kept[-1]]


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
