"""All of a ranker's signals together: from texts to shortlists, and on to the stacker's features.

Training and scoring share this code, so the stacker is fitted on just what it will be given.
"""

from collections.abc import Mapping, Sequence
from typing import cast

import msgspec
import numpy as np
import tensorflow as tf

from tftm.data.label_space import LabelSpace
from tftm.errors import UserError
from tftm.ranker.design_matrix import DesignMatrix, TrainingSplit
from tftm.ranker.linear_stacker import LinearStacker, linear_features
from tftm.ranker.ngrams import NgramCounter
from tftm.ranker.plan import Fold
from tftm.ranker.signals import SIGNALS
from tftm.ranker.signals.margin import Margin
from tftm.ranker.signals.signal import BaseScore, Features, ShortlistedBatch, TextBatch
from tftm.tensors.bags import Tokens
from tftm.topics.topic_model import Topics

type SignalParams = dict[str, object]  # What each signal's `fit` returned, by the signal's name.

_UNKNOWN_LABEL_SCORE = -20.0  # It puts a label with no example and no name after all others.


def fit_signals(design: DesignMatrix, names: Sequence[str], fold: Fold) -> SignalParams:
    """Fit the named signals on every fold but `fold`, or on all texts if it is None."""
    split = TrainingSplit(design, fold)
    params = {name: SIGNALS[name].fit(split) for name in names}
    for name in names:
        assert isinstance(params[name], SIGNALS[name].params_type), f"set params_type for {name}"
    return params


def signal_params_of_state(state: Mapping[str, object]) -> SignalParams:
    """Rebuild the signals' dataclasses from what a model file or a checkpoint holds."""
    if unknown := [name for name in state if name not in SIGNALS]:
        raise UserError(f"the model uses the signal {unknown[0]!r}, which this tftm lacks; upgrade")
    return {
        name: msgspec.convert(saved, SIGNALS[name].params_type) for name, saved in state.items()
    }


class BaseModel:
    """Fitted signals as tf ops. `known_labels` marks the labels that have an example or a name."""

    def __init__(
        self,
        params: SignalParams,
        topics: Topics,
        labels: LabelSpace,
        ngrams: NgramCounter,
        known_labels: np.ndarray,
    ) -> None:
        self.signals = {name: SIGNALS[name](own, topics, labels) for name, own in params.items()}
        self.score_names = [name for each in self.signals.values() for name in each.score_names]
        self.known_labels = known_labels
        self._ngrams, self._n_topical = ngrams, topics.counts.n_terms
        self._is_known = None if known_labels.all() else tf.constant(known_labels)

    def shortlist(
        self, tokens: Tokens, linear: LinearStacker, size: int, n_runners_up: tf.Tensor | int = 0
    ) -> ShortlistedBatch:
        """Compute every base score, and find each text's best labels by the linear stacker."""
        batch, base_scores = self._read(tokens), dict[str, BaseScore]()
        for signal in self.signals.values():
            base_scores |= signal.base_scores(batch)
        n_best = tf.minimum(size + n_runners_up, len(self.known_labels))
        contenders = self._contenders(base_scores, linear, n_best)
        scores, best = tf.math.top_k(self.linear_scores(base_scores, linear, contenders), n_best)
        if contenders is not None:
            best = tf.gather(contenders, best)
        shortlist, runners_up = tf.split(best, [size, -1], 1)
        shortlist_scores, runners_up_scores = tf.split(scores, [size, -1], 1)
        return ShortlistedBatch(
            **vars(batch),
            base_scores=base_scores,
            shortlist=shortlist,
            shortlist_scores=shortlist_scores,
            runners_up=runners_up,
            runners_up_scores=runners_up_scores,
        )

    def linear_scores(
        self,
        base_scores: Mapping[str, BaseScore],
        linear: LinearStacker,
        labels: tf.Tensor | None = None,
    ) -> tf.Tensor:
        """Combine the base scores of all labels (None), of [k] labels, or of [texts, k] labels."""
        scores = linear.combine({name: base_scores[name].total(labels) for name in linear.weights})
        if self._is_known is None:
            return scores
        is_known = self._is_known if labels is None else tf.gather(self._is_known, labels)
        return tf.where(is_known, scores, _UNKNOWN_LABEL_SCORE)

    def features(
        self,
        batch: ShortlistedBatch,
        linear: LinearStacker,
        labels: tf.Tensor,
        scales: Mapping[str, tf.Tensor] | None = None,
    ) -> Features:
        """Return the stacker's features for each text's own [texts, k] labels, in that shape.

        Explanations pass `scales`, which turn down each signal's evidence for those labels.
        """
        scores = shortlist_scores = tf.cast(batch.shortlist_scores, tf.float64)
        if labels is not batch.shortlist:
            scores = tf.cast(self.linear_scores(batch.base_scores, linear, labels), tf.float64)
        for signal_name, scale in (scales or {}).items():
            for name in self.signals[signal_name].score_names:
                base_score = batch.base_scores[name]
                if name in linear.weights and base_score.from_text is not None:
                    scores -= linear.weights[name] * (1 - scale) * base_score.text_part(labels)

        features = linear_features(scores, shortlist_scores)
        for signal_name, signal in self.signals.items():
            added = signal.features(batch, labels, scales[signal_name] if scales else 1.0)
            assert not added.keys() & features.keys(), f"{signal_name} reuses a feature's name"
            features |= added
        shape = tf.shape(labels)
        return {name: tf.broadcast_to(value, shape) for name, value in features.items()}

    def _read(self, tokens: Tokens) -> TextBatch:
        counts, sublinear = self._ngrams.count(tokens)
        topical = sublinear.sums(tf.where(sublinear.term < self._n_topical, sublinear.value, 0.0))
        content_weight = tf.cast(1 + topical, tf.float64)[:, None]
        margin = cast(Margin, self.signals["margin"])
        return TextBatch(
            tokens, counts, sublinear, content_weight, margin.weights, margin.norm(sublinear)
        )

    def _contenders(
        self, base_scores: Mapping[str, BaseScore], linear: LinearStacker, n_best: tf.Tensor
    ) -> tf.Tensor | None:
        """Return the labels that could be among a text's `n_best`, or None if any could.

        This only saves time. The labels that are in the shared column of every base score have
        the same order for every text, so all but the first `n_best` of them can be skipped.
        """
        slots = [score.slot for score in base_scores.values() if score.from_text is not None]
        if any(slot is None for slot in slots):
            return None
        has_own_column = tf.add_n(slots) > 0
        zeros = tf.zeros(len(self.known_labels))
        constants = {
            name: BaseScore(None, zeros if score.constant is None else score.constant)
            for name, score in base_scores.items()
        }
        of_the_rest = tf.where(has_own_column, -np.inf, self.linear_scores(constants, linear))
        first = tf.math.top_k(of_the_rest, n_best).indices
        ones = tf.ones([n_best], tf.bool)
        is_contender = tf.tensor_scatter_nd_update(has_own_column, first[:, None], ones)
        return tf.cast(tf.reshape(tf.where(is_contender), [-1]), tf.int32)
