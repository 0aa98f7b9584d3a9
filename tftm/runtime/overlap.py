"""Running independent stages of a fit at the same time."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tftm.runtime.threads import on_cpu

First = TypeVar("First")
Second = TypeVar("Second")


def both(first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """The first runs on this thread, and the second on another. Each may start more."""
    with ThreadPoolExecutor(1) as beside:
        later = beside.submit(on_cpu()(second))
        return first(), later.result()
