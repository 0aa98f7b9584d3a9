"""The mean log ratio of the label's Φ, mixed with the corpus's distribution, to the latter."""

import numpy as np
import tensorflow as tf

from tftm.inference.scorer import Learned
from tftm.ranker.signals.signal import Batch, WordSum
from tftm.tensors.term_table import TermTable


class TopicRatio(WordSum):
    def __init__(self, learned: Learned) -> None:
        counts = learned.topics.by_label(learned.labels).counts
        term, topic, count, _, totals = (np.asarray(part) for part in counts)
        overall = (np.bincount(term, count) + 0.5) / totals.sum(dtype=np.float64).clip(1e-9)
        ratios = np.log1p(0.5 * count / totals[topic].clip(1e-9) / overall[term])
        values = tf.constant(ratios, tf.float32)
        self.table = TermTable(counts.term, counts.topic, values, counts.n_terms, counts.n_topics)

    def scaled(self, batch: Batch, sums: tf.Tensor) -> tf.Tensor:
        return sums / batch.length
