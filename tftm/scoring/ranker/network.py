"""The small model that all labels share: from a label's signals to its log odds."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from scipy.special import expit

from tftm.scoring.ranker.blend import prior_log_odds

USUAL_STEPS = 600
_HIDDEN, _BATCH, _RATE = 24, 512, 0.02
_PENALTY = 10.0  # the precision of a Gaussian prior on the weights
_LEAST_SPREAD = 0.05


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
        _, correction = forward(self[2:], clipped, tf.nn.relu)
        return prior_log_odds(inputs) + tf.reshape(correction, tf.shape(inputs)[:-1])

    def probabilities(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.cast(tf.sigmoid(self.log_odds(tf.cast(inputs, tf.float64))), tf.float32)


def forward(weights: Sequence[Any], inputs: Any, relu: Callable) -> tuple[Any, Any]:
    """The hidden layer and the correction, in NumPy or TensorFlow."""
    first, offsets, second, direct, intercept = weights
    hidden = relu(inputs @ first + offsets)
    return hidden, hidden @ second + inputs @ direct + intercept


def fit_networks(
    inputs: np.ndarray,
    truth: np.ndarray,
    usable: list[np.ndarray],
    generator: np.random.Generator,
    n_steps: int = USUAL_STEPS,
) -> list[Network]:
    """One network for each mask of usable examples, by Adam on the log loss, all side by side.

    `inputs` is [texts, depth, inputs], in the shortlist's order; the others are [texts, depth].
    """
    # Most examples are easy negatives far down a shortlist. Draw those less, and weigh them more.
    chance = np.where(truth, 1, np.minimum(1.5 / (1 + np.arange(truth.shape[1])), 1)).ravel()
    n_inputs = inputs.shape[2]
    rows, truth = inputs.reshape(-1, n_inputs), truth.ravel()
    centre = rows.mean(0, np.float64)
    spread = np.hypot(rows.std(0, np.float64), _LEAST_SPREAD)
    standard, prior = ((rows - centre) / spread).astype(np.float32), prior_log_odds(rows)
    draws = np.stack([_draw(chance * mask.ravel(), generator, n_steps) for mask in usable], 1)
    sizes = np.array([max(mask.sum(), 1) for mask in usable], np.float32)[:, None, None]
    mass = np.array([(chance * mask.ravel()).sum() for mask in usable], np.float32)[:, None, None]
    rarity = (1 / chance).astype(np.float32)

    shapes = [(n_inputs, _HIDDEN), (1, _HIDDEN), (_HIDDEN, 1), (n_inputs, 1), (1, 1)]
    weights = [
        np.repeat(generator.normal(0, scale, (1, *shape)), len(usable), 0).astype(np.float32)
        for shape, scale in zip(shapes, (n_inputs**-0.5, 0, 0.1, 0, 0), strict=True)
    ]
    penalties = [_PENALTY * share / sizes for share in (1, 0.02, 1, 1, 0.02)]
    means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
    for step, drawn in enumerate(draws, 1):
        counted = rarity[drawn, None] * (mass / sizes / _BATCH)
        batch = (standard.take(drawn, 0), prior[drawn, None], truth[drawn, None], counted)
        rate = _RATE * (1 - step / n_steps) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        slopes = gradients(weights, *batch)
        for part, gradient, penalty, mean, square in zip(
            weights, slopes, penalties, means, squares, strict=True
        ):
            gradient += penalty * part
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            part -= rate * mean / (np.sqrt(square) + 1e-8)

    def unscaled(*parts: np.ndarray) -> Network:
        first, offsets, second, direct, intercept = (part.astype(np.float64) for part in parts)
        first, direct = first / spread[:, None], direct / spread[:, None]
        offsets, intercept = offsets[0] - centre @ first, intercept[0] - centre @ direct
        return Network(low, high, first, offsets, second, direct, intercept)

    low, high = rows.min(0).astype(np.float64), rows.max(0).astype(np.float64)
    return list(map(unscaled, *weights))


def _draw(chances: np.ndarray, generator: np.random.Generator, n_steps: int) -> np.ndarray:
    """[steps, batch] examples, each about as often as its chance says."""
    points = (np.arange(n_steps * _BATCH) + 0.5) / (n_steps * _BATCH)
    running = np.cumsum(chances)
    drawn = np.searchsorted(running, points * running[-1])
    return generator.permutation(drawn).reshape(n_steps, _BATCH)


def gradients(
    weights: list[np.ndarray],
    inputs: np.ndarray,
    prior: np.ndarray,
    truth: np.ndarray,
    counted: np.ndarray,
) -> list[np.ndarray]:
    """Of the weighted log loss. Every array's first axis runs over the networks.

    By hand, as a fit by `tf.GradientTape` took 0.48 s in a new process, and this one 0.22 s.
    """
    hidden, correction = forward(weights, inputs, lambda sums: np.maximum(sums, 0))
    errors = counted * (expit(prior + correction) - truth)
    inner = errors * weights[2].swapaxes(1, 2) * (hidden > 0)
    ones = np.ones_like(errors)
    pairs = ((inputs, inner), (ones, inner), (hidden, errors), (inputs, errors), (ones, errors))
    return [source.swapaxes(1, 2) @ error for source, error in pairs]
