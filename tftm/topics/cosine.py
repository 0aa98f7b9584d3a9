"""The paper's score for a label: the cosine of a text's term counts with the label's row of Φ′."""

import tensorflow as tf

from tftm.data.label_space import LabelSpace
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.term_table import TermTable
from tftm.topics.topic_model import Topics


class LabelCosines:
    """Φ′ with rows of unit length, as a sparse table plus one constant, or base, for each label."""

    def __init__(self, topics: Topics, labels: LabelSpace) -> None:
        by_label = topics.by_label(labels)
        counts, matrix = by_label.counts, by_label.phi_prime()
        norms = matrix.norms(counts)
        values = tf.math.divide_no_nan(matrix.above_base(counts), tf.gather(norms, counts.topic))
        self._table = TermTable(counts.term, counts.topic, values, counts.n_terms, counts.n_topics)
        self.n_terms, self.slot = counts.n_terms, self._table.slot
        self._base = self._base_by_slot = tf.math.divide_no_nan(matrix.base, norms)
        if self.slot is not None:  # The labels that share a slot have no counts, so one base.
            n_slots = self._table.n_slots
            self._base_by_slot = tf.math.unsorted_segment_max(self._base, self.slot, n_slots)

    def by_slot(self, bags: Bags) -> tf.Tensor:
        """Return the cosines, [texts, slots]; see `TermTable`. Stop words do not count."""
        values = tf.where(bags.term < self.n_terms, bags.value, 0.0)
        sums = self._table.product_by_slot(bags) + bags.sums(values)[:, None] * self._base_by_slot
        return tf.math.divide_no_nan(sums, bags.lengths(values)[:, None])

    def token_evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Return each token's part, [tokens, k], in its text's cosines with [texts, k] labels."""
        bags = Bags.of_tokens(tokens, self.n_terms)
        base = tf.gather(tf.gather(self._base, labels), bags.document)
        length = tf.gather(bags.lengths(bags.value), bags.document)[:, None]
        return bags.to_tokens((self._table.entries(bags, labels) + base) / length, tokens)
