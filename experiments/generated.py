"""Made-up labelled corpora with the skew of real ones, for timing at large sizes."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_TEXTS_AT_ONCE = 20_000


def write_corpus(
    path: Path, n_texts: int, mean_length: int, n_labels: int, n_terms: int = 200_000, seed: int = 0
) -> None:
    """JSON Lines. Labels and words follow Zipf's law, and lengths a log-normal one. A text has two
    labels on average; 40% of its words come from their vocabularies, the rest from a common one.
    """
    rng = np.random.default_rng(seed)
    words = np.array([_word(number) for number in range(n_terms)], object)
    first_word = np.random.default_rng(0).integers(n_terms // 100, n_terms, n_labels)

    def zipf(size: int, count: int, power: float = 1.0) -> np.ndarray:
        bounds = np.cumsum((np.arange(size) + 2.7) ** -power)
        return np.searchsorted(bounds, rng.random(count) * bounds[-1])

    with path.open("w") as lines:
        for done in range(0, n_texts, _TEXTS_AT_ONCE):
            size = min(_TEXTS_AT_ONCE, n_texts - done)
            lengths = np.ceil(mean_length * rng.lognormal(-0.18, 0.6, size)).astype(int)
            widths = 1 + rng.poisson(1.0, size)
            labels, text = zipf(n_labels, int(widths.sum())), np.repeat(np.arange(size), lengths)
            source = labels[(np.cumsum(widths) - widths)[text] + rng.integers(widths[text])]
            own = (first_word[source] + 7 * zipf(2000, len(text), 1.3)) % n_terms
            tokens = words[np.where(rng.random(len(text)) < 0.4, own, zipf(n_terms, len(text)))]
            spans = (pairwise([0, *np.cumsum(sizes).tolist()]) for sizes in (lengths, widths))
            for (start, stop), (first, last) in zip(*spans, strict=True):
                names = [f"label-{label}" for label in np.unique(labels[first:last])]
                print(
                    json.dumps({"text": " ".join(tokens[start:stop]), "labels": names}), file=lines
                )


def _word(number: int) -> str:
    rest, last = divmod(number, len(_SYLLABLES))
    return (_word(rest - 1) if rest else "x") + _SYLLABLES[last]
