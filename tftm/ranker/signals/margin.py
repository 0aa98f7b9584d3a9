"""A linear SVM's margin. Each of a label's names is one more training text."""

import tensorflow as tf

from tftm.inference.scorer import Learned, State
from tftm.ranker import margin_weights
from tftm.ranker.associations import Examples
from tftm.ranker.signals.signal import Batch, Vote, WordSum
from tftm.tensors.bags import Bags
from tftm.tensors.term_table import TermTable


class Margin(WordSum):
    n_inputs, voters = 0, ("margin",)

    def __init__(self, learned: Learned) -> None:
        self.table = TermTable.of_matrix(learned.state["weights"])  # with `scale` multiplied in
        self._scale = tf.constant(learned.state["scale"], tf.float32)  # each unit's length
        self._intercepts = tf.constant(learned.state["intercepts"], tf.float32)

    @staticmethod
    def fit(examples: Examples) -> State:
        return margin_weights.fit(examples)

    def norm(self, damped: Bags) -> tf.Tensor:
        """[texts, 1]"""
        scale = tf.gather_nd(self._scale, damped.term[:, None])
        squares = damped.sums(tf.square(damped.value * scale))
        return tf.cast(tf.sqrt(tf.cast(squares, tf.float64) + 1e-12), tf.float32)[:, None]

    def votes(self, batch: Batch) -> list[Vote]:
        sums = self.table.product_by_slot(batch.damped)
        return [Vote(sums / batch.norm, self._intercepts, self.table.slot)]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        return []  # the network has the blend, and all of its other parts
