"""The draw for documents that each list their own candidate topics.

A block holds its tokens' candidates end to end, so a document with 200 labels costs 200 entries
a token and pads no other. Each candidate gets an exponential waiting time whose rate is its
conditional, and a token's earliest candidate wins: exactly a draw from the conditional.
"""

from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.primitives import (
    Counts,
    Priors,
    conditional_without,
    exponentials,
    gather_counts,
    once,
)


class ListedBlocks(NamedTuple):
    """One block, or a stack of them. A token's assignment is its candidate's place in the block."""

    weight: tf.Tensor  # [tokens] 0 for padding
    token: tf.Tensor  # [candidates] past the last token for padding, which a scatter then drops
    pair: tf.Tensor  # [candidates] place in the counts by term
    slot: tf.Tensor  # [candidates] place in the counts by document
    topic: tf.Tensor  # [candidates]

    def places(self, assigned: tf.Tensor, counts: Counts) -> Counts:
        columns = (self.pair, self.slot, self.topic)
        return Counts(*(tf.cast(tf.gather(column, assigned), tf.int32) for column in columns))

    def draw(
        self, old: tf.Tensor, held: tf.Tensor, counts: Counts, priors: Priors, key: tf.Tensor
    ) -> tf.Tensor:
        size = self.pair.shape[0]
        own = tf.scatter_nd(old[:, None], held, [size])
        waits = exponentials(size, key) / self._rates(own, counts, priors)
        # Positive floats sort as their bits do, so one minimum finds the time and its owner.
        entries = tf.bitwise.left_shift(tf.cast(tf.bitcast(waits, tf.int32), tf.int64), 32)
        entries |= tf.range(size, dtype=tf.int64)
        latest = tf.fill(old.shape, tf.constant(0x7FFFFFFF << 32, tf.int64))
        return tf.cast(tf.tensor_scatter_nd_min(latest, self._owners(), entries), tf.int32)

    def mass(self, counts: Counts, priors: Priors) -> tf.Tensor:
        """For each token, Σ_c (n_dc + α) Φ_cw."""
        return tf.scatter_nd(self._owners(), self._rates(0, counts, priors), self.weight.shape)

    def _owners(self) -> tf.Tensor:
        return tf.cast(self.token, tf.int32)[:, None]

    def _rates(self, own: tf.Tensor | int, counts: Counts, priors: Priors) -> tf.Tensor:
        places = Counts(self.pair, self.slot, tf.cast(self.topic, tf.int32))
        priors = priors.at(self.slot)
        priors = priors._replace(alpha=once(priors.alpha))
        return conditional_without(own, gather_counts(counts, places), priors)
