import time
from concurrent.futures import Future

import pytest

from tftm.runtime.overlap import Overlap, fulfil


def interrupted():
    raise KeyboardInterrupt


@pytest.mark.parametrize("at_once", [True, False])
def test_the_second_stage_can_wait_for_the_first(at_once):
    promise = Future()
    results = Overlap().both(
        lambda: fulfil(promise, lambda: 1), lambda: promise.result() + 1, at_once
    )
    assert results == (1, 2)


def test_ctrl_c_ends_a_stage_that_waits():
    promise = Future()
    with pytest.raises(KeyboardInterrupt):
        Overlap().both(lambda: fulfil(promise, interrupted), promise.result)


def test_ctrl_c_ends_a_stage_that_loops():
    overlap, finished = Overlap(), []

    def loop():
        for _ in range(10_000):
            overlap.check()
            time.sleep(0.001)
        finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        overlap.both(interrupted, loop)
    assert not finished
