"""Running our ops on the CPU, on the cores that this process may use."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import joblib
import tensorflow as tf

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 8
_allowed: ContextVar[int | None] = ContextVar("cores", default=None)


@contextmanager
def on_cpu() -> Iterator[None]:
    """A block or a decorator. It holds for this thread alone, and changes no setting."""
    with tf.device("/CPU:0"):
        yield


def n_cores() -> int:
    """How many cores this thread may keep busy."""
    return _allowed.get() or joblib.cpu_count()


@contextmanager
def at_most_cores(most: int) -> Iterator[None]:
    """A block or a decorator. It holds for this thread and for those that it maps work to."""
    earlier = _allowed.set(min(most, n_cores()))
    try:
        yield
    finally:
        _allowed.reset(earlier)


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in order. The threads share out the caller's cores, so nested calls add none."""
    cores = n_cores() if len(items) > 1 else 1
    if cores == 1:
        return [function(item) for item in items]
    n_threads = min(cores, len(items), _MOST_THREADS)
    # Not joblib.Parallel: it polls for results every 10 ms, which is a whole `predict`'s time.
    pool = ThreadPoolExecutor(n_threads, "tftm-pool", _allowed.set, (cores // n_threads,))
    try:
        return list(pool.map(on_cpu()(function), items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
