"""How much memory a job may take, and giving freed memory back."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tftm.errors import UserError

# psutil reports the host's memory, also inside a container. These are cgroup v2's and v1's limits.
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_WORTH_RELEASING_FROM = 5_000_000  # tokens


def machine_bytes() -> int:
    sizes = [psutil.virtual_memory().total]
    for limit in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(limit).read_text()))
    return min(sizes)


def usable_bytes() -> float:
    return 0.75 * machine_bytes()


def check_memory(needed: float, job: str, advice: str) -> None:
    if needed > (limit := usable_bytes()):
        raise UserError(
            f"{job} would need about {needed / 1e9:.0f} GB, over the limit of "
            f"{limit / 1e9:.0f} GB, three quarters of this machine's memory; {advice}"
        )


def release_freed_memory(n_tokens: int) -> None:
    """glibc keeps what many small arrays have freed, where large ones cannot reuse it."""
    if n_tokens >= _WORTH_RELEASING_FROM and sys.platform == "linux":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
