"""The draw for documents that may use every topic.

Topics form a grid of groups × lanes. Adding the groups' rows, which vectorises, gives each lane's
weight. A first draw picks a lane, and a second picks among that lane's few topics.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.primitives import (
    Counts,
    Priors,
    conditional,
    conditional_without,
    fork,
    gather_counts,
    once,
    topic_scale,
    uniforms,
)


def topic_grid(n_topics: int) -> tuple[int, int]:
    """Groups and lanes. Topics that only fill the grid are never drawn."""
    lanes = 8 if n_topics <= 24 else 16 if n_topics <= 256 else 32
    return math.ceil(n_topics / lanes), lanes


class OpenBlocks(NamedTuple):
    """One block, or a stack of them. A token's assignment is its topic."""

    weight: tf.Tensor  # [tokens] 0 for padding
    term: tf.Tensor  # [tokens] row of the counts by term
    document: tf.Tensor  # [tokens] row of the counts by document

    def places(self, assigned: tf.Tensor, counts: Counts) -> Counts:
        width = counts.by_topic.shape[0]
        return Counts(self.term * width + assigned, self.document * width + assigned, assigned)

    def draw(
        self, old: tf.Tensor, held: tf.Tensor, counts: Counts, priors: Priors, key: tf.Tensor
    ) -> tf.Tensor:
        groups, lanes = topic_grid(counts.by_topic.shape[0])
        scale = once(topic_scale(counts.by_topic, priors))
        gathered = gather_counts(counts, self.places(old, counts))
        staying = once(conditional_without(held, gathered, priors.at(old)))

        is_old = old[:, None] == tf.range(groups * lanes)
        rates = tf.where(is_old, staying[:, None], self._rates(counts, scale, priors))
        lane = _pick(tf.unstack(_lane_sums(rates), axis=1), fork(key, 0))

        def rate(topic: tf.Tensor) -> tf.Tensor:
            places = self.places(topic, counts)
            by_term, by_document = map(tf.gather, counts[:2], places[:2])
            moving = conditional(by_term, by_document, tf.gather(scale, topic), priors.at(topic))
            return tf.where(topic == old, staying, moving)

        group = _pick([rate(group * lanes + lane) for group in range(groups)], fork(key, 1))
        return group * lanes + lane

    def mass(self, counts: Counts, priors: Priors) -> tf.Tensor:
        """For each token, Σ_c (n_dc + α) Φ_cw."""
        rates = self._rates(counts, once(topic_scale(counts.by_topic, priors)), priors)
        return sum(tf.unstack(_lane_sums(rates), axis=1))

    def _rates(self, counts: Counts, scale: tf.Tensor, priors: Priors) -> tf.Tensor:
        by_term = tf.gather(tf.reshape(counts.by_term, [-1, scale.shape[0]]), self.term)
        by_document = tf.gather(tf.reshape(counts.by_document, [-1, scale.shape[0]]), self.document)
        return conditional(by_term, by_document, scale, priors)


def _lane_sums(rates: tf.Tensor) -> tf.Tensor:
    groups, _ = topic_grid(rates.shape[1])
    if groups <= 3:  # XLA leaves short fused rows scalar
        rates = once(rates)
    return once(sum(tf.split(rates, groups, axis=1)))


def _pick(weights: list[tf.Tensor], key: tf.Tensor) -> tf.Tensor:
    """An index in proportion to `weights`. Unrolled, since `cumsum` is several times slower."""
    *below, total = accumulate(weights)
    target = once(uniforms(total.shape[0], key)) * total
    passed = (tf.cast(bound < target, tf.int32) for bound in below)
    return once(sum(passed, tf.zeros(total.shape, tf.int32)))
