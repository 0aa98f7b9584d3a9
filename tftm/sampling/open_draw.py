"""The draw for documents that may use every topic.

Topics form a grid of groups × lanes. Adding the groups' rows, which vectorises, gives each lane's
weight. A first draw picks a lane, and a second picks among that lane's few topics.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.compiling import barrier, single_threaded
from tftm.sampling.primitives import (
    Counts,
    Priors,
    conditional,
    conditional_without,
    fork,
    gather_counts,
    pick,
    topic_scale,
)

_MAX_TOPICS_IN_ONE_GROUP = 24  # up to this many topics form a single group


def topic_grid(n_topics: int) -> tuple[int, int]:
    """Return the numbers of groups and of lanes, which come in eights.

    Topics that only fill out the grid are never drawn.
    """
    if n_topics <= _MAX_TOPICS_IN_ONE_GROUP:
        return 1, math.ceil(n_topics / 8) * 8
    lanes = 16 if n_topics <= 256 else 32 if n_topics <= 1024 else 64
    return math.ceil(n_topics / lanes), lanes


class OpenBlocks(NamedTuple):
    """One block, or a stack of them. A token's assignment is its topic."""

    weight: tf.Tensor  # [tokens] 0 for padding
    term: tf.Tensor  # [tokens] row of the counts by term
    document: tf.Tensor  # [tokens] row of the counts by document
    shard: tf.Tensor  # [] row of the counts by topic

    def places(self, assigned: tf.Tensor, priors: Priors) -> Counts:
        """Return the indices of the three counts that each token's assignment adds to."""
        width = priors.beta_total.shape[0]
        return Counts(*(row * width + assigned for row in (self.term, self.document, self.shard)))

    def draw(
        self, old: tf.Tensor, held: tf.Tensor, counts: Counts, priors: Priors, key: tf.Tensor
    ) -> tf.Tensor:
        """Draw new topics. `held` is what each token's `old` topic adds to the counts."""
        block, groups = OpenBlocks(*map(barrier, self)), self._groups(counts, priors)
        gathered = gather_counts(counts, block.places(old, priors))
        staying = barrier(conditional_without(held, gathered, priors.at(old)))
        lanes = groups[0].scale.shape[0]
        # Without the barrier, XLA would make the range in 64 bits and compare half as many at once.
        topics = tf.split(barrier(tf.range(len(groups) * lanes)), len(groups))

        def others_in(number: int) -> tf.Tensor:
            # Zeroing a factor, not the product, lets the CPU multiply and add up in one step.
            phi, theta = groups[number].factors(block)
            return phi * tf.where(old[:, None] == topics[number], 0.0, theta)

        staying_by_lane = tf.where((old % lanes)[:, None] == topics[0], staying[:, None], 0.0)
        lane = pick(
            _lane_sums([staying_by_lane, *map(others_in, range(len(groups)))]), fork(key, 0)
        )
        if len(groups) == 1:
            return lane
        rates = [
            tf.where(old == number * lanes + lane, staying, group.rate(block, lane))
            for number, group in enumerate(groups)
        ]
        return pick(rates, fork(key, 1)) * lanes + lane

    def mass(self, counts: Counts, priors: Priors) -> tf.Tensor:
        """Return Σ_c (n_dc + α) Φ_cw for each token."""
        block, groups = OpenBlocks(*map(barrier, self)), self._groups(counts, priors)
        return sum(_lane_sums(tf.multiply(*group.factors(block)) for group in groups))

    def _groups(self, counts: Counts, priors: Priors) -> list[_Group]:
        width = priors.beta_total.shape[0]
        by_term, by_document, by_shard = (tf.reshape(table, [-1, width]) for table in counts)
        scale = barrier(topic_scale(tf.gather(by_shard, self.shard), priors))
        columns = (by_term, by_document, scale, barrier(priors.beta * scale))
        lanes = topic_grid(width)[1]

        def group(topics: slice) -> _Group:
            return _Group._make([*(table[..., topics] for table in columns), priors.at(topics)])

        return [group(slice(first, first + lanes)) for first in range(0, width, lanes)]


class _Group(NamedTuple):
    """One group's columns of the tables.

    XLA reads them in place and adds the groups up as it goes, whereas it would store a gather of
    whole rows.
    """

    by_term: tf.Tensor
    by_document: tf.Tensor
    scale: tf.Tensor
    min_phi: tf.Tensor  # of a term with no count
    priors: Priors

    def factors(self, block: OpenBlocks) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the term's and the document's factor of `conditional`, each [tokens, lanes]."""
        by_term = tf.cast(tf.gather(self.by_term, block.term), tf.float32)
        by_document = tf.cast(tf.gather(self.by_document, block.document), tf.float32)
        return by_term * self.scale + self.min_phi, by_document + self.priors.alpha

    def rate(self, block: OpenBlocks, lane: tf.Tensor) -> tf.Tensor:
        """Return each token's conditional for the topic in its chosen `lane`."""
        by_term = tf.gather_nd(self.by_term, tf.stack([block.term, lane], 1))
        by_document = tf.gather_nd(self.by_document, tf.stack([block.document, lane], 1))
        return conditional(by_term, by_document, tf.gather(self.scale, lane), self.priors.at(lane))


def _lane_sums(by_group: Iterable[tf.Tensor]) -> list[tf.Tensor]:
    return tf.unstack(single_threaded(sum(by_group)), axis=1)
