"""The stacker's learned part: a network with one hidden layer, which all labels share.

It adds a correction to the prior's log odds. Its weights are penalised, so with few labelled texts
the correction stays small.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from tftm.ranker.plan import FitPlan, RandomStream
from tftm.runtime.threads import map_in_threads, n_cores

_MIN_STD = 0.05  # Standardising must not blow up a feature that hardly varies.
_BIAS_PENALTY = 0.02  # Biases are penalised this much less than weights.
_MIN_NETWORKS_PER_THREAD = 3  # With fewer, threads mostly wait for Python's lock.


@dataclass(frozen=True)
class Network:
    feature_names: list[str]
    low: np.ndarray  # [features] Inputs are clipped to the range that training saw.
    high: np.ndarray
    hidden_weights: np.ndarray  # [features, hidden units]
    hidden_biases: np.ndarray  # [hidden units]
    output_weights: np.ndarray  # [hidden units, 1]
    skip_weights: np.ndarray  # [features, 1] A linear path that bypasses the hidden layer.
    intercept: np.ndarray  # [1]

    def correction(self, features: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """Return what to add to the log odds. It and each feature are float64 [texts, k]."""
        # Stacking and transposing is faster than stacking along the last axis.
        inputs = tf.transpose(tf.stack([features[name] for name in self.feature_names]), [1, 2, 0])
        rows = tf.reshape(inputs, [-1, len(self.feature_names)])
        rows = tf.maximum(tf.minimum(rows, self.high), self.low)
        hidden = tf.nn.relu(rows @ self.hidden_weights + self.hidden_biases)
        output = hidden @ self.output_weights + rows @ self.skip_weights + self.intercept
        return tf.reshape(output, tf.shape(inputs)[:-1])


def fit_networks(
    features: Mapping[str, np.ndarray],
    prior_log_odds: np.ndarray,
    is_true: np.ndarray,
    masks: list[np.ndarray],
    plan: FitPlan,
) -> list[Network]:
    """Fit a network on the examples that each mask marks, by Adam on the log loss.

    An example is a text with one shortlisted label, so every array is [texts, shortlist size]. The
    networks are trained side by side, because they are too small to keep a core busy alone.
    """
    config, rng = plan.config, plan.rng(RandomStream.NETWORK)
    n_features, n_networks = len(features), len(masks)
    rows = np.stack(list(features.values()), 2).reshape(-1, n_features)
    # Most examples are easy negatives far down a shortlist. They are drawn less, and weigh more.
    by_rank = np.minimum(1.5 / (1 + np.arange(is_true.shape[1])), 1)
    sampling_rate = np.where(is_true, 1, by_rank).ravel()
    draws = [_draw_batches(sampling_rate * mask.ravel(), rng, plan) for mask in masks]
    batches = np.stack(draws, 1)

    # The standardised features and four more columns form one table, so a batch is one gather.
    mean = rows.mean(0, np.float64).astype(np.float32)
    extra = (np.ones(len(rows)), prior_log_odds.ravel(), is_true.ravel(), 1 / sampling_rate)
    table = np.concatenate([rows - mean, np.stack(extra, 1)], 1, dtype=np.float32)
    centred = table[:, :n_features]
    std = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(rows) + _MIN_STD**2)
    centred /= std

    # A network is one matrix, with a row for each hidden unit and a last row for the linear path.
    # Its columns are the features' weights, the bias, and the row's weight in the output.
    initial = np.zeros((config.hidden_units + 1, n_features + 2), np.float32)
    initial[:-1, :-2] = rng.normal(0, n_features**-0.5, (config.hidden_units, n_features))
    initial[:, -1] = np.append(rng.normal(0, 0.1, config.hidden_units), 1)
    is_penalised = np.ones_like(initial)
    is_penalised[:, -2], is_penalised[-1, -1] = _BIAS_PENALTY, 0
    # The loss is a mean over a network's examples, so its penalty is divided by their number.
    n_examples = np.array([[max(mask.sum(), 1)] for mask in masks], np.float32)
    total_rate = np.array([[sampling_rate @ mask.ravel()] for mask in masks], np.float32)
    penalty = plan.network_penalty * is_penalised / n_examples[..., None]
    loss_scale = total_rate / n_examples / config.batch_size

    def train(networks: np.ndarray) -> np.ndarray:
        return _adam(
            initial, table, batches[:, networks], penalty[networks], loss_scale[networks],
            config.learning_rate,
        )  # fmt: skip

    n_threads = min(n_cores(), max(n_networks // _MIN_NETWORKS_PER_THREAD, 1))
    trained = np.concatenate(
        map_in_threads(train, np.array_split(np.arange(n_networks), n_threads))
    )
    low, high = rows.min(0).astype(np.float64), rows.max(0).astype(np.float64)

    def on_raw_features(matrix: np.ndarray) -> Network:
        weights = matrix[:, :-2].T / std[:, None]
        biases = matrix[:, -2] - mean @ weights
        return Network(
            feature_names=list(features),
            low=low,
            high=high,
            hidden_weights=weights[:, :-1].copy(),
            hidden_biases=biases[:-1],
            output_weights=matrix[:-1, -1:].copy(),
            skip_weights=weights[:, -1:].copy(),
            intercept=biases[-1:],
        )

    return [on_raw_features(matrix) for matrix in trained.astype(np.float64)]


def _draw_batches(rates: np.ndarray, rng: np.random.Generator, plan: FitPlan) -> np.ndarray:
    """Return [steps, batch size] example numbers, each in proportion to its rate."""
    shape = (plan.network_steps, plan.config.batch_size)
    cumulative = np.cumsum(rates if rates.any() else rates + 1)
    ends = np.rint(cumulative * (shape[0] * shape[1] / cumulative[-1])).astype(np.int64)
    drawn = np.repeat(np.arange(len(rates)), np.diff(ends, prepend=0))
    rng.shuffle(drawn)
    return drawn.reshape(shape)


def _adam(
    initial: np.ndarray,
    table: np.ndarray,
    batches: np.ndarray,
    penalty: np.ndarray,
    loss_scale: np.ndarray,
    learning_rate: float,
) -> np.ndarray:
    """Train networks on [steps, networks, batch size] rows of `table`, at a falling rate."""
    weights = np.tile(initial, (batches.shape[1], 1, 1))
    first_moment, second_moment = np.zeros_like(weights), np.zeros_like(weights)
    for step, rows in enumerate(batches, 1):
        batch = table.take(rows, 0)
        prior, is_true, example_weight = batch[..., -3], batch[..., -2], batch[..., -1]
        gradient = gradients(weights, batch[..., :-3], prior, is_true, example_weight * loss_scale)
        gradient += penalty * weights
        first_moment += 0.1 * (gradient - first_moment)
        second_moment += 0.01 * (gradient**2 - second_moment)
        rate = learning_rate * (1 - step / len(batches)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * first_moment / (np.sqrt(second_moment) + 1e-8)
    return weights


def gradients(
    weights: np.ndarray,
    inputs: np.ndarray,
    prior: np.ndarray,
    is_true: np.ndarray,
    example_weight: np.ndarray,
) -> np.ndarray:
    """Differentiate the weighted log loss. Every array's first axis runs over the networks.

    The last of the `inputs` is 1, for the bias. This is written out because `tf.GradientTape`
    has to be traced in every new process, which takes longer than the training does.
    """
    layer, output_weights = weights[..., :-1], weights[..., -1:]
    activations = layer @ inputs.swapaxes(1, 2)
    is_active = (activations > 0).astype(activations.dtype)
    is_active[:, -1] = 1  # The linear path has no ReLU.
    activations *= is_active
    log_odds = prior + (output_weights.swapaxes(1, 2) @ activations)[:, 0]
    errors = example_weight * (0.5 + 0.5 * np.tanh(0.5 * log_odds) - is_true)
    is_active *= errors[:, None]
    of_layer = (is_active @ inputs) * output_weights
    of_output = activations @ errors[..., None]
    of_output[:, -1] = 0  # The linear path's output weight stays at 1.
    return np.concatenate([of_layer, of_output], 2)
