"""A tiny random BERT, saved as sentence-transformers saves one."""

import json
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

WIDTH, INNER_WIDTH, N_HEADS, N_LAYERS = 32, 48, 4, 2
PIECE_LENGTH, N_POSITIONS = 16, 128
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]


def build(folder, words, seed=0):
    """Each of `words`, in lower case, is one token, and any other word is [UNK]."""
    folder = Path(folder)
    (folder / "1_Pooling").mkdir(parents=True, exist_ok=True)
    tokens = [*SPECIAL, *dict.fromkeys(word.lower() for word in words)]
    files = {
        "config.json": {
            "model_type": "bert",
            "vocab_size": len(tokens),
            "hidden_size": WIDTH,
            "intermediate_size": INNER_WIDTH,
            "num_hidden_layers": N_LAYERS,
            "num_attention_heads": N_HEADS,
            "max_position_embeddings": N_POSITIONS,
        },
        "modules.json": [
            {"path": "", "type": "sentence_transformers.models.Transformer"},
            {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
        ],
        "sentence_bert_config.json": {"max_seq_length": PIECE_LENGTH, "do_lower_case": True},
        "1_Pooling/config.json": {
            "pooling_mode_cls_token": False,
            "pooling_mode_mean_tokens": True,
        },
        "tokenizer.json": _tokenizer(tokens),
    }
    for name, contents in files.items():
        (folder / name).write_text(json.dumps(contents))
    save_file(_weights(len(tokens), np.random.default_rng(seed)), folder / "model.safetensors")
    return folder


def _tokenizer(tokens):
    """With padding and truncation that the encoder must ignore, as real models have."""
    return {
        "version": "1.0",
        "truncation": {
            "direction": "Right",
            "max_length": 8,
            "strategy": "LongestFirst",
            "stride": 0,
        },
        "padding": {
            "strategy": {"Fixed": 8},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[PAD]",
        },
        "added_tokens": [],
        "normalizer": None,
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: number for number, token in enumerate(tokens)},
        },
    }


def _weights(n_tokens, random):
    """Words outweigh all else, so texts that share words have close vectors."""
    weights = {
        "embeddings.word_embeddings.weight": random.normal(0, 1, (n_tokens, WIDTH)),
        "embeddings.position_embeddings.weight": random.normal(0, 0.2, (N_POSITIONS, WIDTH)),
        "embeddings.token_type_embeddings.weight": random.normal(0, 0.1, (2, WIDTH)),
    }

    def add_dense(name, n_inputs=WIDTH, n_outputs=WIDTH, spread=0.1):
        weights[f"{name}.weight"] = random.normal(0, spread, (n_outputs, n_inputs))
        weights[f"{name}.bias"] = random.normal(0, 0.05, n_outputs)

    def add_norm(name):
        weights[f"{name}.LayerNorm.weight"] = random.normal(1, 0.1, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = random.normal(0, 0.05, WIDTH)

    add_norm("embeddings")
    for layer in (f"encoder.layer.{number}" for number in range(N_LAYERS)):
        add_dense(f"{layer}.attention.self.query", spread=0.25)
        add_dense(f"{layer}.attention.self.key", spread=0.25)
        add_dense(f"{layer}.attention.self.value")
        add_dense(f"{layer}.attention.output.dense")
        add_norm(f"{layer}.attention.output")
        add_dense(f"{layer}.intermediate.dense", n_outputs=INNER_WIDTH)
        add_dense(f"{layer}.output.dense", n_inputs=INNER_WIDTH)
        add_norm(f"{layer}.output")
    return {name: array.astype(np.float32) for name, array in weights.items()}


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
