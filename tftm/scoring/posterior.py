"""Scorers that rest on a text's inferred topics."""

import tensorflow as tf

from tftm.core.answers import Choice
from tftm.scoring.bags import Bags, Tokens
from tftm.scoring.inference import normalised
from tftm.scoring.relative import RelativeScorer
from tftm.scoring.scorer import Learned


class PosteriorScorer(RelativeScorer):
    """A label's share of the words, averaged with its share of Dependency-LDA's prior if any."""

    def __init__(self, learned: Learned) -> None:
        super().__init__(learned)
        self._inference, self._labels = learned.topics.inference, learned.labels
        self.floats_a_token = 2 * learned.topics.counts.n_topics

    def scores(self, tokens: Tokens) -> tf.Tensor:
        counts, prior = self._inference.infer(Bags.of_tokens(tokens, self._inference.n_terms))
        if self._inference.dependencies is None:
            return self._by_label(normalised(counts))
        return self._by_label(normalised(counts) + normalised(prior)) / 2

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """The share of the text that each token gives to the label."""
        bags = Bags.of_tokens(tokens, self._inference.n_terms)
        weights = tf.gather(tf.add(*self._inference.infer(bags, tokens.vector)), bags.document)
        shares = self._by_label(normalised(weights * self._inference.likelihoods(bags.term)))
        shares = tf.gather(shares, tf.gather(labels, bags.document), batch_dims=1)
        lengths = tf.gather(bags.sums(bags.value), bags.document)
        return bags.to_tokens(shares / lengths[:, None], tokens)

    def _by_label(self, by_topic: tf.Tensor) -> tf.Tensor:
        owners, n_labels = self._labels.label_of_topic, len(self._labels)
        if len(owners) == n_labels:
            return by_topic
        return tf.transpose(tf.math.unsorted_segment_sum(tf.transpose(by_topic), owners, n_labels))


class ProportionScorer(PosteriorScorer):
    """For LDA: θ itself."""

    def __init__(self, learned: Learned) -> None:
        super().__init__(learned)
        self.choice = Choice(cut=0.25, least=1, most=4)
        self.reads_any_word = learned.topics.reads_vectors

    def scores(self, tokens: Tokens) -> tf.Tensor:
        return self._inference.proportions(tokens)

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        return scores
