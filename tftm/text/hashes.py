"""Computing the key of a span of characters, which is a polynomial hash of its folded spelling.

A character adds its value times a shift, the product of the multipliers before it. A span's sum,
divided by the shift at its start, is then the same wherever it stands.
"""

from typing import NamedTuple

import tensorflow as tf

from tftm.tensors.bags import ranges
from tftm.text.characters import N_POWERS, CharacterTables


class RunningHash(NamedTuple):
    """Prefix sums over spans laid end to end, which give the key of any part of a span.

    Unlike `run_keys`, it is right for irregular characters too.
    """

    sums: tf.Tensor  # [their characters]
    shift: tf.Tensor  # [their characters]
    starts: tf.Tensor  # [spans]

    @classmethod
    def of_spans(
        cls, tables: CharacterTables, codes: tf.Tensor, start: tf.Tensor, length: tf.Tensor
    ) -> RunningHash:
        """Hash the spans of `codes` with these starts and lengths. A character must follow each."""
        span_codes = tf.gather(codes, ranges(start, length + 1)[0])
        shift = tf.math.cumprod(tf.gather(tables.multiplier, span_codes), exclusive=True)
        sums = tf.cumsum(tf.gather(tables.value, span_codes) * shift, exclusive=True)
        return cls(sums, shift, tf.cumsum(length + 1, exclusive=True))

    def key(self, start: tf.Tensor, stop: tf.Tensor) -> tf.Tensor:
        """Return the keys of `[start, stop)`, which are positions in the concatenated spans."""
        shifted = tf.gather(self.sums, stop) - tf.gather(self.sums, start)
        return shifted * _inverse(tf.gather(self.shift, start))


def run_keys(
    tables: CharacterTables,
    codes: tf.Tensor,
    irregular: tf.Tensor,
    bounds: tf.Tensor,
    runs: tf.Tensor,
    start: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Quickly hash some of the runs that `bounds` cut the codes into.

    `runs` holds their [n, 1] indices, and `start` their first positions. Shifts are taken to be the
    base's first N_POWERS powers, so a key is wrong if its run ends past those, or holds an
    irregular character. Return the keys, and which runs hold no irregular character.
    """
    size = tf.size(codes)
    powers = tf.slice(tf.pad(tables.powers, [[0, tf.maximum(size - N_POWERS, 0)]]), [0], [size])
    values = tf.gather_nd(tables.value, tf.expand_dims(codes, 1))
    # Irregular characters go to a second sum, where even those that are ignored must show.
    shifted = tf.where(irregular, tf.constant(1, tf.int64), values) * powers
    sums = tf.raw_ops.RaggedBincount(
        splits=bounds, values=tf.cast(irregular, tf.int32), size=2, weights=shifted
    )
    regular_sum, irregular_sum = tf.unstack(tf.gather_nd(sums, runs), 2, axis=1)
    unshift = tf.gather_nd(tables.inverse_powers, tf.minimum(start, N_POWERS - 1)[:, None])
    return regular_sum * unshift, irregular_sum == 0


def _inverse(odd: tf.Tensor) -> tf.Tensor:
    """Invert odd numbers modulo 2^64. Each step of Newton's iteration doubles the correct bits."""
    inverse = (3 * odd) ^ 2  # right in its last five bits
    for _ in range(4):
        inverse *= 2 - odd * inverse
    return inverse
