"""What speaks for each label of a text, in tf ops. Training and prediction share this code.

Each signal is a sum over the text's words, then a root. Sums are float32 and run in reading
order; all that follows is float64, so that a text gets the same float32 score in any batch.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.ranking.features import Units
from tftm.ranking.tables import KEYWORD_POWER, Tables
from tftm.sampling.problem import TopicTerms
from tftm.scoring.bags import Bags, Tokens
from tftm.scoring.cosine import CosineScorer
from tftm.scoring.tables import TermTable

SIGNALS = ("margin", "keywords", "precision", "topic cosine", "topic ratio")
# The shared model's inputs: the signals, their gaps to the shortlist's best, and these.
MARGIN, LOG_SHARE = 0, 2 * len(SIGNALS)
N_INPUTS = LOG_SHARE + 6
_SHARPNESS = 5.0  # turns margins into shares of a text


class Topics(NamedTuple):
    counts: TopicTerms  # by label
    cosine: CosineScorer


class Reading(NamedTuple):
    """A batch of texts, with their signals for all labels."""

    counts: Bags  # of units
    damped: Bags
    sums: tuple[tf.Tensor, ...]  # for each signal, [texts, labels]
    norm: tf.Tensor  # [texts, 1] divides the linear model's sum
    length: tf.Tensor  # [texts, 1] divides the topic ratio's
    margins: tf.Tensor  # [texts, labels]
    shortlist: tf.Tensor  # [texts, depth] the labels of highest margin, best first


class Context(NamedTuple):
    """What a text's shortlist says as a whole."""

    best: tf.Tensor  # [texts, 1, signals]
    log_total: tf.Tensor  # [texts, 1] normalises the shares
    log_expected: tf.Tensor  # [texts, 1] a rough number of labels
    support: tf.Tensor  # [texts, labels] the chance of each label, given the likely ones


class Signals:
    def __init__(self, units: Units, tables: Tables, topics: Topics, depth: int) -> None:
        self.units, self._cosine, self._depth = units, topics.cosine, depth
        self._n_topical = topics.counts.n_terms
        self._weights, self._keywords, self._precisions, self._companions = map(
            TermTable.of_matrix,
            (tables.weights, tables.keywords, tables.precisions, tables.companions),
        )
        self._ratios = _topic_ratios(topics.counts)
        is_keyword = np.diff(tables.keywords.indptr) + np.diff(tables.precisions.indptr) > 0
        self._is_keyword = tf.constant(is_keyword)
        self._scale = tf.constant(tables.scale, tf.float32)
        self._intercepts = tf.constant(tables.intercepts, tf.float32)
        # Shrunk, so that the differences that folds make in tiny counts stay tiny.
        traits = np.stack([np.log1p(tables.examples) / 10, tables.strength], 1)
        self._label_traits = tf.constant(traits, tf.float64)

    def read(self, tokens: Tokens) -> Reading:
        counts, values = self.units.read(tokens)
        damped = counts._replace(value=values)
        squares = damped.sums(tf.square(values * tf.gather(self._scale, damped.term)))
        norm = tf.cast(tf.sqrt(_double(squares) + 1e-12), tf.float32)[:, None]
        keywords = _only(damped, tf.gather(self._is_keyword, damped.term))
        topical, topical_counts = (
            _only(bags, counts.term < self._n_topical) for bags in (damped, counts)
        )
        sums = (
            self._weights.product(damped),
            self._keywords.product(keywords),
            self._precisions.product(keywords._replace(value=tf.ones_like(keywords.value))),
            self._cosine.cosines(topical_counts),
            self._ratios.product(topical),
        )
        margins = sums[MARGIN] / norm + self._intercepts
        shortlist = tf.math.top_k(margins, self._depth).indices
        length = 1 + topical.sums(topical.value)[:, None]
        return Reading(counts, damped, sums, norm, length, margins, shortlist)

    def of_labels(self, reading: Reading, labels: tf.Tensor) -> tf.Tensor:
        """[texts, k, signals] for each text's own [texts, k] labels; 0 where no word speaks."""
        linear, keywords, precision, cosine, ratio = (
            _double(_own(sums, labels)) for sums in reading.sums
        )
        signals = [
            linear / _double(reading.norm),
            _root(keywords, 2),
            _root(precision, KEYWORD_POWER),
            cosine,
            ratio / _double(reading.length),
        ]
        return tf.stack(signals, 2)

    def context(self, reading: Reading, signals: tf.Tensor) -> Context:
        """From the shortlist's signals."""
        labels = reading.shortlist
        margins = _double(_own(reading.margins, labels))
        odds = tf.exp(_SHARPNESS * margins)
        total = tf.reduce_sum(odds, 1, keepdims=True)
        expected = tf.reduce_sum(odds / (1 + odds), 1, keepdims=True)
        likely = reading.counts._replace(
            document=tf.range(tf.size(labels)) // self._depth,
            term=tf.reshape(labels, [-1]),
            value=tf.reshape(tf.cast(odds / total, tf.float32), [-1]),
        )
        best = tf.reduce_max(signals, 1, keepdims=True)
        support = self._companions.product(likely)
        return Context(best, tf.math.log(total), tf.math.log(expected), support)

    def inputs(
        self, reading: Reading, context: Context, labels: tf.Tensor, signals: tf.Tensor
    ) -> tf.Tensor:
        """[texts, k, N_INPUTS] for the shared model."""
        margins = signals[..., MARGIN] + _double(tf.gather(self._intercepts, labels))
        leader = _double(_own(reading.margins, reading.shortlist[:, :1]))
        ones = tf.ones_like(margins)
        others = [
            _SHARPNESS * margins - context.log_total,
            _root(_double(_own(context.support, labels)), 2),
            ones * context.log_expected,
            ones * tf.math.log(_double(reading.length)) / 10,
        ]
        parts = [
            margins[..., None],
            signals[..., 1:],
            (margins - leader)[..., None],
            (signals - context.best)[..., 1:],
            tf.stack(others, 2),
            tf.gather(self._label_traits, labels),
        ]
        return tf.concat(parts, 2)

    def shortlist_inputs(self, reading: Reading) -> tf.Tensor:
        signals = self.of_labels(reading, reading.shortlist)
        return self.inputs(reading, self.context(reading, signals), reading.shortlist, signals)

    def among_tokens(
        self, tokens: Tokens, reading: Reading, labels: tf.Tensor, effects: tf.Tensor
    ) -> tf.Tensor:
        """Share [texts, k, signals] `effects` among the tokens, as each makes up its signal's sum.

        The result is [tokens, k].
        """
        sums = tf.stack([_own(each, labels) for each in reading.sums], 2)
        rates = tf.math.divide_no_nan(tf.cast(effects, tf.float32), sums)
        damped = reading.damped
        linear, keywords, precision, _, ratio = tf.unstack(
            tf.gather(rates, damped.document), len(SIGNALS), 2
        )
        topical = tf.cast(damped.term < self._n_topical, tf.float32)[:, None]
        clamped = damped._replace(term=tf.minimum(damped.term, self._n_topical - 1))
        by_entry = precision * self._precisions.entries(damped, labels) + damped.value[:, None] * (
            linear * self._weights.entries(damped, labels)
            + keywords * self._keywords.entries(damped, labels)
            + ratio * self._ratios.entries(clamped, labels) * topical
        )
        cosine = tf.gather(rates[..., SIGNALS.index("topic cosine")], tokens.document)
        by_token = self.units.share_among_tokens(by_entry, reading.counts, tokens)
        return by_token + cosine * self._cosine.evidence(tokens, labels)


def _topic_ratios(counts: TopicTerms) -> TermTable:
    """The log ratio of a topic's Φ, mixed with the corpus's distribution, to that distribution."""
    term, topic, count, _, totals = (np.asarray(part) for part in counts)
    overall = (np.bincount(term, count) + 0.5) / totals.sum(dtype=np.float64).clip(1e-9)
    ratios = np.log1p(0.5 * count / totals[topic].clip(1e-9) / overall[term])
    values = tf.constant(ratios, tf.float32)
    return TermTable(counts.term, counts.topic, values, counts.n_terms, counts.n_topics)


def _only(bags: Bags, wanted: tf.Tensor) -> Bags:
    """Some of the entries, for products alone: the link to tokens is not kept up."""
    kept = tf.reshape(tf.where(wanted), [-1])
    document, term, value = (tf.gather(column, kept) for column in bags[:3])
    return bags._replace(document=document, term=term, value=value)


def _own(table: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    return tf.gather(table, labels, batch_dims=1)


def _root(values: tf.Tensor, degree: int) -> tf.Tensor:
    """A square or fourth root, of values that rounding may have left just below 0."""
    root = tf.sqrt(tf.maximum(values, 0))
    return root if degree == 2 else tf.sqrt(root)


def _double(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.float64)
