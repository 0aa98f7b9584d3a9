"""Dividing texts into the sets that are counted: all, each group, each period, and both."""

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

OVERALL = "(all)"  # the name of the group or period that holds every text
BLANK = "(blank)"  # the name of the one for texts whose value is missing
MAX_TABLE_ROWS = 2_000_000


class Breakdown(NamedTuple):
    """Overlapping sets of texts, one for each pair of a group and a period.

    The first set holds every text.
    """

    headings: list[dict[str, str]]  # each set's group, and its period if there are dates
    columns: list[dict[str, str]]  # its value in each column of `by`, if there are several
    members: sparse.csr_array  # 0/1 [sets, texts]


def break_down(
    size: int, rows_per_set: int, by: object, dates: object, period: str, day_first: bool | None
) -> Breakdown:
    """Divide `size` texts into sets. The last four arguments are as for `summarize`."""
    if not size:
        raise UserError("there are no texts to summarize")
    columns = {name: _values(values, size, "by") for name, values in _named_columns(by).items()}
    group_of_text = list(
        zip(*(map(_group_name, values) for values in columns.values()), strict=True)
    )
    groups = sorted(set(group_of_text), key=lambda group: list(map(_natural_sort_key, group)))
    numbers = {group: number for number, group in enumerate(groups, 1)}
    # A text is in the overall group and in its own, and likewise for periods.
    in_groups, in_periods = [np.zeros(size, np.int64)], [np.zeros(size, np.int64)]
    if columns:
        in_groups.append(np.array([numbers[group] for group in group_of_text]))
    periods: list[dict[str, str]] = [{}]
    if dates is not None:
        names, period_of_text = read_periods(_values(dates, size, "dates"), period, day_first)
        blank = [BLANK] if period_of_text.max() == len(names) else []
        periods = [{"period": name} for name in (OVERALL, *names, *blank)]
        in_periods.append(period_of_text + 1)
    elif period_called(period) is not period_called("month") or day_first is not None:
        raise UserError("`period` and `day_first` need `dates`")

    n_sets = (len(groups) + 1) * len(periods)
    if n_sets * rows_per_set > MAX_TABLE_ROWS:
        sizes = [f"{len(groups):,} groups"] if groups else []
        advice = "summarize by a column with fewer values"
        if dates is not None:
            sizes.append(f"{len(periods) - 1:,} periods")
            advice += ", or a longer period"
        raise UserError(
            f"{' and '.join(sizes)} make over the limit of {MAX_TABLE_ROWS:,} rows; {advice}"
        )
    pairs = product(in_groups, in_periods)
    sets = np.ravel([in_group * len(periods) + in_period for in_group, in_period in pairs])
    texts = np.arange(len(sets)) % size
    members = sparse.csr_array((np.ones(len(sets), np.int64), (sets, texts)), (n_sets, size))
    titles = [OVERALL, *map(" / ".join, groups)]
    values = [
        dict(zip(columns, group, strict=True)) if len(columns) > 1 else {}
        for group in ((OVERALL,) * len(columns), *groups)
    ]
    headings = [{"group": title} | heading for title in titles for heading in periods]
    return Breakdown(headings, [value for value in values for _ in periods], members)


def _named_columns(by: Any) -> dict[str, object]:
    """Return the columns of `by`, which is one column, a mapping of them, or a table."""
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


def _values(values: object, size: int, argument: str) -> list[object]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise UserError(f"`{argument}` must hold a value for each text, but it is {values!r}")
    if getattr(values, "ndim", 1) != 1:
        raise UserError(f"`{argument}` must hold a value for each text, but it is a table")
    listed = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    if len(listed) != size:
        raise UserError(f"there are {size:,} texts, but `{argument}` has {len(listed):,} values")
    return listed


def _group_name(value: object) -> str:
    return BLANK if is_missing(value) else cell_text(value).strip() or BLANK


def _natural_sort_key(name: str) -> tuple[bool, str, str]:
    """Sort "ward 2" before "ward 10", and the blank group last."""
    return name == BLANK, re.sub(r"\d+", lambda run: run[0].zfill(20), name), name
