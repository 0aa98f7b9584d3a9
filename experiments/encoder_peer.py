"""The English encoder in onnxruntime, in float32: an independent check, and the speed to beat."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

EXPORT = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
# As tftm reads a long text: two pieces, each of 256 tokens once [CLS] and [SEP] are added.
TOKENS_A_PIECE, MOST_PIECES = 254, 2


class OnnxEncoder:
    def __init__(self, n_callers: int = 1) -> None:
        """The cores are shared among `n_callers` threads, which each run their own batches."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(joblib.cpu_count() // n_callers, 1)
        model = hf_hub_download(EXPORT, "onnx/model.onnx")
        self.session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(hf_hub_download(EXPORT, "tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        self.tokenizer = tokenizer.compile()
        self.n_callers = n_callers

    def encode(self, texts: list[str], tokens_a_batch: int = 1024) -> np.ndarray:
        pieces = sorted(self._pieces(texts), key=lambda piece: len(piece[1]), reverse=True)
        batches = _batches([tokens for _, tokens in pieces], tokens_a_batch)
        with ThreadPoolExecutor(self.n_callers) as pool:
            sums = np.concatenate(list(pool.map(self._summed_tokens, batches)))
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        for (text, _), vector in zip(pieces, sums, strict=True):
            vectors[text] += vector
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _pieces(self, texts: list[str]) -> Iterator[tuple[int, list[int]]]:
        for text, encoding in enumerate(self.tokenizer.encode_batch(texts)):
            start, *inner, end = encoding.ids
            for first in range(0, len(inner), TOKENS_A_PIECE)[:MOST_PIECES]:
                yield text, [start, *inner[first : first + TOKENS_A_PIECE], end]

    def _summed_tokens(self, batch: list[list[int]]) -> np.ndarray:
        tokens = np.zeros((len(batch), len(batch[0])), np.int64)
        mask = np.zeros_like(tokens)
        for row, piece in enumerate(batch):
            tokens[row, : len(piece)] = piece
            mask[row, : len(piece)] = 1
        inputs = {
            "input_ids": tokens,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(tokens),
        }
        states = self.session.run(None, inputs)[0]
        return (mask[:, None, :].astype(np.float32) @ states)[:, 0]


def _batches(longest_first: list[list[int]], tokens_a_batch: int) -> Iterator[list[list[int]]]:
    first = 0
    while first < len(longest_first):
        n_pieces = max(tokens_a_batch // len(longest_first[first]), 1)
        yield longest_first[first : first + n_pieces]
        first += n_pieces
