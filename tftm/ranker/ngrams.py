"""What the ranker reads in a text: its terms, its pairs of adjacent terms, and their prefixes.

A *unit* is a term or a pair, and is all that prediction looks up. A *feature* is a unit or a
prefix. Prefixes exist only in training, after which their weights are folded into their terms'.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import batches_by_cost, sorted_unique
from tftm.data.documents import UNKNOWN, Documents
from tftm.tensors.bags import Bags, Tokens, ranges
from tftm.tensors.graphs import eagerly, in_batches
from tftm.text.guesser import lookup_table

PAIR_DOCUMENTS = 4  # a rarer pair predicts little, and may quote a private text
_MOST_PAIRS = 500_000
_PREFIX_LENGTHS = (5, 7)  # with four letters, "hopeless" would share the weights of "hope"
# Titles and first sentences say most: a text's first word counts three times, and later ones less.
_PLACE_WEIGHTS = 1 + 2 * np.exp(-np.arange(128, dtype=np.float32) / 12)
_PAIR_WEIGHT, _PREFIX_WEIGHT = 0.6, 0.65


class Units:
    """Terms keep their ids, and pairs are numbered after them."""

    def __init__(self, n_terms: int, pairs: np.ndarray, early_words: bool) -> None:
        """`pairs` holds first term × n_terms + second term, ascending. `early_words` says whether a
        text's first words count for more."""
        self.n_terms, self.size, self._early_words = n_terms, n_terms + len(pairs), early_words
        # Keys count from 1, as 0 stands for none.
        self.pairs = lookup_table(pairs + 1, np.arange(n_terms, self.size), UNKNOWN)

    def read(self, tokens: Tokens) -> tuple[Bags, tf.Tensor]:
        """Bags of units with their counts, and those counts weighed by place and damped.

        In the bags, token `i` is at place 2i, and the pair that it begins at place 2i + 1.
        """
        term, document, n_documents = tokens[:3]
        following = tf.pad(term, [[0, 1]], constant_values=UNKNOWN)[1:]
        joined = (tf.minimum(term, following) >= 0) & (tf.pad(document, [[0, 1]])[1:] == document)
        key = tf.cast(term, tf.int64) * self.n_terms + tf.cast(following, tf.int64)
        pair = self.pairs.lookup((key + 1) * tf.cast(joined, tf.int64))
        both = Tokens(_interleave(term, pair), _interleave(document, document), n_documents)
        bags = Bags.of_tokens(both, self.size)

        weighed = bags.value
        if self._early_words:
            lengths = tokens.lengths()
            place, _ = ranges(tf.zeros_like(lengths), lengths)
            place = tf.gather_nd(place, tf.bitwise.right_shift(bags.token, 1))
            place = tf.minimum(place, len(_PLACE_WEIGHTS) - 1)
            weights = tf.gather_nd(_PLACE_WEIGHTS, tf.expand_dims(place, 1))
            weighed = tf.math.unsorted_segment_sum(weights, bags.entry, tf.size(bags.term))
        # In float64, since float32 logarithms differ in the last bit with the place in a batch.
        damped = tf.cast(1 + tf.math.log(tf.cast(weighed, tf.float64)), tf.float32)
        return bags, tf.where(bags.term < self.n_terms, damped, 1.0)


def share_among_tokens(values: tf.Tensor, bags: Bags, tokens: Tokens) -> tf.Tensor:
    """[entries, k] as [tokens, k]: split among a unit's uses, and a pair's two tokens."""
    doubled = tokens._replace(term=_interleave(tokens.term, tokens.term))
    spread = bags.to_tokens(values / bags.value[:, None], doubled)
    halves = spread[1::2] / 2
    return spread[::2] + halves + tf.roll(halves, 1, 0)


class Features(NamedTuple):
    """The training texts, read once for all folds."""

    values: sparse.csr_array  # [texts, features]
    of_units: sparse.csr_array  # 0/1 [units, features]: a unit is itself and its prefixes
    weight: np.ndarray  # [features] how much its kind counts
    least_texts: np.ndarray  # [features] in how many training texts it must occur

    @classmethod
    def read(cls, documents: Documents, units: Units, words: Sequence[str]) -> Features:
        """`words` spell the terms, and are empty for those that should have no prefixes."""

        def entries(tokens: Tokens) -> tuple[tf.Tensor, ...]:
            bags, damped = units.read(tokens)
            return damped, bags.term, tf.math.bincount(bags.document, minlength=tokens.n_documents)

        damped, unit, lengths = in_batches(eagerly(entries), documents, 1, 8)
        stored = (damped, unit, np.append(0, np.cumsum(lengths)).astype(np.int32))
        values = sparse.csr_array(stored, shape=(len(documents), units.size))
        prefixes = _prefixes(words, units.size)
        identity = sparse.eye_array(units.size, dtype=np.float32, format="csr")
        of_units = sparse.hstack([identity, prefixes], format="csr")
        sizes = [units.n_terms, units.size - units.n_terms, prefixes.shape[1]]
        weight = np.repeat(np.array([1, _PAIR_WEIGHT, _PREFIX_WEIGHT], np.float32), sizes)
        return cls(values @ of_units, of_units, weight, np.repeat([1, PAIR_DOCUMENTS, 1], sizes))


def common_pairs(documents: Documents, counted: np.ndarray, n_terms: int) -> np.ndarray:
    """The keys of the pairs that enough of the texts that are `counted` hold, ascending."""
    if not documents.ordered:
        return np.zeros(0, np.int64)
    # A cost for each text keeps them few enough to be numbered beside a key.
    batches = batches_by_cost(documents.lengths + 20, 250_000)
    keys = np.concatenate(
        [_held_pairs(documents[rows], counted[rows], n_terms) for rows in batches]
    )
    keys.sort()
    later = keys[PAIR_DOCUMENTS - 1 :]
    common = sorted_unique(later[later == keys[: len(later)]])
    texts = np.searchsorted(keys, common, "right") - np.searchsorted(keys, common)
    return np.sort(common[np.argsort(-texts, kind="stable")[:_MOST_PAIRS]])


def _held_pairs(documents: Documents, counted: np.ndarray, n_terms: int) -> np.ndarray:
    """Each pair's key, once for each text that holds it."""
    terms, text = documents.terms.astype(np.int64), documents.rows
    joined = (np.minimum(terms[:-1], terms[1:]) >= 0) & (text[:-1] == text[1:]) & counted[text[1:]]
    with_text = (terms[:-1] * n_terms + terms[1:]) * len(documents) + text[1:]
    return sorted_unique(with_text[joined]) // max(len(documents), 1)


def has_word_order(documents: Documents) -> bool:
    """False for count matrices and sorted word lists, where a term decides its own place."""
    if not documents.ordered:
        return False
    sample = documents[np.arange(0, len(documents), len(documents) // 2000 + 1)]
    lengths = np.repeat(sample.lengths, sample.lengths)
    place = (np.arange(len(lengths)) - np.repeat(sample.offsets[:-1], sample.lengths)) / lengths
    term = sample.terms - UNKNOWN
    uses = np.bincount(term)[term]
    expected = np.bincount(term, place)[term] / uses
    common = uses >= 10
    return bool(not common.any() or np.var(expected[common]) <= np.var(place[common]) / 2)


def _prefixes(words: Sequence[str], n_units: int) -> sparse.csr_array:
    """0/1 [units, prefixes], for the prefixes that several terms share."""
    numbers: dict[str, int] = {}
    sizes = np.fromiter(map(len, words), np.int32, len(words))
    term, cut = np.array(np.nonzero(sizes[:, None] >= _PREFIX_LENGTHS), np.int32)
    beginnings = (
        words[each][:length]
        for each, length in zip(term.tolist(), np.take(_PREFIX_LENGTHS, cut).tolist(), strict=True)
    )
    prefix = np.array([numbers.setdefault(each, len(numbers)) for each in beginnings], np.int32)
    ones = np.ones(len(term), np.float32)
    table = sparse.csr_array((ones, (term, prefix)), shape=(n_units, len(numbers)))
    return table[:, np.flatnonzero(np.bincount(prefix) > 1)]


def _interleave(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.transpose(tf.stack([first, second])), [-1])
