"""Topic proportions of new texts, with Φ fixed.

Expected counts stand in for draws, so a text always gets the same answer.
"""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tftm.sampling.problem import TopicTerms
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.term_table import TermTable
from tftm.topics.main_topic import Guide, log_odds, prior_tokens
from tftm.topics.weighting import phi

ROUNDS = 40
_SLAB = 16


class Dependencies(NamedTuple):
    """Dependency-LDA's topics over labels (Rubin et al. 2012)."""

    psi: np.ndarray  # [chains, label topics, topics]
    strength: float  # η
    prior: float  # G


class Inference:
    def __init__(
        self,
        counts: TopicTerms,
        beta: float,
        alpha: Any,
        dependencies: Dependencies | None = None,
        guide: Guide | None = None,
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
        """Φ's columns, [len(terms), topics]."""
        return self._table.rows(terms) + self._base

    def infer(self, bags: Bags, vectors: tf.Tensor | None = None) -> tuple[tf.Tensor, tf.Tensor]:
        """Expected counts n and the prior α′, each [documents, topics], averaged over chains."""
        # Slabs of a fixed number of one document's entries make each round two batched products.
        lengths = bags.sums(tf.ones_like(bags.term))
        slabs = (lengths + _SLAB - 1) // _SLAB
        shifts = tf.cumsum(slabs * _SLAB - lengths, exclusive=True)
        places = (tf.range(tf.size(bags.term)) + tf.gather(shifts, bags.document))[:, None]
        term, value = (
            tf.scatter_nd(places, column, [tf.reduce_sum(slabs) * _SLAB])
            for column in (bags.term, bags.value)
        )
        owner = tf.repeat(tf.range(bags.n_documents), slabs)
        slabbed = bags._replace(document=owner, value=tf.reshape(value, [-1, 1, _SLAB]))
        likelihoods = tf.reshape(self.likelihoods(term), [-1, _SLAB, self.n_topics])
        links = [None] if self.dependencies is None else map(tf.constant, self.dependencies.psi)
        alpha = self._alpha + self._leaning(slabbed, likelihoods, vectors)
        chains = [self._settle(slabbed, likelihoods, alpha, psi) for psi in links]
        counts, priors = (sum(parts) / len(chains) for parts in zip(*chains, strict=True))
        return counts, priors

    def proportions(self, tokens: Tokens) -> tf.Tensor:
        """θ, [documents, topics]."""
        return normalised(tf.add(*self.infer(Bags.of_tokens(tokens, self.n_terms), tokens.vector)))

    def completion(self, tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor]:
        """Each document's log-likelihood of every second known token given the others, and the
        number of tokens scored. A vector would tell of the hidden ones, so none is used."""
        known = tf.where((tokens.term >= 0) & (tokens.term < self.n_terms))[:, 0]
        term, document = tf.gather(tokens.term, known), tf.gather(tokens.document, known)
        odd = (tf.range(tf.size(term)) - tf.searchsorted(document, document)) % 2 == 1
        seen, hidden = (
            Tokens(tf.where(half, term, -1), document, tokens.n_documents) for half in (~odd, odd)
        )
        bags = Bags.of_tokens(hidden, self.n_terms)
        joint = tf.gather(self.proportions(seen), bags.document) * self.likelihoods(bags.term)
        log_chances = tf.math.log(tf.reduce_sum(joint, 1))
        return bags.sums(bags.value * log_chances), bags.sums(bags.value)

    def _leaning(self, bags: Bags, likelihoods: tf.Tensor, vectors: tf.Tensor | None) -> Any:
        """What each document's prior gains, shared by the chances of its main topic."""
        if self._guide is None:
            return 0.0
        # In float64, so that a text gets the same answer in any batch.
        values = tf.cast(bags.value, tf.float64)
        logs = tf.math.log(tf.cast(likelihoods, tf.float64))
        by_words = bags.sums(tf.squeeze(values @ logs, 1))
        lengths, by_vector = bags.sums(tf.reduce_sum(values, [1, 2])), None
        if vectors is not None and self._guide.centres is not None:
            by_vector = self._guide.by_vector(tf.cast(vectors, tf.float64))
        chances = tf.nn.softmax(log_odds(by_words, by_vector, lengths, tf))
        return tf.cast(prior_tokens(lengths)[:, None] * chances, tf.float32)

    def _settle(
        self, bags: Bags, likelihoods: tf.Tensor, alpha: tf.Tensor, psi: tf.Tensor | None
    ) -> tuple:
        def improve(
            number: tf.Tensor, counts: tf.Tensor, prior: tf.Tensor, mixture: tf.Tensor
        ) -> tuple:
            weights = counts + prior
            masses = tf.matmul(
                tf.gather(weights[:, None], bags.document), likelihoods, adjoint_b=True
            )
            pulls = tf.matmul(bags.value / masses, likelihoods)
            counts = weights * bags.sums(tf.squeeze(pulls, 1))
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
        return tuple(tf.while_loop(lambda number, *_: number < ROUNDS, improve, start)[1:3])


def normalised(rows: tf.Tensor) -> tf.Tensor:
    return tf.math.divide_no_nan(rows, tf.reduce_sum(rows, 1, keepdims=True))
