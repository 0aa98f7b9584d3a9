"""Learning how to match an out-of-vocabulary word to another form of it that is known.

A known word is a base and an ending, as its language's stemmer cuts it. A new word matches a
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

BASE_LENGTHS = range(4, 21)  # the lengths, in letters, that a base may have

# Without a stemmer, an ending is a few letters by which several pairs of words differ.
_MAX_ENDING_LENGTH = 3
_MIN_PAIRS = 3
# A lexicon with fewer words than this shows few endings, so the stemmer is asked for more.
_SMALL_LEXICON = 2000
_BASES_TRIED = 8  # how many bases it is asked about


class Inflections(NamedTuple):
    """Where each known word divides into a base and an ending."""

    base_lengths: np.ndarray  # [words] int8 letters that a new form must share; 0 for no matches
    examples: dict[str, int]  # made-up words that show more endings, with their bases' lengths

    @classmethod
    def learn(cls, words: list[str], languages: Sequence[str], wanted: np.ndarray) -> Inflections:
        """Find the bases of the `wanted` words, except for codes that hold a digit."""
        wanted = wanted & [word.isalpha() or not any(map(str.isdigit, word)) for word in words]
        inflectable, stemmed = list(compress(words, wanted)), has_stemmer(languages)
        stems = (
            base_forms(inflectable, "stem", languages)
            if stemmed
            else _bases_without_stemmer(inflectable)
        )
        bases = [
            stem if word.startswith(stem) else commonprefix([word, stem])  # noqa: RUF071
            for word, stem in zip(inflectable, stems, strict=True)
        ]
        lengths = np.zeros(len(words), np.int8)
        lengths[wanted] = list(map(len, bases))
        needs_examples = stemmed and len(inflectable) < _SMALL_LEXICON
        return cls(lengths, _examples(bases, languages) if needs_examples else {})


def _examples(bases: list[str], languages: Sequence[str]) -> dict[str, int]:
    """Make up words that show more endings, by asking the stemmer which short ones it removes."""
    letters = [letter for letter, _ in Counter("".join(bases) + ascii_lowercase).most_common(40)]
    endings = [first + second for first in letters for second in ("", *letters)]
    shortest = sorted(dict.fromkeys(base for base in bases if len(base) in BASE_LENGTHS), key=len)
    base_of_ending: dict[str, str] = {}
    for base in shortest[:_BASES_TRIED]:
        stems = base_forms([base + ending for ending in endings], "stem", languages)
        base_of_ending = {
            ending: base for ending, stem in zip(endings, stems, strict=True) if stem == base
        } | base_of_ending
    return {base + ending: len(base) for ending, base in base_of_ending.items()}


def _bases_without_stemmer(words: Sequence[str]) -> list[str]:
    """Cut each word at the longest prefix that it shares, if what is left is a common ending."""

    def cuts(word: str) -> range:
        return range(max(len(word) - _MAX_ENDING_LENGTH, BASE_LENGTHS[0]), len(word) + 1)

    prefixes = Counter(word[:cut] for word in words for cut in cuts(word))
    shared = [[cut for cut in cuts(word) if prefixes[word[:cut]] > 1] for word in words]
    longest = [
        lengths[-1] if lengths else len(word) for word, lengths in zip(words, shared, strict=True)
    ]
    endings = Counter(word[cut:] for word, cut in zip(words, longest, strict=True))
    return [
        word[:cut] if endings[word[cut:]] >= _MIN_PAIRS else word
        for word, cut in zip(words, longest, strict=True)
    ]
