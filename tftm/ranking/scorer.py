"""A fitted ranker, and its scores and explanations in tf ops."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tftm.ranking.features import Units
from tftm.ranking.network import Network
from tftm.ranking.signals import Signals, Topics
from tftm.ranking.tables import Tables
from tftm.scoring.bags import Tokens
from tftm.scoring.scorer import Choice, Scorer

_PATH_STEPS = 8


class Ranker(NamedTuple):
    """All that was learned, apart from the topic model. No part belongs to a single text."""

    n_terms: int
    pairs: np.ndarray
    leads: bool
    depth: int  # of a shortlist
    tables: Tables
    network: Network
    unlisted: float  # the chance that a label outside the shortlist is right
    choice: Choice

    def to_state(self) -> dict[str, Any]:
        """Plain values, arrays and sparse matrices."""
        parts = {name: getattr(self, name)._asdict() for name in _PARTS}
        return self._asdict() | parts

    @classmethod
    def of_state(cls, state: dict[str, Any]) -> "Ranker":
        return cls(**state | {name: kind(**state[name]) for name, kind in _PARTS.items()})


_PARTS: dict[str, Any] = {"tables": Tables, "network": Network, "choice": Choice}


class RankerScorer(Scorer):
    """Its scores are probabilities."""

    reads_minor_terms = True

    def __init__(self, ranker: Ranker, topics: Topics) -> None:
        units = Units(ranker.n_terms, ranker.pairs, ranker.leads)
        self._signals = Signals(units, ranker.tables, topics, ranker.depth)
        self._network, self._unlisted = ranker.network, ranker.unlisted
        self._trained = tf.constant(ranker.tables.examples > 0)
        self.n_labels, self.choice = len(ranker.tables.examples), ranker.choice

    def scores(self, tokens: Tokens) -> tf.Tensor:
        reading = self._signals.read(tokens)
        listed = probabilities_of(self._network, self._signals.shortlist_inputs(reading))
        # Other labels follow the shortlist in order of margin.
        last = tf.gather(reading.margins, reading.shortlist[:, -1:], batch_dims=1)
        ceiling = tf.minimum(tf.reduce_min(listed, 1, keepdims=True), self._unlisted)
        others = ceiling / (1.01 + 8 * tf.abs(last - reading.margins))
        texts = tf.broadcast_to(tf.range(tokens.n_documents)[:, None], tf.shape(listed))
        places = tf.stack([texts, reading.shortlist], 2)
        return tf.where(self._trained, tf.tensor_scatter_nd_update(others, places, listed), 0.0)

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """In log odds, by integrated gradients: a label's signals grow from nothing to what they
        are, while its rivals' stand still. Each signal's effect then goes to its tokens."""
        signals = self._signals
        reading = signals.read(tokens)
        context = signals.context(reading, signals.of_labels(reading, reading.shortlist))
        own = signals.of_labels(reading, labels)
        path = tf.concat([own * (step + 0.5) / _PATH_STEPS for step in range(_PATH_STEPS)], 1)
        with tf.GradientTape() as tape:
            tape.watch(path)
            inputs = signals.inputs(reading, context, tf.tile(labels, [1, _PATH_STEPS]), path)
            log_odds = self._network.log_odds(inputs)
        slopes = tf.add_n(tf.split(tape.gradient(log_odds, path), _PATH_STEPS, 1)) / _PATH_STEPS
        return signals.among_tokens(tokens, reading, labels, slopes * own)


def probabilities_of(network: Network, inputs: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.sigmoid(network.log_odds(inputs)), tf.float32)
