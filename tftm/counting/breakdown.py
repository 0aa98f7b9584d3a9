"""The sets of texts that are counted: all of them, each group, each period, and those crossed."""

import re
from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.counting.dates import period_called, read_periods
from tftm.data.documents import is_missing
from tftm.errors import UserError
from tftm.io.table import cell_text

OVERALL, BLANK = "(all)", "(blank)"
MOST_ROWS = 2_000_000


class Breakdown(NamedTuple):
    """The first set holds every text."""

    headings: list[dict[str, str]]  # each set's group, and its period if there are dates
    columns: list[dict[str, str]]  # its value in each column of `by`, if there are several
    members: sparse.csr_array  # 0/1 [sets, texts]


def break_down(
    size: int, rows_a_set: int, by: Any, dates: Any, period: str, day_first: bool | None
) -> Breakdown:
    """The last four arguments are `summarize`'s."""
    if not size:
        raise UserError("there are no texts to summarize")
    columns = {name: _values(values, size, "by") for name, values in _named_columns(by).items()}
    of_text = list(zip(*(map(_group_name, values) for values in columns.values()), strict=True))
    groups = sorted(set(of_text), key=lambda group: list(map(_in_order, group)))
    numbers = {group: number for number, group in enumerate(groups, 1)}
    # A text is in the overall group and in its own, and likewise for periods.
    in_groups, in_periods = [np.zeros(size, np.int64)], [np.zeros(size, np.int64)]
    if columns:
        in_groups.append(np.array([numbers[group] for group in of_text]))
    periods: list[dict[str, str]] = [{}]
    if dates is not None:
        names, places = read_periods(_values(dates, size, "dates"), period, day_first)
        blank = [BLANK] if places.max() == len(names) else []
        periods = [{"period": name} for name in (OVERALL, *names, *blank)]
        in_periods.append(places + 1)
    elif period_called(period) is not period_called("month") or day_first is not None:
        raise UserError("`period` and `day_first` need `dates`")

    n_sets = (len(groups) + 1) * len(periods)
    if n_sets * rows_a_set > MOST_ROWS:
        sizes = [f"{len(groups):,} groups"] * bool(groups)
        sizes += [f"{len(periods) - 1:,} periods"] * (dates is not None)
        raise UserError(
            f"{' and '.join(sizes)} make over the limit of {MOST_ROWS:,} rows; summarize by "
            f"a column with fewer values{', or a longer period' * (dates is not None)}"
        )
    sets = np.ravel([group * len(periods) + own for group, own in product(in_groups, in_periods)])
    texts = np.arange(len(sets)) % size
    members = sparse.csr_array((np.ones(len(sets), np.int64), (sets, texts)), (n_sets, size))
    titles = [OVERALL, *map(" / ".join, groups)]
    values = [
        dict(zip(columns, group, strict=True)) if len(columns) > 1 else {}
        for group in ((OVERALL,) * len(columns), *groups)
    ]
    headings = [{"group": title} | each for title in titles for each in periods]
    return Breakdown(headings, [each for each in values for _ in periods], members)


def _named_columns(by: Any) -> dict[str, Any]:
    if by is None:
        return {}
    if isinstance(by, Mapping):
        return {str(name): values for name, values in by.items()}
    if not hasattr(by, "columns"):
        return {"group": by}
    names = list(getattr(by, "column_names", by.columns))  # Arrow's `columns` are the values
    if len(set(names)) < len(names):
        raise UserError("`by` has two columns of the same name")
    return {str(name): by[name] for name in names}


def _values(values: Any, size: int, argument: str) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise UserError(f"`{argument}` must hold a value for each text, but it is {values!r}")
    if getattr(values, "ndim", 1) != 1:
        raise UserError(f"`{argument}` must hold a value for each text, but it is a table")
    found = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    if len(found) != size:
        raise UserError(f"there are {size:,} texts, but `{argument}` has {len(found):,} values")
    return found


def _group_name(value: Any) -> str:
    return BLANK if is_missing(value) else cell_text(value).strip() or BLANK


def _in_order(name: str) -> tuple[bool, str, str]:
    """Digits are padded so that "ward 2" comes before "ward 10"."""
    return name == BLANK, re.sub(r"\d+", lambda run: run[0].zfill(20), name), name
