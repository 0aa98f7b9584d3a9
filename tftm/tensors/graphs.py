"""Running tf ops over batches of documents."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tftm.arrays import batches_by_cost
from tftm.data.documents import Documents
from tftm.runtime.threads import map_in_threads, on_cpu
from tftm.tensors.bags import Tokens

_DOCUMENTS = (
    *(tf.TensorSpec([None], dtype) for dtype in (tf.int32, tf.int64, tf.int64, tf.bool)),
    *[tf.TensorSpec([None, None], tf.float32)] * 2,
)
_NO_VECTORS = np.zeros((0, 0), np.float32)
_FLOATS_A_BATCH = 4_000_000


@on_cpu()
def in_batches(
    function: Callable, documents: Documents, a_text: int, a_token: int, *by_text: np.ndarray
) -> Any:
    """Join the results of `function(batch, *its rows of by_text)`, given the floats it needs."""

    def run(rows: slice) -> Any:
        result = function(documents[rows], *(table[rows] for table in by_text))
        return tf.nest.map_structure(np.asarray, result)

    costs = documents.lengths * a_token + a_text
    parts = map_in_threads(run, batches_by_cost(costs, _FLOATS_A_BATCH, even=True))
    return tf.nest.map_structure(lambda *arrays: np.concatenate(arrays), *parts)


def eagerly(function: Callable) -> Callable:
    """A function of `Tokens` as one of `Documents`, where tracing would not pay."""
    return lambda batch, *others: function(Tokens.of_offsets(*_arrays(batch)), *others)


def graph_of(function: Callable, *extra: tf.TensorSpec) -> Callable:
    """Trace a function of `Tokens` once, for batches of `Documents` of any size."""

    def of_arrays(*arrays: tf.Tensor) -> Any:
        return function(Tokens.of_offsets(*arrays[: len(_DOCUMENTS)]), *arrays[len(_DOCUMENTS) :])

    traced = trace(of_arrays, *_DOCUMENTS, *extra)
    return lambda batch, *others: traced(*_arrays(batch), *others)


def _arrays(batch: Documents) -> tuple[np.ndarray, ...]:
    keys = np.zeros(len(batch.terms), np.int64) if batch.keys is None else batch.keys
    guessed = np.zeros(len(batch.terms), bool) if batch.guessed is None else batch.guessed
    vectors = (_NO_VECTORS if own is None else own for own in (batch.vectors, batch.word_vectors))
    return batch.terms, batch.offsets, keys, guessed, *vectors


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
