"""How much of a label's keyword strength the text holds, and how strong its keywords are."""

import tensorflow as tf

from tftm.inference.scorer import Learned, State
from tftm.ranker.associations import KEYWORD_POWER, Examples
from tftm.ranker.signals.signal import Batch, Vote, WordSum, root, vote_and_gap
from tftm.tensors.term_table import TermTable
from tftm.topics.weighting import in_float64


class Keywords(WordSum):
    n_inputs, voters = 3, ("keywords",)

    def __init__(self, learned: Learned) -> None:
        self.table = TermTable.of_matrix(learned.state["table"])
        self._strength = tf.constant(learned.state["strength"], tf.float64)

    @staticmethod
    def fit(examples: Examples) -> State:
        table = examples.features.of_units @ examples.keywords.T
        return {"table": table, "strength": examples.keyword_strength ** (1 / KEYWORD_POWER)}

    def votes(self, batch: Batch) -> list[Vote]:
        sums = self.table.product_by_slot(batch.damped)
        return [Vote(in_float64(root, sums), slot=self.table.slot)]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        strength = tf.gather(self._strength, labels)
        return [*vote_and_gap(batch, "keywords", labels, presence), strength]
