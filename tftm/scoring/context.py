"""CFS-LDA's scorer: each topic has a list of terms, and a term counts only where it is listed."""

import tensorflow as tf

from tftm.core.answers import Choice
from tftm.scoring.bags import Bags, Tokens
from tftm.scoring.scorer import Learned, Scorer
from tftm.scoring.tables import TermTable

NO_TOPIC = -1


class ContextScorer(Scorer):
    choice = Choice(cut=0.5, least=0, most=4)

    def __init__(self, learned: Learned) -> None:
        self._table = TermTable.of_matrix(learned.topics.term_weights("none"))

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self._table.product(Bags.of_tokens(tokens, self._table.n_terms))

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        """Each score's ratio to the best: with no labels, nothing can calibrate it."""
        return tf.math.divide_no_nan(scores, tf.reduce_max(scores, 1, keepdims=True))

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Exact: a text's tokens add up to its score."""
        bags = Bags.of_tokens(tokens, self._table.n_terms)
        return bags.to_tokens(self._table.entries(bags, labels), tokens)

    def assign(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """Each token's topic, or NO_TOPIC, and the score that it and its neighbours give that.

        Every token must be a topical term. Only the topics that list a token compete for it.
        """
        own = self._table.rows(tokens.term)
        rows = tf.pad(own, [[1, 1], [0, 0]])
        document = tf.pad(tokens.document, [[1, 1]], constant_values=-1)[:, None]
        before = tf.where(document[:-2] == document[1:-1], rows[:-2], 0.0)
        after = tf.where(document[2:] == document[1:-1], rows[2:], 0.0)
        scores = tf.where(own > 0, before + own + after, 0.0)
        best = tf.reduce_max(scores, 1)
        return tf.where(best > 0, tf.argmax(scores, 1, tf.int32), NO_TOPIC), best
