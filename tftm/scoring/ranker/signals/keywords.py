"""How much of a label's keyword strength the text holds, and how strong its keywords are."""

import tensorflow as tf

from tftm.scoring.ranker.associations import KEYWORD_POWER, Examples
from tftm.scoring.ranker.signals.base import Batch, WordSum, root
from tftm.scoring.scorer import Learned, State
from tftm.scoring.tables import TermTable


class Keywords(WordSum):
    n_inputs = 3

    def __init__(self, learned: Learned) -> None:
        self.table = TermTable.of_matrix(learned.state["table"])
        self._strength = tf.constant(learned.state["strength"], tf.float64)

    @staticmethod
    def fit(examples: Examples) -> State:
        table = examples.features.of_units @ examples.keywords.T
        return {"table": table, "strength": examples.keyword_strength ** (1 / KEYWORD_POWER)}

    def scaled(self, batch: Batch, sums: tf.Tensor) -> tf.Tensor:
        return root(sums)

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        return [*super().inputs(batch, labels, presence), tf.gather(self._strength, labels)]
