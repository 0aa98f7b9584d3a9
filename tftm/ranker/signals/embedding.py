"""The signal from a pretrained sentence encoder.

It scores a label in three ways: by the cosine of the text's vector with the vector of the label's
names, by the cosine with the centre of the label's texts, and by a kernel classifier.
"""

from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.data.documents import Documents
from tftm.data.label_space import LabelSpace
from tftm.ranker.design_matrix import TrainingSplit
from tftm.ranker.signals.signal import (
    BaseScore,
    Features,
    ShortlistedBatch,
    Signal,
    TextBatch,
    score_and_gap,
)
from tftm.ranker.solvers import ridge
from tftm.text.training_data import LabelledCorpus
from tftm.topics.topic_model import Topics

_MIN_TEXTS_PER_CENTRE = 2  # The centre of one text is that text's vector, which may be private.
_EVIDENCE_POWER = 3  # It lets the nearest words take most of the effect in an explanation.


@dataclass(frozen=True)
class EmbeddingParams:
    mean: np.ndarray  # [width] It is taken off every text's vector.
    names: np.ndarray  # [labels, width] The unit vector of each label's names and keywords.
    centres: np.ndarray  # [labels, width] The unit vector of its texts and names together.
    weights: np.ndarray  # [random features, trained labels + 1] The last column is all zeros.
    column: np.ndarray  # [labels] Each label's column of `weights`.


class Embedding(Signal[EmbeddingParams]):
    params_type = EmbeddingParams
    score_names = ("name_vector", "centre", "kernel")

    def __init__(self, params: EmbeddingParams, topics: Topics, labels: LabelSpace) -> None:
        self._mean = tf.constant(params.mean)
        self._names = tf.constant(params.names.astype(np.float32))
        self._centres = tf.constant(params.centres.astype(np.float32))
        self._weights = tf.constant(params.weights.astype(np.float32))
        self._column = tf.constant(params.column, tf.int32)
        width = len(params.mean)
        self._directions = tf.constant(ridge.random_directions(width, len(params.weights) - width))

    @staticmethod
    def applies_to(corpus: LabelledCorpus) -> bool:
        return corpus.documents.vectors is not None

    @classmethod
    def fit(cls, split: TrainingSplit) -> EmbeddingParams:
        corpus, config, n_labels = split.corpus, split.config, len(split.corpus.labels)

        def shrunk_mean(vectors: np.ndarray) -> np.ndarray:
            return config.centring * vectors.sum(0) / (len(vectors) + config.centring_smoothing)

        mean = shrunk_mean(_training_vectors(split))
        # Names are another kind of text, so they have a mean of their own.
        names = _vectors(corpus.names.documents)
        names = _unit_length(names - shrunk_mean(names))
        # These are in the order of the design matrix's rows.
        vectors = np.concatenate([_unit_length(_vectors(corpus.documents) - mean), names])
        weights, column = _fit_kernel_classifier(vectors, split)
        by_label = _unit_length(corpus.names.by_label(n_labels) @ names).astype(np.float16)
        without_centres = EmbeddingParams(mean, by_label, by_label, weights, column)
        no_pseudo_labels = sparse.csr_array((len(corpus.unlabelled), n_labels), dtype=np.float32)
        return cls.self_train(without_centres, split, no_pseudo_labels)

    @staticmethod
    def self_train(
        params: EmbeddingParams, split: TrainingSplit, pseudo_labels: sparse.csr_array
    ) -> EmbeddingParams:
        """Compute the centres from the labelled texts and, at a lower weight, the unlabelled."""
        unlabelled_weights = split.config.unlabelled_vector_weight * pseudo_labels
        weights = sparse.vstack([split.text_truth, unlabelled_weights], "csr").T
        sums = weights @ _unit_length(_training_vectors(split) - params.mean)
        # Duplicates of a text hide nothing of it, so they count once.
        texts = Documents.join([split.documents, split.corpus.unlabelled])
        sums[weights[:, texts.distinct_rows()].sum(1) < _MIN_TEXTS_PER_CENTRE] = 0
        return replace(params, centres=_unit_length(sums + params.names).astype(np.float16))

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        vectors = _unit_length(batch.tokens.vector - self._mean)
        kernel = ridge.random_features(vectors, self._directions, tf) @ self._weights
        return {
            "name_vector": BaseScore(tf.matmul(vectors, self._names, transpose_b=True)),
            "centre": BaseScore(tf.matmul(vectors, self._centres, transpose_b=True)),
            "kernel": BaseScore(tf.gather(kernel, self._column, axis=1)),
        }

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        features: Features = {}
        for name in self.score_names:
            features |= score_and_gap(name, batch, labels, scale)
        return features

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        """Weigh each word by how near it is to the label's centre, when it is encoded alone."""
        tokens = batch.tokens
        centres = tf.gather(self._centres, tf.gather(labels, tokens.document))
        cosines = tf.linalg.matvec(centres, _unit_length(tokens.word_vector - self._mean))
        return tf.maximum(cosines + 0.1, 0.01) ** _EVIDENCE_POWER


def _fit_kernel_classifier(
    vectors: np.ndarray, split: TrainingSplit
) -> tuple[np.ndarray, np.ndarray]:
    """Return `EmbeddingParams`' `weights` and `column`."""
    config = split.config
    rows = split.rng.permutation(split.rows)[: config.ridge_max_rows]
    truth = split.design.truth[rows]
    trained = np.unique(truth.indices)
    affordable = config.ridge_total_weights // max(len(trained), 1)
    n_random = min(affordable, config.ridge_max_random_features)
    directions = ridge.random_directions(vectors.shape[1], n_random)
    values = ridge.random_features(vectors[rows], directions, np)
    weights = ridge.solve(
        values, truth[:, trained], config.ridge_alpha, split.plan.ridge_hinge_steps
    )
    column = np.full(truth.shape[1], len(trained), np.int32)
    column[trained] = np.arange(len(trained))
    return np.pad(weights, [(0, 0), (0, 1)]).astype(np.float16), column


def _training_vectors(split: TrainingSplit) -> np.ndarray:
    """Return the vectors of the split's labelled texts, and then of all unlabelled ones."""
    labelled = _vectors(split.corpus.documents)[split.text_rows]
    return np.concatenate([labelled, _vectors(split.corpus.unlabelled)])


def _vectors(documents: Documents) -> np.ndarray:
    assert documents.vectors is not None
    return documents.vectors


def _unit_length(vectors: np.ndarray | tf.Tensor) -> np.ndarray | tf.Tensor:
    total = tf.reduce_sum if tf.is_tensor(vectors) else np.sum
    return vectors * (total(vectors * vectors, axis=1, keepdims=True) + 1e-12) ** -0.5
