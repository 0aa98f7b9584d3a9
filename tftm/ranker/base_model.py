"""A ranker's list of signals: from texts to shortlists and the network's inputs."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
import tensorflow as tf

from tftm.inference.scorer import Learned
from tftm.ranker import linear_stacker as blending
from tftm.ranker.linear_stacker import Blend
from tftm.ranker.ngrams import Units
from tftm.ranker.signals import SIGNALS, Margin
from tftm.ranker.signals.signal import Batch, Vote, own
from tftm.tensors.bags import Tokens

_OUT_OF_THE_RUNNING = -20.0


class Signals:
    """Training and prediction share this code."""

    def __init__(self, learned: Learned, units: Units, known: np.ndarray) -> None:
        """`known` marks the labels that have an example or a name."""
        states = learned.state.items()
        self.all = [SIGNALS[name](learned._replace(state=state)) for name, state in states]
        self._units, self._n_topical = units, learned.topics.counts.n_terms
        self._n_labels = len(known)
        self._known = None if known.all() else tf.constant(known)

    def read(self, tokens: Tokens, blend: Blend, depth: int, n_runners_up: Any = 0) -> Batch:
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
        n_best = tf.minimum(depth + n_runners_up, self._n_labels)
        contenders = self._contenders(votes, blend, n_best)
        standings, best = tf.math.top_k(self.standings(votes, blend, contenders), n_best)
        if contenders is not None:
            best = tf.gather(contenders, best)
        shortlist, runners_up = tf.split(best, [depth, -1], 1)
        standings, further = tf.split(standings, [depth, -1], 1)
        return batch._replace(
            votes=votes,
            shortlist=shortlist,
            standings=standings,
            runners_up=runners_up,
            runners_up_standings=further,
        )

    def standings(
        self, votes: Mapping[str, Vote], blend: Blend, labels: tf.Tensor | None = None
    ) -> tf.Tensor:
        """For all labels, for [k] of them, or for each text's own [texts, k]."""
        standings = blend.standing({name: votes[name].total_at(labels) for name in blend.weights})
        if self._known is None:
            return standings
        known = self._known if labels is None else tf.gather(self._known, labels)
        return tf.where(known, standings, _OUT_OF_THE_RUNNING)

    def inputs(
        self,
        batch: Batch,
        blend: Blend,
        labels: tf.Tensor,
        presences: Sequence[tf.Tensor] | None = None,
    ) -> tf.Tensor:
        """[texts, k, inputs] for each text's own [texts, k] labels."""
        standing = rivals = tf.cast(batch.standings, tf.float64)
        if labels is not batch.shortlist:
            standing = tf.cast(self.standings(batch.votes, blend, labels), tf.float64)
        for signal, presence in zip(self.all, presences or (), strict=False):
            for voter in signal.voters:
                if voter in blend.weights and (vote := batch.votes[voter]).words is not None:
                    standing -= blend.weights[voter] * (1 - presence) * own(vote, labels)
        columns = blending.inputs(standing, rivals)
        for signal, presence in zip(self.all, presences or [1.0] * len(self.all), strict=True):
            columns += signal.inputs(batch, labels, presence)
        shape = tf.shape(labels)
        # Faster than stacking along the last axis.
        return tf.transpose(tf.stack([tf.broadcast_to(each, shape) for each in columns]), [1, 2, 0])

    def _contenders(
        self, votes: Mapping[str, Vote], blend: Blend, n_best: tf.Tensor
    ) -> tf.Tensor | None:
        """The labels that may be among a text's `n_best`, ascending, or None for all.

        Every vote's words say the same of most of a large vocabulary's labels. Those keep one
        order for every text, so only the first few of them are in the running.
        """
        slots = [vote.slot for vote in votes.values() if vote.words is not None]
        if any(slot is None for slot in slots):
            return None
        apart = tf.add_n(slots) > 0
        constants = {
            name: Vote(None, tf.zeros(self._n_labels) if vote.constant is None else vote.constant)
            for name, vote in votes.items()
        }
        alike = tf.where(apart, -np.inf, self.standings(constants, blend))
        first = tf.math.top_k(alike, n_best).indices
        contending = tf.tensor_scatter_nd_update(apart, first[:, None], tf.ones([n_best], tf.bool))
        return tf.cast(tf.reshape(tf.where(contending), [-1]), tf.int32)
