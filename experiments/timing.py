"""Stopwatches for calls and for whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any, NamedTuple


class Process(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory


def seconds_of(job: Callable[[], Any]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def side_by_side(repeats: int, *timers: Callable[[], float]) -> list[float]:
    """Each timer's median. They take turns, so that a slow spell of the machine hits all alike."""
    rounds = [[timer() for timer in timers] for _ in range(repeats)]
    return [median(column) for column in zip(*rounds, strict=True)]


def run_python(*arguments: Any) -> Process:
    # Through a small parent, or Linux would count this process's own peak as the child's.
    with tempfile.NamedTemporaryFile("r") as result:
        command = [sys.executable, __file__, result.name, sys.executable, *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Process(*map(float, result.read().split()))


def run_tftm(*arguments: Any) -> Process:
    return run_python("-m", "tftm", *arguments)


def shown(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


if __name__ == "__main__":
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[2:]).pid, 0)
    with open(sys.argv[1], "w") as figures:
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        print(time.perf_counter() - began, peak, file=figures)
    sys.exit(os.waitstatus_to_exitcode(status))
