"""The public `Encoder`: opening one, reopening a model's own, and encoding texts."""

import copy
import os
from collections.abc import Callable, Sequence

import numpy as np
from tqdm import tqdm

from tftm.errors import UserError
from tftm.settings.arguments import SupportsEncode
from tftm.text.encoder.custom import CustomEncoder, probes_agree
from tftm.text.encoder.pretrained import PretrainedEncoder, open_pretrained
from tftm.text.encoder.sources import EncoderIdentity, Folder, HubModel, find_source

type EncoderArgument = str | os.PathLike | Encoder | SupportsEncode

_BAR_FORMAT = "{l_bar}{bar}| {n:.0f}/{total} texts [{elapsed}<{remaining}]"


class Encoder:
    """Turns texts into unit vectors, which are close where their meanings are. See `open`."""

    def __init__(self, model: PretrainedEncoder | CustomEncoder) -> None:
        self._model = model

    @classmethod
    def open(cls, given: EncoderArgument) -> Encoder:
        """Open an encoder, downloading it the first time.

        Args:
            given: "english", "multilingual", the name of a BERT-style sentence-transformers
                model, a folder that holds one, or any object with `encode(texts)`.
        """
        if isinstance(given, Encoder):
            return given
        if isinstance(given, str | os.PathLike):
            return cls(open_pretrained(find_source(given)))
        if isinstance(given, type) or not callable(getattr(given, "encode", None)):
            raise UserError(
                f"an encoder is a name, a folder or an object with encode(texts), not {given!r:.60}"
            )
        return cls(CustomEncoder(given))

    @classmethod
    def reopen(cls, identity: EncoderIdentity, given: EncoderArgument | None = None) -> Encoder:
        """Open the same encoder that a model was trained with.

        Args:
            identity: That encoder's `identity`.
            given: What `open` takes, if the folder has moved or the encoder was an object.
        """
        on_hub = HubModel(identity["name"], identity["revision"]) if "name" in identity else None
        if isinstance(given, str | os.PathLike):
            encoder = cls(open_pretrained(find_source(given, on_hub)))
        elif given is not None:
            encoder = cls.open(given)
        elif "object" in identity:
            raise UserError(
                f"the model was trained with an encoder object, {_display_name(identity)}, "
                "which its file cannot hold: give that object as the encoder, in Python"
            )
        else:
            encoder = cls(open_pretrained(on_hub or Folder(identity["folder"])))
        _check_same(identity, encoder.identity)
        return encoder

    @property
    def identity(self) -> EncoderIdentity:
        """The plain JSON values by which `reopen` finds and checks this encoder.

        They are "width", with "name", "revision" and "digest" for a model from the Hub, "folder"
        and "digest" for a local one, or "object" and "probe" for an object.
        """
        return copy.deepcopy(self._model.identity)

    @property
    def width(self) -> int:
        """How many numbers a vector has."""
        return self._model.identity["width"]

    def encode(self, texts: Sequence[str], progress: bool = False) -> np.ndarray:
        """Return float32 [texts, width] vectors of unit length, or zeros for a blank text.

        Args:
            texts: The strings to encode. A pretrained model reads the first 512 tokens of each.
            progress: Whether to show a bar.
        """
        if isinstance(texts, str):
            raise UserError("encode takes a list of texts, not one string")
        rows_of = _rows_by_text(texts)
        distinct = list(rows_of)
        vectors = np.zeros((len(texts), self.width), np.float32)
        step = self._model.texts_at_once
        with tqdm(
            desc="Encoding",
            total=len(distinct),
            bar_format=_BAR_FORMAT,
            leave=False,
            disable=not progress,
        ) as bar:
            for first in range(0, len(distinct), step):
                batch = distinct[first : first + step]
                unit_vectors = _to_unit_length(self._model.vectors(batch, bar.update))
                for text, vector in zip(batch, unit_vectors, strict=True):
                    vectors[rows_of[text]] = vector
        return vectors

    def __reduce__(self) -> tuple[Callable, tuple]:
        """Make a copy, such as one from scikit-learn's `clone`, open the same model."""
        given = self._model.given if isinstance(self._model, CustomEncoder) else None
        return Encoder.reopen, (self.identity, given)

    def __repr__(self) -> str:
        return f"Encoder({_display_name(self._model.identity)})"


def _rows_by_text(texts: Sequence[str]) -> dict[str, list[int]]:
    """Map each distinct text to its rows.

    Blank texts are left out, and lone surrogates are removed, since tokenizers refuse them.
    """
    rows_of: dict[str, list[int]] = {}
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise UserError(f"text {row} is a {type(text).__name__}, not a string")
        valid = text if text.isascii() else text.encode(errors="ignore").decode()
        if valid and not valid.isspace():
            rows_of.setdefault(valid, []).append(row)
    return rows_of


def _to_unit_length(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _check_same(trained: EncoderIdentity, opened: EncoderIdentity) -> None:
    """Raise a UserError unless the `opened` encoder is the one that the model was trained with."""
    if "probe" in trained:
        is_same = probes_agree(trained["probe"], opened.get("probe", []))
        difference = "vectors"
    else:
        is_same = trained["digest"] == opened.get("digest")
        difference = "weights, tokenizer or settings"
    if not is_same:
        raise UserError(
            f"the encoder {_display_name(opened)} has other {difference} than "
            f"{_display_name(trained)} had when the model was trained: "
            "give that encoder as it was, or train again"
        )


def _display_name(identity: EncoderIdentity) -> str:
    return identity.get("name") or identity.get("folder") or identity["object"]
