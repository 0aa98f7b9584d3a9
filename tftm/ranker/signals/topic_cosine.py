"""The cosine of a text's term counts with the label's row of Φ′."""

import tensorflow as tf

from tftm.inference.scorer import Learned
from tftm.ranker.signals.signal import Batch, Signal, Vote, vote_and_gap
from tftm.topics.cosine import CosineScorer


class TopicCosine(Signal):
    n_inputs, voters = 2, ("topic_cosine",)

    def __init__(self, learned: Learned) -> None:
        self._cosine = CosineScorer(learned)

    def votes(self, batch: Batch) -> list[Vote]:
        return [Vote(self._cosine.cosines(batch.counts), slot=self._cosine.slot)]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        return vote_and_gap(batch, "topic_cosine", labels, presence)

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        return self._cosine.evidence(batch.tokens, labels)
