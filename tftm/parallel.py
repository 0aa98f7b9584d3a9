"""Cutting work into batches, and running them on every core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


def cut_by_cost(costs: np.ndarray, budget: float) -> list[slice]:
    """Consecutive ranges of about equal cost: at most `budget`, plus one item's overshoot."""
    ends = np.cumsum(costs, dtype=np.float64)
    if not len(ends) or ends[-1] <= budget:
        return [slice(0, len(ends))]
    targets = np.linspace(0, ends[-1], int(np.ceil(ends[-1] / budget)) + 1)[1:-1]
    bounds = np.unique([0, *(np.searchsorted(ends, targets) + 1), len(ends)])
    return [slice(start, stop) for start, stop in pairwise(bounds.tolist())]


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in order. Worth it where `function` spends its time in TensorFlow or NumPy."""
    if len(items) < 2:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
