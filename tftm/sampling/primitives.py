"""Building blocks of the compiled sweep, in the forms that XLA runs fast on a CPU."""

import math
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from numpy.polynomial import Chebyshev, Polynomial

from tftm.sampling.compiling import single_threaded

# The coefficients of a polynomial for -log(1 + x) / x on [√½ - 1, √2 - 1], highest power first
_LOG_SERIES = (
    Chebyshev.interpolate(lambda x: -np.log1p(x) / x, 7, [0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)


class Counts(NamedTuple):
    """The flat count tables of one band: term-topic, document-topic, and each shard's topic totals.

    The same triple also carries indices into those tables, or the values gathered from them.
    """

    by_term: tf.Tensor
    by_document: tf.Tensor
    by_topic: tf.Tensor


class Priors(NamedTuple):
    """The Dirichlet priors, scaled to the units of the count tables."""

    alpha: tf.Tensor
    beta: tf.Tensor
    beta_total: tf.Tensor  # Vβ; infinite for a topic that only fills out a table

    @classmethod
    def of(
        cls, alpha: float | np.ndarray, beta: float, beta_total: float | np.ndarray, unit: float
    ) -> Priors:
        scaled = (np.asarray(value * unit, np.float32) for value in (alpha, beta, beta_total))
        return cls(*map(tf.constant, scaled))

    def at(self, places: tf.Tensor | slice) -> Priors:
        """Select the priors of some candidates. A scalar prior stays as it is."""

        def taken(prior: tf.Tensor) -> tf.Tensor:
            return prior[places] if isinstance(places, slice) else tf.gather(prior, places)

        return Priors(*(taken(prior) if prior.shape.rank else prior for prior in self))


def topic_scale(by_topic: tf.Tensor, priors: Priors) -> tf.Tensor:
    """Return 1 / (n_c + Vβ), the factor that normalises a topic's term counts."""
    return 1 / (tf.cast(by_topic, tf.float32) + priors.beta_total)


def conditional(
    by_term: tf.Tensor, by_document: tf.Tensor, scale: tf.Tensor, priors: Priors
) -> tf.Tensor:
    """Return the unnormalised Gibbs conditional, (n_cw + β) / (n_c + Vβ) × (n_dc + α).

    This is Eq. 3 without the document's denominator, which is the same for every candidate.
    """
    phi = (tf.cast(by_term, tf.float32) + priors.beta) * scale
    return phi * (tf.cast(by_document, tf.float32) + priors.alpha)


def conditional_without(own_weight: tf.Tensor | int, gathered: Counts, priors: Priors) -> tf.Tensor:
    """Return `conditional` after taking the token's own weight out of the gathered counts."""
    by_term, by_document, by_topic = (
        tf.cast(count, gathered.by_topic.dtype) - own_weight for count in gathered
    )
    return conditional(by_term, by_document, topic_scale(by_topic, priors), priors)


def gather_counts(counts: Counts, places: Counts) -> Counts:
    # Gathers are scalar loops; keeping them apart lets the arithmetic after them vectorise.
    return Counts(*(single_threaded(tf.gather(*pair)) for pair in zip(counts, places, strict=True)))


def mix(bits: tf.Tensor, salt: tf.Tensor | int = 0) -> tf.Tensor:
    """Hash 32 bits with Wellons' lowbias32, which is about 20 times as fast here as Philox."""
    bits = (bits ^ tf.bitwise.right_shift(bits, 16)) * tf.constant(0x7FEB352D, tf.uint32)
    bits ^= salt
    bits = (bits ^ tf.bitwise.right_shift(bits, 15)) * tf.constant(0x846CA68B, tf.uint32)
    return bits ^ tf.bitwise.right_shift(bits, 16)


def fork(key: tf.Tensor, number: tf.Tensor | int) -> tf.Tensor:
    """Derive an independent random key, which is two uint32, from `key` and `number`."""
    return mix(mix(key + tf.cast(number, tf.uint32)), key[::-1])


def uniforms(size: int, key: tf.Tensor) -> tf.Tensor:
    """Draw uniform random numbers strictly between 0 and 1."""
    bits = mix(tf.cast(tf.range(size), tf.uint32) + key[0], key[1])
    steps = tf.cast(tf.cast(tf.bitwise.right_shift(bits, 9), tf.int32), tf.float32)
    return (steps + 0.5) * 2.0**-23


def pick(weights: list[tf.Tensor], key: tf.Tensor) -> tf.Tensor:
    """Draw an index into `weights`, in proportion to them, for each position of their tensors.

    The running sum is unrolled, since `cumsum` is several times slower.
    """
    *below, total = accumulate(weights)
    target = single_threaded(uniforms(total.shape[0], key)) * total
    passed = (tf.cast(bound < target, tf.int32) for bound in below)
    return single_threaded(sum(passed, tf.zeros(total.shape, tf.int32)))


def negative_log(values: tf.Tensor) -> tf.Tensor:
    """Compute -log by a series that is exact to float32, since XLA does not vectorise `log`."""
    bits = tf.bitcast(values, tf.int32)
    exponent = tf.bitwise.right_shift(bits - 0x3F3504F3, 23)  # leaves a mantissa in [√½, √2)
    excess = tf.bitcast(bits - tf.bitwise.left_shift(exponent, 23), tf.float32) - 1
    series = reduce(lambda total, term: total * excess + term, _LOG_SERIES)
    return excess * series - tf.cast(exponent, tf.float32) * math.log(2)
