"""Running the stages of a fit on several threads, so that Ctrl-C still stops them promptly.

Only the main thread hears Ctrl-C. It passes the news on through an event, which a stage's long
loops look at by calling `stop_if_cancelled`.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import Event, Lock

from threadpoolctl import threadpool_limits

from tftm.runtime.threads import has_every_core, map_in_threads, n_cores, on_cpu

_cancelled: ContextVar[Event | None] = ContextVar("cancelled", default=None)
# The limit on the threads of BLAS is for the whole process, so fits take turns to set it.
_BLAS_LOCK = Lock()


def run_together[First, Second](
    first: Callable[[], First], second: Callable[[], Second], in_parallel: bool = True
) -> tuple[First, Second]:
    """Run two independent stages, at the same time if that is allowed, and return both results."""
    # Either stage may fill the cores, so under a limit from `n_jobs` they take turns.
    if not (in_parallel and has_every_core()):
        return first(), second()
    with _in_background(second) as future:
        return first(), future.result()


def map_cancellable[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item]
) -> list[Result]:
    """Like `map_in_threads`, for calls that are too long to wait for after Ctrl-C."""
    if n_cores() == 1:
        return [function(item) for item in items]

    def map_all() -> list[Result]:
        cancelled = _cancelled.get()

        def call(item: Item) -> Result:
            _cancelled.set(cancelled)  # A pool's threads do not inherit the variable.
            return function(item)

        return map_in_threads(call, items)

    with _in_background(map_all) as future:
        return future.result()


def stop_if_cancelled() -> None:
    """End this thread's stage if the fit has been interrupted, or has failed elsewhere."""
    cancelled = _cancelled.get()
    if cancelled and cancelled.is_set():
        raise CancelledError


@contextmanager
def _in_background[Result](work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Start `work` on another thread, and cancel it if the block ends with an exception."""
    cancelled, variables = _cancelled.get() or Event(), copy_context()
    variables.run(_cancelled.set, cancelled)
    with ThreadPoolExecutor(1) as executor:
        try:
            yield executor.submit(variables.run, on_cpu()(work))
        except BaseException:
            cancelled.set()
            raise


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Make BLAS add in one order on any number of cores. A fit's stages fill the cores instead."""
    with _BLAS_LOCK, threadpool_limits(1, "blas"):
        yield
