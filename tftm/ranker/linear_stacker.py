"""The blend: a weighted sum of the signals' votes, which gives each label its standing.

It makes the shortlist, and the odds that the network corrects. Its few weights start at values
that suit most corpora, and move as far as out-of-fold evidence takes them.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

SHARPNESS = 5.0  # turns standings into shares of a text
N_INPUTS = 4

# In log odds, from folds of eight corpora's training files.
_BY_WORDS = {
    "margin": 1.5,
    "topic_cosine": 10.0,
    "keywords": 0.3,
    "names": 2.0,
    "names_alone": 10.0,
}
_BY_ENCODER = {"name_vector": 1.5, "centre": 8.0, "kernel": 2.0}
_BY_LABEL = {"label_prior": 0.7, "label_examples": -0.4}
_WORDS_BESIDE_ENCODER = 0.35
# The prior's standard deviations: of the log of a vote's weight, and of a `_BY_LABEL` weight.
_LOG_SPREAD, _LABEL_SPREAD = 0.6, 0.4


class Blend(NamedTuple):
    weights: dict[str, float]  # by voter
    offset: float = 0.0

    @classmethod
    def usual(cls, voters: Sequence[str]) -> Blend:
        share = _WORDS_BESIDE_ENCODER if set(voters) & set(_BY_ENCODER) else 1
        usual = {name: share * each for name, each in _BY_WORDS.items()} | _BY_ENCODER | _BY_LABEL
        return cls({name: usual[name] / SHARPNESS for name in voters})

    def standing(self, votes: Mapping[str, tf.Tensor]) -> tf.Tensor:
        return sum((weight * votes[name] for name, weight in self.weights.items()), self.offset)


class Ballots(NamedTuple):
    """Out-of-fold votes on some candidates for each text."""

    votes: np.ndarray  # [texts, candidates, voters]
    valid: np.ndarray  # [texts, candidates] False for a label that nothing was known of
    right: np.ndarray  # [texts, candidates]


def fit_blend(voters: Sequence[str], ballots: Ballots) -> Blend:
    """The most probable weights, if each text chooses its labels by their shares."""
    votes, valid, right = ballots
    usual = SHARPNESS * np.array(list(Blend.usual(voters).weights.values()))
    by_label = np.isin(voters, list(_BY_LABEL))
    answered = right.any(1)
    barred = np.where(valid[answered], 0, -1e4)
    targets = right[answered] / right[answered].sum(1, keepdims=True)
    by_voter = votes[answered].reshape(-1, len(voters)).T.copy()
    chosen = by_voter @ targets.ravel()

    def weights_of(steps: np.ndarray) -> np.ndarray:
        """`steps` are in standard deviations. The last moves all the texts' votes together."""
        factors = np.exp(_LOG_SPREAD * (steps[:-1] + steps[-1]))
        return np.where(by_label, usual + _LABEL_SPREAD * steps[:-1], usual * factors)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_of(steps)
        log_odds = (weights @ by_voter).reshape(barred.shape) + barred
        best = log_odds.max(1, keepdims=True)
        odds = np.exp(log_odds - best)
        totals = odds.sum(1, keepdims=True)
        slopes = by_voter @ (odds / totals).ravel() - chosen
        slopes *= np.where(by_label, _LABEL_SPREAD, _LOG_SPREAD * weights)
        total = steps @ steps / 2 + (best + np.log(totals)).sum() - weights @ chosen
        return total, steps + np.append(slopes, slopes[~by_label].sum())

    start = np.zeros(len(voters) + 1)
    found = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-8, 8)] * len(start))
    weights = weights_of(found.x) / SHARPNESS
    # A typical text's best label stands at 0, as it would by a margin.
    offset = -np.median((votes @ weights).max(1)) if len(votes) else 0
    return Blend(dict(zip(voters, weights.tolist(), strict=True)), float(offset))


def inputs(standing: tf.Tensor, rivals: tf.Tensor) -> list[tf.Tensor]:
    """The standing, the label's log share, its gap to the best, and a rough number of labels."""
    odds = tf.exp(SHARPNESS * rivals)
    log_share = SHARPNESS * standing - tf.math.log(tf.reduce_sum(odds, 1, keepdims=True))
    expected = tf.reduce_sum(odds / (1 + odds), 1, keepdims=True)
    return [standing, log_share, standing - rivals[:, :1], tf.math.log(expected)]


def prior_log_odds(inputs: tf.Tensor) -> tf.Tensor:
    """What the standing and the log share, which lead the network's inputs, say by themselves."""
    return inputs[..., 0] + inputs[..., 1] + 1


def shares(rivals: tf.Tensor) -> tf.Tensor:
    """[texts, depth] each shortlisted label's share of the text."""
    odds = tf.exp(SHARPNESS * rivals)
    return odds / tf.reduce_sum(odds, 1, keepdims=True)
