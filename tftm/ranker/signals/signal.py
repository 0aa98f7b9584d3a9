"""What a signal is, what it is given, and helpers for writing one.

A text must get the same score in any batch. So sums over words run in float32 in reading order,
and all that follows them is in float64.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import tensorflow as tf
from scipy import sparse

from tftm.data.label_space import LabelSpace
from tftm.ranker.design_matrix import TrainingSplit
from tftm.ranker.ngrams import share_among_tokens
from tftm.tensors.bags import Bags, Tokens
from tftm.tensors.term_table import TermTable, in_columns
from tftm.text.training_data import LabelledCorpus
from tftm.topics.topic_model import Topics

# The stacker's inputs by name. Each is float64 [texts, k], or [texts, 1] if it is about the text.
type Features = dict[str, tf.Tensor]


class BaseScore(NamedTuple):
    """A signal's float32 score for every label: a part from the text, plus a constant part.

    Most labels of a thesaurus have no weights, and so get the same score from any text. To save
    work they share column 0 of `from_text`, and `slot` gives each label's column. For example,
    slot = [0, 1, 0, 0, 2] stores five labels in three columns. Leave it None for a column each.
    """

    from_text: tf.Tensor | None  # [texts, columns]
    constant: tf.Tensor | None = None  # [labels]
    slot: tf.Tensor | None = None  # [labels]
    details: tuple[tf.Tensor, ...] = ()  # The signal may keep by-products here for its features.

    def text_part(self, labels: tf.Tensor) -> tf.Tensor:
        """Return the part from the text for each text's own [texts, k] labels, in float64."""
        return tf.cast(in_columns(self.from_text, self.slot, labels), tf.float64)

    def total(self, labels: tf.Tensor | None) -> tf.Tensor:
        """Return the score for all labels (None), for [k] of them, or for [texts, k] of them."""
        constant = self.constant
        if constant is not None and labels is not None:
            constant = tf.gather(constant, labels)
        if self.from_text is None:
            return constant
        from_text = in_columns(self.from_text, self.slot, labels)
        return from_text if constant is None else from_text + constant


@dataclass(frozen=True)
class TextBatch:
    """Some texts, in the forms that signals need."""

    tokens: Tokens
    counts: Bags  # Each text's n-grams, with their counts.
    sublinear: Bags  # The same n-grams, with sublinear counts.
    # float64 [texts, 1] is 1 + the sublinear counts of all but stop words. For the plain number
    # of words, use `tokens.lengths()`.
    content_weight: tf.Tensor
    svm_weights: TermTable  # [n-grams, labels]
    svm_norm: tf.Tensor  # [texts, 1] The SVM divides a text's features by this length.


@dataclass(frozen=True)
class ShortlistedBatch(TextBatch):
    """The texts once the linear stacker has ranked their labels."""

    base_scores: Mapping[str, BaseScore]
    shortlist: tf.Tensor  # [texts, shortlist size] Each text's best labels, the best first.
    shortlist_scores: tf.Tensor  # The linear stacker's scores for them.
    runners_up: tf.Tensor  # [texts, any number] The labels that come next, if any were asked for.
    runners_up_scores: tf.Tensor


@dataclass(frozen=True)
class NoParams:
    """The parameters of a signal that learns nothing."""


class Signal[Params](ABC):
    """One source of evidence for labels. Only `features` has to be written.

    `fit` works in NumPy, and returns the parameters: a dataclass of arrays and plain values, which
    the model file stores. An instance is built from those, and scores texts in tf ops.
    """

    params_type: ClassVar[type] = NoParams  # It is the class of what `fit` returns.
    score_names: ClassVar[tuple[str, ...]] = ()  # These are the keys of `base_scores`.

    def __init__(self, params: Params, topics: Topics, labels: LabelSpace) -> None:
        self.params = params

    @staticmethod
    def applies_to(corpus: LabelledCorpus) -> bool:
        """Whether the corpus has what the signal needs, such as an encoder's vectors."""
        return True

    @classmethod
    def fit(cls, split: TrainingSplit) -> Params:
        """Learn the parameters. It is called for each held-out fold, and once for all texts."""
        return cls.params_type()

    @staticmethod
    def self_train(params: Params, split: TrainingSplit, pseudo_labels: sparse.csr_array) -> Params:
        """Update the parameters, given [unlabelled texts, labels] probabilities."""
        return params

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        """Score every label, if the signal is to help choose the shortlist.

        Higher must mean likelier. A score's weight in the linear stacker is fitted, starting from
        its entry in `RankerConfig.word_score_weights`, or else from 1.
        """
        return {}

    @abstractmethod
    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        """Return the stacker's inputs for each text's own [texts, k] label numbers.

        Multiply whatever comes from the text's words by `scale`. It is the constant 1 when scoring,
        and goes from 0 to 1 when an explanation measures the signal's effect.
        """

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor | None:
        """Return [tokens, k] weights, by which explanations share the signal's effect among words.

        A signal that rests on no particular word, such as the text's length, returns None. It is
        then left out of explanations, which list only words.
        """
        return None


def value_and_gap(
    name: str,
    value_of: Callable[[tf.Tensor], tf.Tensor],
    batch: ShortlistedBatch,
    labels: tf.Tensor,
    scale: tf.Tensor,
) -> Features:
    """Make two features: each label's value, and its gap to the highest value on the shortlist."""
    rivals = value_of(batch.shortlist)
    value = (rivals if labels is batch.shortlist else value_of(labels)) * scale
    return {name: value, f"{name}.gap": value - tf.reduce_max(rivals, 1, keepdims=True)}


def score_and_gap(
    name: str, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor
) -> Features:
    """Make those two features from the base score of this name."""
    return value_and_gap(name, batch.base_scores[name].text_part, batch, labels, scale)


def table_evidence(table: TermTable, bags: Bags, batch: TextBatch, labels: tf.Tensor) -> tf.Tensor:
    """Return the `token_evidence` of a signal that multiplies `bags` by [n-grams, labels]."""
    by_ngram = table.entries(bags, labels) * bags.value[:, None]
    return share_among_tokens(by_ngram, batch.counts, batch.tokens)


def safe_sqrt(values: tf.Tensor) -> tf.Tensor:
    """Take the root of values that rounding may have left just below 0."""
    return tf.sqrt(tf.maximum(values, 0))
