"""Nearly the highest P(label | word) among a text's words."""

import tensorflow as tf

from tftm.scoring.bags import Bags
from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.signals.base import Batch, WordSum, root
from tftm.scoring.scorer import Learned, State
from tftm.scoring.tables import TermTable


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
