"""What the tokeniser knows about each Unicode code point.

A word is identified by a polynomial hash of its folded (NFKD, case-folded) spelling. Each code
point carries the hash of its own folded form and a multiplier for that form's length, so `É`, `é`
and `e` + U+0301 add the same amount to a word's hash, and the graph needs no normalisation op.
"""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import regex

from tftm.data.documents import scramble

# The kinds of character. The tokeniser compares them with `>=`, so their order matters.
GAP = 0  # separates words
LETTER = 1  # a letter, mark or digit
TRAILER = 2  # belongs to the character before it, as an emoji's skin tone does
UNSPACED = 3  # a letter of a script that is written without spaces
SYMBOL = 4  # is a word by itself, such as an emoji or a currency sign
JOINER = 5  # an apostrophe or underscore
HYPHEN = 6
SIGN = 7  # + or #, as in C++
IRREGULAR = 8  # a flag beside the kind: the folded form is not one letter long

N_CODES = 0x34000  # past the last Han ideograph; anything higher counts as a gap
N_POWERS = 2**18  # how many powers of the base are tabulated
_BASE = np.uint64(0x9E3779B97F4A7C15)  # of the polynomial hash

_UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰ]"
_INVISIBLE = r"\u00ad\u200c\u200d\u2060"
_HYPHENS = r"\-\u2010\u2011"
_SELECTORS = r"\ufe00-\ufe0f\U0001f3fb-\U0001f3ff"
# Later patterns override earlier ones.
_KINDS = (
    (LETTER, rf"[\p{{L}}\p{{M}}\p{{Nd}}{_INVISIBLE}]"),
    (UNSPACED, rf"[{_UNSPACED_SCRIPTS}&&\p{{L}}]"),
    (SYMBOL, r"[\p{Extended_Pictographic}\p{Sc}?!%？！]"),
    (TRAILER, rf"[[{_UNSPACED_SCRIPTS}&&\p{{M}}]\u3099\u309a\uff9e\uff9f\u20e3{_SELECTORS}]"),
    (JOINER, "['’_]"),
    (HYPHEN, f"[{_HYPHENS}]"),
    (SIGN, "[+#]"),
)


class CharacterTables(NamedTuple):
    """Look-up tables for the tokeniser. The first four are indexed by code point."""

    kind: np.ndarray
    combines: np.ndarray  # whether it continues the letter before it
    value: np.ndarray  # the hash of its folded form
    multiplier: np.ndarray  # the base to the power of that form's length
    powers: np.ndarray  # [N_POWERS] the running product of multipliers, where none is irregular
    inverse_powers: np.ndarray  # [N_POWERS] their inverses modulo 2^64


def code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def display_spelling(word: str) -> str:
    """Return the lower-case spelling under which a word of a text is stored and shown."""
    if word.isascii():
        return word.lower()
    word = unicodedata.normalize("NFC", word).replace("’", "'").replace("İ", "i")
    return word.replace("\u00ad", "").lower()


@cache
def character_tables() -> CharacterTables:
    """Build the tables from Unicode's character properties."""
    all_characters = (
        np.arange(N_CODES, dtype=np.int32).tobytes().decode("utf-32-le", "surrogatepass")
    )

    def matching(pattern: str) -> np.ndarray:
        matches = np.zeros(N_CODES, bool)
        for run in regex.finditer(f"(?V1){pattern}+", all_characters):
            matches[run.start() : run.end()] = True
        return matches

    kind = np.zeros(N_CODES, np.int8)
    for number, pattern in _KINDS:
        kind[matching(pattern)] = number
    kind[-1] = GAP

    value, multiplier = scramble(np.arange(N_CODES)), np.full(N_CODES, _BASE)
    changing = np.flatnonzero(matching(r"[\P{dt=none}\p{Changes_When_Casefolded}’]"))
    folded = [
        unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
        for character in (
            all_characters[code].replace("İ", "i").replace("’", "'") for code in changing
        )
    ]
    # Combining marks do not advance the position, so their order on a letter makes no difference.
    marks = matching(r"\P{ccc=0}")
    multiplier[marks] = 1
    codes, lengths = code_points("".join(folded)), np.array([len(form) for form in folded])
    starts, steps = np.cumsum(lengths) - lengths, ~marks[codes]
    positions = np.cumsum(steps) - steps
    powers = _BASE ** (positions - np.repeat(positions[starts], lengths)).astype(np.uint64)
    value[changing] = np.add.reduceat(scramble(codes) * powers, starts)
    multiplier[changing] = _BASE ** np.add.reduceat(steps.astype(np.uint64), starts)
    ignored = matching(f"[{_INVISIBLE}{_SELECTORS}{_HYPHENS}]")
    value[ignored], multiplier[ignored] = 0, 1
    kind[multiplier != _BASE] |= IRREGULAR
    combines = matching(r"[\p{M}\u1160-\u11ff]")
    numbers = (value, multiplier, _powers(_BASE), _powers(np.uint64(pow(int(_BASE), -1, 2**64))))
    return CharacterTables(kind, combines, *(bits.view(np.int64) for bits in numbers))


def _powers(base: np.uint64) -> np.ndarray:
    return np.cumprod(np.append(np.uint64(1), np.full(N_POWERS - 1, base)))
