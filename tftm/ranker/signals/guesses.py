"""The part of a label's margin that comes from guessed words, so that it gets its own weight."""

import tensorflow as tf

from tftm.ranker.signals.signal import Batch, Signal
from tftm.tensors.bags import Bags


class Guesses(Signal):
    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        margins = batch.weights.product_at(_guessed(batch), labels) / batch.norm
        return [tf.cast(margins, tf.float64) * presence]

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        bags = _guessed(batch)
        return bags.to_tokens(batch.weights.entries(bags, labels), batch.tokens)


def _guessed(batch: Batch) -> Bags:
    tokens = batch.tokens._replace(term=tf.where(batch.tokens.guessed, batch.tokens.term, -1))
    return Bags.of_tokens(tokens, batch.weights.n_terms)
