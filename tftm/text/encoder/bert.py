"""BERT (Devlin et al., 2019) as tf ops, over rows that each hold several pieces of text.

XLA compiles one layer for each shape of batch, and all layers share that code.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import tensorflow as tf

from tftm.runtime.threads import on_cpu
from tftm.text.encoder.packing import Batch

ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "gelu": lambda x: 0.5 * x * (1 + tf.math.erf(x * 0.5**0.5)),
    "gelu_new": partial(tf.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(tf.nn.gelu, approximate=True),
    "relu": tf.nn.relu,
}
_HIDDEN_SCORE = -1e30  # of a token in another piece

Size = Annotated[int, msgspec.Meta(gt=0)]


class Architecture(msgspec.Struct, frozen=True):
    """Named as in the model's config.json."""

    vocab_size: Size
    hidden_size: Size
    intermediate_size: Size
    num_hidden_layers: Size
    num_attention_heads: Size
    max_position_embeddings: Size
    type_vocab_size: Size = 2
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12

    def __post_init__(self) -> None:
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("the attention heads do not divide hidden_size")


class Dense(NamedTuple):
    kernel: tf.Tensor  # [inputs, outputs], in the type that products are made in
    bias: tf.Tensor


class Norm(NamedTuple):
    scale: tf.Tensor
    shift: tf.Tensor


class Layer(NamedTuple):
    query_key_value: Dense
    attention_output: Dense
    attention_norm: Norm
    expansion: Dense
    contraction: Dense
    output_norm: Norm


class Weights(NamedTuple):
    by_token: np.ndarray
    by_position: np.ndarray
    embedding_norm: Norm
    layers: list[Layer]


class Bert:
    @on_cpu()
    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self._architecture = architecture
        self._weights = weights
        # One graph for all layers: calling each from Python is slower.
        self._graph = tf.function(self._run, autograph=False).get_concrete_function(
            tf.TensorSpec([None, architecture.hidden_size]), tf.TensorSpec([None, None], tf.int32)
        )

    @on_cpu()
    def token_vectors(self, batch: Batch) -> np.ndarray:
        """[tokens, width], row after row."""
        embedded = self._weights.by_token[batch.tokens.ravel()]
        embedded += self._weights.by_position[batch.positions.ravel()]
        return self._graph(tf.constant(embedded), tf.constant(batch.pieces)).numpy()

    def _run(self, embedded: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
        compiled = partial(tf.function, jit_compile=True, autograph=False)
        normalize, run_layer = compiled(self._normalize), compiled(self._layer)
        states = normalize(embedded, self._weights.embedding_norm)
        for layer in self._weights.layers:
            states = run_layer(states, pieces, layer)
        return states

    def _layer(self, states: tf.Tensor, pieces: tf.Tensor, layer: Layer) -> tf.Tensor:
        attended = self._attend(_dense(states, layer.query_key_value), pieces)
        states += _dense(attended, layer.attention_output)
        states = self._normalize(states, layer.attention_norm)
        activation = ACTIVATIONS[self._architecture.hidden_act]
        states += _dense(activation(_dense(states, layer.expansion)), layer.contraction)
        return self._normalize(states, layer.output_norm)

    def _attend(self, projected: tf.Tensor, pieces: tf.Tensor) -> tf.Tensor:
        """Each token attends to those of its own piece."""
        width, n_heads = self._architecture.hidden_size, self._architecture.num_attention_heads
        head_width = width // n_heads
        n_rows, row_length = tf.unstack(tf.shape(pieces))
        by_head = tf.reshape(projected, [n_rows, row_length, 3, n_heads, head_width])
        queries, keys, values = tf.unstack(by_head, axis=2)
        queries = tf.transpose(queries, [0, 2, 3, 1])  # [rows, heads, head_width, tokens]
        values = tf.transpose(values, [0, 2, 3, 1])
        keys = tf.transpose(keys, [0, 2, 1, 3])  # [rows, heads, tokens, head_width]

        scores = tf.matmul(keys, queries * head_width**-0.5)  # [rows, heads, keys, queries]
        same_piece = pieces[:, None, :, None] == pieces[:, None, None, :]
        scores += tf.where(same_piece, 0.0, _HIDDEN_SCORE)
        shares = tf.exp(scores - tf.reduce_max(scores, axis=2, keepdims=True))
        # A row of ones makes the product total the shares too. Laid out this way, it adds keys
        # one by one, so a piece's place in the row does not change the rounding. With
        # `reduce_sum` it would, and bfloat16 would magnify that a thousand times.
        with_ones = tf.pad(values, [[0, 0], [0, 0], [0, 1], [0, 0]], constant_values=1.0)
        totals = tf.matmul(with_ones, shares)
        attended = totals[:, :, :head_width] / totals[:, :, head_width:]
        return tf.reshape(tf.transpose(attended, [0, 3, 1, 2]), [-1, width])

    def _normalize(self, states: tf.Tensor, norm: Norm) -> tf.Tensor:
        centred = states - tf.reduce_mean(states, axis=-1, keepdims=True)
        variance = tf.reduce_mean(centred * centred, axis=-1, keepdims=True)
        standard = centred * tf.math.rsqrt(variance + self._architecture.layer_norm_eps)
        return standard * norm.scale + norm.shift


def _dense(inputs: tf.Tensor, dense: Dense) -> tf.Tensor:
    """Sums are in float32, whatever the kernel's type."""
    inputs = tf.cast(inputs, dense.kernel.dtype)
    return tf.raw_ops.BatchMatMulV3(x=inputs, y=dense.kernel, Tout=tf.float32) + dense.bias
