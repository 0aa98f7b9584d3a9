"""Getting the texts' vectors from an optional encoder."""

from collections.abc import Sequence

import numpy as np

from tftm.data.texts import Texts, as_string
from tftm.errors import UserError
from tftm.text.encoder import Encoder


def vectors_of(encoder: Encoder | None, texts: Texts, progress: bool = False) -> np.ndarray | None:
    """Return the vectors of strings or token lists, or None if there is no encoder."""
    if encoder is None:
        return None
    if not isinstance(texts, list):
        raise UserError("an encoder reads texts, so it cannot take a count matrix")
    return encoder.encode(list(map(as_string, texts)), progress)


class CachingEncoder:
    """A wrapper that encodes each text once, for jobs that repeat them, like cross-validation."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._vectors = encoder, dict[str, np.ndarray]()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in texts if text not in self._vectors]
        self._vectors.update(zip(new, self._encoder.encode(new), strict=True))
        return np.array([self._vectors[text] for text in texts]).reshape(-1, self._encoder.width)
