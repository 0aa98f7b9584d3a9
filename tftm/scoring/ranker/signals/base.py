"""What a signal is.

Sums over words are float32 and run in reading order. All that follows is float64, so that a text
gets the same float32 score in any batch.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import reduce
from operator import add
from types import MappingProxyType
from typing import NamedTuple

import tensorflow as tf
from scipy import sparse

from tftm.scoring.bags import Bags, Tokens
from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.features import share_among_tokens
from tftm.scoring.ranker.material import Material
from tftm.scoring.scorer import Learned, State
from tftm.scoring.tables import TermTable


class Vote(NamedTuple):
    """A signal's score for every label, which the blend weighs."""

    words: tf.Tensor | None  # [texts, labels] what the text says
    constant: tf.Tensor | None = None  # [labels] what holds for any text

    def total(self) -> tf.Tensor:
        return reduce(add, (part for part in self if part is not None))


class Batch(NamedTuple):
    """Some texts, as every signal sees them. The last three come after the signals have voted."""

    tokens: Tokens
    counts: Bags  # of terms and pairs
    damped: Bags  # the same, weighed by place and damped
    length: tf.Tensor  # [texts, 1] float64; 1 + the damped counts of the topical terms
    weights: TermTable  # the linear model's
    norm: tf.Tensor  # [texts, 1] divides its sums
    votes: Mapping[str, Vote] = MappingProxyType({})
    standing: tf.Tensor = None  # [texts, labels] the blend of the votes
    shortlist: tf.Tensor = None  # [texts, depth] the labels of highest standing, best first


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

    def sums(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        """In float64, for each text's own [texts, k] labels."""
        return tf.cast(self.table.product_at(self.bags(batch), labels), tf.float64)

    def scaled(self, batch: Batch, sums: tf.Tensor) -> tf.Tensor:
        return sums

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        both = self.scaled(batch, self.sums(batch, tf.concat([labels, batch.shortlist], 1)))
        width = tf.shape(labels)[1]
        return with_gap(both[:, :width] * presence, both[:, width:])

    def evidence(self, batch: Batch, labels: tf.Tensor) -> tf.Tensor:
        bags = self.bags(batch)
        by_entry = self.table.entries(bags, labels) * bags.value[:, None]
        return share_among_tokens(by_entry, batch.counts, batch.tokens)


def own(table: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    """From [texts, all labels] to each text's own [texts, k], in float64."""
    return tf.cast(tf.gather(table, labels, batch_dims=1), tf.float64)


def with_gap(value: tf.Tensor, rivals: tf.Tensor) -> list[tf.Tensor]:
    return [value, value - tf.reduce_max(rivals, 1, keepdims=True)]


def vote_and_gap(
    batch: Batch, voter: str, labels: tf.Tensor, presence: tf.Tensor
) -> list[tf.Tensor]:
    words = batch.votes[voter].words
    return with_gap(own(words, labels) * presence, own(words, batch.shortlist))


def root(values: tf.Tensor) -> tf.Tensor:
    """The square root of values that rounding may have left just below 0."""
    return tf.sqrt(tf.maximum(values, 0))
