"""A linear SVM's margin. It also makes the shortlist, and the odds that the network corrects."""

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.core.matrices import rows_of, used_columns, with_values
from tftm.scoring.bags import Bags
from tftm.scoring.ranker import linear
from tftm.scoring.ranker.associations import Examples
from tftm.scoring.ranker.signals.base import Batch, WordSum, own
from tftm.scoring.scorer import Learned, State
from tftm.scoring.tables import TermTable

_SHARPNESS = 5.0  # turns margins into shares of a text
_FAINT = 0.045  # of a text's length
_WEIGHTS_IN_ALL, _WEIGHTS_A_LABEL, _WEIGHTS_AN_EXAMPLE = 3_000_000, 100, 8
_LEAST_SIZE = 0.05


class Margin(WordSum):
    n_inputs = 4

    def __init__(self, learned: Learned) -> None:
        self.table = TermTable.of_matrix(learned.state["weights"])  # with `scale` multiplied in
        self._scale = tf.constant(learned.state["scale"], tf.float32)  # each unit's length
        self._intercepts = tf.constant(learned.state["intercepts"], tf.float32)

    @staticmethod
    def fit(examples: Examples) -> State:
        features, values, texts = examples.features, examples.values, examples.feature_texts
        # A feature weighs by its rarity, and by its association with the label that it suits best.
        best = np.zeros(len(texts), np.float32)
        np.maximum.at(best, examples.association.indices, examples.association.data)
        rarity = 1 + np.log((1 + values.shape[0]) / (1 + texts))
        weight = examples.usable * features.weight * rarity**0.7 * (best + 0.01) ** 0.65
        weight = weight.astype(np.float32)
        of_units = with_values(features.of_units, weight[features.of_units.indices])
        scale = np.sqrt(of_units.power(2).sum(1))
        # A text's length comes from its units alone, as it must in prediction.
        lengths = np.sqrt(values.power(2) @ np.pad(scale**2, (0, len(texts) - len(scale))))
        text = rows_of(values)
        scaled = values.data * weight[values.indices] / np.maximum(lengths, 1e-9)[text]
        # Faint features are half of the solver's work, and add nothing. Long texts get a lower bar.
        scaled *= scaled > np.minimum(_FAINT, 0.6 / np.sqrt(np.diff(values.indptr)[text]))
        weights, intercepts = _solve(examples, with_values(values, scaled), of_units)
        intercepts = np.where(examples.label_texts > 0, intercepts, -3)
        return {"scale": scale, "weights": weights, "intercepts": intercepts}

    def read(self, damped: Bags) -> tuple[TermTable, tf.Tensor, tf.Tensor]:
        """A `Batch`'s weights, norm and margins."""
        squares = damped.sums(tf.square(damped.value * tf.gather(self._scale, damped.term)))
        norm = tf.cast(tf.sqrt(tf.cast(squares, tf.float64) + 1e-12), tf.float32)[:, None]
        return self.table, norm, self.table.product(damped) / norm + self._intercepts

    def inputs(self, batch: Batch, labels: tf.Tensor, presence: tf.Tensor) -> list[tf.Tensor]:
        """The margin, the label's log share, its gap to the best, and a rough number of labels."""
        intercepts = tf.cast(tf.gather(self._intercepts, labels), tf.float64)
        margins = (own(batch.margins, labels) - intercepts) * presence + intercepts
        rivals = own(batch.margins, batch.shortlist)
        odds = tf.exp(_SHARPNESS * rivals)
        log_share = _SHARPNESS * margins - tf.math.log(tf.reduce_sum(odds, 1, keepdims=True))
        expected = tf.reduce_sum(odds / (1 + odds), 1, keepdims=True)
        return [margins, log_share, margins - rivals[:, :1], tf.math.log(expected)]


def prior_log_odds(inputs: tf.Tensor) -> tf.Tensor:
    """What the margin and the log share, which lead the network's inputs, say by themselves."""
    return inputs[..., 0] + inputs[..., 1] + 1


def shares(batch: Batch) -> tf.Tensor:
    """[texts, depth] each shortlisted label's share of the text."""
    odds = tf.exp(_SHARPNESS * own(batch.margins, batch.shortlist))
    return odds / tf.reduce_sum(odds, 1, keepdims=True)


def _solve(
    examples: Examples, values: sparse.csr_array, of_units: sparse.csr_array
) -> tuple[sparse.csr_array, np.ndarray]:
    """Cluster by cluster. A weight is kept if it is large, or its unit is in many texts."""
    truth, keywords, generator = examples.truth, examples.keywords, examples.generator
    reach = np.maximum(examples.feature_texts[: of_units.shape[0]], 1).astype(np.float32) ** 0.25
    n_labels, to_units = truth.shape[1], of_units.T.tocsr()
    a_label = max(_WEIGHTS_IN_ALL // n_labels, _WEIGHTS_A_LABEL)
    intercepts, entries = np.zeros(n_labels, np.float32), []
    for labels, rows in linear.clusters(values, truth, keywords, generator):
        used, own_values = used_columns(values[rows])
        own_truth = truth[rows][:, labels].toarray() > 0
        weights, intercepts[labels] = linear.solve(own_values, own_truth, generator)
        units, folding = used_columns(to_units[used])
        weights = folding.T @ weights
        sizes = np.abs(weights) * reach[units, None]
        kept = np.flatnonzero(sizes > _LEAST_SIZE)
        if len(kept) > (most := a_label * len(labels) + _WEIGHTS_AN_EXAMPLE * own_truth.sum()):
            kept = kept[np.argpartition(-sizes.ravel()[kept], most)[:most]]
        unit, label = np.divmod(kept, len(labels))
        places = (units[unit].astype(np.int32), labels[label].astype(np.int32))
        entries.append((weights.ravel()[kept], *places))
    weight, unit, label = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((weight, (unit, label)), shape=(len(reach), n_labels)), intercepts
