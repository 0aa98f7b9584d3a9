"""Tracing TensorFlow functions, and running them over batches of documents."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from tftm.arrays import batches_by_cost
from tftm.data.documents import Documents
from tftm.runtime.threads import map_in_threads, on_cpu
from tftm.runtime.unpublished import call_for_flat_results
from tftm.tensors.bags import Tokens

# The tensors that carry a batch of `Documents` into a graph, in the order of `_arrays`.
_DOCUMENT_SPECS = (
    tf.TensorSpec([None], tf.int32),  # terms
    tf.TensorSpec([None], tf.int64),  # offsets
    tf.TensorSpec([None], tf.int64),  # keys
    tf.TensorSpec([None], tf.bool),  # out-of-vocabulary matches
    tf.TensorSpec([None, None], tf.float32),  # the documents' vectors
    tf.TensorSpec([None, None], tf.float32),  # the words' vectors
)
_NO_VECTORS = np.zeros((0, 0), np.float32)
_FLOATS_PER_BATCH = 4_000_000  # the working memory of one batch
# This executor runs a graph's ops in turn. The default one hands them from thread to thread, which
# costs more than a small op. Batches fill the cores instead.
_SEQUENTIAL_EXECUTOR = "SINGLE_THREADED_EXECUTOR"


@on_cpu()
def in_batches(
    function: Callable,
    documents: Documents,
    floats_per_text: int,
    floats_per_token: int,
    *by_text: np.ndarray,
) -> Any:
    """Call `function` on batches of the documents in parallel, and concatenate its results.

    It gets a batch, and that batch's rows of each array in `by_text`. It may return nested arrays.
    Batches are sized by how many floats it needs for each text and each token.
    """

    def run(rows: slice) -> object:
        result = function(documents[rows], *(table[rows] for table in by_text))
        return tf.nest.map_structure(np.asarray, result)

    costs = documents.lengths * floats_per_token + floats_per_text
    parts = map_in_threads(run, batches_by_cost(costs, _FLOATS_PER_BATCH, even=True))
    return tf.nest.map_structure(lambda *arrays: np.concatenate(arrays), *parts)


def eagerly(function: Callable) -> Callable:
    """Wrap a function of `Tokens` so that it takes `Documents`, where tracing would not pay."""
    return lambda batch, *others: function(Tokens.of_offsets(*_arrays(batch)), *others)


def trace_for_documents(function: Callable, *extra: tf.TensorSpec) -> Callable:
    """Trace a function of `Tokens` once, for batches of `Documents` of any size."""

    def of_arrays(*arrays: tf.Tensor) -> object:
        return function(
            Tokens.of_offsets(*arrays[: len(_DOCUMENT_SPECS)]), *arrays[len(_DOCUMENT_SPECS) :]
        )

    traced = trace(of_arrays, *_DOCUMENT_SPECS, *extra)
    return lambda batch, *others: traced(*_arrays(batch), *others)


def _arrays(batch: Documents) -> tuple[np.ndarray, ...]:
    keys = np.zeros(len(batch.terms), np.int64) if batch.keys is None else batch.keys
    is_form_match = (
        np.zeros(len(batch.terms), bool) if batch.is_form_match is None else batch.is_form_match
    )
    vectors = (
        _NO_VECTORS if table is None else table for table in (batch.vectors, batch.word_vectors)
    )
    return batch.terms, batch.offsets, keys, is_form_match, *vectors


@on_cpu()
def trace(function: Callable, *specs: tf.TensorSpec) -> Callable:
    """Trace a function of tensors once, and return it as a function of NumPy arrays."""
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    # A branch or a loop waits for a second thread, so the sequential executor could deadlock.
    has_control_flow = bool(traced.graph.as_graph_def().library.function)
    executor = None if has_control_flow else _SEQUENTIAL_EXECUTOR
    dtypes = [spec.dtype.as_numpy_dtype for spec in specs]
    captured, structure = traced.captured_inputs, traced.structured_outputs

    def call(*arrays: ArrayLike) -> object:
        tensors = map(tf.constant, map(np.asarray, arrays, dtypes))
        with tf.experimental.function_executor_type(executor):
            results = call_for_flat_results(traced, [*tensors, *captured])
        return tf.nest.pack_sequence_as(structure, [np.asarray(result) for result in results])

    return call
