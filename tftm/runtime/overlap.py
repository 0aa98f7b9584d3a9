"""Running independent stages of a fit at the same time."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from tftm.runtime.threads import has_every_core, on_cpu


class Overlap:
    """One fit's threads. Only the main one hears Ctrl-C, so long loops must call `check`."""

    def __init__(self) -> None:
        self._abandoned = threading.Event()

    def both[First, Second](
        self, first: Callable[[], First], second: Callable[[], Second], at_once: bool = True
    ) -> tuple[First, Second]:
        """The first runs on this thread, and the second on another or after it."""
        # Each side may fill the cores, so under `n_jobs` they take turns.
        if not (at_once and has_every_core()):
            return first(), second()
        with ThreadPoolExecutor(1) as beside:
            later = beside.submit(on_cpu()(second))
            try:
                return first(), later.result()
            except BaseException:
                self._abandoned.set()
                raise

    def check(self) -> None:
        if self._abandoned.is_set():
            raise CancelledError


def fulfil[First](promise: Future[First], compute: Callable[[], First]) -> First:
    """Threads that wait on the promise get the result, or stop with the same error."""
    try:
        promise.set_result(compute())
    except BaseException as error:
        promise.set_exception(error)
    return promise.result()
