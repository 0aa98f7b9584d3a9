"""The sampler's input, `Problem`, and its output, `TopicTerms`."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse


class Problem(NamedTuple):
    """A topic model to sample: the token counts, the topics that each document may use, and priors.

    Topics are called open when `candidates` is None, and listed otherwise.
    """

    counts: sparse.csr_array  # [documents, terms] tokens
    n_topics: int
    # [documents, topics]: the stored entries are the topics that a document may use. A document
    # with none is left out. None opens every topic to every document.
    candidates: sparse.csr_array | None
    # One number, or one for each stored candidate, or with open topics one for each topic.
    alpha: float | np.ndarray
    beta: float
    term_weights: np.ndarray | None = None  # [terms] what one token adds to every count
    seeds: sparse.csr_array | None = None  # [terms, topics] fixed tokens; only for open topics
    # [documents, topics] whole numbers that are added to α, as fixed tokens; only for open topics
    prior_tokens: sparse.csr_array | None = None
    # [topics] whose α is 0, so that only documents with prior tokens there may use them. Every
    # document must be left a topic.
    reserved: np.ndarray | None = None


class TopicTerms(NamedTuple):
    """The non-zero topic-term counts (the paper's SN), sorted by term, then by topic."""

    term: tf.Tensor  # [pairs] int32
    topic: tf.Tensor  # [pairs] int32
    count: tf.Tensor  # [pairs] float32, the mean over kept samples
    topic_frequency: tf.Tensor  # [terms] C_v, the mean number of topics that hold the term
    topic_total: tf.Tensor  # [topics] SN_c

    @classmethod
    def of_pairs(
        cls,
        term: tf.Tensor,
        topic: tf.Tensor,
        count: tf.Tensor,
        frequency: tf.Tensor,
        n_topics: int,
    ) -> TopicTerms:
        topic = tf.cast(topic, tf.int32)
        total = tf.math.unsorted_segment_sum(tf.cast(count, tf.float64), topic, n_topics)
        floats = (tf.cast(part, tf.float32) for part in (count, frequency, total))
        return cls(tf.cast(term, tf.int32), topic, *floats)

    @classmethod
    def of_matrix(cls, counts: sparse.sparray, frequency: np.ndarray | None = None) -> TopicTerms:
        """Convert [terms, topics] counts. `frequency`, which is C_v, is counted unless given."""
        rows = sparse.csr_array(counts)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        lengths = np.diff(rows.indptr)
        term = np.repeat(np.arange(rows.shape[0]), lengths)
        frequency = lengths if frequency is None else frequency
        return cls.of_pairs(term, rows.indices, rows.data, frequency, rows.shape[1])

    @property
    def n_terms(self) -> int:
        return self.topic_frequency.shape[0]

    @property
    def n_topics(self) -> int:
        return self.topic_total.shape[0]

    def matrix(self, values: tf.Tensor | None = None) -> sparse.csr_array:
        """Return the counts, or other `values` for the same pairs, as a [terms, topics] matrix."""
        stored = np.asarray(self.count if values is None else values)
        places = (self.term.numpy(), self.topic.numpy())
        return sparse.csr_array((stored, places), shape=(self.n_terms, self.n_topics))
