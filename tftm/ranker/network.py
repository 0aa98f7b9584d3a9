"""The small model that all labels share: from a label's signals to its log odds."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.ranker.linear_stacker import prior_log_odds
from tftm.runtime.threads import map_in_threads, n_cores

_HIDDEN, _BATCH, _RATE = 24, 512, 0.02
_LEAST_SPREAD = 0.05
_NETWORKS_A_THREAD = 3  # with fewer, threads mostly wait for Python's lock


class Regimen(NamedTuple):
    n_steps: int = 600
    penalty: float = 10.0  # the precision of a Gaussian prior on the weights


USUAL = Regimen()
FOR_SOME_FOLDS = Regimen(1000, 5.0)  # makes up for the answers of the folds that are not held out


class Network(NamedTuple):
    """A correction, by one hidden layer, to what the blend alone suggests. With few
    examples the correction stays small."""

    low: np.ndarray  # [inputs] it never extrapolates beyond what it saw in training
    high: np.ndarray
    first: np.ndarray  # [inputs, hidden]
    offsets: np.ndarray  # [hidden]
    second: np.ndarray  # [hidden, 1]
    direct: np.ndarray  # [inputs, 1]
    intercept: np.ndarray  # [1]

    def log_odds(self, inputs: tf.Tensor) -> tf.Tensor:
        """[..., inputs] to [...], in float64."""
        rows = tf.reshape(inputs, [-1, len(self.low)])
        clipped = tf.maximum(tf.minimum(rows, self.high), self.low)
        hidden = tf.nn.relu(clipped @ self.first + self.offsets)
        correction = hidden @ self.second + clipped @ self.direct + self.intercept
        return prior_log_odds(inputs) + tf.reshape(correction, tf.shape(inputs)[:-1])

    def probabilities(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.sigmoid(self.log_odds(tf.cast(inputs, tf.float64))), tf.float32)


def fit_networks(
    inputs: np.ndarray,
    truth: np.ndarray,
    usable: list[np.ndarray],
    generator: np.random.Generator,
    regimen: Regimen = USUAL,
) -> list[Network]:
    """One network for each mask of usable examples, by Adam on the log loss, all side by side.

    `inputs` is [texts, depth, inputs], in the shortlist's order; the others are [texts, depth].
    """
    # Most examples are easy negatives far down a shortlist. Draw those less, and weigh them more.
    chance = np.where(truth, 1, np.minimum(1.5 / (1 + np.arange(truth.shape[1])), 1)).ravel()
    n_inputs, n_networks, n_steps = inputs.shape[2], len(usable), regimen.n_steps
    rows = inputs.reshape(-1, n_inputs)
    centre = rows.mean(0, np.float64).astype(np.float32)
    # One table, so that a batch is one gather.
    extras = (np.ones(len(rows)), prior_log_odds(rows), truth.ravel(), 1 / chance)
    table = np.concatenate([rows - centre, np.stack(extras, 1)], 1, dtype=np.float32)
    standard = table[:, :n_inputs]
    variance = np.einsum("ij,ij->j", standard, standard) / len(rows)
    spread = np.sqrt(variance + _LEAST_SPREAD**2)
    standard /= spread
    draws = np.stack([_draw(chance * mask.ravel(), generator, n_steps) for mask in usable], 1)
    sizes = np.array([[max(mask.sum(), 1)] for mask in usable], np.float32)
    mass = np.array([[chance @ mask.ravel()] for mask in usable], np.float32)

    # A row for each hidden unit and one for the direct path; a column for each input, one for the
    # offset, and one for the row's weight in the correction.
    start = np.zeros((_HIDDEN + 1, n_inputs + 2), np.float32)
    start[:-1, :-2] = generator.normal(0, n_inputs**-0.5, (_HIDDEN, n_inputs))
    start[:, -1] = np.append(generator.normal(0, 0.1, _HIDDEN), 1)
    penalised = np.ones_like(start)
    penalised[:, -2], penalised[-1, -1] = 0.02, 0
    penalty, scale = regimen.penalty * penalised / sizes[..., None], mass / sizes / _BATCH

    def descend(some: np.ndarray) -> np.ndarray:
        return _descend(start, table, draws[:, some], penalty[some], scale[some])

    n_threads = min(n_cores(), max(n_networks // _NETWORKS_A_THREAD, 1))
    shares = np.array_split(np.arange(n_networks), n_threads)
    weights = np.concatenate(map_in_threads(descend, shares))

    def unscaled(own: np.ndarray) -> Network:
        layer = own[:, :-2].T / spread[:, None]
        offsets = own[:, -2] - centre @ layer
        first, direct = layer[:, :-1].copy(), layer[:, -1:].copy()
        return Network(low, high, first, offsets[:-1], own[:-1, -1:].copy(), direct, offsets[-1:])

    low, high = rows.min(0).astype(np.float64), rows.max(0).astype(np.float64)
    return list(map(unscaled, weights.astype(np.float64)))


def _descend(
    start: np.ndarray, table: np.ndarray, draws: np.ndarray, penalty: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Some networks' weights, by Adam on [steps, networks, batch] rows of the table."""
    weights = np.tile(start, (draws.shape[1], 1, 1))
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step, drawn in enumerate(draws, 1):
        batch = table.take(drawn, 0)
        prior, right, rarity = batch[..., -3], batch[..., -2], batch[..., -1]
        gradient = gradients(weights, batch[..., :-3], prior, right, rarity * scale)
        gradient += penalty * weights
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        rate = _RATE * (1 - step / len(draws)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        weights -= rate * mean / (np.sqrt(square) + 1e-8)
    return weights


def _draw(chances: np.ndarray, generator: np.random.Generator, n_steps: int) -> np.ndarray:
    """[steps, batch] examples, each about as often as its chance says."""
    running = np.cumsum(chances if chances.any() else chances + 1)
    ends = np.rint(running * (n_steps * _BATCH / running[-1])).astype(np.int64)
    drawn = np.repeat(np.arange(len(chances)), np.diff(ends, prepend=0))
    generator.shuffle(drawn)
    return drawn.reshape(n_steps, _BATCH)


def gradients(
    weights: np.ndarray,
    inputs: np.ndarray,
    prior: np.ndarray,
    truth: np.ndarray,
    counted: np.ndarray,
) -> np.ndarray:
    """Of the weighted log loss. Every array's first axis runs over the networks, and the last of
    the `inputs` is 1.

    By hand, as `tf.GradientTape` has to be traced in every new process, which takes longer.
    """
    layer, second = weights[..., :-1], weights[..., -1:]
    sums = layer @ inputs.swapaxes(1, 2)
    passes = (sums > 0).astype(sums.dtype)
    passes[:, -1] = 1
    sums *= passes
    log_odds = prior + (second.swapaxes(1, 2) @ sums)[:, 0]
    errors = counted * (0.5 + 0.5 * np.tanh(0.5 * log_odds) - truth)
    passes *= errors[:, None]
    slopes = passes @ inputs
    of_second = sums @ errors[..., None]
    of_second[:, -1] = 0  # the direct path's stays 1
    return np.concatenate([slopes * second, of_second], 2)
