"""Graphs that are traced once, and then called with arrays of any size."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tftm.runtime.threads import on_cpu

# It runs a graph's ops in turn. The usual executor hands them from thread to thread, which costs
# more than a small op. Batches fill the cores instead.
_IN_TURN = "SINGLE_THREADED_EXECUTOR"


@on_cpu()
def trace(function: Callable, *specs: tf.TensorSpec) -> Callable:
    """A function of tensors as one of NumPy arrays."""
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    # A branch or a loop would wait for a second thread, and two such graphs for each other.
    has_control_flow = bool(traced.graph.as_graph_def().library.function)
    executor = None if has_control_flow else _IN_TURN
    dtypes = [spec.dtype.as_numpy_dtype for spec in specs]
    captured, structure = traced.captured_inputs, traced.structured_outputs

    def call(*arrays: Any) -> Any:
        tensors = map(tf.constant, map(np.asarray, arrays, dtypes))
        with tf.experimental.function_executor_type(executor):
            # Calling `traced` itself checks each argument anew, for a fifth of a short text's time.
            results = traced.inference_fn.call_flat(*tensors, *captured)
        return tf.nest.pack_sequence_as(structure, [np.asarray(each) for each in results])

    return call
