"""What an encoder's vector of the text says: how near it is to the label's names and to the
centre of the label's texts, and a kernel classifier's score."""

from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.data.documents import Documents
from tftm.inference.scorer import Learned, State
from tftm.ranker.associations import Examples
from tftm.ranker.signals.signal import Batch, Signal, Vote, vote_and_gap
from tftm.ranker.solvers import ridge
from tftm.ranker.training_set import Material

_CENTRING = 0.7  # how much of what all texts share is taken out of each
_MEAN_TEXTS = 10  # the mean of fewer texts is shrunk, or centring would erase them
_POOL_WEIGHT = 0.4
_LEAST_TEXTS = 2  # a centre of fewer would be one text's vector
_MOST_RANDOM, _WEIGHTS_IN_ALL, _MOST_ROWS = 4096, 4_000_000, 12_000
_EVIDENCE_POWER = 3


class Meaning(Signal):
    n_inputs, voters = 6, ("name_vector", "centre", "kernel")

    def __init__(self, learned: Learned) -> None:
        state = learned.state
        self._mean = tf.constant(state["mean"])
        self._names, self._centres = (
            tf.constant(state[key].astype(np.float32)) for key in ("names", "centres")
        )
        self._weights = tf.constant(state["weights"].astype(np.float32))
        width = len(state["mean"])
        self._signs = tf.constant(ridge.directions(width, len(state["weights"]) - width))
        self._column = tf.constant(state["column"], tf.int32)

    @staticmethod
    def applies(material: Material) -> bool:
        return material.texts.vectors is not None

    @staticmethod
    def fit(examples: Examples) -> State:
        material, n_labels = examples.material, len(examples.label_texts)
        texts, names = _vectors(material.texts), _vectors(material.names.documents)
        mean = _shared_part(np.concatenate([texts[examples.text_rows], _vectors(material.pool)]))
        # Names are another kind of text, with a mean of their own.
        names = _centred(names, _shared_part(names))
        vectors = np.concatenate([_centred(texts, mean), names])
        rows = examples.generator.permutation(examples.rows)[:_MOST_ROWS]
        truth = material.truth[rows]
        used = np.unique(truth.indices)
        n_random = min(_WEIGHTS_IN_ALL // max(len(used), 1), _MOST_RANDOM)
        values = ridge.features(vectors[rows], ridge.directions(len(mean), n_random), np)
        weights = ridge.solve(values, truth[:, used])
        column = np.full(n_labels, len(used), np.int32)
        column[used] = np.arange(len(used))
        state = {
            "mean": mean,
            "names": _centred(material.names.by_label(n_labels) @ names, 0).astype(np.float16),
            "weights": np.pad(weights, [(0, 0), (0, 1)]).astype(np.float16),
            "column": column,  # of the weights; the last is all zeros
        }
        no_chances = sparse.csr_array((len(material.pool), n_labels), dtype=np.float32)
        return Meaning.refine(state, examples, no_chances)

    @staticmethod
    def refine(state: State, examples: Examples, chances: sparse.csr_array) -> State:
        material = examples.material
        texts = np.concatenate(
            [_vectors(material.texts)[examples.text_rows], _vectors(material.pool)]
        )
        weights = sparse.vstack([examples.text_truth, _POOL_WEIGHT * chances], "csr").T
        sums = weights @ _centred(texts, state["mean"])
        # Copies of a text hide nothing of it, so they count once.
        distinct = np.unique(texts[:, 0], return_index=True)[1]
        sums[weights[:, distinct].sum(1) < _LEAST_TEXTS] = 0
        return state | {"centres": _centred(sums + state["names"], 0).astype(np.float16)}

    def votes(self, batch: Batch) -> list[Vote]:
        vectors = _centred(batch.tokens.vector, self._mean)
        kernel = ridge.features(vectors, self._signs, tf) @ self._weights
        return [
            Vote(tf.matmul(vectors, self._names, transpose_b=True)),
            Vote(tf.matmul(vectors, self._centres, transpose_b=True)),
            Vote(tf.gather(kernel, self._column, axis=1)),
        ]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        pairs = (vote_and_gap(batch, voter, labels, presence) for voter in self.voters)
        return [each for pair in pairs for each in pair]

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        """A word's part is by how near it is to the label's centre, when encoded alone."""
        tokens = batch.tokens
        centres = tf.gather(self._centres, tf.gather(labels, tokens.document))
        nearness = tf.linalg.matvec(centres, _centred(tokens.word_vector, self._mean))
        return tf.maximum(nearness + 0.1, 0.01) ** _EVIDENCE_POWER


def _vectors(documents: Documents) -> np.ndarray:
    assert documents.vectors is not None
    return documents.vectors


def _shared_part(vectors: np.ndarray) -> np.ndarray:
    return _CENTRING * vectors.sum(0) / (len(vectors) + _MEAN_TEXTS)


def _centred(vectors: Any, mean: Any) -> Any:
    """With unit length, in NumPy or TensorFlow."""
    moved = vectors - mean
    sums = tf.reduce_sum if tf.is_tensor(moved) else np.sum
    return moved * (sums(moved * moved, axis=1, keepdims=True) + 1e-12) ** -0.5
