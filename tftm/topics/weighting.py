"""Φ, the TF-ITF weight and Φ′ (Eq. 4, 6 and 7), each a sparse matrix plus one constant a topic."""

import math
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.problem import TopicTerms

_DAMPING = 0.75  # beat 0.5 and 1 on training folds, averaged over six corpora
_LEAST_RARITY = 0.1


class TopicMatrix(NamedTuple):
    """A [topics, terms] matrix over the pairs of a `TopicTerms`."""

    value: tf.Tensor  # [pairs]
    base: tf.Tensor  # [topics] the value of every term that a topic does not hold

    def above_base(self, counts: TopicTerms) -> tf.Tensor:
        return self.value - tf.gather(self.base, counts.topic)

    def norms(self, counts: TopicTerms) -> tf.Tensor:
        """Each topic's Euclidean length. Squares of Φ′ would underflow in float32."""
        value, base = (tf.cast(part, tf.float64) ** 2 for part in self)
        extra = value - tf.gather(base, counts.topic)
        total = tf.math.unsorted_segment_sum(extra, counts.topic, counts.n_topics)
        return tf.cast(tf.sqrt(total + counts.n_terms * base), tf.float32)


def in_float64(function: Callable[[tf.Tensor], tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    """A logarithm, root or power by way of float64. In float32 its last bit depends on where
    TensorFlow cuts the array, and so on the batch and the number of cores."""
    return tf.cast(function(tf.cast(values, tf.float64)), tf.float32)


def phi(counts: TopicTerms, beta: float) -> TopicMatrix:
    totals = counts.topic_total + counts.n_terms * beta
    return TopicMatrix(
        (counts.count + beta) / tf.gather(totals, counts.topic), beta / totals
    )  # Eq. 4


def tfitf_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    log_spread = tf.gather(in_float64(tf.math.log, counts.topic_frequency), counts.term)
    return _weight(counts, _term_frequency(counts), log_spread, eta, gamma)


def entropy_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    """Eq. 6, but a term that is about equally frequent in most topics counts as being in them
    all, and one stray token does not add a whole topic to C_v."""
    damped = in_float64(lambda value: value**_DAMPING, _term_frequency(counts))
    return _weight(counts, damped, _entropy(counts), eta, gamma)


def distinctive_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    """Milder than `entropy_weight`, under which rare words lead a small topic."""
    rarity = tf.maximum(math.log(counts.n_topics) - _entropy(counts), 0.0) + _LEAST_RARITY
    weight = eta * _term_frequency(counts) * in_float64(tf.sqrt, rarity) + gamma
    return TopicMatrix(weight, tf.fill([counts.n_topics], float(gamma)))


def _entropy(counts: TopicTerms) -> tf.Tensor:
    """For each pair, of its term's frequencies over the topics."""

    def by_term(values: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(values, counts.term, counts.n_terms)
        return tf.gather(sums, counts.term)

    frequency = _term_frequency(counts)
    share = frequency / by_term(frequency)
    return -by_term(share * in_float64(tf.math.log, share))


def _term_frequency(counts: TopicTerms) -> tf.Tensor:
    return counts.count / tf.gather(counts.topic_total, counts.topic)


def _weight(
    counts: TopicTerms, frequency: tf.Tensor, log_spread: tf.Tensor, eta: float, gamma: float
) -> TopicMatrix:
    # Rounding may put a term in a hair more than C topics.
    inverse_topic_frequency = tf.maximum(math.log(counts.n_topics) - log_spread, 0.0)
    weight = eta * frequency * inverse_topic_frequency + gamma  # Eq. 6
    return TopicMatrix(weight, tf.fill([counts.n_topics], float(gamma)))


def phi_prime(
    counts: TopicTerms, term_weighting: str, beta: float, eta: float, gamma: float
) -> TopicMatrix:
    if term_weighting == "none":
        return phi(counts, beta)
    if term_weighting == "tfitf-entropy":
        return entropy_weight(counts, eta, gamma)
    if term_weighting == "distinctive":
        return distinctive_weight(counts, eta, gamma)
    weight = tfitf_weight(counts, eta, gamma)
    if term_weighting == "tfitf-weight":
        return weight
    product = TopicMatrix(*map(tf.multiply, weight, phi(counts, beta)))  # Eq. 7
    # The weight already holds the term frequency, so Eq. 7 squares it; the root undoes that.
    return (
        product
        if term_weighting == "tfitf"
        else TopicMatrix(*(in_float64(tf.sqrt, part) for part in product))
    )
