"""A ranker's list of signals: from texts to shortlists and the network's inputs."""

from collections.abc import Sequence
from typing import cast

import tensorflow as tf

from tftm.scoring.bags import Tokens
from tftm.scoring.ranker.features import Units
from tftm.scoring.ranker.signals import SIGNALS, Margin
from tftm.scoring.ranker.signals.base import Batch
from tftm.scoring.scorer import Learned


class Signals:
    """Training and prediction share this code."""

    def __init__(self, learned: Learned, units: Units, depth: int) -> None:
        states = learned.state.items()
        self.all = [SIGNALS[name](learned._replace(state=state)) for name, state in states]
        self._units, self._depth, self._n_topical = units, depth, learned.topics.counts.n_terms

    def read(self, tokens: Tokens) -> Batch:
        counts, values = self._units.read(tokens)
        damped = counts._replace(value=values)
        topical = damped.sums(tf.where(damped.term < self._n_topical, values, 0.0))
        weights, norm, margins = cast(Margin, self.all[0]).read(damped)
        shortlist = tf.math.top_k(margins, self._depth).indices
        length = tf.cast(1 + topical, tf.float64)[:, None]
        return Batch(tokens, counts, damped, length, weights, norm, margins, shortlist)

    def inputs(
        self, batch: Batch, labels: tf.Tensor, presences: Sequence[tf.Tensor] | None = None
    ) -> tf.Tensor:
        """[texts, k, inputs] for each text's own [texts, k] labels."""
        pairs = zip(self.all, presences or [1.0] * len(self.all), strict=True)
        columns = [each for signal, own in pairs for each in signal.inputs(batch, labels, own)]
        return tf.stack([tf.broadcast_to(each, tf.shape(labels)) for each in columns], 2)
