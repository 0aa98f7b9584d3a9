"""How many topical words the text has."""

import tensorflow as tf

from tftm.ranker.signals.signal import Batch, Signal


class TextLength(Signal):
    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        return [tf.math.log(batch.length) / 10]
