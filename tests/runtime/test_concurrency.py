import threading
import time

import pytest

from tftm.runtime.concurrency import map_cancellable, run_together, stop_if_cancelled


def interrupted():
    raise KeyboardInterrupt


@pytest.mark.parametrize("in_parallel", [True, False])
def test_results_come_in_order(in_parallel):
    results = run_together(lambda: 1, lambda: map_cancellable(abs, [-2, -3, -4]), in_parallel)
    assert results == (1, [2, 3, 4])


@pytest.mark.parametrize("is_mapped", [False, True])
def test_ctrl_c_ends_a_stage_that_loops(is_mapped, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    started, finished = threading.Event(), []

    def loop(_=None):
        started.set()
        for _ in range(10_000):
            stop_if_cancelled()
            time.sleep(0.001)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        run_together(
            lambda: started.wait() and interrupted(),
            (lambda: map_cancellable(loop, range(3))) if is_mapped else loop,
        )
    assert not finished
