"""Rough probabilities for scorers whose scores are none: from each score's ratio to the best."""

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from tftm.core.answers import Choice
from tftm.scoring.graphs import eagerly, in_batches
from tftm.scoring.scorer import Learned, Lessons, Scorer, Training
from tftm.scoring.weighting import in_float64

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
        documents, truth, team = training.documents, training.truth, training.team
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
        most = max(team.gather(int(np.diff(truth.indptr).max())))
        # The curve falls without limit as a score nears 0, but a few texts cannot show that a label
        # is impossible. Laplace's rule of succession gives the least probability that they support.
        least = 1 / (scores.size + 2)
        curve, least = team.gather([curve, least])[0]
        state = {"logistic": curve, "least": least, "choice": Choice(0.5, 1, most)}
        return Lessons(state, training.topics())

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        slope, intercept = self._curve
        on_curve = in_float64(tf.sigmoid, slope * _log_ratios(scores) + intercept)
        return self._least + (1 - self._least) * on_curve


def _log_ratios(scores: tf.Tensor) -> tf.Tensor:
    ratios = tf.math.divide_no_nan(scores, tf.reduce_max(scores, 1, keepdims=True))
    return in_float64(tf.math.log, ratios + _TINY)
