"""Running tf ops over batches of documents."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tftm.core.batches import cut_by_cost
from tftm.core.documents import Documents
from tftm.runtime.threads import map_in_threads, on_cpu
from tftm.runtime.tracing import trace
from tftm.scoring.bags import Tokens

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
    parts = map_in_threads(run, cut_by_cost(costs, _FLOATS_A_BATCH, even=True))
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
