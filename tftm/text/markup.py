"""Removing HTML's entities and tags, and web and e-mail addresses, from texts.

An entity becomes its character, and the others a space. The patterns mean the same to Python and
to TensorFlow's RE2.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from html.entities import name2codepoint

import numpy as np
import tensorflow as tf

_TAGS = (
    "a|b|blockquote|body|br|center|code|div|em|font|h[1-6]|head|hr|html|i|img|li|o:p|ol|p|pre|"
    "small|span|strong|sub|sup|table|tbody|td|th|thead|tr|u|ul"
)
_ADDRESS = r"[!#-;=?-~]+"
_ENTITY = r"&(?:amp;)*(#?[A-Za-z0-9]{2,8});"
_CODES = {*name2codepoint.values(), *range(32, 127)}
_CHARACTERS = {
    **{name: chr(code) for name, code in name2codepoint.items()},
    **{
        form.format(code): chr(code)
        for code in _CODES
        for form in ("#{}", "#{:03}", "#x{:x}", "#x{:X}")
    },
    "apos": "'",
}
# Each key is a quick search that most texts fail. Its value is the pattern that becomes a space.
_BLANKED = {
    "<": rf"(?i)</?(?:{_TAGS})(?:[ \t\r\n]+[a-z-]+=[^<>]{{0,1000}})? */?>",
    "://": rf"[A-Za-z]{{2,8}}://{_ADDRESS}",
    "@": r"[A-Za-zÀ-ɏ0-9._+-]{1,64}@[A-Za-zÀ-ɏ0-9-]{1,64}(?:\.[A-Za-z0-9-]+)+",
    r"ww\.": rf"\b[Ww]ww\.{_ADDRESS}",
    r"\.[a-z]{2,3}/": rf"[A-Za-z0-9.-]{{1,64}}\.(?:com|org|net|gov|edu|[a-z]{{2}})/{_ADDRESS}",
}
# A step is a quick search, the full pattern, and its replacement.
_STEPS: list[tuple[re.Pattern, re.Pattern, Callable | str]] = [
    (re.compile("&"), re.compile(_ENTITY), lambda match: _CHARACTERS.get(match[1], " ")),
    *(
        (re.compile(quick_search), re.compile(whole, re.ASCII), " ")
        for quick_search, whole in _BLANKED.items()
    ),
]


def clean(text: str) -> str:
    return clean_all([text])[0]


def clean_all(texts: Sequence[str]) -> Sequence[str]:
    """Clean the texts. A step is skipped if one quick search of all the texts finds nothing."""
    joined = " ".join(texts)
    for quick_search, pattern, replacement in _STEPS:
        if quick_search.search(joined):
            texts = [
                pattern.sub(replacement, text) if quick_search.search(text) else text
                for text in texts
            ]
            joined = " ".join(texts)
    return texts


def origins(text: str) -> np.ndarray:
    """Return the position in `text` of each character of `clean(text)`, and of its end."""
    positions = np.arange(len(text) + 1)
    for _, pattern, replacement in _STEPS:
        positions = np.delete(positions, list(_dropped(pattern, text)))
        text = pattern.sub(replacement, text)
    return positions


def _dropped(pattern: re.Pattern, text: str) -> Iterator[int]:
    for match in pattern.finditer(text):
        yield from range(match.start() + 1, match.end())


class Cleaner(tf.Module):
    """The equivalent of `clean` for a vector of strings in an exported graph."""

    def __init__(self) -> None:
        super().__init__()
        entries = tf.lookup.KeyValueTensorInitializer(list(_CHARACTERS), list(_CHARACTERS.values()))
        self._characters = tf.lookup.StaticHashTable(entries, " ")

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        # Cut at the entities, so that every second piece is an entity's name.
        texts = tf.strings.regex_replace(texts, "\x01", " ")
        pieces = tf.strings.split(tf.strings.regex_replace(texts, _ENTITY, "\x01\\1\x01"), "\x01")
        named = tf.ragged.range(pieces.row_lengths()).values % 2 == 1
        decoded = tf.where(named, self._characters.lookup(pieces.values), pieces.values)
        texts = tf.strings.reduce_join(pieces.with_values(decoded), 1)
        for pattern in _BLANKED.values():
            texts = tf.strings.regex_replace(texts, pattern, " ")
        return texts
