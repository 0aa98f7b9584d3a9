"""Rough probabilities for scorers whose scores are none: from each score's ratio to the best."""

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from tftm.data.rankings import Choice
from tftm.inference.scorer import Learned, Lessons, Scorer, Training
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.graphs import eagerly, in_batches
from tftm.tensors.term_table import TermTable
from tftm.topics.proportions import normalised
from tftm.topics.weighting import in_float64

_TEXTS, _DEPTH = 300, 30  # that the logistic curve is fitted on
_USUAL_CURVE = np.array([2.0, 0.0])  # a weak pull towards it keeps separable data finite
_TINY = 1e-9


class RelativeScorer(Scorer):
    def __init__(self, learned: Learned) -> None:
        self._curve = learned.state.get("logistic", _USUAL_CURVE)  # slope and intercept
        self._least = learned.state.get("least", 0.0)
        self.choice = Choice(*learned.state.get("choice", (0.5, 1, 1)))

    @classmethod
    def fit(cls, training: Training) -> Lessons:
        """Two numbers fitted on a few training texts: cheap, and rougher than the ranker's."""
        documents, truth, workers = training.documents, training.truth, training.workers
        scorer = cls(Learned({}, training.topics(), training.labels))
        rows = np.random.default_rng([training.seed, 2]).permutation(len(documents))[:_TEXTS]
        scores = in_batches(
            eagerly(scorer.scores), documents[rows], truth.shape[1], scorer.floats_a_token
        )
        labels = np.argsort(-scores, 1, kind="stable")[:, :_DEPTH]
        ratios = _log_ratios(np.take_along_axis(scores, labels, 1)).numpy().astype(np.float64)
        signs = 2 * truth[rows[:, None], labels].toarray() - 1

        def loss(curve: np.ndarray) -> float:
            errors = np.logaddexp(0, -signs * (curve[0] * ratios + curve[1]))
            return errors.sum() + np.square(curve - _USUAL_CURVE).sum() / 2

        curve = minimize(loss, _USUAL_CURVE, bounds=[(0.1, None), (None, None)]).x.tolist()
        most = max(workers.gather(int(np.diff(truth.indptr).max())))
        # The curve falls without limit as a score nears 0, but a few texts cannot show that a label
        # is impossible. Laplace's rule of succession gives the least probability that they support.
        least = 1 / (scores.size + 2)
        curve, least = workers.gather([curve, least])[0]
        state = {"logistic": curve, "least": least, "choice": Choice(0.5, 1, most)}
        return Lessons(state, training.topics())

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        slope, intercept = self._curve
        on_curve = in_float64(tf.sigmoid, slope * _log_ratios(scores) + intercept)
        return self._least + (1 - self._least) * on_curve


def _log_ratios(scores: tf.Tensor) -> tf.Tensor:
    ratios = tf.math.divide_no_nan(scores, tf.reduce_max(scores, 1, keepdims=True))
    return in_float64(tf.math.log, ratios + _TINY)


class PosteriorScorer(RelativeScorer):
    """A label's share of the words, averaged with its share of Dependency-LDA's prior if any."""

    def __init__(self, learned: Learned) -> None:
        super().__init__(learned)
        self._inference, self._labels = learned.topics.inference, learned.labels
        self.floats_a_token = 2 * learned.topics.counts.n_topics

    def scores(self, tokens: Tokens) -> tf.Tensor:
        counts, prior = self._inference.infer(Bags.of_tokens(tokens, self._inference.n_terms))
        if self._inference.dependencies is None:
            return self._by_label(normalised(counts))
        return self._by_label(normalised(counts) + normalised(prior)) / 2

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """The share of the text that each token gives to the label."""
        bags = Bags.of_tokens(tokens, self._inference.n_terms)
        weights = tf.gather(tf.add(*self._inference.infer(bags, tokens.vector)), bags.document)
        shares = self._by_label(normalised(weights * self._inference.likelihoods(bags.term)))
        shares = tf.gather(shares, tf.gather(labels, bags.document), batch_dims=1)
        lengths = tf.gather(bags.sums(bags.value), bags.document)
        return bags.to_tokens(shares / lengths[:, None], tokens)

    def _by_label(self, by_topic: tf.Tensor) -> tf.Tensor:
        owners, n_labels = self._labels.label_of_topic, len(self._labels)
        if len(owners) == n_labels:
            return by_topic
        return tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(by_topic), owners, n_labels))


class ProportionScorer(PosteriorScorer):
    """For LDA: θ itself."""

    def __init__(self, learned: Learned) -> None:
        super().__init__(learned)
        self.choice = Choice(cut=0.25, least=1, most=4)
        self.reads_any_word = learned.topics.reads_vectors

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self._inference.proportions(tokens)

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        return scores


NO_TOPIC = -1


class ContextScorer(Scorer):
    choice = Choice(cut=0.5, least=0, most=4)

    def __init__(self, learned: Learned) -> None:
        self._table = TermTable.of_matrix(learned.topics.term_weights("none"))

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self._table.product(Bags.of_tokens(tokens, self._table.n_terms))

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        """Each score's ratio to the best: with no labels, nothing can calibrate it."""
        return tf.math.divide_no_nan(scores, tf.reduce_max(scores, 1, keepdims=True))

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Exact: a text's tokens add up to its score."""
        bags = Bags.of_tokens(tokens, self._table.n_terms)
        return bags.to_tokens(self._table.entries(bags, labels), tokens)

    def assign(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """Each token's topic, or NO_TOPIC, and the score that it and its neighbours give that.

        Every token must be a topical term. Only the topics that list a token compete for it.
        """
        own = self._table.rows(tokens.term)
        rows = tf.pad(own, [[1, 1], [0, 0]])
        document = tf.pad(tokens.document, [[1, 1]], constant_values=-1)[:, None]
        before = tf.where(document[:-2] == document[1:-1], rows[:-2], 0.0)
        after = tf.where(document[2:] == document[1:-1], rows[2:], 0.0)
        scores = tf.where(own > 0, before + own + after, 0.0)
        best = tf.reduce_max(scores, 1)
        return tf.where(best > 0, tf.argmax(scores, 1, tf.int32), NO_TOPIC), best
