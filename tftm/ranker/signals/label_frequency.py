"""How many training texts have the label, and how common that makes it likely to be."""

import numpy as np
import tensorflow as tf
from scipy.special import gammaln, softmax

from tftm.inference.scorer import Learned, State
from tftm.ranker.associations import Examples
from tftm.ranker.signals.signal import Batch, Signal, Vote

_CONCENTRATIONS = np.geomspace(0.003, 30, 41)
_FEW_EXAMPLES = 1000  # of all labels together


class LabelFrequency(Signal):
    # Where all labels are about as common, the second offsets the lead that examples give.
    voters = ("label_prior", "label_examples")

    def __init__(self, learned: Learned) -> None:
        texts = learned.state["texts"]
        logs = (np.log(label_prior(texts)), np.log1p(texts))
        # With many examples, the margin knows how common each label is.
        say = 1 / (1 + (texts.sum() / _FEW_EXAMPLES) ** 2)
        self._votes = [tf.constant(say * (each - each.mean()), tf.float32) for each in logs]
        # Shrunk, so that the differences that folds make in tiny counts stay tiny.
        self._input = tf.constant(np.log1p(texts) / 10)

    @staticmethod
    def fit(examples: Examples) -> State:
        return {"texts": examples.label_texts}

    def votes(self, batch: Batch) -> list[Vote]:
        return [Vote(None, constant) for constant in self._votes]

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        return [tf.gather(self._input, labels)]


def label_prior(texts: np.ndarray) -> np.ndarray:
    """Each label's expected share, by empirical Bayes: counts that chance can explain are evened
    out, and those that it cannot are believed."""
    counts, n_labels = np.unique(texts, return_counts=True)
    totals = _CONCENTRATIONS * len(texts)
    by_label = gammaln(_CONCENTRATIONS[:, None] + counts) - gammaln(_CONCENTRATIONS[:, None])
    evidence = by_label @ n_labels + gammaln(totals) - gammaln(totals + texts.sum())
    # Until the counts say otherwise, the concentration is near 1.
    logs = np.log(_CONCENTRATIONS)
    smoothed = texts + np.exp(softmax(evidence - logs**2 / 8) @ logs)
    return smoothed / smoothed.sum()
