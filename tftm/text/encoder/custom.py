"""Using any object with `encode(texts)` as an encoder, and checking what it returns."""

import threading
from collections.abc import Callable

import numpy as np

from tftm.errors import UserError
from tftm.settings.arguments import SupportsEncode
from tftm.text.encoder.sources import EncoderIdentity

# Model files hold this sentence's vector, to recognise the object. It must not change.
_PROBE = "The quick delivery was welcome, but two of the 12 parts did not work."
_MIN_PROBE_COSINE = 0.999  # other hardware rounds differently


class CustomEncoder:
    """A wrapper that gives a user's object the interface of a pretrained model."""

    texts_at_once = 256

    def __init__(self, given: SupportsEncode) -> None:
        self.given = given
        self._name = type(given).__name__
        self._lock = threading.Lock()  # the object may not be thread-safe
        (probe,) = self._call([_PROBE])
        self.identity: EncoderIdentity = {
            "object": self._name,
            "probe": probe.tolist(),
            "width": len(probe),
        }

    def vectors(self, texts: list[str], advance: Callable[[float], object]) -> np.ndarray:
        """Return [texts, width] vectors, and tell `advance` how many texts are done."""
        vectors = self._call(texts)
        if vectors.shape[1] != self.identity["width"]:
            raise self._output_error(
                f"vectors of {self.identity['width']} numbers, then {vectors.shape[1]}"
            )
        advance(len(texts))
        return vectors

    def _call(self, texts: list[str]) -> np.ndarray:
        with self._lock:
            output = self.given.encode(texts)
            try:
                vectors = np.array(output, np.float64)
            except (TypeError, ValueError) as error:
                raise self._output_error(
                    f"a {type(output).__name__} that is no table of numbers"
                ) from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size:
            raise self._output_error(f"the shape {vectors.shape} for a list of {len(texts)}")
        if not np.isfinite(vectors).all():
            raise self._output_error("NaN or infinity")
        return vectors

    def _output_error(self, output: str) -> UserError:
        return UserError(
            f"the encoder's {self._name}.encode returned {output}: "
            "it must return one row of finite numbers for each text, all of one width"
        )


def probes_agree(first: list[float], second: list[float]) -> bool:
    """Return whether two vectors of the probe sentence come from the same encoder."""
    if len(first) != len(second):
        return False
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    if lengths == 0:
        return first == second
    return bool(np.dot(first, second) / lengths >= _MIN_PROBE_COSINE)
