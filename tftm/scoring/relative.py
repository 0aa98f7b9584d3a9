"""Rough probabilities for scorers whose scores are none: from each score's ratio to the best."""

import numpy as np
import tensorflow as tf
from scipy.special import expit

from tftm.scoring.scorer import Scorer
from tftm.scoring.weighting import steadily

_TINY = 1e-9


class RelativeScorer(Scorer):
    logistic: tuple[float, float] = (1.0, 0.0)  # slope and intercept, on the ratio's logarithm

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        slope, intercept = self.logistic
        return steadily(tf.sigmoid, slope * _log_ratios(scores) + intercept)


def fit_logistic(scores: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """From some texts' best [texts, k] scores, and which of those labels are true."""
    features = np.stack([_log_ratios(scores).numpy().ravel(), np.ones(scores.size)])
    centre = np.array([2.0, 0.0])  # a weak pull towards it keeps separable data finite
    weights = centre.copy()
    for _ in range(30):  # Newton's method, with short steps
        chance = expit(np.einsum("i,in->n", weights, features))
        gradient = (features * (chance - truth.ravel())).sum(1) + weights - centre
        curvature = np.einsum("in,jn,n->ij", features, features, chance * (1 - chance)) + np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        weights -= step / max(1.0, np.abs(step).max())
    return max(float(weights[0]), 0.1), float(weights[1])


def _log_ratios(scores: tf.Tensor) -> tf.Tensor:
    ratios = tf.math.divide_no_nan(scores, tf.reduce_max(scores, 1, keepdims=True))
    return steadily(tf.math.log, ratios + _TINY)
