"""Parsing one cell as a date or a span of days. Nothing is ever taken from today's date."""

import calendar
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dateutil import parser

from tftm.io import table

_NO_DATE = re.compile(
    r"""n/?a | n\.a\. | nat | none | null | unknown | missing | undated | no\ date | n\.d\.
      | \(blank\) | [-–—?./\ 0]* | (0?0/0?1|0?1/0?0)/1900  # the last is Excel's day 0""",
    re.I | re.X,
)
# A time of day and its zone are dropped, so a date stays as it was written.
_TIME = re.compile(
    r"""(?: (?:^|T|,?\s(?:at\s|-\s)?|(?<=\d{4}):)        # 17:30, 17:30:00.123 or 5:30 p.m.
            \d\d?:\d\d (?::\d\d(?:[.,]\d+)?)? (?:\s?[ap]\.?m\b\.?)?
          | (?<=\d{8}) T\d{4,6} (?:\.\d+)?              # T173000
          | (?<=-\d\d) T\d\d$                           # T17
          | (?<=\d{4}) ,?\s\d\d? (?:\.\d\d){0,2} \s?[ap]m\b   # 5pm
          | (?<=\d{4}) ,?\s\d\d? (?:\.\d\d){1,2}$ )     # 17.30
        (?: \s?[+-]\d\d?(?::?\d\d)?\b                   # +01:00
          | \s?(?-i:Z|UTC|[A-Z]{1,3}T(?<!OCT)(?<!SEPT)(?<!SAT))\b   # CEST
          | \s?[(\[][\w\ /]+[)\]] | \sUhr\b | \s[a-z]+/\w+ )*""",
    re.I | re.X,
)
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b[.,]? ", re.I)
_SEPARATOR = r"(?: ?[-/.] ?| )"
_YEAR_LAST = re.compile(rf"(\d\d?){_SEPARATOR}(\d\d?){_SEPARATOR}(\d\d|\d{{4}})\.?")
_EXCEL_EPOCH = date(1899, 12, 30)
_UNIX_EPOCH = date(1970, 1, 1)
_MAX_DATE_LENGTH = 40  # characters, without the time
_FIRST_SHORT_YEAR = 1950  # as in Excel, 49 is 2049 and 50 is 1950


class DaySpan(NamedTuple):
    """A day, or all the days of a week, month, quarter or year."""

    first: date
    last: date


class DateReadings(NamedTuple):
    """A cell's span in each order, or None if it is no date in that order."""

    day_first: DaySpan | None
    month_first: DaySpan | None
    year_first: DaySpan | None = None  # only where the year has two digits, as in 22/05/03


def date_text(value: object) -> str:
    """Return the value as text without its time of day, or "" if it is missing.

    Many values then share one text, which needs parsing only once.
    """
    if isinstance(value, date) and value == value:  # pandas' NaT is a date that equals nothing
        return date(value.year, value.month, value.day).isoformat()
    written = table.cell_text(value) if isinstance(value, float) else str(value)
    text = " ".join(written.split()).lstrip("'")
    if len(text) <= 3 * _MAX_DATE_LENGTH:
        # Excel shows an empty date as midnight. Any other time alone is kept, to be refused.
        text = _TIME.sub("", text).strip() or ("" if not text.strip("0:") else text)
    return "" if table.is_missing(text) or _NO_DATE.fullmatch(text) else text


def readings(text: str) -> DateReadings:
    """Parse a result of `date_text` in each possible order of day, month and year."""
    text = _WEEKDAY.sub("", text)
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, parts.groups())
        is_short = len(parts[3]) == 2
        full_year = _full_year(year) if is_short else year
        return DateReadings(
            _span_or_none(_day, full_year, second, first),
            _span_or_none(_day, full_year, first, second),
            _span_or_none(_day, _full_year(first), second, year) if is_short else None,
        )
    for pattern, span in _FORMS:
        if parts := re.fullmatch(pattern, text, re.I):
            reading = _span_or_none(span, *map(int, parts.groups()))
            return DateReadings(reading, reading)
    reading = _span_or_none(_with_month_name, text) if len(text) <= _MAX_DATE_LENGTH else None
    return DateReadings(reading, reading)


def is_serial_number(text: str) -> bool:
    """Return whether the text is a date in Excel's form, a number of days such as 44684."""
    return bool(re.fullmatch(_SERIAL, text))


def _span_or_none(span: Callable[..., DaySpan], *parts: object) -> DaySpan | None:
    with suppress(ValueError, ArithmeticError):
        return span(*parts)
    return None


def _full_year(short: int) -> int:
    return _FIRST_SHORT_YEAR + (short - _FIRST_SHORT_YEAR) % 100


def _day(year: int, month: int, day: int) -> DaySpan:
    return DaySpan(date(year, month, day), date(year, month, day))


def _week(year: int, week: int) -> DaySpan:
    return DaySpan(date.fromisocalendar(year, week, 1), date.fromisocalendar(year, week, 7))


def _months(year: int, month: int, count: int = 1) -> DaySpan:
    last = month + count - 1
    return DaySpan(date(year, month, 1), date(year, last, calendar.monthrange(year, last)[1]))


def _quarter(year: int, quarter: int) -> DaySpan:
    return _months(year, 3 * quarter - 2, 3)


def _after(epoch: date, days: int) -> DaySpan:
    return DaySpan(epoch + timedelta(days), epoch + timedelta(days))


_SERIAL = r"([1-6]\d{4})(?:[.,]\d+)?"  # 1927 to 2091
_FORMS: list[tuple[str, Callable[..., DaySpan]]] = [
    (rf"(\d{{4}}){_SEPARATOR}(\d\d?){_SEPARATOR}(\d\d?)\.?(?:Z|[+-]\d\d:\d\d)?", _day),
    (r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]", _day),
    (r"(19\d\d|2\d{3})(\d\d)(\d\d)(?:\d{4}|\d{6}|\.0)?", _day),
    (r"(\d{4})(?:[-/]|[.M](?=\d\d))(\d\d?)", _months),  # 2022.1 may have been 2022.10
    (r"(19\d\d|20\d\d)(\d\d)", _months),
    (r"(\d\d?)[-/.](\d{4})", lambda month, year: _months(year, month)),
    (r"(\d{4})[- ]?W(\d\d?)", _week),
    (r"(\d{4})[- ]?Q(\d)", _quarter),
    (r"Q(\d)[-/ ]?(\d{4})", lambda quarter, year: _quarter(year, quarter)),
    (r"([12]\d{3})(?:\.0)?", lambda year: _months(year, 1, 12)),
    (_SERIAL, lambda days: _after(_EXCEL_EPOCH, days)),
    # Unix time from 2001 to 2030, in seconds or milliseconds.
    (r"(1[0-8]\d{8})(?:\d{3}|\.\d+)?", lambda seconds: _after(_UNIX_EPOCH, seconds // 86_400)),
]


class _EnglishParserInfo(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Use a fixed century for short years, since dateutil's depends on today's date."""
        return year if century_specified or year >= 100 else _full_year(year)


_ENGLISH = _EnglishParserInfo()


def _with_month_name(text: str) -> DaySpan:
    """Parse a date with an English month name, such as "3 May 2022", or raise ValueError."""
    if not any(map(_ENGLISH.month, re.findall("[A-Za-z]+", text))):
        raise ValueError(text)
    if short := re.fullmatch(r"([A-Za-z]+)(?:-| ?')(\d\d)", text):  # Excel's May-22 is a month
        text = f"{short[1]} {_full_year(int(short[2]))}"
    if len(re.findall(r"\d+", text)) > 2:  # dateutil would take the third for a time
        raise ValueError(text)
    # What the text leaves out comes from the default, so two defaults show what that is.
    one, other = (
        parser.parse(text, _ENGLISH, default=default, ignoretz=True)
        for default in (datetime(2000, 1, 1), datetime(2004, 1, 2))
    )
    if one.year != other.year or one.year < 1000 or one.hour:
        raise ValueError(text)
    return DaySpan(one.date(), one.date()) if one == other else _months(one.year, one.month)
