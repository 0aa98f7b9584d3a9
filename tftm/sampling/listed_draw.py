"""The draw for documents that each list their own candidate topics.

A token's candidates are cut into bundles of a few, and a block holds its tokens' bundles end to
end, so a document with 200 labels pads no other. Each bundle picks one of its candidates, and gets
an exponential waiting time whose rate is their total conditional. A token's earliest bundle wins:
exactly a draw from the conditional.
"""

from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.compiling import barrier, single_threaded
from tftm.sampling.primitives import (
    Counts,
    Priors,
    conditional_without,
    fork,
    gather_counts,
    negative_log,
    pick,
    uniforms,
)


class ListedBlocks(NamedTuple):
    """One block of tokens with listed candidates, or a stack of such blocks.

    Every bundle's first candidate comes first, then every second one, and so on. A token's
    assignment is the index of its candidate in that order.
    """

    weight: tf.Tensor  # [tokens] 0 for padding
    token: tf.Tensor  # [bundles] past the last token for padding, which a scatter then drops
    slot: tf.Tensor  # [bundles] where its candidates' run begins in the counts by document
    pair: tf.Tensor  # [candidates] place in the counts by term
    topic: tf.Tensor  # [candidates] place in the counts by topic; -1 for padding

    def places(self, assigned: tf.Tensor, priors: Priors) -> Counts:
        """Return the indices of the three counts that each token's assignment adds to."""
        size = self.token.shape[0]
        rank = sum(tf.cast(assigned >= start, tf.int32) for start in self._rank_starts()[1:])
        picks = ((self.pair, assigned), (self.slot, assigned - rank * size), (self.topic, assigned))
        pair, slot, topic = (tf.cast(tf.gather(*pick_from), tf.int32) for pick_from in picks)
        return Counts(pair, slot + rank, topic)

    def draw(
        self, old: tf.Tensor, held: tf.Tensor, counts: Counts, priors: Priors, key: tf.Tensor
    ) -> tf.Tensor:
        """Draw new assignments. `held` is what each token's `old` one adds to the counts."""
        size = self.token.shape[0]
        rates = self._rates(tf.scatter_nd(old[:, None], held, self.pair.shape), counts, priors)
        picked = pick(rates, fork(key, 0)) * size + tf.range(size)
        waits = single_threaded(negative_log(uniforms(size, fork(key, 1))) / sum(rates))
        # Positive floats sort as their bits do, so one minimum finds the time and its owner.
        entries = tf.bitwise.left_shift(tf.cast(tf.bitcast(waits, tf.int32), tf.int64), 32)
        entries |= tf.cast(picked, tf.int64)
        latest = tf.fill(old.shape, tf.constant(0x7FFFFFFF << 32, tf.int64))
        return tf.cast(tf.tensor_scatter_nd_min(latest, self._owners(), entries), tf.int32)

    def mass(self, counts: Counts, priors: Priors) -> tf.Tensor:
        """Return Σ_c (n_dc + α) Φ_cw for each token."""
        return tf.scatter_nd(self._owners(), sum(self._rates(0, counts, priors)), self.weight.shape)

    def _rank_starts(self) -> range:
        return range(0, self.pair.shape[0], self.token.shape[0])

    def _owners(self) -> tf.Tensor:
        return tf.cast(self.token, tf.int32)[:, None]

    def _rates(
        self, own_weight: tf.Tensor | int, counts: Counts, priors: Priors
    ) -> list[tf.Tensor]:
        """Return the conditionals of the bundles' first candidates, their second, and so on."""
        slot = tf.cast(self.slot, tf.int32)
        slots = tf.concat([slot + rank for rank in range(len(self._rank_starts()))], 0)
        places = Counts(self.pair, barrier(slots), tf.cast(self.topic, tf.int32))
        if priors.alpha.shape.rank:
            priors = priors._replace(
                alpha=single_threaded(tf.gather(priors.alpha, places.by_document))
            )
        rates = conditional_without(own_weight, gather_counts(counts, places), priors)
        rates = single_threaded(tf.where(self.topic >= 0, rates, 0.0))
        return tf.split(rates, len(self._rank_starts()))
