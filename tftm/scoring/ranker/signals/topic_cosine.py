"""The cosine of a text's term counts with the label's row of Φ′."""

import tensorflow as tf

from tftm.scoring.cosine import CosineScorer
from tftm.scoring.ranker.signals.base import Batch, Vote, WordSum, own
from tftm.scoring.scorer import Learned


class TopicCosine(WordSum):
    voters = ("topic_cosine",)

    def __init__(self, learned: Learned) -> None:
        self._cosine, self._n_topical = CosineScorer(learned), learned.topics.counts.n_terms

    def votes(self, batch: Batch) -> list[Vote]:
        return [Vote(self._cosine.cosines(batch.counts.only(batch.counts.term < self._n_topical)))]

    def sums(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        return own(batch.votes["topic_cosine"].words, labels)

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        return self._cosine.evidence(batch.tokens, labels)
