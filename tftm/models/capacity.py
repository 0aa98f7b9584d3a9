"""How many texts the ranker can be fitted on in one machine's memory."""

import numpy as np

from tftm.runtime.memory import check_memory
from tftm.text.inputs import Texts, n_texts

_BYTES_A_TOKEN, _BYTES_A_TEXT = (
    95,
    1000,
)  # at the peak of a fit, from experiments/speed.py's corpora
_TEXTS_SAMPLED = 2000
_LONGEST_MEAN_WORD = 8  # characters; it counts the words of scripts that have no spaces


def ranker_bytes(n_tokens: float, size: int) -> float:
    return _BYTES_A_TOKEN * n_tokens + _BYTES_A_TEXT * size


def check_ranker_fits(texts: Texts) -> None:
    """Before they are tokenised, which takes minutes for a corpus that is too large."""
    check_memory(
        ranker_bytes(_estimate_tokens(texts), n_texts(texts)),
        f"the ranker's fit on {n_texts(texts):,} texts",
        "train on fewer texts, on several workers, or with the scorer cosine",
    )


def _estimate_tokens(texts: Texts) -> float:
    if not isinstance(texts, list):
        return float(texts.sum())
    total = sum(map(len, texts))
    if not total or not isinstance(texts[0], str):
        return total
    sample = " ".join(text[:10_000] for text in texts[:: len(texts) // _TEXTS_SAMPLED + 1])  # type: ignore[misc]
    return total * float(
        np.maximum(len(sample.split()) / max(len(sample), 1), 1 / _LONGEST_MEAN_WORD)
    )
