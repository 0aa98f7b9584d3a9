"""Reading BERT's weights from a safetensors file, into the form that runs fastest here."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from tftm.runtime.threads import on_cpu
from tftm.text.encoder.bert import Architecture, Dense, Layer, Norm, Weights

# Narrower models have little to gain, and XLA rounds their sums differently in a small batch.
_NARROWEST_IN_BFLOAT16 = 256


def product_type(width: int) -> tf.DType:
    """bfloat16 where the processor multiplies it directly, at twice the speed of float32."""
    if width < _NARROWEST_IN_BFLOAT16:
        return tf.float32
    try:
        features = Path("/proc/cpuinfo").read_text().split()
    except OSError:
        return tf.float32
    return tf.bfloat16 if "avx512_bf16" in features else tf.float32


@on_cpu()
def read_weights(path: Path, architecture: Architecture) -> Weights:
    """ValueError if they do not fit the architecture."""
    from safetensors.numpy import load_file

    saved = {_usual_name(name): array for name, array in load_file(path).items()}
    width, inner_width = architecture.hidden_size, architecture.intermediate_size
    kernel_type = product_type(width)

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
        """Several names make one product, with their outputs side by side."""
        kernel = np.concatenate([take(f"{name}.weight", n_outputs, n_inputs) for name in names])
        bias = np.concatenate([take(f"{name}.bias", n_outputs) for name in names])
        return Dense(tf.cast(tf.transpose(kernel), kernel_type), tf.constant(bias))

    def norm(name: str) -> Norm:
        scale = take(f"{name}.LayerNorm.weight", width)
        shift = take(f"{name}.LayerNorm.bias", width)
        return Norm(tf.constant(scale), tf.constant(shift))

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
    return Weights(
        by_token=embeddings("word", architecture.vocab_size),
        by_position=embeddings("position", architecture.max_position_embeddings) + first_type,
        embedding_norm=norm("embeddings"),
        layers=[layer(f"encoder.layer.{n}") for n in range(architecture.num_hidden_layers)],
    )


def _usual_name(name: str) -> str:
    """Models saved with a task's head have a prefix, and early ones name a norm's parts apart."""
    return name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias")
