"""Running our ops on the CPU, on the cores that this process may use."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import joblib
import tensorflow as tf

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


def has_every_core() -> bool:
    """Whether threads need no counting, since the machine itself bounds them."""
    return n_cores() >= joblib.cpu_count()


@contextmanager
def using_cores(n_jobs: int | None) -> Iterator[None]:
    """At most so many cores, for this thread and those that it maps work to. None and -1 are all,
    and -2 all but one. TensorFlow's own pools are the process's, and stay as they are."""
    most = _allowed.get()
    if n_jobs is not None:
        wanted = n_jobs if n_jobs > 0 else joblib.cpu_count() + 1 + n_jobs
        most = max(min(wanted, n_cores()), 1)
    earlier = _allowed.set(most)
    try:
        yield
    finally:
        _allowed.reset(earlier)


def bound_tensorflow(n_jobs: int | None) -> None:
    """Size TensorFlow's pools for good: only for a program's own process, before its first op."""
    if n_jobs is not None:
        with using_cores(n_jobs), suppress(RuntimeError):  # they are running already
            tf.config.threading.set_intra_op_parallelism_threads(n_cores())
            tf.config.threading.set_inter_op_parallelism_threads(n_cores())


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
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
