"""The paper's scorer: the cosine of a text's term counts with each row of Φ′."""

import tensorflow as tf

from tftm.scoring.bags import Bags, Tokens
from tftm.scoring.relative import RelativeScorer
from tftm.scoring.scorer import Learned
from tftm.scoring.tables import TermTable


class CosineScorer(RelativeScorer):
    def __init__(self, learned: Learned) -> None:
        super().__init__(learned)
        by_label = learned.topics.by_label(learned.labels)
        counts, matrix = by_label.counts, by_label.phi_prime()
        norms = matrix.norms(counts)
        self._base = tf.math.divide_no_nan(matrix.base, norms)
        values = tf.math.divide_no_nan(matrix.above_base(counts), tf.gather(norms, counts.topic))
        self._table = TermTable(counts.term, counts.topic, values, counts.n_terms, counts.n_topics)

    def cosines(self, bags: Bags) -> tf.Tensor:
        """[documents, topics], for bags of topical terms with any values."""
        bags = _unit_length(bags)
        return self._table.product(bags) + bags.sums(bags.value)[:, None] * self._base

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self.cosines(Bags.of_tokens(tokens, self._table.n_terms))

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Exact: a text's tokens add up to its cosine."""
        bags = Bags.of_tokens(tokens, self._table.n_terms)
        base = tf.gather(tf.gather(self._base, labels), bags.document)
        share = _unit_length(bags).value / bags.value
        return bags.to_tokens((self._table.entries(bags, labels) + base) * share[:, None], tokens)


def _unit_length(bags: Bags) -> Bags:
    # In float64, since float32 roots differ in the last bit with a text's place in the batch.
    lengths = tf.sqrt(bags.sums(tf.square(tf.cast(bags.value, tf.float64))))
    return bags._replace(value=bags.value / tf.gather(tf.cast(lengths, tf.float32), bags.document))
