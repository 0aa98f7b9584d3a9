"""Checking that a job fits in memory, and returning freed memory to the system."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tftm.errors import UserError

# psutil reports the host's memory, also inside a container. These are cgroup v2's and v1's limits.
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_MIN_TOKENS_TO_RELEASE = 5_000_000  # a smaller corpus frees too little to be worth it


def machine_bytes() -> int:
    """Return the memory of the machine, or of its container if that is less."""
    sizes = [psutil.virtual_memory().total]
    for limit in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes)


def usable_bytes() -> float:
    return 0.75 * machine_bytes()


def check_memory(needed: float, job: str, advice: str) -> None:
    """Raise a UserError that names the `job` and gives `advice` if `needed` bytes are too many."""
    if needed > (limit := usable_bytes()):
        raise UserError(
            f"{job} would need about {needed / 1e9:.0f} GB, over the limit of "
            f"{limit / 1e9:.0f} GB, three quarters of this machine's memory; {advice}"
        )


def release_freed_memory(n_tokens: int) -> None:
    """Return freed memory to the system, if the corpus is large.

    Otherwise glibc keeps what many small arrays have freed, where large ones cannot reuse it.
    """
    if n_tokens >= _MIN_TOKENS_TO_RELEASE and sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
