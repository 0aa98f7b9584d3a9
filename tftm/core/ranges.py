"""Many ranges of integers laid end to end, in tf ops."""

import tensorflow as tf

_ROW_UNIT = 2**32


def ranges(starts: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each int32 range's numbers in turn, and for each number, which range it is from."""
    # The range's own number rides in the high bits, at a tenth of the cost of `tf.repeat`.
    rows = tf.cast(tf.range(tf.size(starts)), tf.int64)
    first = rows * _ROW_UNIT + tf.cast(starts, tf.int64)
    limits = first + tf.cast(lengths, tf.int64)
    both = tf.raw_ops.RaggedRange(starts=first, limits=limits, deltas=1).rt_dense_values
    return tf.cast(both, tf.int32), tf.cast(tf.bitwise.right_shift(both, 32), tf.int32)
