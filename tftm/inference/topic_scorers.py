"""The scorers that use the topic model alone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from tftm.data.label_space import LabelSpace
from tftm.inference.scorer import Scorer
from tftm.ranker.decision import DecisionRule
from tftm.ranker.signals.signal import NoParams
from tftm.sampling.fit_context import FitContext
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.graphs import eagerly, in_batches
from tftm.tensors.term_table import TermTable, in_columns
from tftm.text.training_data import LabelledCorpus
from tftm.topics.cosine import LabelCosines
from tftm.topics.proportions import normalised
from tftm.topics.topic_model import Topics
from tftm.topics.weighting import in_float64

NO_TOPIC = -1
# The calibration curve is fitted on the best labels of a few training texts.
_CALIBRATION_TEXTS = 300
_CALIBRATION_LABELS = 30


@dataclass(frozen=True)
class Calibration:
    """A logistic curve from the log of a score's ratio to the text's best, to a probability."""

    slope: float = 2.0
    intercept: float = 0.0
    min_probability: float = 0.0
    max_labels: int = 1  # The most labels that a training text had.


class RatioScorer(Scorer[Calibration]):
    """A supervised scorer whose scores are not probabilities, and get rough ones from a curve."""

    params_type: ClassVar[type] = Calibration

    def __init__(self, params: Calibration, topics: Topics, labels: LabelSpace) -> None:
        self._calibration = params
        self.rule = DecisionRule(threshold=0.5, min_labels=1, max_labels=params.max_labels)

    @classmethod
    def calibrate(cls, topics: Topics, corpus: LabelledCorpus, context: FitContext) -> Calibration:
        """Fit the curve on training texts. That is cheap, but rougher than the ranker's way."""
        default, truth = Calibration(), corpus.truth
        scorer = cls(default, topics, corpus.labels)
        rng = np.random.default_rng([context.seed, 2])
        rows = rng.permutation(len(corpus.documents))[:_CALIBRATION_TEXTS]
        scores = in_batches(
            eagerly(scorer.scores), corpus.documents[rows], truth.shape[1], scorer.floats_per_token
        )
        labels = np.argsort(-scores, 1, kind="stable")[:, :_CALIBRATION_LABELS]
        log_ratios = _log_ratios(np.take_along_axis(scores, labels, 1)).numpy().astype(np.float64)
        signs = 2 * truth[rows[:, None], labels].toarray() - 1
        start = np.array([default.slope, default.intercept])

        def loss(curve: np.ndarray) -> float:
            log_losses = np.logaddexp(0, -signs * (curve[0] * log_ratios + curve[1]))
            # The weak pull towards the default keeps the slope finite on separable data.
            return log_losses.sum() + np.square(curve - start).sum() / 2

        slope, intercept = minimize(loss, start, bounds=[(0.1, None), (None, None)]).x.tolist()
        # The curve falls without limit as a score nears 0, but a few texts cannot show that a label
        # is impossible. Laplace's rule of succession gives the least probability that they support.
        min_probability = 1 / (scores.size + 2)
        max_labels = max(context.workers.gather(int(np.diff(truth.indptr).max())))
        # Every worker must end with the same model, so all take the first worker's curve.
        slope, intercept, min_probability = context.workers.gather(
            [slope, intercept, min_probability]
        )[0]
        return Calibration(slope, intercept, min_probability, max_labels)

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        curve = self._calibration
        on_curve = in_float64(tf.sigmoid, curve.slope * _log_ratios(scores) + curve.intercept)
        return curve.min_probability + (1 - curve.min_probability) * on_curve


class CosineScorer(RatioScorer):
    """The paper's scorer: the cosine of a text's term counts with each label's row of Φ′."""

    def __init__(self, params: Calibration, topics: Topics, labels: LabelSpace) -> None:
        super().__init__(params, topics, labels)
        self._cosines = LabelCosines(topics, labels)

    def scores(self, tokens: Tokens) -> tf.Tensor:
        bags = Bags.of_tokens(tokens, self._cosines.n_terms)
        return in_columns(self._cosines.by_slot(bags), self._cosines.slot)

    def token_evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        return self._cosines.token_evidence(tokens, labels)


class PosteriorScorer(RatioScorer):
    """A label's inferred share of the words, averaged with Dependency-LDA's prior, if any."""

    def __init__(self, params: Calibration, topics: Topics, labels: LabelSpace) -> None:
        super().__init__(params, topics, labels)
        self._estimator, self._labels = topics.proportion_estimator, labels
        self.floats_per_token = 2 * topics.counts.n_topics

    def scores(self, tokens: Tokens) -> tf.Tensor:
        counts, prior = self._estimator.infer(Bags.of_tokens(tokens, self._estimator.n_terms))
        if self._estimator.dependencies is None:
            return self._by_label(normalised(counts))
        return self._by_label(normalised(counts) + normalised(prior)) / 2

    def token_evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Return the share of the text that each token gives to the label."""
        bags = Bags.of_tokens(tokens, self._estimator.n_terms)
        weights = tf.gather(tf.add(*self._estimator.infer(bags, tokens.vector)), bags.document)
        shares = self._by_label(normalised(weights * self._estimator.likelihoods(bags.term)))
        shares = tf.gather(shares, tf.gather(labels, bags.document), batch_dims=1)
        lengths = tf.gather(bags.sums(bags.value), bags.document)
        return bags.to_tokens(shares / lengths[:, None], tokens)

    def _by_label(self, by_topic: tf.Tensor) -> tf.Tensor:
        owners, n_labels = self._labels.label_of_topic, len(self._labels)
        if len(owners) == n_labels:
            return by_topic
        return tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(by_topic), owners, n_labels))


class ProportionScorer(PosteriorScorer):
    """LDA's scorer: the text's topic proportions θ, which need no calibration."""

    params_type = NoParams

    def __init__(self, params: object, topics: Topics, labels: LabelSpace) -> None:
        super().__init__(Calibration(), topics, labels)
        self.rule = DecisionRule(threshold=0.25, min_labels=1, max_labels=4)
        self.reads_unknown_words = topics.reads_vectors

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self._estimator.proportions(tokens)

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        return scores


class ContextScorer(Scorer[NoParams]):
    """CFS-LDA's scorer: the sum of Φ over the text's terms that are on the topic's list."""

    params_type = NoParams
    rule = DecisionRule(threshold=0.5, min_labels=0, max_labels=4)

    def __init__(self, params: NoParams, topics: Topics, labels: LabelSpace) -> None:
        self._table = TermTable.of_matrix(topics.term_weights("none"))

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self._table.product(Bags.of_tokens(tokens, self._table.n_terms))

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        """Return each score's ratio to the best. Without labels, nothing can calibrate it."""
        return _ratios(scores)

    def token_evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        bags = Bags.of_tokens(tokens, self._table.n_terms)
        return bags.to_tokens(self._table.entries(bags, labels), tokens)

    def assign(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """Return each token's topic, or NO_TOPIC, and the score that it and its neighbours give.

        Every token must be a topical term. Only the topics that list a token compete for it.
        """
        rows = self._table.rows(tokens.term)
        padded = tf.pad(rows, [[1, 1], [0, 0]])
        document = tf.pad(tokens.document, [[1, 1]], constant_values=-1)[:, None]
        before = tf.where(document[:-2] == document[1:-1], padded[:-2], 0.0)
        after = tf.where(document[2:] == document[1:-1], padded[2:], 0.0)
        scores = tf.where(rows > 0, before + rows + after, 0.0)
        best = tf.reduce_max(scores, 1)
        return tf.where(best > 0, tf.argmax(scores, 1, tf.int32), NO_TOPIC), best


def _ratios(scores: tf.Tensor) -> tf.Tensor:
    return tf.math.divide_no_nan(scores, tf.reduce_max(scores, 1, keepdims=True))


def _log_ratios(scores: tf.Tensor) -> tf.Tensor:
    return in_float64(tf.math.log, _ratios(scores) + 1e-9)
