"""Traced graphs, called from several threads at once."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

from tftm.tensors.graphs import trace


def plain(values):
    return {"sum": tf.reduce_sum(values), "both": (values, -values)}


def branching(values):
    return tf.cond(tf.size(values) > 0, lambda: plain(values), lambda: plain(values + 1))


@pytest.mark.parametrize("function", [plain, branching])
def test_arrays_of_any_size_go_in_and_come_out(function):
    traced = trace(function, tf.TensorSpec([None], tf.int32))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(traced, map(np.arange, range(50))))
    assert [each["sum"] for each in results] == [sum(range(size)) for size in range(50)]
    assert results[3]["both"][1].tolist() == [0, -1, -2]
