"""Inferring the topic proportions θ of new texts, with Φ fixed.

Expected counts replace Gibbs draws, so a text always gets the same answer.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.sampling.problem import TopicTerms
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.term_table import TermTable
from tftm.topics.main_topic import MainTopicPrior, main_topic_log_odds, main_topic_strength
from tftm.topics.weighting import phi

_ROUNDS = 40  # The fixed-point update runs this many times.
_BLOCK_SIZE = 16  # A document's entries are padded to a multiple of this.


class Dependencies(NamedTuple):
    """Dependency-LDA's topics over labels (Rubin et al. 2012)."""

    psi: np.ndarray  # [chains, label topics, topics]
    strength: float  # η, the total that the label topics add to a text's prior
    prior: float  # G, a new text's prior, shared among the label topics


class ProportionEstimator:
    """Estimates θ by fixed-point iteration, in TensorFlow ops that can be traced and exported."""

    def __init__(
        self,
        counts: TopicTerms,
        beta: float,
        alpha: float | np.ndarray,
        dependencies: Dependencies | None = None,
        guide: MainTopicPrior | None = None,
    ) -> None:
        """`alpha` is a new text's prior for one topic, or for each."""
        self.n_terms, self.n_topics = counts.n_terms, counts.n_topics
        matrix = phi(counts, beta)
        self._base = matrix.base
        values = matrix.above_base(counts)
        self._table = TermTable(counts.term, counts.topic, values, self.n_terms, self.n_topics)
        self._alpha = tf.constant(np.broadcast_to(alpha, self.n_topics), tf.float32)
        self.dependencies, self._guide = dependencies, guide

    def likelihoods(self, terms: tf.Tensor) -> tf.Tensor:
        """Return Φ's columns for these terms, as [len(terms), topics]."""
        return self._table.rows(terms) + self._base

    def infer(self, bags: Bags, vectors: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        """Return expected counts n and priors α′, [documents, topics], averaged over chains."""
        # Each block holds entries of one document, so a round is two batched matrix products.
        lengths = bags.sums(tf.ones_like(bags.term))
        n_blocks = (lengths + _BLOCK_SIZE - 1) // _BLOCK_SIZE
        shifts = tf.cumsum(n_blocks * _BLOCK_SIZE - lengths, exclusive=True)
        places = (tf.range(tf.size(bags.term)) + tf.gather(shifts, bags.document))[:, None]
        term, value = (
            tf.scatter_nd(places, column, [tf.reduce_sum(n_blocks) * _BLOCK_SIZE])
            for column in (bags.term, bags.value)
        )
        owner = tf.repeat(tf.range(bags.n_documents), n_blocks)
        blocks = bags._replace(document=owner, value=tf.reshape(value, [-1, 1, _BLOCK_SIZE]))
        likelihoods = tf.reshape(self.likelihoods(term), [-1, _BLOCK_SIZE, self.n_topics])
        psi_by_chain = (
            [None] if self.dependencies is None else map(tf.constant, self.dependencies.psi)
        )
        alpha = self._alpha + self._main_topic_tokens(blocks, likelihoods, vectors)
        chains = [self._iterate(blocks, likelihoods, alpha, psi) for psi in psi_by_chain]
        counts, priors = (sum(parts) / len(chains) for parts in zip(*chains, strict=True))
        return counts, priors

    def proportions(self, tokens: Tokens) -> tf.Tensor:
        """Return θ, [documents, topics]."""
        return normalised(tf.add(*self.infer(Bags.of_tokens(tokens, self.n_terms), tokens.vector)))

    def completion(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """Hide every second known token, and predict those from the others.

        Return each document's log-likelihood and number of hidden tokens. A text's vector would
        leak the hidden tokens, so it is not used.
        """
        known = tf.where((tokens.term >= 0) & (tokens.term < self.n_terms))[:, 0]
        term, document = tf.gather(tokens.term, known), tf.gather(tokens.document, known)
        odd = (tf.range(tf.size(term)) - tf.searchsorted(document, document)) % 2 == 1
        seen, hidden = (
            Tokens(tf.where(half, term, -1), document, tokens.n_documents) for half in (~odd, odd)
        )
        bags = Bags.of_tokens(hidden, self.n_terms)
        joint = tf.gather(self.proportions(seen), bags.document) * self.likelihoods(bags.term)
        log_probabilities = tf.math.log(tf.reduce_sum(joint, 1))
        return bags.sums(bags.value * log_probabilities), bags.sums(bags.value)

    def _main_topic_tokens(
        self, bags: Bags, likelihoods: tf.Tensor, vectors: tf.Tensor | None
    ) -> tf.Tensor | float:
        """Return what each document's prior gains, shared by the main topic's probabilities."""
        if self._guide is None:
            return 0.0
        # In float64, so that a text gets the same answer in any batch.
        values = tf.cast(bags.value, tf.float64)
        logs = tf.math.log(tf.cast(likelihoods, tf.float64))
        word_log_likelihood = bags.sums(tf.squeeze(values @ logs, 1))
        lengths, vector_log_odds = bags.sums(tf.reduce_sum(values, [1, 2])), None
        if vectors is not None and self._guide.centres is not None:
            vector_log_odds = self._guide.vector_log_odds(tf.cast(vectors, tf.float64))
        probabilities = tf.nn.softmax(
            main_topic_log_odds(word_log_likelihood, vector_log_odds, lengths, tf)
        )
        return tf.cast(main_topic_strength(lengths)[:, None] * probabilities, tf.float32)

    def _iterate(
        self, bags: Bags, likelihoods: tf.Tensor, alpha: tf.Tensor, psi: tf.Tensor | None
    ) -> tuple:
        """Return the expected counts and the prior, for one chain's label topics `psi` if any."""

        def improve(
            number: tf.Tensor, counts: tf.Tensor, prior: tf.Tensor, mixture: tf.Tensor
        ) -> tuple:
            weights = counts + prior
            token_probabilities = tf.matmul(
                tf.gather(weights[:, None], bags.document), likelihoods, adjoint_b=True
            )
            ratios = tf.matmul(bags.value / token_probabilities, likelihoods)
            counts = weights * bags.sums(tf.squeeze(ratios, 1))
            if psi is not None and self.dependencies is not None:
                # Each word's label is a token of the label topics, which then set the prior.
                explained = tf.math.divide_no_nan(counts, mixture @ psi)
                used = mixture * tf.matmul(explained, psi, transpose_b=True)
                mixture = normalised(used + self.dependencies.prior / psi.shape[0])
                prior = self.dependencies.strength * (mixture @ psi) + alpha
            return number + 1, counts, prior, mixture

        counts = tf.zeros([bags.n_documents, self.n_topics])
        mixture = normalised(tf.ones([bags.n_documents, 1 if psi is None else psi.shape[0]]))
        start = (0, counts, counts + alpha, mixture)
        return tuple(tf.while_loop(lambda number, *_: number < _ROUNDS, improve, start)[1:3])


def normalised(rows: tf.Tensor) -> tf.Tensor:
    return tf.math.divide_no_nan(rows, tf.reduce_sum(rows, 1, keepdims=True))
