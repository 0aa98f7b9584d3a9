"""Running work on the CPU, in as many threads as `n_jobs` and the machine allow."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar

import joblib
import tensorflow as tf

_MAX_THREADS = 8
_core_limit: ContextVar[int | None] = ContextVar("cores", default=None)


@contextmanager
def on_cpu() -> Iterator[None]:
    """Place TensorFlow ops on the CPU, as a `with` block or a decorator.

    It applies to this thread alone, and changes no global setting.
    """
    with tf.device("/CPU:0"):
        yield


def n_cores() -> int:
    """Return how many cores this thread may keep busy."""
    return _core_limit.get() or joblib.cpu_count()


def has_every_core() -> bool:
    """Return whether this thread may use every core, so that extra threads break no limit."""
    return n_cores() >= joblib.cpu_count()


@contextmanager
def using_cores(n_jobs: int | None) -> Iterator[None]:
    """Limit this thread, and those that it maps work to, to `n_jobs` cores.

    None and -1 mean all cores, and -2 all but one. TensorFlow's own thread pools belong to the
    whole process, and are not changed.
    """
    limit = _core_limit.get()
    if n_jobs is not None:
        wanted = n_jobs if n_jobs > 0 else joblib.cpu_count() + 1 + n_jobs
        limit = max(min(wanted, n_cores()), 1)
    token = _core_limit.set(limit)
    try:
        yield
    finally:
        _core_limit.reset(token)


def limit_tensorflow_threads(n_jobs: int | None) -> None:
    """Limit TensorFlow's thread pools to `n_jobs` cores for the life of the process.

    Call it only from a program that owns its process, before the first op.
    """
    if n_jobs is not None:
        with using_cores(n_jobs), suppress(RuntimeError):  # raised if the pools have started
            tf.config.threading.set_intra_op_parallelism_threads(n_cores())
            tf.config.threading.set_inter_op_parallelism_threads(n_cores())


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Apply `function` to the items in parallel, and return the results in order.

    The threads divide the caller's cores among them, so nested calls use no more cores.
    """
    cores = n_cores() if len(items) > 1 else 1
    if cores == 1:
        return [function(item) for item in items]
    n_threads = min(cores, len(items), _MAX_THREADS)
    # Not joblib.Parallel: it polls for results every 10 ms, which is a whole `predict`'s time.
    pool = ThreadPoolExecutor(n_threads, "tftm-pool", _core_limit.set, (cores // n_threads,))
    try:
        return list(pool.map(on_cpu()(function), items))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the queue
