"""The weights of terms and phrases in topics: Φ, the TF-ITF weight and Φ′ (Eq. 4, 6 and 7).

TF-ITF is TF-IDF with topics in place of documents, and Φ′ is Φ reweighted by it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import rows_of, with_values
from tftm.data.phrases import Phrases
from tftm.sampling.problem import TopicTerms

_DAMPING = 0.75  # This exponent beat 0.5 and 1 on training folds, averaged over six corpora.
_MIN_RARITY = 0.1
_PHRASE_DISCOUNT = 0.7  # Without it, any pair of rare words would outrank both of them.
_MIN_SHARE_TO_REPLACE = 0.5  # A phrase replaces a word if it has this share of the word's uses.


class TopicMatrix(NamedTuple):
    """A [topics, terms] matrix: values at the pairs of a `TopicTerms`, and constants elsewhere."""

    value: tf.Tensor  # [pairs]
    base: tf.Tensor  # [topics] the value of every term that a topic does not hold

    def above_base(self, counts: TopicTerms) -> tf.Tensor:
        return self.value - tf.gather(self.base, counts.topic)

    def norms(self, counts: TopicTerms) -> tf.Tensor:
        """Return each topic's Euclidean length. Squares of Φ′ would underflow in float32."""
        value, base = (tf.cast(part, tf.float64) ** 2 for part in self)
        extra = value - tf.gather(base, counts.topic)
        total = tf.math.unsorted_segment_sum(extra, counts.topic, counts.n_topics)
        return tf.cast(tf.sqrt(total + counts.n_terms * base), tf.float32)


def in_float64(function: Callable[[tf.Tensor], tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    """Apply a logarithm, root or power in float64, and return float32.

    In float32 the last bit would depend on where TensorFlow splits the array, and so on the batch
    and the number of cores.
    """
    return tf.cast(function(tf.cast(values, tf.float64)), tf.float32)


def phi(counts: TopicTerms, beta: float) -> TopicMatrix:
    """Return Φ, each topic's smoothed distribution over terms (Eq. 4)."""
    totals = counts.topic_total + counts.n_terms * beta
    return TopicMatrix((counts.count + beta) / tf.gather(totals, counts.topic), beta / totals)


def tfitf_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    """Return η * term frequency * inverse topic frequency + γ (Eq. 6)."""
    log_topic_frequency = tf.gather(in_float64(tf.math.log, counts.topic_frequency), counts.term)
    return _equation_6(counts, _term_frequency(counts), log_topic_frequency, eta, gamma)


def entropy_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    """Return Eq. 6 with a damped term frequency, and a term's topics counted by entropy.

    A term that is about equally frequent in most topics counts as being in them all, and one stray
    token does not add a whole topic to its topic frequency C_v.
    """
    damped = in_float64(lambda value: value**_DAMPING, _term_frequency(counts))
    return _equation_6(counts, damped, _entropy(counts), eta, gamma)


def distinctive_weight(counts: TopicTerms, eta: float, gamma: float) -> TopicMatrix:
    """Return a milder form of `entropy_weight`, so that rare words do not lead a small topic."""
    rarity = tf.maximum(math.log(counts.n_topics) - _entropy(counts), 0.0) + _MIN_RARITY
    weight = eta * _term_frequency(counts) * in_float64(tf.sqrt, rarity) + gamma
    return TopicMatrix(weight, tf.fill([counts.n_topics], float(gamma)))


def _entropy(counts: TopicTerms) -> tf.Tensor:
    """Return, for each (term, topic) pair, the entropy of the term's frequencies over topics."""

    def by_term(values: tf.Tensor) -> tf.Tensor:
        sums = tf.math.unsorted_segment_sum(values, counts.term, counts.n_terms)
        return tf.gather(sums, counts.term)

    frequency = _term_frequency(counts)
    share = frequency / by_term(frequency)
    return -by_term(share * in_float64(tf.math.log, share))


def _term_frequency(counts: TopicTerms) -> tf.Tensor:
    return counts.count / tf.gather(counts.topic_total, counts.topic)


def _equation_6(
    counts: TopicTerms,
    frequency: tf.Tensor,
    log_topic_frequency: tf.Tensor,
    eta: float,
    gamma: float,
) -> TopicMatrix:
    # Rounding may put a term in a hair more than C topics.
    inverse_topic_frequency = tf.maximum(math.log(counts.n_topics) - log_topic_frequency, 0.0)
    weight = eta * frequency * inverse_topic_frequency + gamma  # Eq. 6
    return TopicMatrix(weight, tf.fill([counts.n_topics], float(gamma)))


def phi_prime(
    counts: TopicTerms, term_weighting: str, beta: float, eta: float, gamma: float
) -> TopicMatrix:
    """Return Φ′ in the form that `term_weighting` names."""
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
    if term_weighting == "tfitf":
        return product
    # The weight already holds the term frequency, so Eq. 7 squares it; the root undoes that.
    return TopicMatrix(*(in_float64(tf.sqrt, part) for part in product))


def with_phrases(
    weights: sparse.csr_array,
    counts: sparse.csr_array,
    phrases: Phrases,
    is_public: Callable[[sparse.csr_array], np.ndarray],
) -> sparse.csr_array:
    """Add a column for each phrase to [topics, terms] `weights`, given [terms, topics] counts.

    A phrase gets the share of each word's weight that it accounts for. If "credit" mostly occurs in
    "credit card", the phrase replaces it. `is_public` marks the [topics, phrases] entries that may
    be shown.
    """
    by_term = with_values(counts, counts.data / counts.sum(1)[rows_of(counts)]).sorted_indices()
    probabilities = _topics_of_phrases(by_term, counts.sum(0), phrases).T.tocsr()
    probabilities = with_values(probabilities, probabilities.data * is_public(probabilities))
    topic, phrase = rows_of(probabilities), probabilities.indices
    weights = weights.sorted_indices()
    sums, floors = np.zeros(probabilities.nnz), np.zeros(probabilities.nnz)
    replaced = sparse.csr_array(weights.shape, dtype=bool)
    for terms, shares in zip(phrases.terms.T, phrases.shares.T, strict=True):
        if not len(entries := np.flatnonzero(shares[phrase] > 0)):
            continue
        places = (topic[entries], terms[phrase[entries]])
        word_probability = np.maximum(by_term[places[::-1]], 1e-9)
        taken = np.minimum(
            probabilities.data[entries] * shares[phrase[entries]] / word_probability, 1
        )
        weight, replaces_word = weights[places], taken >= _MIN_SHARE_TO_REPLACE
        sums[entries] += _PHRASE_DISCOUNT * taken * weight
        floors[entries] = np.maximum(floors[entries], replaces_word * weight)
        replaced += sparse.csr_array((replaces_word, places), shape=weights.shape)
    words = weights - weights.multiply(replaced)
    joined = sparse.hstack([words, with_values(probabilities, np.maximum(sums, floors))], "csr")
    joined.eliminate_zeros()
    return joined


def _topics_of_phrases(
    by_term: sparse.csr_array, totals: np.ndarray, phrases: Phrases
) -> sparse.csr_array:
    """Return [phrases, topics] probabilities, taking a phrase's two ends as independent."""
    both = by_term[phrases.terms[:, 0]].multiply(by_term[phrases.terms[:, -1]]).tocsr()
    both = with_values(both, both.data * totals.sum() / totals[both.indices])
    return with_values(both, both.data / both.sum(1)[rows_of(both)])
