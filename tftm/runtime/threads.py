"""Running our ops on the CPU, on the cores that this process may use."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import joblib
import tensorflow as tf

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS, _POOL_NAME = 8, "tftm-pool"


@contextmanager
def on_cpu() -> Iterator[None]:
    """A block or a decorator. It holds for this thread alone, and changes no setting."""
    with tf.device("/CPU:0"):
        yield


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Results in order. Called from one of its own threads, it starts no more."""
    if len(items) < 2 or threading.current_thread().name.startswith(_POOL_NAME):
        return [function(item) for item in items]
    # Not joblib.Parallel: it polls for results every 10 ms, which is a whole `predict`'s time.
    pool = ThreadPoolExecutor(min(joblib.cpu_count(), _MOST_THREADS), _POOL_NAME)
    try:
        return list(pool.map(on_cpu()(function), items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
