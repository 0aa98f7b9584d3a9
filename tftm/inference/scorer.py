"""What every scorer provides, and the one graph that turns its scores into ranked suggestions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import msgspec
import numpy as np
import tensorflow as tf

from tftm.data.documents import UNKNOWN
from tftm.data.label_space import LabelSpace
from tftm.data.rankings import Rankings
from tftm.ranker.decision import DecisionRule, TextEvidence, count_labels
from tftm.tensors.bags import Tokens
from tftm.topics.topic_model import Topics


class Candidates(NamedTuple):
    """The scores of the labels that a ranking could hold."""

    scores: tf.Tensor  # [texts, k]
    labels: tf.Tensor | None  # [texts, k], or None if the scores are of all labels in order.
    typicality: tf.Tensor  # [texts] It is below 1 for a text that is unlike the training texts.


class Scorer[Params](ABC):
    """Scores labels for a batch of texts, in plain tf ops with dynamic shapes.

    `SCORER_ABILITIES` says what each kind of scorer can learn from.
    """

    params_type: ClassVar[type]  # It is the class of what the model file stores for the scorer.
    rule: DecisionRule  # It applies unless the user gives `top_k` or `threshold`.
    reads_stop_words = False  # Whether stop words, numbers and signs alone can give a label.
    reads_unknown_words = False
    # Batches are sized by the scratch memory that scoring needs, beyond a few rows of scores.
    floats_per_text = 0
    floats_per_token = 32
    lookup_tables: Sequence[tf.lookup.StaticHashTable] = ()  # An export must include these.

    @abstractmethod
    def __init__(self, params: Params, topics: Topics, labels: LabelSpace) -> None: ...

    @classmethod
    def params_of_state(cls, state: object) -> Params:
        """Rebuild the scorer's parameters from what a model file holds."""
        return msgspec.convert(state, cls.params_type)

    @abstractmethod
    def scores(self, tokens: Tokens) -> tf.Tensor:
        """Return [texts, labels] scores, where higher is better."""

    @abstractmethod
    def token_evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Return what each token adds, [tokens, k], to its text's own [texts, k] labels."""

    def probabilities(self, scores: tf.Tensor) -> tf.Tensor:
        """Turn [texts, k] scores, which must include each text's best, into probabilities."""
        return scores

    def candidates(self, tokens: Tokens, depth: tf.Tensor, is_allowed: tf.Tensor) -> Candidates:
        """Score at least each text's best label, and its `depth` best allowed labels."""
        return Candidates(self.scores(tokens), None, tf.ones([tokens.n_documents]))

    def rank(
        self,
        n_topical: int,
        tokens: Tokens,
        depth: tf.Tensor,
        is_allowed: tf.Tensor,
        rule: tf.Tensor,
    ) -> Rankings:
        """Return each text's `depth` best allowed labels, and how many of them it gets.

        `rule` holds the fields of a `DecisionRule`, so one traced graph serves any `top_k`.
        """
        has_content_words = tokens.count((tokens.term >= 0) & (tokens.term < n_topical)) > 0
        has_words = has_content_words
        if self.reads_unknown_words:
            has_words = has_content_words = tokens.count(tokens.term >= UNKNOWN) > 0
        elif self.reads_stop_words:
            has_words = tokens.count(tokens.term >= 0) > 0

        candidates = self.candidates(tokens, depth, is_allowed)
        may_rank = (
            is_allowed if candidates.labels is None else tf.gather(is_allowed, candidates.labels)
        )
        scores, labels = tf.math.top_k(tf.where(may_rank, candidates.scores, -np.inf), depth)
        if candidates.labels is not None:
            labels = tf.gather(candidates.labels, labels, batch_dims=1)
        is_ranked = tf.gather(is_allowed, labels) & has_words[:, None]
        scores = tf.where(is_ranked, scores, 0.0)
        # Probabilities may be relative to the best score, which need not be an allowed label's.
        best = tf.reduce_max(candidates.scores, 1, keepdims=True)
        probabilities = self.probabilities(tf.concat([best, scores], 1))[:, 1:]
        probabilities = tf.where(is_ranked, probabilities, 0.0)

        fields = tf.unstack(rule, len(DecisionRule._fields))
        evidence = TextEvidence(has_content_words, candidates.typicality, best)
        n_chosen = count_labels(DecisionRule(*fields), scores, probabilities, evidence)
        return Rankings(tf.where(is_ranked, labels, -1), scores, probabilities, n_chosen, has_words)
