"""Φ, the TF-ITF weight and Φ′ (Eq. 4, 6 and 7), each a sparse matrix plus one constant a topic."""

from typing import NamedTuple

import tensorflow as tf

from tftm.sampling.problem import TopicTerms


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


def phi(counts: TopicTerms, beta: float) -> TopicMatrix:
    totals = counts.topic_total + counts.n_terms * beta
    return TopicMatrix(
        (counts.count + beta) / tf.gather(totals, counts.topic), beta / totals
    )  # Eq. 4


def tfitf_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    term_frequency = counts.count / tf.gather(counts.topic_total, counts.topic)
    # A mean over samples may round to a hair above C.
    ratio = tf.maximum(counts.n_topics / tf.gather(counts.topic_frequency, counts.term), 1.0)
    weight = eta * term_frequency * tf.math.log(ratio) + gamma  # Eq. 6
    return TopicMatrix(weight, tf.fill([counts.n_topics], float(gamma)))


def phi_prime(
    counts: TopicTerms, term_weighting: str, beta: float, eta: float, gamma: float
) -> TopicMatrix:
    if term_weighting == "none":
        return phi(counts, beta)
    weight = tfitf_weight(counts, eta, gamma)
    if term_weighting == "tfitf-weight":
        return weight
    product = TopicMatrix(*map(tf.multiply, weight, phi(counts, beta)))  # Eq. 7
    # The weight already holds the term frequency, so Eq. 7 squares it; the root undoes that.
    return product if term_weighting == "tfitf" else TopicMatrix(*map(tf.sqrt, product))
