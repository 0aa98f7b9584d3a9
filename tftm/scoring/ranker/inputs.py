"""A ranker's list of signals: from texts to shortlists and the network's inputs."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import tensorflow as tf

from tftm.scoring.bags import Tokens
from tftm.scoring.ranker import blend as blending
from tftm.scoring.ranker.blend import Blend
from tftm.scoring.ranker.features import Units
from tftm.scoring.ranker.signals import SIGNALS, Margin
from tftm.scoring.ranker.signals.base import Batch, own
from tftm.scoring.scorer import Learned

_OUT_OF_THE_RUNNING = -20.0


class Signals:
    """Training and prediction share this code."""

    def __init__(self, learned: Learned, units: Units, known: np.ndarray) -> None:
        """`known` marks the labels that have an example or a name."""
        states = learned.state.items()
        self.all = [SIGNALS[name](learned._replace(state=state)) for name, state in states]
        self._units, self._n_topical = units, learned.topics.counts.n_terms
        self._known = None if known.all() else tf.constant(known)

    def read(self, tokens: Tokens, blend: Blend, depth: int) -> Batch:
        counts, values = self._units.read(tokens)
        damped = counts._replace(value=values)
        topical = damped.sums(tf.where(damped.term < self._n_topical, values, 0.0))
        length, margin = tf.cast(1 + topical, tf.float64)[:, None], cast(Margin, self.all[0])
        batch = Batch(tokens, counts, damped, length, margin.table, margin.norm(damped))
        votes = {
            voter: vote
            for signal in self.all
            for voter, vote in zip(signal.voters, signal.votes(batch), strict=True)
        }
        standing = blend.standing({voter: votes[voter].total() for voter in blend.weights})
        if self._known is not None:
            standing = tf.where(self._known, standing, _OUT_OF_THE_RUNNING)
        shortlist = tf.math.top_k(standing, depth).indices
        return batch._replace(votes=votes, standing=standing, shortlist=shortlist)

    def inputs(
        self,
        batch: Batch,
        blend: Blend,
        labels: tf.Tensor,
        presences: Sequence[tf.Tensor] | None = None,
    ) -> tf.Tensor:
        """[texts, k, inputs] for each text's own [texts, k] labels."""
        standing = own(batch.standing, labels)
        for signal, presence in zip(self.all, presences or (), strict=False):
            for voter in signal.voters:
                if voter in blend.weights and (words := batch.votes[voter].words) is not None:
                    standing -= blend.weights[voter] * (1 - presence) * own(words, labels)
        columns = blending.inputs(standing, own(batch.standing, batch.shortlist))
        for signal, presence in zip(self.all, presences or [1.0] * len(self.all), strict=True):
            columns += signal.inputs(batch, labels, presence)
        return tf.stack([tf.broadcast_to(each, tf.shape(labels)) for each in columns], 2)
