"""Cutting work into batches."""

from itertools import pairwise

import numpy as np


def split_evenly(costs: np.ndarray, n_ranges: int) -> list[slice]:
    """Exactly `n_ranges` consecutive ranges of about equal cost. Some may be empty."""
    ends = np.cumsum(costs, dtype=np.float64)
    inner = np.searchsorted(ends, np.arange(1, n_ranges) * costs.sum(dtype=np.float64) / n_ranges)
    return [slice(*bounds) for bounds in pairwise([0, *inner.tolist(), len(costs)])]


def cut_by_cost(costs: np.ndarray, budget: float, even: bool = False) -> list[slice]:
    """At least one range, each costing at most `budget` plus one item's overshoot.

    With `even`, several ranges come in pairs, so that threads do not leave a last to run alone.
    """
    n_ranges = int(np.ceil(costs.sum(dtype=np.float64) / budget))
    if n_ranges <= 1:
        return [slice(0, len(costs))]
    if even:
        n_ranges += n_ranges % 2
    return [rows for rows in split_evenly(costs, n_ranges) if rows.stop > rows.start]
