"""A sentence-transformers model that we run ourselves: pieces, BERT, then pooling."""

import hashlib
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tftm.runtime.threads import map_in_threads
from tftm.text.encoder.bert import Bert
from tftm.text.encoder.packing import PADDING, Batch, pack
from tftm.text.encoder.pieces import Cutter
from tftm.text.encoder.recipe import Recipe, read_recipe, reading
from tftm.text.encoder.sources import Source
from tftm.text.encoder.weights import read_weights

_MODELS_KEPT = 4
_opening = threading.Lock()


class Pretrained:
    texts_at_once = 8192  # enough to pack well, and few enough to hold their tokens

    def __init__(self, source: Source, recipe: Recipe) -> None:
        with reading(recipe.tokenizer):
            self._cutter = Cutter(recipe)
        with reading(recipe.weights):
            weights = read_weights(recipe.weights, recipe.architecture)
        self._bert = Bert(recipe.architecture, weights)
        self._pooling = recipe.pooling
        self._width = recipe.architecture.hidden_size
        self.identity: dict[str, Any] = {
            **source.identity,
            "digest": _digest(recipe),
            "width": self._width,
        }

    def vectors(self, texts: list[str], advance: Callable[[float], Any]) -> np.ndarray:
        """The sum of each text's pieces, weighted by their tokens. `advance` counts texts done."""
        pieces = self._cutter.cut(texts)
        batches = pack([piece.tokens for piece in pieces])
        by_piece = np.empty((len(pieces), self._width), np.float32)

        def run(batch: Batch) -> None:
            token_vectors = self._bert.token_vectors(batch)
            owners = batch.pieces.ravel()
            starts = np.flatnonzero((batch.positions.ravel() == 0) & (owners != PADDING))
            for start, piece in zip(starts, owners[starts], strict=True):
                end = start + len(pieces[piece].tokens)
                by_piece[piece] = self._pool(token_vectors[start:end])
            advance(len(texts) / len(batches))

        map_in_threads(run, batches)
        by_text = np.zeros((len(texts), self._width), np.float32)
        for piece, vector in zip(pieces, by_piece, strict=True):
            by_text[piece.text] += vector
        return by_text

    def _pool(self, token_vectors: np.ndarray) -> np.ndarray:
        """A piece's vector, times its number of tokens."""
        if self._pooling == "cls":
            return token_vectors[0] * len(token_vectors)
        return token_vectors.sum(axis=0)


def open_pretrained(source: Source) -> Pretrained:
    """The one that is open already, unless its files have changed."""
    with _opening:
        recipe = read_recipe(source)
        return _load(source, recipe, _stamp(recipe.tokenizer), _stamp(recipe.weights))


@lru_cache(_MODELS_KEPT)
def _load(source: Source, recipe: Recipe, *_stamps: tuple[int, ...]) -> Pretrained:
    return Pretrained(source, recipe)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(recipe: Recipe) -> str:
    """Of all that decides a text's vector. Model files hold it, so its form must not change."""
    settings = (
        msgspec.structs.astuple(recipe.architecture),
        recipe.pooling,
        recipe.piece_length,
        recipe.lower_case,
    )
    digest = hashlib.sha256(repr(settings).encode())
    for path in (recipe.tokenizer, recipe.weights):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
