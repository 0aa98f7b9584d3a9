"""What a signal is.

Sums over words are float32 and run in reading order. All that follows is float64, so that a text
gets the same float32 score in any batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial, reduce
from operator import add
from types import MappingProxyType
from typing import Any, NamedTuple

import tensorflow as tf
from scipy import sparse

from tftm.inference.scorer import Learned, State
from tftm.ranker.associations import Examples
from tftm.ranker.ngrams import share_among_tokens
from tftm.ranker.training_set import Material
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.term_table import TermTable, in_columns


class Vote(NamedTuple):
    """A signal's score for every label, which the blend weighs."""

    words: tf.Tensor | None  # [texts, slots] what the text says
    constant: tf.Tensor | None = None  # [labels] what holds for any text
    # [labels] their columns of `words`, where labels that it says the same of share column 0.
    slot: tf.Tensor | None = None
    notes: Any = None  # what the signal found on the way, and wants again for its inputs

    def words_at(self, labels: tf.Tensor | None) -> tf.Tensor:
        """For all labels, for [k] of them, or for each text's own [texts, k]."""
        return in_columns(self.words, self.slot, labels)

    def total_at(self, labels: tf.Tensor | None) -> tf.Tensor:
        parts = [] if self.words is None else [self.words_at(labels)]
        if self.constant is not None:
            parts.append(self.constant if labels is None else tf.gather(self.constant, labels))
        return reduce(add, parts)

    def highest(self) -> tf.Tensor:
        """[texts] the best total of any label, for a vote that has both parts."""
        assert self.words is not None
        constant = self.constant
        if self.slot is not None:
            constant = tf.math.unsorted_segment_max(constant, self.slot, tf.shape(self.words)[1])
        return tf.reduce_max(self.words + constant, 1)


class Batch(NamedTuple):
    """Some texts, as every signal sees them. The last five come after the signals have voted."""

    tokens: Tokens
    counts: Bags  # of terms and pairs
    damped: Bags  # the same, weighed by place and damped
    length: tf.Tensor  # [texts, 1] float64; 1 + the damped counts of the topical terms
    weights: TermTable  # the linear model's
    norm: tf.Tensor  # [texts, 1] divides its sums
    votes: Mapping[str, Vote] = MappingProxyType({})
    shortlist: tf.Tensor = None  # [texts, depth] the labels of highest standing, best first
    standings: tf.Tensor = None  # [texts, depth] theirs: the blend of the votes
    runners_up: tf.Tensor = None  # [texts, any] the labels that come next
    runners_up_standings: tf.Tensor = None


class Signal(ABC):
    n_inputs = 1
    voters: tuple[str, ...] = ()  # the names of its votes

    def __init__(self, learned: Learned) -> None:
        self.state = learned.state

    @staticmethod
    def applies(material: Material) -> bool:
        return True

    @staticmethod
    def fit(examples: Examples) -> State:
        """What the signal saves. It is called once for each fold, and once for all texts."""
        return {}

    @staticmethod
    def refine(state: State, examples: Examples, chances: sparse.csr_array) -> State:
        """The state after learning from the pool, given its texts' [texts, labels] chances."""
        return state

    def votes(self, batch: Batch) -> list[Vote]:
        """One for each of `voters`."""
        return []

    @abstractmethod
    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        """The network's `n_inputs`, for each text's own [texts, k] labels.

        `presence` scales what the words say for them. It is 1, except while explaining.
        """

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor | None:
        """[tokens, k] each token's part in what the words say, if the signal rests on words."""
        return None


class WordSum(Signal):
    """A sum over a text's words. The network sees it, and its gap to the shortlist's best."""

    n_inputs = 2
    table: TermTable  # [terms and pairs, labels]

    def bags(self, batch: Batch) -> Bags:
        return batch.damped

    def scaled(self, batch: Batch, sums: tf.Tensor) -> tf.Tensor:
        return sums

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        sums = Vote(self.table.product_by_slot(self.bags(batch)), slot=self.table.slot)
        return with_gap(batch, labels, presence, lambda some: self.scaled(batch, own(sums, some)))

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        bags = self.bags(batch)
        by_entry = self.table.entries(bags, labels) * bags.value[:, None]
        return share_among_tokens(by_entry, batch.counts, batch.tokens)


def own(vote: Vote, labels: tf.Tensor) -> tf.Tensor:
    """What the words say for each text's own [texts, k] labels, in float64."""
    return tf.cast(vote.words_at(labels), tf.float64)


def with_gap(
    batch: Batch, labels: tf.Tensor, presence: tf.Tensor, value_at: Callable
) -> list[tf.Tensor]:
    """The labels' values, and their gaps to the shortlist's best."""
    rivals = value_at(batch.shortlist)
    value = (rivals if labels is batch.shortlist else value_at(labels)) * presence
    return [value, value - tf.reduce_max(rivals, 1, keepdims=True)]


def vote_and_gap(
    batch: Batch, voter: str, labels: tf.Tensor, presence: tf.Tensor
) -> list[tf.Tensor]:
    return with_gap(batch, labels, presence, partial(own, batch.votes[voter]))


def root(values: tf.Tensor) -> tf.Tensor:
    """The square root of values that rounding may have left just below 0."""
    return tf.sqrt(tf.maximum(values, 0))
