"""Two signals from the topic model. The sampler has fitted that, so they learn nothing more."""

import numpy as np
import tensorflow as tf

from tftm.data.label_space import LabelSpace
from tftm.ranker.signals.signal import (
    BaseScore,
    Features,
    NoParams,
    ShortlistedBatch,
    Signal,
    TextBatch,
    score_and_gap,
    table_evidence,
    value_and_gap,
)
from tftm.tensors.term_table import TermTable
from tftm.topics.cosine import LabelCosines
from tftm.topics.topic_model import Topics


class TopicCosine(Signal[NoParams]):
    """The cosine of the text's term counts with the label's row of Φ′."""

    score_names = ("topic_cosine",)

    def __init__(self, params: NoParams, topics: Topics, labels: LabelSpace) -> None:
        self._cosines = LabelCosines(topics, labels)

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        cosines = self._cosines.by_slot(batch.counts)
        return {"topic_cosine": BaseScore(cosines, slot=self._cosines.slot)}

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        return score_and_gap("topic_cosine", batch, labels, scale)

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        return self._cosines.token_evidence(batch.tokens, labels)


class TopicRatio(Signal[NoParams]):
    """The mean over the text's words of log(1 + P(word | label) / 2 P(word)).

    That is the query likelihood of information retrieval, with Jelinek-Mercer smoothing.
    """

    def __init__(self, params: NoParams, topics: Topics, labels: LabelSpace) -> None:
        counts = topics.by_label(labels).counts
        term, topic, count, _, totals = (np.asarray(part) for part in counts)
        in_corpus = (np.bincount(term, count) + 0.5) / totals.sum(dtype=np.float64).clip(1e-9)
        log_ratios = np.log1p(0.5 * count / totals[topic].clip(1e-9) / in_corpus[term])
        values = tf.constant(log_ratios, tf.float32)
        self._table = TermTable(counts.term, counts.topic, values, counts.n_terms, counts.n_topics)

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        sums = BaseScore(self._table.product_by_slot(batch.sublinear), slot=self._table.slot)

        def mean(labels: tf.Tensor) -> tf.Tensor:
            return sums.text_part(labels) / batch.content_weight

        return value_and_gap("topic_ratio", mean, batch, labels, scale)

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        return table_evidence(self._table, batch.sublinear, batch, labels)
