"""Running independent stages of a fit at the same time."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from tftm.runtime.threads import on_cpu

First = TypeVar("First")
Second = TypeVar("Second")


def both(
    first: Callable[[], First], second: Callable[[], Second], at_once: bool = True
) -> tuple[First, Second]:
    """The first runs on this thread, and the second on another or after it."""
    if not at_once:
        return first(), second()
    with ThreadPoolExecutor(1) as beside:
        later = beside.submit(on_cpu()(second))
        return first(), later.result()


def fulfil(promise: Future[First], compute: Callable[[], First]) -> First:
    """Threads that wait on the promise get the result, or stop with the same error."""
    try:
        promise.set_result(compute())
    except BaseException as error:
        promise.set_exception(error)
    return promise.result()
