"""The share of a text's words that the model knows."""

import tensorflow as tf

from tftm.ranker.signals.signal import Batch, Signal


class KnownShare(Signal):
    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        return [tf.cast(batch.tokens.known_share(), tf.float64)[:, None]]
