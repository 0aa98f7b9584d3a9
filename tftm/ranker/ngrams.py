"""The ranker's bag of n-grams: a text's terms, and its common pairs of adjacent terms.

A term keeps its id from the lexicon, and the pairs are numbered after the terms.
"""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tftm.arrays import batches_by_cost, sorted_unique
from tftm.data.documents import UNKNOWN, Documents
from tftm.ranker.config import RankerConfig
from tftm.tensors.bags import Bags, Tokens, ranges
from tftm.text.form_matcher import lookup_table
from tftm.text.training_data import LabelledCorpus

# Titles and first sentences say most, so the first word counts three times, and later ones less.
_POSITION_WEIGHTS = 1 + 2 * np.exp(-np.arange(128, dtype=np.float32) / 12)


@dataclass(frozen=True)
class NgramParams:
    n_terms: int
    pairs: np.ndarray  # Each pair's key, first term × n_terms + second term, in ascending order.
    favour_early_words: bool

    @property
    def n_ngrams(self) -> int:
        return self.n_terms + len(self.pairs)


class NgramCounter:
    """Counts n-grams in tf ops, for training and for scoring alike."""

    def __init__(self, params: NgramParams) -> None:
        self.params = params
        # The table's keys count from 1, because 0 stands for no pair.
        ids = np.arange(params.n_terms, params.n_ngrams)
        self.pair_table = lookup_table(params.pairs + 1, ids, UNKNOWN)

    def count(self, tokens: Tokens) -> tuple[Bags, Bags]:
        """Return each text's n-grams twice: with their counts, and with sublinear counts.

        A term's sublinear count is 1 + ln(count), with early words weighted up. A pair's is 1.
        """
        n_terms, term, document = self.params.n_terms, tokens.term, tokens.document
        next_term = tf.pad(term, [[0, 1]], constant_values=UNKNOWN)[1:]
        next_document = tf.pad(document, [[0, 1]])[1:]
        begins_pair = (tf.minimum(term, next_term) >= 0) & (next_document == document)
        key = tf.cast(term, tf.int64) * n_terms + tf.cast(next_term, tf.int64)
        pair = self.pair_table.lookup((key + 1) * tf.cast(begins_pair, tf.int64))
        # Token i goes to position 2i, and the pair that it begins to position 2i + 1.
        ngrams = Tokens(
            _interleave(term, pair), _interleave(document, document), tokens.n_documents
        )
        counts = Bags.of_tokens(ngrams, self.params.n_ngrams)

        weighted = counts.value
        if self.params.favour_early_words:
            lengths = tokens.lengths()
            position, _ = ranges(tf.zeros_like(lengths), lengths)
            position = tf.gather_nd(position, tf.bitwise.right_shift(counts.token, 1))
            position = tf.minimum(position, len(_POSITION_WEIGHTS) - 1)
            weights = tf.gather_nd(_POSITION_WEIGHTS, tf.expand_dims(position, 1))
            weighted = tf.math.unsorted_segment_sum(weights, counts.entry, tf.size(counts.term))
        # In float32, a logarithm's last bit would depend on the text's position in the batch.
        sublinear = tf.cast(1 + tf.math.log(tf.cast(weighted, tf.float64)), tf.float32)
        return counts, counts._replace(value=tf.where(counts.term < n_terms, sublinear, 1.0))


def share_among_tokens(values: tf.Tensor, counts: Bags, tokens: Tokens) -> tf.Tensor:
    """Turn [entries of `counts`, k] values into [tokens, k] ones, for explanations.

    An n-gram's value is split among its occurrences, and a pair's between its two tokens.
    """
    interleaved = tokens._replace(term=_interleave(tokens.term, tokens.term))
    by_position = counts.to_tokens(values / counts.value[:, None], interleaved)
    of_terms, half_of_pairs = by_position[::2], by_position[1::2] / 2
    return of_terms + half_of_pairs + tf.roll(half_of_pairs, 1, 0)


def fit_ngrams(corpus: LabelledCorpus, config: RankerConfig) -> NgramParams:
    documents, n_terms = corpus.documents, len(corpus.lexicon.terms)
    is_ordered = has_word_order(documents if len(documents) else corpus.unlabelled)
    pairs = common_pairs(documents, n_terms, config)
    return NgramParams(n_terms, pairs, config.favour_early_words and is_ordered)


def common_pairs(documents: Documents, n_terms: int, config: RankerConfig) -> np.ndarray:
    """Return the sorted keys of the pairs that enough texts hold. Duplicate texts count once."""
    if not documents.ordered:
        return np.zeros(0, np.int64)
    is_counted = np.isin(np.arange(len(documents)), documents.distinct_rows())
    # A cost for each text keeps a batch's texts few enough to be numbered within a 64-bit key.
    batches = batches_by_cost(documents.lengths + 20, 250_000)
    keys = np.concatenate([_pair_keys(documents[b], is_counted[b], n_terms) for b in batches])
    keys.sort()
    # In a sorted array, a key occurs n times if it equals the key n - 1 positions before it.
    later = keys[config.min_pair_texts - 1 :]
    common = sorted_unique(later[later == keys[: len(later)]])
    n_texts = np.searchsorted(keys, common, "right") - np.searchsorted(keys, common)
    return np.sort(common[np.argsort(-n_texts, kind="stable")[: config.max_pairs]])


def _pair_keys(documents: Documents, is_counted: np.ndarray, n_terms: int) -> np.ndarray:
    """Return each pair's key once for every counted text that holds it."""
    terms, text = documents.terms.astype(np.int64), documents.rows
    are_known = np.minimum(terms[:-1], terms[1:]) >= 0
    is_pair = are_known & (text[:-1] == text[1:]) & is_counted[text[1:]]
    with_text = (terms[:-1] * n_terms + terms[1:]) * len(documents) + text[1:]
    return sorted_unique(with_text[is_pair]) // max(len(documents), 1)


def has_word_order(documents: Documents) -> bool:
    """Tell running text from count matrices and sorted word lists.

    In a sorted list, knowing the term explains most of the variance of a token's position.
    """
    if not documents.ordered:
        return False
    sample = documents[np.arange(0, len(documents), len(documents) // 2000 + 1)]
    lengths = np.repeat(sample.lengths, sample.lengths)
    position = (np.arange(len(lengths)) - np.repeat(sample.offsets[:-1], sample.lengths)) / lengths
    term = sample.terms - UNKNOWN
    n_uses = np.bincount(term)[term]
    mean_position = np.bincount(term, position)[term] / n_uses
    is_common = n_uses >= 10
    if not is_common.any():
        return True
    return bool(np.var(mean_position[is_common]) <= np.var(position[is_common]) / 2)


def _interleave(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.transpose(tf.stack([first, second])), [-1])
