"""Reading a new word as another form of a known one.

A known word is a base and an ending, as its language's stemmer cuts it. A new word stands for a
known one if it is that word's base and an ending that known words show. So "nursing" may be
"nurses", but "waitress" is not "waiting". In a language that writes compounds as one word, what
follows the base may also begin like a known word. Prediction needs no stemmer.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from os.path import commonprefix
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from tftm.text.languages import base_forms, has_stemmer

BASE_LENGTHS = range(4, 21)

# Without a stemmer, an ending is a few letters by which several pairs of words differ.
_LONGEST_ENDING, _LEAST_PAIRS = 3, 3
_FEW_WORDS, _BASES_TRIED = 2000, 8


class Inflections(NamedTuple):
    base_lengths: np.ndarray  # [words] the letters that a new form must share; 0 for no guesses
    examples: dict[str, int]  # made-up words that show more endings, with their bases' lengths

    @classmethod
    def learn(cls, words: list[str], languages: Sequence[str], wanted: np.ndarray) -> Inflections:
        """For the `wanted` words, less any that are codes."""
        wanted = wanted & [word.isalpha() or not any(map(str.isdigit, word)) for word in words]
        own, stemmed = list(compress(words, wanted)), has_stemmer(languages)
        stems = base_forms(own, "stem", languages) if stemmed else _shared_beginnings(own)
        bases = [
            stem if word.startswith(stem) else commonprefix([word, stem])  # noqa: RUF071
            for word, stem in zip(own, stems, strict=True)
        ]
        lengths = np.zeros(len(words), np.int8)
        lengths[wanted] = list(map(len, bases))
        return cls(
            lengths, _examples(bases, languages) if stemmed and len(own) < _FEW_WORDS else {}
        )


def _examples(bases: list[str], languages: Sequence[str]) -> dict[str, int]:
    """Few words show few endings, so ask the stemmer which short ones some bases can take."""
    letters = [letter for letter, _ in Counter("".join(bases) + ascii_lowercase).most_common(40)]
    endings = [first + second for first in letters for second in ("", *letters)]
    shortest = sorted(dict.fromkeys(base for base in bases if len(base) in BASE_LENGTHS), key=len)
    found: dict[str, str] = {}
    for base in shortest[:_BASES_TRIED]:
        stems = base_forms([base + ending for ending in endings], "stem", languages)
        found = {
            ending: base for ending, stem in zip(endings, stems, strict=True) if stem == base
        } | found
    return {base + ending: len(base) for ending, base in found.items()}


def _shared_beginnings(words: Sequence[str]) -> list[str]:
    def cuts(word: str) -> range:
        return range(max(len(word) - _LONGEST_ENDING, BASE_LENGTHS[0]), len(word) + 1)

    beginnings = Counter(word[:cut] for word in words for cut in cuts(word))
    shared = [[cut for cut in cuts(word) if beginnings[word[:cut]] > 1] for word in words]
    longest = [own[-1] if own else len(word) for word, own in zip(words, shared, strict=True)]
    endings = Counter(word[cut:] for word, cut in zip(words, longest, strict=True))
    return [
        word[:cut] if endings[word[cut:]] >= _LEAST_PAIRS else word
        for word, cut in zip(words, longest, strict=True)
    ]
