"""The paper's scorer: the cosine of a text's term counts with each row of Φ′."""

import tensorflow as tf

from tftm.inference.scorer import Learned
from tftm.inference.topic_scorers import RelativeScorer
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.term_table import TermTable, in_columns


class CosineScorer(RelativeScorer):
    def __init__(self, learned: Learned) -> None:
        super().__init__(learned)
        by_label = learned.topics.by_label(learned.labels)
        counts, matrix = by_label.counts, by_label.phi_prime()
        norms = matrix.norms(counts)
        values = tf.math.divide_no_nan(matrix.above_base(counts), tf.gather(norms, counts.topic))
        self._table = TermTable(counts.term, counts.topic, values, counts.n_terms, counts.n_topics)
        self.slot = self._table.slot
        self._base = self._base_by_slot = tf.math.divide_no_nan(matrix.base, norms)
        if self.slot is not None:  # Topics with no counts all have the same base.
            n_slots = self._table.n_slots
            self._base_by_slot = tf.math.unsorted_segment_max(self._base, self.slot, n_slots)

    def cosines(self, bags: Bags) -> tf.Tensor:
        """[documents, slots], for bags with any values. Only topical terms count."""
        values = tf.where(bags.term < self._table.n_terms, bags.value, 0.0)
        sums = self._table.product_by_slot(bags) + bags.sums(values)[:, None] * self._base_by_slot
        return tf.math.divide_no_nan(sums, bags.lengths(values)[:, None])

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return in_columns(self.cosines(Bags.of_tokens(tokens, self._table.n_terms)), self.slot)

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Exact: a text's tokens add up to its cosine."""
        bags = Bags.of_tokens(tokens, self._table.n_terms)
        base = tf.gather(tf.gather(self._base, labels), bags.document)
        length = tf.gather(bags.lengths(bags.value), bags.document)[:, None]
        return bags.to_tokens((self._table.entries(bags, labels) + base) / length, tokens)
