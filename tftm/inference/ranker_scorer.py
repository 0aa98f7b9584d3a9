"""The learned ranker's scores and explanations, in tf ops."""

import tensorflow as tf

from tftm.data.rankings import Choice
from tftm.inference.scorer import Judgement, Learned, Lessons, Scorer, Training
from tftm.ranker.base_model import Signals
from tftm.ranker.linear_stacker import Blend
from tftm.ranker.network import Network
from tftm.ranker.ngrams import Units
from tftm.ranker.out_of_distribution import FAMILIAR, clues, familiarity, measures
from tftm.ranker.signals.signal import Batch
from tftm.ranker.stages import fit_ranker
from tftm.tensors.bags import Tokens

_PATH_STEPS = 8


class Ranker(Scorer):
    """Its scores are probabilities. No part of its state belongs to a single text."""

    reads_minor_terms = True

    def __init__(self, learned: Learned) -> None:
        state = learned.state
        signals = learned._replace(state=state["signals"])
        units = Units(**state["units"])
        self._signals, self.lookup_tables = Signals(signals, units, state["trained"]), [units.pairs]
        self._blend, self._depth = Blend(*state["blend"]), state["depth"]
        self.reads_any_word = "encoder" in state["signals"]
        self._network, self.choice = Network(**state["network"]), Choice(*state["choice"])
        self.floats_a_text = 2 * self._depth * len(self._network.low)  # its inputs, in float64
        self._unlisted = state["unlisted"]  # the chance that a label outside the shortlist is right
        self._trained = tf.constant(state["trained"])
        self._usual = state["usual"]

    @classmethod
    def fit(cls, training: Training) -> Lessons:
        return fit_ranker(training)

    def scores(self, tokens: Tokens) -> tf.Tensor:
        batch = self._signals.read(tokens, self._blend, self._depth)
        listed, factor = self._weigh(batch)
        others = self._following(batch, listed, self._signals.standings(batch.votes, self._blend))
        texts = tf.broadcast_to(tf.range(tokens.n_documents)[:, None], tf.shape(listed))
        places = tf.stack([texts, batch.shortlist], 2)
        scores = tf.where(self._trained, tf.tensor_scatter_nd_update(others, places, listed), 0.0)
        return scores * factor[:, None]

    def judge(self, tokens: Tokens, depth: tf.Tensor, allowed: tf.Tensor) -> Judgement:
        # Untrained labels stand last, so they take no allowed label's place.
        n_barred = tf.reduce_sum(tf.cast(self._trained & ~allowed, tf.int32))
        n_runners_up = tf.maximum(depth + n_barred - self._depth, 0)
        batch = self._signals.read(tokens, self._blend, self._depth, n_runners_up)
        listed, factor = self._weigh(batch)
        others = self._following(batch, listed, batch.runners_up_standings)
        labels = tf.concat([batch.shortlist, batch.runners_up], 1)
        scores = tf.where(tf.gather(self._trained, labels), tf.concat([listed, others], 1), 0.0)
        return Judgement(scores * factor[:, None], labels, factor >= FAMILIAR)

    def evidence(self, tokens: Tokens, labels: tf.Tensor) -> tf.Tensor:
        """In log odds, by integrated gradients: a label's signals grow from nothing to what they
        are, while its rivals' stand still. Each signal's effect then goes to its tokens."""
        signals, batch = self._signals, self._signals.read(tokens, self._blend, self._depth)
        whole = tf.ones_like(labels, tf.float64)
        path = tf.concat([whole * (step + 0.5) / _PATH_STEPS for step in range(_PATH_STEPS)], 1)
        presences = [tf.identity(path) for _ in signals.all]
        with tf.GradientTape() as tape:
            tape.watch(presences)
            inputs = signals.inputs(
                batch, self._blend, tf.tile(labels, [1, _PATH_STEPS]), presences
            )
            log_odds = self._network.log_odds(inputs)
        by_signal = []
        for signal, slopes in zip(signals.all, tape.gradient(log_odds, presences), strict=True):
            if (parts := signal.evidence(batch, labels)) is not None:
                effects = tf.add_n(tf.split(slopes, _PATH_STEPS, 1)) / _PATH_STEPS
                totals = tf.math.unsorted_segment_sum(parts, tokens.document, tokens.n_documents)
                rates = tf.math.divide_no_nan(tf.cast(effects, tf.float32), totals)
                by_signal.append(parts * tf.gather(rates, tokens.document))
        return tf.add_n(by_signal)

    def _weigh(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        """The shortlist's probabilities, and each text's familiarity, which is to scale them."""
        inputs = self._signals.inputs(batch, self._blend, batch.shortlist)
        listed = self._network.probabilities(inputs)
        return listed, familiarity(measures(clues(batch), listed, self.reads_any_word), self._usual)

    def _following(self, batch: Batch, listed: tf.Tensor, standings: tf.Tensor) -> tf.Tensor:
        """Scores for other labels, which follow the shortlist in order of standing."""
        ceiling = tf.minimum(tf.reduce_min(listed, 1, keepdims=True), self._unlisted)
        return ceiling / (1.01 + 8 * tf.abs(batch.standings[:, -1:] - standings))
