"""The chance of a label, given the text's likely labels."""

import tensorflow as tf

from tftm.arrays import largest_in_rows, rows_of, with_values
from tftm.inference.scorer import Learned, State
from tftm.ranker.associations import SMOOTHING, Examples
from tftm.ranker.linear_stacker import shares
from tftm.ranker.signals.signal import Batch, Signal, root
from tftm.tensors.bags import Bags
from tftm.tensors.term_table import TermTable

_PARTNERS_A_LABEL = 100


class Cooccurrence(Signal):
    def __init__(self, learned: Learned) -> None:
        self._table = TermTable.of_matrix(learned.state["table"])

    @staticmethod
    def fit(examples: Examples) -> State:
        """P(the column's label | the row's label)."""
        together = examples.text_truth.T.tocsr() @ examples.text_truth
        label = rows_of(together)
        chances = together.data / (examples.label_texts[label] + SMOOTHING)
        others = with_values(together, chances * (together.indices != label))
        return {"table": largest_in_rows(others, _PARTNERS_A_LABEL)}

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        chances = tf.cast(shares(tf.cast(batch.standings, tf.float64)), tf.float32)
        likely = Bags(
            document=tf.range(tf.size(batch.shortlist)) // tf.shape(batch.shortlist)[1],
            term=tf.reshape(batch.shortlist, [-1]),
            value=tf.reshape(chances, [-1]),
            n_documents=batch.tokens.n_documents,
        )
        return [root(tf.cast(self._table.product_at(likely, labels), tf.float64))]
