"""The one tokeniser, in tf ops over code points, for fitting, prediction and export.

A word is a run of letters, marks and digits, with any inner apostrophe and any + or # at its end.
A hyphen joins a single letter to what follows (x-ray); other hyphenated words give their parts and
also each joined pair (IL-6). Scripts written without spaces give each character and each pair of
neighbours. Emoji and a few signs stand alone.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.core.batches import cut_by_cost
from tftm.text import characters
from tftm.text.characters import (
    GAP,
    HYPHEN,
    IRREGULAR,
    JOINER,
    LETTER,
    N_CODES,
    N_POWERS,
    SIGN,
    TRAILER,
    UNSPACED,
)
from tftm.text.inflections import BASE_LENGTHS

CHARACTERS_A_BATCH = 200_000
JOINED_SIGNATURE = (tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.int32))
# A model reads as it was trained. Version 1 kept markup, and cut words at -, + and #.
VERSION = 2


class Joined(NamedTuple):
    """Texts laid end to end, with a space before each and after the last."""

    codes: tf.Tensor  # [characters] code points
    text_starts: tf.Tensor  # [texts + 1]


class Words(NamedTuple):
    start: tf.Tensor  # [words] positions in the joined texts
    stop: tf.Tensor
    key: tf.Tensor  # [words] hash of the folded spelling
    offsets: tf.Tensor  # [texts + 1] each text's first word
    running_hash: tf.Tensor  # [characters] from which any span's key follows
    shift: tf.Tensor  # [characters] the factor by which each one's place multiplies its hash


class Splits(NamedTuple):
    """Keys [words, BASE_LENGTHS] of each word's two parts. 0 for a part that it does not have."""

    base: tf.Tensor
    ending: tf.Tensor
    ending_start: tf.Tensor  # as many of the ending's first letters as the shortest base has


def join_texts(texts: Sequence[str]) -> tuple[str, Joined]:
    string = f" {' '.join(texts)} "
    starts = np.cumsum([1, *(len(text) + 1 for text in texts)], dtype=np.int32)
    return string, Joined(characters.code_points(string), starts)


def decode_texts(texts: tf.Tensor) -> Joined:
    """`join_texts` for a vector of UTF-8 strings in the graph."""
    decoded = tf.strings.unicode_decode(texts + " ", "UTF-8")
    return Joined(tf.concat([[32], decoded.values], 0), tf.cast(decoded.row_splits, tf.int32) + 1)


def text_batches(texts: Sequence[str]) -> list[Sequence[str]]:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return [texts[rows] for rows in cut_by_cost(lengths + 1, CHARACTERS_A_BATCH)]


@cache
def _tables(version: int = VERSION) -> characters.CharacterTables:
    tables = characters.character_tables()
    if version == 1:
        tables = tables._replace(kind=np.where(tables.kind % IRREGULAR >= HYPHEN, GAP, tables.kind))
    else:
        tables = tables._replace(value=tables.value.copy())
        tables.value[ord("ı")] = tables.value[ord("i")]  # I is the capital of both
    with tf.init_scope():
        return characters.CharacterTables(*map(tf.constant, tables))


def find_words(joined: Joined, version: int = VERSION) -> Words:
    tables, codes = _tables(version), tf.minimum(joined.codes, N_CODES - 1)
    flagged = tf.gather(tables.kind, codes)
    kind = _settle_marks(flagged & (IRREGULAR - 1), codes)
    begins = (kind[1:] != TRAILER) & ((kind[1:] != kind[:-1]) | (kind[1:] >= UNSPACED))
    bounds = tf.cast(tf.reshape(tf.where(begins), [-1]), tf.int32) + 1
    run_kind = tf.gather(kind, bounds)

    def alone() -> tuple[tf.Tensor, tf.Tensor]:
        run = tf.reshape(tf.where(run_kind != GAP), [-1])
        return run, run + 1

    def also_paired() -> tuple[tf.Tensor, tf.Tensor]:
        unspaced = tf.pad(run_kind == UNSPACED, [[0, 1]])
        wanted = tf.stack([run_kind != GAP, unspaced[:-1] & unspaced[1:]], 1)
        run, paired = tf.unstack(tf.where(wanted), 2, axis=1)
        return run, run + 1 + paired

    first, after = tf.cond(tf.reduce_any(run_kind == UNSPACED), also_paired, alone)
    hyphen = tf.cast(tf.gather(run_kind, first) == HYPHEN, tf.int64)  # stands for both its sides
    start, stop = tf.gather(bounds, first - hyphen), tf.gather(bounds, after + hyphen)

    shift = tf.cond(
        (tf.reduce_max(flagged) < IRREGULAR) & (tf.size(codes) <= N_POWERS),
        lambda: tables.powers[: tf.size(codes)],
        lambda: tf.math.cumprod(tf.gather(tables.multiplier, codes), exclusive=True),
    )
    running_hash = tf.cumsum(tf.gather(tables.value, codes) * shift, exclusive=True)
    key = _key(running_hash, shift, start, stop)
    return Words(start, stop, key, tf.searchsorted(start, joined.text_starts), running_hash, shift)


def _settle_marks(kind: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
    """Each apostrophe, hyphen, + and # becomes a letter or a gap, or stays a hyphen that joins."""
    at = tf.where(kind >= JOINER)
    around = tf.gather(tf.pad(kind, [[2, 1]]), at + tf.range(4, dtype=tf.int64))
    second_last, last, own, following = tf.unstack(around, 4, axis=1)
    between, before = (last == LETTER) & (following == LETTER), tf.gather_nd(codes, at - 1)
    # Two letters must come first, so that the French l'eau is two words and didn't is one.
    apostrophe = (own == JOINER) & between & (second_last == LETTER)
    # After a digit, a hyphen is a range or a minus: 3-4 is not 34.
    joins = (own == HYPHEN) & between & ((before < ord("0")) | (before > ord("9")))
    initial = joins & (second_last != LETTER) & (second_last != JOINER) & (before < 128)
    # C++ and C#, but not a+b.
    single, double = (last == LETTER) & ~between, (last == SIGN) & (second_last == LETTER)
    inside = apostrophe | initial | ((own == SIGN) & (single | double))
    settled = tf.where(inside, tf.cast(LETTER, kind.dtype), own * tf.cast(joins, kind.dtype))
    return tf.tensor_scatter_nd_update(kind, at, settled)


def split_words(joined: Joined, words: Words, which: tf.Tensor) -> Splits:
    start, stop = (tf.gather(column, which)[:, None] for column in (words.start, words.stop))
    wanted = start + tf.constant(list(BASE_LENGTHS))
    cut = tf.minimum(wanted, stop)
    following = tf.minimum(tf.gather(joined.codes, cut), N_CODES - 1)
    between_letters = (wanted <= stop) & ~tf.gather(_tables().combines, following)
    key = partial(_key, words.running_hash, words.shift)
    base = key(start, cut) * tf.cast(between_letters, tf.int64)
    return Splits(base, key(cut, stop), key(cut, tf.minimum(cut + BASE_LENGTHS[0], stop)))


def _key(running_hash: tf.Tensor, shift: tf.Tensor, start: tf.Tensor, stop: tf.Tensor) -> tf.Tensor:
    """A span's hash, the same wherever it stands."""
    shifted = tf.gather(running_hash, stop) - tf.gather(running_hash, start)
    return shifted * _inverse(tf.gather(shift, start))


def _inverse(odd: tf.Tensor) -> tf.Tensor:
    """The inverse modulo 2^64, by Newton's iteration, which doubles the right bits each time."""
    inverse = (3 * odd) ^ 2  # right in its last five bits
    for _ in range(4):
        inverse *= 2 - odd * inverse
    return inverse
