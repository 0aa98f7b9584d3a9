"""Building blocks of the compiled sweep, in the forms that XLA runs fast on a CPU."""

import math
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf
from numpy.polynomial import Chebyshev, Polynomial

from tftm.sampling.compiling import single_threaded

# -log(1 + x) / x on [√½ - 1, √2 - 1], highest power first
_LOG_SERIES = (
    Chebyshev.interpolate(lambda x: -np.log1p(x) / x, 7, [0.5**0.5 - 1, 2**0.5 - 1])
    .convert(kind=Polynomial)
    .coef[::-1]
    .tolist()
)


class Counts(NamedTuple):
    """Flat integer tables: a band's terms, a band's documents, and each of its shards' topics."""

    by_term: tf.Tensor
    by_document: tf.Tensor
    by_topic: tf.Tensor


class Priors(NamedTuple):
    """In the units of the counts."""

    alpha: tf.Tensor
    beta: tf.Tensor
    beta_total: tf.Tensor  # Vβ; infinite for a topic that only fills out a table

    @classmethod
    def of(cls, alpha: Any, beta: float, beta_total: Any, unit: float) -> Priors:
        scaled = (np.asarray(value * unit, np.float32) for value in (alpha, beta, beta_total))
        return cls(*map(tf.constant, scaled))

    def at(self, places: tf.Tensor | slice) -> Priors:
        """The priors of some candidates, where they differ among candidates."""

        def taken(prior: tf.Tensor) -> tf.Tensor:
            return prior[places] if isinstance(places, slice) else tf.gather(prior, places)

        return Priors(*(taken(prior) if prior.shape.rank else prior for prior in self))


def topic_scale(by_topic: tf.Tensor, priors: Priors) -> tf.Tensor:
    return 1 / (tf.cast(by_topic, tf.float32) + priors.beta_total)


def conditional(
    by_term: tf.Tensor, by_document: tf.Tensor, scale: tf.Tensor, priors: Priors
) -> tf.Tensor:
    """Eq. 3, less the document's denominator, which is the same for every candidate."""
    phi = (tf.cast(by_term, tf.float32) + priors.beta) * scale
    return phi * (tf.cast(by_document, tf.float32) + priors.alpha)


def conditional_without(own: tf.Tensor | int, gathered: Counts, priors: Priors) -> tf.Tensor:
    """Eq. 3 from counts that still hold the token's own weight."""
    by_term, by_document, by_topic = (
        tf.cast(count, gathered.by_topic.dtype) - own for count in gathered
    )
    return conditional(by_term, by_document, topic_scale(by_topic, priors), priors)


def gather_counts(counts: Counts, places: Counts) -> Counts:
    # Gathers are scalar loops; keeping them apart lets the arithmetic after them vectorise.
    return Counts(*(single_threaded(tf.gather(*each)) for each in zip(counts, places, strict=True)))


def mix(bits: tf.Tensor, salt: tf.Tensor | int = 0) -> tf.Tensor:
    """A 32-bit hash (Wellons' lowbias32), about 20 times as fast here as Philox."""
    bits = (bits ^ tf.bitwise.right_shift(bits, 16)) * tf.constant(0x7FEB352D, tf.uint32)
    bits ^= salt
    bits = (bits ^ tf.bitwise.right_shift(bits, 15)) * tf.constant(0x846CA68B, tf.uint32)
    return bits ^ tf.bitwise.right_shift(bits, 16)


def fork(key: tf.Tensor, number: tf.Tensor | int) -> tf.Tensor:
    """A new key (two uint32) for each number."""
    return mix(mix(key + tf.cast(number, tf.uint32)), key[::-1])


def uniforms(size: int, key: tf.Tensor) -> tf.Tensor:
    """Strictly between 0 and 1."""
    bits = mix(tf.cast(tf.range(size), tf.uint32) + key[0], key[1])
    steps = tf.cast(tf.cast(tf.bitwise.right_shift(bits, 9), tf.int32), tf.float32)
    return (steps + 0.5) * 2.0**-23


def pick(weights: list[tf.Tensor], key: tf.Tensor) -> tf.Tensor:
    """An index in proportion to `weights`. Unrolled, since `cumsum` is several times slower."""
    *below, total = accumulate(weights)
    target = single_threaded(uniforms(total.shape[0], key)) * total
    passed = (tf.cast(bound < target, tf.int32) for bound in below)
    return single_threaded(sum(passed, tf.zeros(total.shape, tf.int32)))


def negative_log(values: tf.Tensor) -> tf.Tensor:
    """By a series that is exact to float32, since XLA does not vectorise `log`."""
    bits = tf.bitcast(values, tf.int32)
    exponent = tf.bitwise.right_shift(bits - 0x3F3504F3, 23)  # leaves a mantissa in [√½, √2)
    excess = tf.bitcast(bits - tf.bitwise.left_shift(exponent, 23), tf.float32) - 1
    series = reduce(lambda total, term: total * excess + term, _LOG_SERIES)
    return excess * series - tf.cast(exponent, tf.float32) * math.log(2)
