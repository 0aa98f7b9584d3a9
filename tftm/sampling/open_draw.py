"""The draw for documents that may use every topic.

Topics form a grid of groups × lanes. Adding the groups' rows, which vectorises, gives each lane's
weight. A first draw picks a lane, and a second picks among that lane's few topics.
"""

import math
from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.primitives import (
    Counts,
    Priors,
    barrier,
    conditional,
    conditional_without,
    fork,
    gather_counts,
    pick,
    single_threaded,
    topic_scale,
)

_SHORT_ROW = 24


def topic_grid(n_topics: int) -> tuple[int, int]:
    """Groups and lanes. Topics that only fill the grid are never drawn."""
    lanes = 8 if n_topics <= _SHORT_ROW else 16 if n_topics <= 256 else 32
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
        block = OpenBlocks(*map(barrier, self))
        scale = barrier(topic_scale(counts.by_topic, priors))
        gathered = gather_counts(counts, block.places(old, counts))
        staying = barrier(conditional_without(held, gathered, priors.at(old)))

        is_old = old[:, None] == tf.range(groups * lanes)
        rates = _kept(tf.where(is_old, staying[:, None], block.rates(counts, scale, priors)))
        lane = pick(_lane_sums(rates), fork(key, 0))

        def rate(topic: tf.Tensor) -> tf.Tensor:
            if _is_short(rates):
                return tf.gather(
                    tf.reshape(rates, [-1]), tf.range(topic.shape[0]) * rates.shape[1] + topic
                )
            by_term, by_document = map(tf.gather, counts[:2], block.places(topic, counts)[:2])
            moving = conditional(by_term, by_document, tf.gather(scale, topic), priors.at(topic))
            return tf.where(topic == old, staying, moving)

        group = pick([rate(group * lanes + lane) for group in range(groups)], fork(key, 1))
        return group * lanes + lane

    def mass(self, counts: Counts, priors: Priors) -> tf.Tensor:
        """For each token, Σ_c (n_dc + α) Φ_cw."""
        scale = barrier(topic_scale(counts.by_topic, priors))
        return sum(_lane_sums(_kept(OpenBlocks(*map(barrier, self)).rates(counts, scale, priors))))

    def rates(self, counts: Counts, scale: tf.Tensor, priors: Priors) -> tf.Tensor:
        by_term = tf.gather(tf.reshape(counts.by_term, [-1, scale.shape[0]]), self.term)
        by_document = tf.gather(tf.reshape(counts.by_document, [-1, scale.shape[0]]), self.document)
        return conditional(by_term, by_document, scale, priors)


def _is_short(rates: tf.Tensor) -> bool:
    return rates.shape[1] <= _SHORT_ROW


def _kept(rates: tf.Tensor) -> tf.Tensor:
    """Short rows are stored. Long ones are cheaper to add up as they are computed."""
    return single_threaded(rates) if _is_short(rates) else rates


def _lane_sums(rates: tf.Tensor) -> list[tf.Tensor]:
    sums = sum(tf.split(rates, topic_grid(rates.shape[1])[0], axis=1))
    return tf.unstack(sums if _is_short(rates) else single_threaded(sums), axis=1)
