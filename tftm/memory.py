"""Giving freed memory back between the steps of a large fit."""

import ctypes
import sys

_WORTH_IT_FROM = 5_000_000  # tokens


def release_freed_memory(n_tokens: int) -> None:
    """glibc keeps what many small arrays have freed, where large ones cannot reuse it."""
    if n_tokens >= _WORTH_IT_FROM and sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
