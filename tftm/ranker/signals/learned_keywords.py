"""Two signals from the words that go with each label in training. See `associations.py`."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.data.label_space import LabelSpace
from tftm.ranker.associations import KEYWORD_POWER
from tftm.ranker.design_matrix import TrainingSplit
from tftm.ranker.signals.signal import (
    BaseScore,
    Features,
    ShortlistedBatch,
    Signal,
    TextBatch,
    safe_sqrt,
    score_and_gap,
    table_evidence,
    value_and_gap,
)
from tftm.tensors.bags import Bags
from tftm.tensors.term_table import TermTable
from tftm.topics.topic_model import Topics
from tftm.topics.weighting import in_float64


@dataclass(frozen=True)
class KeywordParams:
    table: sparse.csr_array  # [n-grams, labels] Each keyword's share of its label's total.
    strength: np.ndarray  # [labels] About the association of the label's best keyword.


class LearnedKeywords(Signal[KeywordParams]):
    """How much of a label's learned keywords the text holds, and how good those keywords are.

    They are learned from the training texts. A vocabulary's keywords belong to `NameMatch`.
    """

    params_type = KeywordParams
    score_names = ("keywords",)

    def __init__(self, params: KeywordParams, topics: Topics, labels: LabelSpace) -> None:
        self._table = TermTable.of_matrix(params.table)
        self._strength = tf.constant(params.strength, tf.float64)

    @classmethod
    def fit(cls, split: TrainingSplit) -> KeywordParams:
        associations = split.associations
        table = split.design.ngram_columns @ associations.keywords.T
        return KeywordParams(table, associations.keyword_totals ** (1 / KEYWORD_POWER))

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        sums = self._table.product_by_slot(batch.sublinear)
        return {"keywords": BaseScore(in_float64(safe_sqrt, sums), slot=self._table.slot)}

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        strength = tf.gather(self._strength, labels)
        return score_and_gap("keywords", batch, labels, scale) | {"keywords.strength": strength}

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        return table_evidence(self._table, batch.sublinear, batch, labels)


@dataclass(frozen=True)
class PrecisionParams:
    table: sparse.csr_array  # [n-grams, labels] P(label | n-gram) to the fourth power.


class WordPrecision(Signal[PrecisionParams]):
    """A soft maximum of P(label | n-gram) over the text's n-grams: their 4-norm."""

    params_type = PrecisionParams

    def __init__(self, params: PrecisionParams, topics: Topics, labels: LabelSpace) -> None:
        self._table = TermTable.of_matrix(params.table)

    @classmethod
    def fit(cls, split: TrainingSplit) -> PrecisionParams:
        return PrecisionParams(split.design.ngram_columns @ split.associations.precisions.T)

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        sums = BaseScore(self._table.product_by_slot(_binary(batch)), slot=self._table.slot)

        def fourth_root(labels: tf.Tensor) -> tf.Tensor:
            return safe_sqrt(safe_sqrt(sums.text_part(labels)))

        return value_and_gap("precision", fourth_root, batch, labels, scale)

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        return table_evidence(self._table, _binary(batch), batch, labels)


def _binary(batch: TextBatch) -> Bags:
    return batch.counts._replace(value=tf.ones_like(batch.counts.value))
