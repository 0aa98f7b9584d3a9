"""Nearly the highest P(label | word) among a text's words."""

import tensorflow as tf

from tftm.inference.scorer import Learned, State
from tftm.ranker.associations import Examples
from tftm.ranker.signals.signal import Batch, WordSum, root
from tftm.tensors.bags import Bags
from tftm.tensors.term_table import TermTable


class Precision(WordSum):
    def __init__(self, learned: Learned) -> None:
        self.table = TermTable.of_matrix(learned.state["table"])

    @staticmethod
    def fit(examples: Examples) -> State:
        return {"table": examples.features.of_units @ examples.precisions.T}

    def bags(self, batch: Batch) -> Bags:
        return batch.damped._replace(value=tf.ones_like(batch.damped.value))

    def scaled(self, batch: Batch, sums: tf.Tensor) -> tf.Tensor:
        return root(root(sums))  # undoes KEYWORD_POWER
