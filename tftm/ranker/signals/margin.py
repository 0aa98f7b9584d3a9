"""The main signal: the margin of a one-against-rest linear SVM on weighted n-grams."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import batches_by_cost, used_columns, with_values
from tftm.data.label_space import LabelSpace
from tftm.ranker.design_matrix import TrainingSplit
from tftm.ranker.signals.signal import (
    BaseScore,
    Features,
    ShortlistedBatch,
    Signal,
    TextBatch,
    table_evidence,
)
from tftm.ranker.solvers import svm
from tftm.runtime.concurrency import stop_if_cancelled
from tftm.tensors.bags import Bags
from tftm.tensors.term_table import TermTable
from tftm.topics.topic_model import Topics

_ENTRIES_PER_BATCH = 250_000  # Scratch arrays of this size stay in the CPU's cache.


@dataclass(frozen=True)
class MarginParams:
    """A text's margins are (its sublinear counts @ weights) / its norm + intercepts."""

    scale: np.ndarray  # [n-grams] A text's norm is the length of its counts times these.
    weights: sparse.csr_array  # [n-grams, labels] The scaling is already multiplied in.
    intercepts: np.ndarray  # [labels]


class Margin(Signal[MarginParams]):
    params_type = MarginParams
    score_names = ("margin",)

    def __init__(self, params: MarginParams, topics: Topics, labels: LabelSpace) -> None:
        self.weights = TermTable.of_matrix(params.weights)
        self._scale = tf.constant(params.scale, tf.float32)
        self._intercepts = tf.constant(params.intercepts, tf.float32)

    @classmethod
    def fit(cls, split: TrainingSplit) -> MarginParams:
        design, column_scale = split.design, _column_scale(split)
        ngram_columns = design.ngram_columns
        ngram_columns = with_values(ngram_columns, column_scale[ngram_columns.indices])
        ngram_scale = np.sqrt(ngram_columns.power(2).sum(1))
        values = _scaled_rows(split, column_scale, ngram_scale)
        weights, intercepts = _fit_weights(split, values, ngram_columns)
        intercepts = np.where(split.rows_per_label > 0, intercepts, -1)
        return MarginParams(ngram_scale, weights, intercepts)

    def norm(self, sublinear: Bags) -> tf.Tensor:
        """Return the Euclidean length of each text's scaled features, [texts, 1]."""
        scale = tf.gather_nd(self._scale, sublinear.term[:, None])
        squares = sublinear.sums(tf.square(sublinear.value * scale))
        return tf.cast(tf.sqrt(tf.cast(squares, tf.float64) + 1e-12), tf.float32)[:, None]

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        sums = self.weights.product_by_slot(batch.sublinear)
        return {"margin": BaseScore(sums / batch.svm_norm, self._intercepts, self.weights.slot)}

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        return {}  # The stacker sees the linear stacker's score, and all of its other parts.

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        return table_evidence(self.weights, batch.sublinear, batch, labels)


def _column_scale(split: TrainingSplit) -> np.ndarray:
    """Weigh each column by its idf, and by its association with the label that it suits best."""
    associations, config = split.associations, split.config
    idf = 1 + np.log((1 + len(split.rows)) / (1 + associations.rows_per_column))
    scale = associations.is_usable * split.design.column_weight * idf**config.idf_power
    return (scale * (associations.best + 0.01) ** config.association_power).astype(np.float32)


def _scaled_rows(
    split: TrainingSplit, column_scale: np.ndarray, ngram_scale: np.ndarray
) -> sparse.csr_array:
    """Return the split's rows of X, scaled by column and to unit length, less tiny values."""
    # A row's length comes from its n-grams alone, because scoring never sees the prefixes.
    squared_scale = np.pad(ngram_scale**2, (0, len(column_scale) - len(ngram_scale)))
    batches = []
    for batch in batches_by_cost(
        np.diff(split.design.values.indptr)[split.rows], _ENTRIES_PER_BATCH
    ):
        values = split.design.values[split.rows[batch]]
        squared = sparse.csr_array((values.data**2, values.indices, values.indptr), values.shape)
        norms, sizes = np.maximum(np.sqrt(squared @ squared_scale), 1e-9), np.diff(values.indptr)
        values.data *= column_scale.take(values.indices)
        values.data /= np.repeat(norms, sizes)
        # All of a long text's values are small, so it gets a lower bar.
        bar = np.minimum(split.config.min_feature_value, 0.6 / np.sqrt(np.maximum(sizes, 1)))
        values.data *= values.data > np.repeat(bar.astype(np.float32), sizes)
        values.eliminate_zeros()
        batches.append(values)
    return sparse.vstack(batches, "csr")


def _fit_weights(
    split: TrainingSplit, values: sparse.csr_array, ngram_columns: sparse.csr_array
) -> tuple[sparse.csr_array, np.ndarray]:
    """Solve the SVMs a cluster of labels at a time. Return pruned weights, and intercepts."""
    config, plan, truth, rng = split.config, split.plan, split.truth, split.rng
    n_ngrams, n_labels = ngram_columns.shape[0], truth.shape[1]
    # A small weight matters more, and so is kept sooner, if its n-gram is in many texts.
    frequency = np.maximum(split.associations.rows_per_column[:n_ngrams], 1)
    importance = frequency.astype(np.float32) ** 0.25
    n_trained = int(np.count_nonzero(split.rows_per_label)) or 1
    weights_per_label = max(config.svm_total_weights // n_trained, config.svm_min_weights_per_label)
    n_steps = config.svm_coarse_steps if plan.coarse_svm else config.svm_steps
    if plan.cluster_labels:
        clusters = svm.label_clusters(values, truth, split.associations.keywords, rng, config)
    else:
        clusters = svm.one_cluster(truth, rng)

    column_ngrams = ngram_columns.T.tocsr()
    intercepts = np.zeros(n_labels, np.float32)
    entries = [(np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(0, np.int32))]
    for labels, rows in clusters:
        stop_if_cancelled()
        columns, cluster_values = used_columns(values[rows])
        cluster_truth = truth[rows][:, labels].astype(bool).toarray()
        weights, intercepts[labels] = svm.solve(cluster_values, cluster_truth, rng, config, n_steps)

        # Each n-gram takes its own column's weight and those of its prefixes.
        ngrams, folding = used_columns(column_ngrams[columns])
        budget = weights_per_label * len(labels)
        budget += config.svm_weights_per_example * int(np.count_nonzero(cluster_truth))
        if plan.coarse_svm and len(ngrams) > budget:
            # A prefix reaches many n-grams, and an upper bound shows that most would be pruned.
            bounds = (np.abs(weights).max(1) @ folding) * importance[ngrams]
            likely = np.sort(np.argpartition(-bounds, budget)[:budget])
            ngrams, folding = ngrams[likely], folding[:, likely]
        weights = folding.T @ weights

        kept = _largest(weights, importance[ngrams], config.svm_min_weight, budget)
        row, column = np.divmod(kept, len(labels))
        entries.append(
            (weights.ravel()[kept], ngrams[row].astype(np.int32), labels[column].astype(np.int32))
        )
    weight, ngram, label = map(np.concatenate, zip(*entries, strict=True))
    # Each label's n-grams are in order already, so building by column spares a sort.
    by_label = sparse.csc_array((weight, (ngram, label)), shape=(n_ngrams, n_labels))
    return by_label.tocsr(), intercepts


def _largest(weights: np.ndarray, importance: np.ndarray, bar: float, budget: int) -> np.ndarray:
    """Return the flat indices of up to `budget` weights whose size × importance passes `bar`."""
    sizes = np.abs(weights)
    sizes *= importance[:, None]
    kept = np.flatnonzero(sizes > bar)
    if len(kept) > budget:
        kept = kept[np.argpartition(-sizes.ravel()[kept], budget)[:budget]]
    return kept
