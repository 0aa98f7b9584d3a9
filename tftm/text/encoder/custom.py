"""A user's own encoder: any object with `encode(texts)`, whose answers we check."""

import threading
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tftm.errors import UserError

# Model files hold this sentence's vector, to know the object again. It must not change.
_PROBE = "The quick delivery was welcome, but two of the 12 parts did not work."
_SAME_COSINE = 0.999  # other hardware rounds differently


class Encodes(Protocol):
    def encode(self, texts: list[str], /) -> Any: ...


class Custom:
    texts_at_once = 256

    def __init__(self, given: Encodes) -> None:
        self.given = given
        self._name = type(given).__name__
        self._calling = threading.Lock()  # the object may not be thread-safe
        (probe,) = self._call([_PROBE])
        self.identity: dict[str, Any] = {
            "object": self._name,
            "probe": probe.tolist(),
            "width": len(probe),
        }

    def vectors(self, texts: list[str], advance: Callable[[float], Any]) -> np.ndarray:
        vectors = self._call(texts)
        if vectors.shape[1] != self.identity["width"]:
            raise self._bad(f"vectors of {self.identity['width']} numbers, then {vectors.shape[1]}")
        advance(len(texts))
        return vectors

    def _call(self, texts: list[str]) -> np.ndarray:
        with self._calling:
            answer = self.given.encode(texts)
            try:
                vectors = np.array(answer, np.float64)
            except (TypeError, ValueError) as error:
                raise self._bad(f"a {type(answer).__name__} that is no table of numbers") from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise self._bad(f"the shape {vectors.shape} for a list of {len(texts)}")
        if not np.isfinite(vectors).all():
            raise self._bad("NaN or infinity")
        return vectors

    def _bad(self, answer: str) -> UserError:
        return UserError(
            f"the encoder's {self._name}.encode returned {answer}: "
            "it must return one row of finite numbers for each text, all of one width"
        )


def probes_agree(first: list[float], second: list[float]) -> bool:
    if len(first) != len(second):
        return False
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    if lengths == 0:
        return first == second
    return bool(np.dot(first, second) / lengths >= _SAME_COSINE)
