"""The signal for whether a text holds the words of one of a label's names or keywords.

Each such phrase is trusted by how often its label was right when a training text held it. The
signal needs no examples and little memory for a label, so it serves vocabularies of any size.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import pattern_of, rows_of, with_values
from tftm.data.label_space import LabelSpace
from tftm.ranker.design_matrix import TrainingSplit
from tftm.ranker.ngrams import share_among_tokens
from tftm.ranker.signals.signal import (
    BaseScore,
    Features,
    ShortlistedBatch,
    Signal,
    TextBatch,
    score_and_gap,
)
from tftm.tensors.bags import Bags
from tftm.tensors.sparse_rows import Entries, SparseRows
from tftm.tensors.term_table import TermTable, in_columns
from tftm.text.training_data import LabelledCorpus, LabelNames
from tftm.topics.topic_model import Topics

# A text's coverage of a phrase is the idf-weighted share of the phrase's words that it holds.
_PARTIAL_MATCH = 0.55
_FULL_MATCH = 0.9
_COVERAGE_POWER = 4  # It makes a partial match count for far less than a full one.

# The features of a label's best match. The first five are of the phrase, and known from training.
_MATCH_FEATURES = (
    "names.precision",  # How often the label was right when a text held the phrase.
    "names.log_matches",  # How many training texts held it.
    "names.log_idf",
    "names.specificity",  # 1 / the number of labels that have this phrase.
    "names.is_own_name",  # 1 for the label's own name, and 0 for a keyword.
    "names.coverage",
    "names.prominence",  # It is higher where the words are repeated, or come early.
)


@dataclass(frozen=True)
class NameParams:
    words: sparse.csr_array  # [terms, phrases] Each word's share of its phrase's idf.
    label: np.ndarray  # [phrases]
    phrase_features: np.ndarray  # [phrases, 5] The first five of `_MATCH_FEATURES`.
    no_example_boost: np.ndarray  # [labels] From 0 to 1, and 0 for a label with examples.


class _Matches(NamedTuple):
    """The phrases that were found in a batch of texts, the weakest match first."""

    text: tf.Tensor  # [matches]
    label: tf.Tensor  # [matches]
    strength: tf.Tensor  # [matches]
    features: tf.Tensor  # [matches, len(_MATCH_FEATURES)]


class NameMatch(Signal[NameParams]):
    params_type = NameParams
    # The second score helps a label that has only its names to compete with labels with examples.
    score_names = ("names", "names_without_examples")

    def __init__(self, params: NameParams, topics: Topics, labels: LabelSpace) -> None:
        self.params, self._n_labels = params, len(labels)
        self._n_terms, self._n_phrases = params.words.shape
        self._words = SparseRows(
            Entries.of_matrix(params.words), self._n_terms + 1, self._n_phrases
        )
        self._label = tf.constant(params.label, tf.int32)
        self._phrase_features = tf.constant(params.phrase_features, tf.float32)
        self._boost = tf.constant(params.no_example_boost, tf.float32)

    @staticmethod
    def applies_to(corpus: LabelledCorpus) -> bool:
        return len(corpus.names.label) > 0

    @classmethod
    def fit(cls, split: TrainingSplit) -> NameParams:
        config, names = split.config, split.corpus.names
        words, idf = _word_shares(split.corpus)
        n_matches, n_correct = _count_matches(words, split)

        # A phrase that k labels share can be right only about one time in k.
        specificity = _specificity(names)
        precision_sum = (n_correct / np.maximum(n_matches, 1)).sum()
        overall = (precision_sum + config.name_prior_strength * config.name_prior_precision) / (
            specificity[n_matches > 0].sum() + config.name_prior_strength
        )
        smoothed_correct = n_correct + config.name_smoothing * min(overall, 1) * specificity
        precision = smoothed_correct / (n_matches + config.name_smoothing)
        is_own_name = np.diff(names.label, prepend=-1) > 0
        features = np.stack(
            [
                np.sqrt(precision),
                np.log1p(n_matches) / 4,
                np.log1p(idf) / 3,
                specificity,
                is_own_name,
            ],
            axis=1,
        )

        # The more examples the other labels have, the more a label without any needs its names.
        texts = split.texts_per_label
        mean_examples = texts.sum() / max(int(np.count_nonzero(texts)), 1)
        boost = (texts == 0) * mean_examples / (mean_examples + config.name_examples_scale)
        return NameParams(words, names.label, features.astype(np.float32), boost)

    def base_scores(self, batch: TextBatch) -> dict[str, BaseScore]:
        matches = self._find_matches(batch.sublinear)
        # Only the labels that the batch matches get a column. The rest share column 0.
        matched_labels, index = tf.unique(matches.label)
        columns = tf.range(tf.size(matched_labels)) + 1
        slot = tf.scatter_nd(matched_labels[:, None], columns, [self._n_labels])
        boost = tf.pad(tf.gather(self._boost, matched_labels), [[1, 0]])

        # Matches are numbered from 1 for the weakest, so a maximum finds each label's best.
        zeros = tf.zeros([batch.tokens.n_documents, tf.size(boost)], tf.int32)
        cells, numbers = tf.stack([matches.text, index + 1], 1), tf.range(tf.size(index)) + 1
        best_match = tf.tensor_scatter_nd_max(zeros, cells, numbers)
        strength = tf.tensor_scatter_nd_max(tf.cast(zeros, tf.float32), cells, matches.strength)
        return {
            "names": BaseScore(strength, slot=slot, details=(best_match, matches.features)),
            "names_without_examples": BaseScore(strength * boost, slot=slot),
        }

    def features(self, batch: ShortlistedBatch, labels: tf.Tensor, scale: tf.Tensor) -> Features:
        score = batch.base_scores["names"]
        best_match, match_features = score.details
        # Match number 0 stands for none, and gets a row of zeros.
        table = tf.cast(tf.pad(match_features, [[1, 0], [0, 0]]), tf.float64)
        values = tf.unstack(tf.gather(table, in_columns(best_match, score.slot, labels)), axis=2)
        of_match = {
            name: value * scale for name, value in zip(_MATCH_FEATURES, values, strict=True)
        }
        return score_and_gap("names", batch, labels, scale) | of_match

    def token_evidence(self, batch: ShortlistedBatch, labels: tf.Tensor) -> tf.Tensor:
        words = self.params.words.tocoo()
        by_label = (words.data, (words.row, self.params.label[words.col]))
        with tf.init_scope():  # The table is built once, outside the traced graph.
            table = TermTable.of_matrix(sparse.csr_array(by_label, (self._n_terms, self._n_labels)))
        by_ngram = table.entries(batch.sublinear, labels)
        return share_among_tokens(by_ngram, batch.counts, batch.tokens)

    def _find_matches(self, sublinear: Bags) -> _Matches:
        # Pairs of terms are sent to a last, empty row, since phrases are matched word by word.
        terms = sublinear._replace(term=tf.minimum(sublinear.term, self._n_terms))
        words = self._words.blocks(terms)
        phrase, share = tf.reshape(words.column, [-1]), tf.reshape(words.value, [-1])
        keys = tf.cast(words.document, tf.int64) * self._n_phrases + tf.cast(phrase, tf.int64)
        keys, key_of_word = tf.unique(keys)  # A key stands for a text and a phrase.
        coverage = tf.math.unsorted_segment_sum(share, key_of_word, tf.size(keys))
        counted = tf.math.unsorted_segment_sum(share * words.factor, key_of_word, tf.size(keys))

        matched = tf.where(coverage > _PARTIAL_MATCH)
        keys, coverage, counted = (
            tf.gather_nd(part, matched) for part in (keys, coverage, counted)
        )
        text, phrase = tf.cast(keys // self._n_phrases, tf.int32), keys % self._n_phrases
        prominence = counted / coverage / 2
        coverage = coverage**_COVERAGE_POWER
        of_phrase = tf.gather(self._phrase_features, phrase)
        root_precision = of_phrase[:, 0]
        strength = root_precision * coverage * tf.sqrt(prominence)
        features = tf.concat([of_phrase, tf.stack([coverage, prominence], 1)], 1)
        matches = _Matches(text, tf.gather(self._label, phrase), strength, features)
        # A positive float's bits sort as it does. Ties go by phrase, so any batch sorts alike.
        sort_key = tf.cast(tf.bitcast(strength, tf.int32), tf.int64) * self._n_phrases + phrase
        order = tf.math.top_k(-sort_key, tf.size(sort_key)).indices
        return _Matches(*(tf.gather(part, order) for part in matches))


def _word_shares(corpus: LabelledCorpus) -> tuple[sparse.csr_array, np.ndarray]:
    """Return each word's share of its phrase's idf, [terms, phrases], and each phrase's idf."""
    n_texts = len(corpus.documents) + len(corpus.unlabelled)
    term_idf = 1 + np.log((n_texts + 1) / (corpus.lexicon.document_counts + 1))
    words = corpus.names.documents.counts(len(term_idf))
    words = with_values(words, term_idf[words.indices])
    phrase_idf = words.sum(1)
    return with_values(words, words.data / phrase_idf[rows_of(words)]).T.tocsr(), phrase_idf


def _count_matches(words: sparse.csr_array, split: TrainingSplit) -> tuple[np.ndarray, np.ndarray]:
    """For each phrase, count the split's texts that hold it, and those that have its label too."""
    label = split.corpus.names.label
    has_column = pattern_of(split.design.values, len(split.corpus.documents))
    shares = words.astype(np.float32)
    shares.resize(has_column.shape[1], len(label))  # The terms are the first columns.
    coverage = (has_column @ shares)[split.text_rows]
    text, phrase = with_values(coverage, coverage.data >= _FULL_MATCH).tocoo().coords
    is_correct = split.text_truth[text, label[phrase]] if len(text) else None
    return np.bincount(phrase, minlength=len(label)), np.bincount(phrase, is_correct, len(label))


def _specificity(names: LabelNames) -> np.ndarray:
    """For each phrase, return 1 / the number of labels that have a phrase of the same words."""
    wording = np.unique(names.documents.fingerprints(), return_inverse=True)[1]
    pairs = np.unique(np.stack([wording, names.label], 1), axis=0)
    return 1 / np.bincount(pairs[:, 0])[wording]
