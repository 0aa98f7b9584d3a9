"""Scoring and explaining new texts with a fitted ranker, in tf ops. See `tftm.ranker`."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
import tensorflow as tf

from tftm.data.label_space import LabelSpace
from tftm.inference.scorer import Candidates, Scorer
from tftm.ranker.base_model import BaseModel, SignalParams, signal_params_of_state
from tftm.ranker.linear_stacker import LinearStacker
from tftm.ranker.ngrams import NgramCounter, NgramParams
from tftm.ranker.out_of_distribution import evidence_measures, text_statistics, typicality
from tftm.ranker.signals.signal import ShortlistedBatch
from tftm.ranker.stacker import Stacker
from tftm.ranker.thresholds import Thresholds
from tftm.tensors.bags import Tokens
from tftm.topics.topic_model import Topics

_INTEGRATION_STEPS = 8
_FEATURES_ESTIMATE = 32  # About so many features are held for each shortlisted label.


@dataclass(frozen=True, kw_only=True)
class RankerParams:
    """All that a model file stores of the ranker. No part of it belongs to a single text."""

    ngrams: NgramParams
    signals: SignalParams
    known_labels: np.ndarray  # [labels] Marks those with an example or a name.
    shortlist_size: int
    linear: LinearStacker
    stacker: Stacker
    thresholds: Thresholds


class Ranker(Scorer[RankerParams]):
    """The default scorer. Its scores are probabilities."""

    params_type = RankerParams
    reads_stop_words = True

    def __init__(self, params: RankerParams, topics: Topics, labels: LabelSpace) -> None:
        ngrams = NgramCounter(params.ngrams)
        self._params, self._is_known = params, tf.constant(params.known_labels)
        self._base = BaseModel(params.signals, topics, labels, ngrams, params.known_labels)
        self.rule, self.lookup_tables = params.thresholds.rule, [ngrams.pair_table]
        self.reads_unknown_words = "encoder" in params.signals
        self.floats_per_text = 2 * params.shortlist_size * _FEATURES_ESTIMATE  # They are float64.

    @classmethod
    def params_of_state(cls, state: object) -> RankerParams:
        params = msgspec.convert(state, RankerParams)
        # The class of a signal's parameters depends on its name, so those are still plain dicts.
        return replace(params, signals=signal_params_of_state(params.signals))

    def scores(self, tokens: Tokens) -> tf.Tensor:
        batch = self._shortlist(tokens)
        shortlisted, typical = self._probabilities(batch)
        linear_scores = self._base.linear_scores(batch.base_scores, self._params.linear)
        unlisted = self._unlisted_probabilities(batch, shortlisted, linear_scores)
        texts = tf.broadcast_to(tf.range(tokens.n_documents)[:, None], tf.shape(shortlisted))
        scores = tf.tensor_scatter_nd_update(
            unlisted, tf.stack([texts, batch.shortlist], 2), shortlisted
        )
        return tf.where(self._is_known, scores, 0.0) * typical[:, None]

    def candidates(self, tokens: Tokens, depth: tf.Tensor, is_allowed: tf.Tensor) -> Candidates:
        """Score only as many labels beyond the shortlist as the ranking may need."""
        # Unknown labels come last anyway, so they take no allowed label's place.
        n_excluded = tf.reduce_sum(tf.cast(self._is_known & ~is_allowed, tf.int32))
        n_runners_up = tf.maximum(depth + n_excluded - self._params.shortlist_size, 0)
        batch = self._shortlist(tokens, n_runners_up)
        shortlisted, typical = self._probabilities(batch)
        unlisted = self._unlisted_probabilities(batch, shortlisted, batch.runners_up_scores)
        labels = tf.concat([batch.shortlist, batch.runners_up], 1)
        scores = tf.where(
            tf.gather(self._is_known, labels), tf.concat([shortlisted, unlisted], 1), 0.0
        )
        return Candidates(scores * typical[:, None], labels, typical)

    def token_evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """Return what each token adds to the labels' log odds.

        Integrated gradients (Sundararajan et al. 2017) give each signal's effect, as a label's
        evidence grows from nothing while its rivals' stays. The effect is then shared among tokens.
        """
        batch, ones = self._shortlist(tokens), tf.ones_like(labels, tf.float64)
        # All steps of the path are scored at once, as further copies of the labels.
        steps = [(step + 0.5) / _INTEGRATION_STEPS for step in range(_INTEGRATION_STEPS)]
        path = tf.concat([ones * step for step in steps], 1)
        scales = {name: tf.identity(path) for name in self._base.signals}
        with tf.GradientTape() as tape:
            tape.watch(scales)
            copies = tf.tile(labels, [1, _INTEGRATION_STEPS])
            features = self._base.features(batch, self._params.linear, copies, scales)
            log_odds = self._params.stacker.log_odds(features)
        gradients = tape.gradient(log_odds, scales)

        by_signal = []
        for name, signal in self._base.signals.items():
            weights = None if gradients[name] is None else signal.token_evidence(batch, labels)
            if weights is not None:
                effect = (
                    tf.add_n(tf.split(gradients[name], _INTEGRATION_STEPS, 1)) / _INTEGRATION_STEPS
                )
                totals = tf.math.unsorted_segment_sum(weights, tokens.document, tokens.n_documents)
                effect_per_weight = tf.math.divide_no_nan(tf.cast(effect, tf.float32), totals)
                by_signal.append(weights * tf.gather(effect_per_weight, tokens.document))
        return tf.add_n(by_signal)

    def _shortlist(self, tokens: Tokens, n_runners_up: tf.Tensor | int = 0) -> ShortlistedBatch:
        params = self._params
        return self._base.shortlist(tokens, params.linear, params.shortlist_size, n_runners_up)

    def _probabilities(self, batch: ShortlistedBatch) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the stacker's probabilities for the shortlist, and each text's typicality."""
        features = self._base.features(batch, self._params.linear, batch.shortlist)
        probabilities = self._params.stacker.probabilities(features)
        measures = evidence_measures(
            text_statistics(batch), probabilities, self.reads_unknown_words
        )
        return probabilities, typicality(measures, self._params.thresholds.typical_minimums)

    def _unlisted_probabilities(
        self, batch: ShortlistedBatch, shortlisted: tf.Tensor, linear_scores: tf.Tensor
    ) -> tf.Tensor:
        """Give labels outside the shortlist small probabilities, in the linear stacker's order."""
        lowest = tf.reduce_min(shortlisted, 1, keepdims=True)
        ceiling = tf.minimum(lowest, self._params.thresholds.unlisted_probability)
        return ceiling / (1.01 + 8 * tf.abs(batch.shortlist_scores[:, -1:] - linear_scores))
