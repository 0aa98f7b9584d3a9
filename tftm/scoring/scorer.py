"""What every scorer provides, and the one graph that turns its scores into suggestions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tftm.parallel import cut_by_cost, map_in_threads
from tftm.scoring.bags import Tokens
from tftm.text.documents import Documents

_DOCUMENTS = (tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.int64))
_FLOATS_A_BATCH = 4_000_000


class Choice(NamedTuple):
    """How many labels to give: those whose probability reaches `cut`, within bounds."""

    cut: float
    least: int
    most: int


class Scorer(ABC):
    """Plain tf ops with dynamic shapes. A text must score the same in any batch."""

    n_labels: int
    choice: Choice
    reads_minor_terms = False  # whether stop words, numbers and signs alone give a ranking
    floats_a_token = 16  # scratch memory, from which batches are sized
    lookup_tables: Sequence[Any] = ()  # any tf.lookup tables in use, for export

    @abstractmethod
    def scores(self, tokens: Tokens) -> tf.Tensor:
        """[documents, labels], higher being better."""

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        """For each text's best scores in any order, or all of them. Rises with the score."""
        return scores

    @abstractmethod
    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """[tokens, k]: what each token adds to its document's own [documents, k] labels."""


class Ranked(NamedTuple):
    """Each text's best labels, best first. The first `n_chosen` are the suggestions."""

    labels: Any  # [texts, depth] int32; -1 where there is no entry
    scores: Any  # [texts, depth]
    probabilities: Any  # [texts, depth]
    n_chosen: Any  # [texts]
    has_words: Any  # [texts] whether the text holds a word that the topic model knows


def in_batches(function: Callable, documents: Documents, a_text: int, a_token: int) -> Any:
    """Join the results of `function(batch, rows)`, given the floats that it needs for each."""

    def run(rows: slice) -> Any:
        return tf.nest.map_structure(np.asarray, function(documents[rows], rows))

    costs = documents.lengths * a_token + a_text
    parts = map_in_threads(run, cut_by_cost(costs, _FLOATS_A_BATCH))
    return tf.nest.map_structure(lambda *arrays: np.concatenate(arrays), *parts)


def graph_of(function: Callable, *extra: tf.TensorSpec) -> Callable:
    """Trace a function of `Tokens` once, for batches of `Documents` of any size."""

    def of_offsets(terms: tf.Tensor, offsets: tf.Tensor, *others: tf.Tensor) -> Any:
        return function(Tokens.of_offsets(terms, offsets), *others)

    traced = tf.function(of_offsets, autograph=False).get_concrete_function(*_DOCUMENTS, *extra)

    def call(batch: Documents, *others: Any) -> Any:
        given = (batch.terms, batch.offsets, *others)
        specs = (*_DOCUMENTS, *extra)
        return traced(
            *(
                tf.constant(np.asarray(value, spec.dtype.name))
                for value, spec in zip(given, specs, strict=True)
            )
        )

    return call


def rank(
    scorer: Scorer, n_topical: int, tokens: Tokens, depth: tf.Tensor, allowed: tf.Tensor
) -> Ranked:
    """The `depth` best of the `allowed` labels, and how many of them the scorer chooses."""

    def holds(wanted: tf.Tensor) -> tf.Tensor:
        running = tf.pad(tf.cumsum(tf.cast(wanted, tf.int32)), [[1, 0]])
        at_bounds = tf.gather(
            running, tf.searchsorted(tokens.document, tf.range(tokens.n_documents + 1))
        )
        return at_bounds[1:] > at_bounds[:-1]

    has_words = holds((tokens.term >= 0) & (tokens.term < n_topical))
    rankable = holds(tokens.term >= 0) if scorer.reads_minor_terms else has_words
    every_score = scorer.scores(tokens)
    scores, labels = tf.math.top_k(tf.where(allowed, every_score, -np.inf), depth)
    present = tf.gather(allowed, labels) & rankable[:, None]
    scores = tf.where(present, scores, 0.0)
    # Probabilities may be relative to the best score, which need not be an allowed label's.
    best = tf.reduce_max(every_score, 1, keepdims=True)
    probabilities = tf.where(
        present, scorer.probabilities(tf.concat([best, scores], 1))[:, 1:], 0.0
    )

    cut, least, most = scorer.choice
    place = tf.range(depth)
    # Leaving out the best label must not force a poor one in, unless every text has exactly one.
    forced = (place < least) & ((scores >= best) | (least == most))
    chosen = ((probabilities >= cut) | forced) & (place < most) & present & has_words[:, None]
    n_chosen = tf.reduce_sum(tf.cast(chosen, tf.int32), 1)
    return Ranked(tf.where(present, labels, -1), scores, probabilities, n_chosen, has_words)
