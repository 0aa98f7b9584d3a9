"""Two signals from the training labels alone: how common each is, and which occur together."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import sparse
from scipy.special import gammaln, softmax

from tftm.arrays import largest_in_rows, rows_of, with_values
from tftm.data.label_space import LabelSpace
from tftm.ranker.design_matrix import TrainingSplit
from tftm.ranker.linear_stacker import shortlist_shares
from tftm.ranker.signals.signal import (
    BaseScore,
    Features,
    ShortlistedBatch,
    Signal,
    TextBatch,
    safe_sqrt,
)
from tftm.tensors.bags import Bags
from tftm.tensors.term_table import TermTable
from tftm.topics.topic_model import Topics

_CONCENTRATIONS = np.geomspace(0.003, 30, 41)  # The Dirichlet priors that `label_prior` weighs.
_FADING_EXAMPLES = 1000  # The frequency scores count half with so many examples of all labels.


@dataclass(frozen=True)
class FrequencyParams:
    texts: np.ndarray  # [labels] The number of training texts that have each.


class LabelFrequency(Signal[FrequencyParams]):
    """How common the label is. It matters with few examples; with many, the SVM knows it."""

    params_type = FrequencyParams
    # A label with more examples gets higher scores from the other signals. The second score has a
    # negative weight, which offsets that lead where all labels are really about as common.
    score_names = ("label_prior", "label_examples")

    def __init__(self, params: FrequencyParams, topics: Topics, labels: LabelSpace) -> None:
        texts = params.texts
        fading = 1 / (1 + (texts.sum() / _FADING_EXAMPLES) ** 2)
        logs = {"label_prior": np.log(label_prior(texts)), "label_examples": np.log1p(texts)}
        self._scores = {
            name: BaseScore(None, tf.constant(fading * (values - values.mean()), tf.float32))
            for name, values in logs.items()
        }
        # Dividing keeps the small differences between folds' counts from looking important.
        self._log_texts = tf.constant(np.log1p(texts) / 10)

    @classmethod
    def fit(cls, split: TrainingSplit) -> FrequencyParams:
        return FrequencyParams(split.texts_per_label)

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        return self._scores

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        return {"label_frequency": tf.gather(self._log_texts, labels)}


def label_prior(texts_per_label: np.ndarray) -> np.ndarray:
    """Estimate each label's share by a Dirichlet-multinomial with a fitted concentration.

    Counts that chance can explain are evened out, and those that it cannot are believed.
    """
    counts, n_labels_with_count = np.unique(texts_per_label, return_counts=True)
    totals = _CONCENTRATIONS * len(texts_per_label)
    by_count = gammaln(_CONCENTRATIONS[:, None] + counts) - gammaln(_CONCENTRATIONS[:, None])
    log_evidence = (
        by_count @ n_labels_with_count + gammaln(totals) - gammaln(totals + texts_per_label.sum())
    )
    logs = np.log(_CONCENTRATIONS)
    log_prior = -(logs**2) / 8  # Until the counts say otherwise, the concentration is near 1.
    smoothed = texts_per_label + np.exp(softmax(log_evidence + log_prior) @ logs)
    return smoothed / smoothed.sum()


@dataclass(frozen=True)
class CooccurrenceParams:
    table: sparse.csr_array  # [labels, labels] P(the column's label | the row's label).


class Cooccurrence(Signal[CooccurrenceParams]):
    """The probability of the label, given the other labels that the text is likely to have."""

    params_type = CooccurrenceParams

    def __init__(self, params: CooccurrenceParams, topics: Topics, labels: LabelSpace) -> None:
        self._table = TermTable.of_matrix(params.table)

    @classmethod
    def fit(cls, split: TrainingSplit) -> CooccurrenceParams:
        together = split.text_truth.T.tocsr() @ split.text_truth
        given = rows_of(together)
        conditional = together.data / (split.texts_per_label[given] + split.config.count_smoothing)
        off_diagonal = with_values(together, conditional * (together.indices != given))
        return CooccurrenceParams(largest_in_rows(off_diagonal, split.config.partners_per_label))

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        shares = shortlist_shares(tf.cast(batch.shortlist_scores, tf.float64))
        # The shortlist is treated as a bag of words, whose words are labels.
        likely_labels = Bags(
            document=tf.range(tf.size(batch.shortlist)) // tf.shape(batch.shortlist)[1],
            term=tf.reshape(batch.shortlist, [-1]),
            value=tf.reshape(tf.cast(shares, tf.float32), [-1]),
            n_documents=batch.tokens.n_documents,
        )
        support = self._table.product_at(likely_labels, labels)
        return {"cooccurrence": safe_sqrt(tf.cast(support, tf.float64))}
