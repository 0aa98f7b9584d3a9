"""How many training texts have the label."""

import numpy as np
import tensorflow as tf

from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.signals.base import Batch, Signal
from tftm.scoring.scorer import State


class LabelFrequency(Signal):
    @staticmethod
    def fit(examples: Examples) -> State:
        return {"texts": examples.label_texts}

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        # Shrunk, so that the differences that folds make in tiny counts stay tiny.
        return [tf.gather(np.log1p(self.state["texts"]) / 10, labels)]
