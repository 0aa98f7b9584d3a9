"""Running a sentence-transformers model.

A text is cut into pieces that are short enough for the model. BERT encodes the pieces, and their
token vectors are pooled into one vector for the text.
"""

import hashlib
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from tftm.runtime.threads import map_in_threads
from tftm.text.encoder.bert import Bert, read_weights
from tftm.text.encoder.config_files import EncoderConfig, read_config, reading
from tftm.text.encoder.packing import PADDING, PackedBatch, pack
from tftm.text.encoder.sources import EncoderIdentity, ModelSource

MAX_TOKENS_PER_TEXT = 512  # counting the special tokens at the ends of its pieces
_MAX_CHARACTERS = 20 * MAX_TOKENS_PER_TEXT  # so that a huge text is not tokenised to its end
_N_SPECIAL_TOKENS = 2  # one starts a piece and one ends it, such as [CLS] and [SEP]
_MAX_CACHED_MODELS = 4
_opening_lock = threading.Lock()


class Piece(NamedTuple):
    text: int  # the index of the text that it is from
    tokens: list[int]


class PieceCutter:
    """The model's subword tokenizer, which cuts texts into pieces of token ids."""

    def __init__(self, config: EncoderConfig) -> None:
        """Raise ValueError if the tokenizer does not suit the model."""
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(config.tokenizer)
        tokenizer.padding = None
        tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._config = config
        if self._tokenizer.get_vocab_size() > config.architecture.vocab_size:
            raise ValueError("it has more tokens than the model")
        special_tokens = self._tokenizer.encode("").ids
        if len(special_tokens) != _N_SPECIAL_TOKENS:
            raise ValueError("it does not mark the start and the end of a text")
        self._start_token, self._end_token = special_tokens

    def cut(self, texts: list[str]) -> list[Piece]:
        """Return the pieces of all texts, in order. A text with no tokens has no piece."""
        beginnings = [text.strip()[:_MAX_CHARACTERS] for text in texts]
        if self._config.lower_case:
            beginnings = [text.lower() for text in beginnings]
        encodings = self._tokenizer.encode_batch(beginnings, add_special_tokens=False)
        return [
            Piece(text, tokens)
            for text, encoding in enumerate(encodings)
            for tokens in self._split(encoding.ids)
        ]

    def _split(self, tokens: list[int]) -> list[list[int]]:
        pieces = []
        allowance = MAX_TOKENS_PER_TEXT
        while tokens and allowance > _N_SPECIAL_TOKENS:
            room = min(self._config.piece_length, allowance) - _N_SPECIAL_TOKENS
            pieces.append([self._start_token, *tokens[:room], self._end_token])
            tokens = tokens[room:]
            allowance -= room + _N_SPECIAL_TOKENS
        return pieces


class PretrainedEncoder:
    """A loaded sentence-transformers model. Use `open_pretrained`, which caches them."""

    texts_at_once = 8192  # enough to pack well, and few enough to hold their tokens

    def __init__(self, source: ModelSource, config: EncoderConfig) -> None:
        with reading(config.tokenizer):
            self._cutter = PieceCutter(config)
        with reading(config.weights):
            weights = read_weights(config.weights, config.architecture)
        self._bert = Bert(config.architecture, weights)
        self._pooling = config.pooling
        self._width = config.architecture.hidden_size
        self.identity: EncoderIdentity = {
            **source.identity,
            "digest": _digest(config),
            "width": self._width,
        }

    def vectors(self, texts: list[str], advance: Callable[[float], object]) -> np.ndarray:
        """Return the sum of each text's piece vectors, weighted by their numbers of tokens.

        `advance` is told how many more texts are done after each batch.
        """
        pieces = self._cutter.cut(texts)
        batches = pack([piece.tokens for piece in pieces])
        by_piece = np.empty((len(pieces), self._width), np.float32)

        def run(batch: PackedBatch) -> None:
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
        """Return a piece's vector, times its number of tokens."""
        if self._pooling == "cls":
            return token_vectors[0] * len(token_vectors)
        return token_vectors.sum(axis=0)


def open_pretrained(source: ModelSource) -> PretrainedEncoder:
    """Load a model, or return the one that is loaded already if its files have not changed."""
    with _opening_lock:
        config = read_config(source)
        return _load(source, config, _stamp(config.tokenizer), _stamp(config.weights))


@lru_cache(_MAX_CACHED_MODELS)
def _load(
    source: ModelSource, config: EncoderConfig, *_stamps: tuple[int, ...]
) -> PretrainedEncoder:
    """Load a model. The files' stamps serve only as part of the cache's key."""
    return PretrainedEncoder(source, config)


def _stamp(path: Path) -> tuple[int, ...]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _digest(config: EncoderConfig) -> str:
    """Hash all that decides a text's vector. Model files hold the hash, so it must not change."""
    settings = (
        msgspec.structs.astuple(config.architecture),
        config.pooling,
        config.piece_length,
        config.lower_case,
    )
    digest = hashlib.sha256(repr(settings).encode())
    for path in (config.tokenizer, config.weights):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
