"""The pretrained encoders for the experiments, which meet the same texts many times."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from absl import flags

import tftm

flags.DEFINE_string("vectors", None, "A folder that keeps the encoders' vectors between runs.")


class CachedEncoder:
    """Encodes each text once. To tftm, it is any object with `encode`."""

    def __init__(self, name: str, file: Path | None) -> None:
        self._encoder, self._file = tftm.Encoder.open(name), file
        self._vectors: dict[str, np.ndarray] = {}
        if file and file.exists():
            with np.load(file) as stored:
                self._vectors = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        keys = [sha256(text.encode()).hexdigest()[:24] for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}
        self._vectors.update(zip(new, self._encoder.encode(list(new.values())), strict=True))
        if new and self._file:
            np.savez(self._file, keys=list(self._vectors), vectors=list(self._vectors.values()))
        return np.array([self._vectors[key] for key in keys]).reshape(-1, self._encoder.width)


@cache
def encoder_for(corpus: str) -> CachedEncoder:
    """A corpus whose name ends in a language's code, other than `_en`, gets the multilingual."""
    language = corpus.rpartition("_")[2]
    name = "multilingual" if len(language) == 2 and language != "en" else "english"
    folder = flags.FLAGS.vectors if flags.FLAGS.is_parsed() else None
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
    return CachedEncoder(name, Path(folder, f"{corpus}.npz") if folder else None)
