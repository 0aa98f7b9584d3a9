"""BERT as its paper gives it, for one piece of text, in NumPy and float64."""

import numpy as np
from scipy.special import erf, softmax

from tests.text.tiny_bert import N_HEADS, N_LAYERS


def gelu(x):
    return x * (1 + erf(x / np.sqrt(2))) / 2


def token_vectors(weights, tokens, activation=gelu):
    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    def attend(queries, keys, values):
        return softmax(queries @ keys.T / np.sqrt(keys.shape[1]), axis=1) @ values

    x = weights["embeddings.word_embeddings.weight"][tokens].astype(np.float64)
    x += weights["embeddings.position_embeddings.weight"][: len(tokens)]
    x += weights["embeddings.token_type_embeddings.weight"][0]
    x = norm(x, "embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(N_LAYERS)):
        by_head = [
            np.hsplit(dense(x, f"{layer}.attention.self.{part}"), N_HEADS)
            for part in ("query", "key", "value")
        ]
        attended = np.hstack(list(map(attend, *by_head)))
        x += dense(attended, f"{layer}.attention.output.dense")
        x = norm(x, f"{layer}.attention.output")
        x += dense(activation(dense(x, f"{layer}.intermediate.dense")), f"{layer}.output.dense")
        x = norm(x, f"{layer}.output")
    return x
