"""BERT (Devlin et al., 2019) in TensorFlow ops, and reading its weights from a safetensors file.

Each row of a batch holds several pieces of text. XLA compiles one layer for each shape of batch,
and all layers share that code.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import tensorflow as tf

from tftm.runtime.threads import on_cpu
from tftm.text.encoder.packing import PackedBatch

ACTIVATIONS: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
    "gelu": lambda x: 0.5 * x * (1 + tf.math.erf(x * 0.5**0.5)),
    "gelu_new": partial(tf.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(tf.nn.gelu, approximate=True),
    "relu": tf.nn.relu,
}
_MASKED_SCORE = -1e30  # the attention score of a token in another piece
# Narrower models have little to gain, and XLA rounds their sums differently in a small batch.
_MIN_WIDTH_FOR_BFLOAT16 = 256

Size = Annotated[int, msgspec.Meta(gt=0)]


class Architecture(msgspec.Struct, frozen=True):
    """The sizes of a BERT model, named as in its config.json."""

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


class LayerNorm(NamedTuple):
    scale: tf.Tensor
    shift: tf.Tensor


class Layer(NamedTuple):
    query_key_value: Dense
    attention_output: Dense
    attention_norm: LayerNorm
    expansion: Dense
    contraction: Dense
    output_norm: LayerNorm


class BertWeights(NamedTuple):
    """All of a model's weights. `by_token` and `by_position` are its embedding tables."""

    by_token: np.ndarray
    by_position: np.ndarray
    embedding_norm: LayerNorm
    layers: list[Layer]


class Bert:
    """The forward pass of a BERT model."""

    @on_cpu()
    def __init__(self, architecture: Architecture, weights: BertWeights) -> None:
        self._architecture = architecture
        self._weights = weights
        # All layers are in one graph, since calling each from Python is slower.
        self._graph = tf.function(self._run, autograph=False).get_concrete_function(
            tf.TensorSpec([None, architecture.hidden_size]), tf.TensorSpec([None, None], tf.int32)
        )

    @on_cpu()
    def token_vectors(self, batch: PackedBatch) -> np.ndarray:
        """Return the last layer's [tokens, width] output, with the batch's rows end to end."""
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
        """Apply self-attention, in which a token sees only the tokens of its own piece."""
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
        scores += tf.where(same_piece, 0.0, _MASKED_SCORE)
        shares = tf.exp(scores - tf.reduce_max(scores, axis=2, keepdims=True))
        # A row of ones makes the product total the shares too. Laid out this way, it adds keys
        # one by one, so a piece's place in the row does not change the rounding. With
        # `reduce_sum` it would, and bfloat16 would magnify that a thousand times.
        with_ones = tf.pad(values, [[0, 0], [0, 0], [0, 1], [0, 0]], constant_values=1.0)
        totals = tf.matmul(with_ones, shares)
        attended = totals[:, :, :head_width] / totals[:, :, head_width:]
        return tf.reshape(tf.transpose(attended, [0, 3, 1, 2]), [-1, width])

    def _normalize(self, states: tf.Tensor, norm: LayerNorm) -> tf.Tensor:
        centred = states - tf.reduce_mean(states, axis=-1, keepdims=True)
        variance = tf.reduce_mean(centred * centred, axis=-1, keepdims=True)
        standard = centred * tf.math.rsqrt(variance + self._architecture.layer_norm_eps)
        return standard * norm.scale + norm.shift


def _dense(inputs: tf.Tensor, dense: Dense) -> tf.Tensor:
    """Apply a dense layer. Sums are in float32, whatever the kernel's dtype."""
    inputs = tf.cast(inputs, dense.kernel.dtype)
    return tf.raw_ops.BatchMatMulV3(x=inputs, y=dense.kernel, Tout=tf.float32) + dense.bias


def product_dtype(width: int) -> tf.DType:
    """Choose bfloat16 if the processor multiplies it natively, at twice the speed of float32."""
    if width < _MIN_WIDTH_FOR_BFLOAT16:
        return tf.float32
    try:
        features = Path("/proc/cpuinfo").read_text().split()
    except OSError:
        return tf.float32
    return tf.bfloat16 if "avx512_bf16" in features else tf.float32


@on_cpu()
def read_weights(path: Path, architecture: Architecture) -> BertWeights:
    """Read a safetensors file. Raise ValueError if its weights do not fit the architecture."""
    from safetensors.numpy import load_file

    saved = {_standard_name(name): array for name, array in load_file(path).items()}
    width, inner_width = architecture.hidden_size, architecture.intermediate_size
    kernel_type = product_dtype(width)

    def take(name: str, *shape: int) -> np.ndarray:
        if name not in saved:
            raise ValueError(f"it lacks {name}")
        array = saved.pop(name).astype(np.float32, copy=False)
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, but config.json says {shape}")
        if not np.isfinite(array.sum()):
            raise ValueError(f"{name} holds NaN or infinity")
        return array

    def dense(names: list[str], n_inputs: int, n_outputs: int) -> Dense:
        """Join the named layers into one, with their outputs side by side."""
        kernel = np.concatenate([take(f"{name}.weight", n_outputs, n_inputs) for name in names])
        bias = np.concatenate([take(f"{name}.bias", n_outputs) for name in names])
        return Dense(tf.cast(tf.transpose(kernel), kernel_type), tf.constant(bias))

    def norm(name: str) -> LayerNorm:
        scale = take(f"{name}.LayerNorm.weight", width)
        shift = take(f"{name}.LayerNorm.bias", width)
        return LayerNorm(tf.constant(scale), tf.constant(shift))

    def layer(name: str) -> Layer:
        projections = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        return Layer(
            query_key_value=dense(projections, width, width),
            attention_output=dense([f"{name}.attention.output.dense"], width, width),
            attention_norm=norm(f"{name}.attention.output"),
            expansion=dense([f"{name}.intermediate.dense"], width, inner_width),
            contraction=dense([f"{name}.output.dense"], inner_width, width),
            output_norm=norm(f"{name}.output"),
        )

    def embeddings(kind: str, n_rows: int) -> np.ndarray:
        return take(f"embeddings.{kind}_embeddings.weight", n_rows, width)

    first_type = embeddings("token_type", architecture.type_vocab_size)[0]  # no text is a pair
    return BertWeights(
        by_token=embeddings("word", architecture.vocab_size),
        by_position=embeddings("position", architecture.max_position_embeddings) + first_type,
        embedding_norm=norm("embeddings"),
        layers=[layer(f"encoder.layer.{n}") for n in range(architecture.num_hidden_layers)],
    )


def _standard_name(name: str) -> str:
    """Normalise a weight's name.

    Models saved with a task's head add a prefix, and early ones call a layer norm's parts gamma and
    beta.
    """
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
