"""The tokeniser for fitting, prediction and export, in TensorFlow ops over code points.

A word is a run of letters, marks and digits, with any inner apostrophe and any + or # at its end.
A hyphen joins a single letter to what follows (x-ray); other hyphenated words give their parts and
also each joined pair (IL-6). Scripts written without spaces give each character and each pair of
neighbours. Emoji and a few signs stand alone.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.arrays import batches_by_cost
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
from tftm.text.hashes import RunningHash, run_keys
from tftm.text.inflections import BASE_LENGTHS

CHARACTERS_PER_BATCH = 200_000
JOINED_SIGNATURE = (tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.int32))
# A model always uses the version that it was trained with. Version 1 kept markup, and cut words
# at -, + and #.
VERSION = 2


class JoinedTexts(NamedTuple):
    """Texts laid end to end, with a space before each and after the last."""

    codes: tf.Tensor  # [characters] code points
    text_starts: tf.Tensor  # [texts + 1]


class WordSpans(NamedTuple):
    """The words that were found in some joined texts."""

    start: tf.Tensor  # [words] positions in the joined texts
    stop: tf.Tensor
    key: tf.Tensor  # [words] hash of the folded spelling
    offsets: tf.Tensor  # [texts + 1] each text's first word


class WordSplits(NamedTuple):
    """Each word cut into a base and an ending, at every length in BASE_LENGTHS.

    Every field holds [words, lengths] keys, with 0 for a part that the word does not have.
    """

    base: tf.Tensor
    ending: tf.Tensor
    ending_start: tf.Tensor  # as many of the ending's first letters as the shortest base has


def join_texts(texts: Sequence[str]) -> tuple[str, JoinedTexts]:
    """Join texts with spaces, and return both the string and its code points."""
    string = f" {' '.join(texts)} "
    starts = np.cumsum([1, *(len(text) + 1 for text in texts)], dtype=np.int32)
    return string, JoinedTexts(characters.code_points(string), starts)


def decode_texts(texts: tf.Tensor) -> JoinedTexts:
    """Do as `join_texts` does for a vector of UTF-8 strings in a graph."""
    decoded = tf.strings.unicode_decode(texts + " ", "UTF-8")
    return JoinedTexts(
        tf.concat([[32], decoded.values], 0), tf.cast(decoded.row_splits, tf.int32) + 1
    )


def text_batches(texts: Sequence[str]) -> list[Sequence[str]]:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return [texts[rows] for rows in batches_by_cost(lengths + 1, CHARACTERS_PER_BATCH, even=True)]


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


def find_words(joined: JoinedTexts, version: int = VERSION) -> WordSpans:
    """Find the span and the key of every word."""
    tables, codes = _tables(version), tf.minimum(joined.codes, N_CODES - 1)
    flagged = tf.gather_nd(tables.kind, tf.expand_dims(codes, 1))
    bounds, run_kind = _runs(_resolve_punctuation(flagged & (IRREGULAR - 1), codes))
    first, after = _word_runs(run_kind)
    start, stop = (tf.cast(tf.gather_nd(bounds, run), tf.int32) for run in (first, after))

    # Nearly every word is one run of regular characters, which is far quicker to hash.
    key, regular = run_keys(tables, codes, flagged >= IRREGULAR, bounds, first, start)
    slow = tf.where(~regular | tf.reshape(after - first > 1, [-1]) | (stop > N_POWERS))
    length = tf.gather_nd(stop - start, slow)
    running = RunningHash.of_spans(tables, codes, tf.gather_nd(start, slow), length)
    slow_keys = running.key(running.starts, running.starts + length)
    key = tf.tensor_scatter_nd_update(key, slow, slow_keys)
    return WordSpans(start, stop, key, tf.searchsorted(start, joined.text_starts))


def _runs(kind: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return where each run of characters of one kind starts, and its kind.

    The last run is a gap with no characters.
    """
    before, current = kind[:-1], kind[1:]
    begins = (current != TRAILER) & ((current != before) | (current >= UNSPACED))
    bounds = tf.where(tf.pad(begins, [[1, 1]], constant_values=True))
    run_kind = tf.gather_nd(tf.pad(kind, [[0, 1]], constant_values=GAP), bounds)
    return tf.reshape(bounds, [-1]), run_kind


def _word_runs(run_kind: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return each word's first run and the run after its last, both as [words, 1] indices."""
    unspaced = tf.pad(run_kind == UNSPACED, [[0, 1]])
    is_word, begins_pair = run_kind != GAP, unspaced[:-1] & unspaced[1:]
    # A run's two flags are the bytes of one number, as `tf.stack` is slow to interleave them.
    flags = tf.cast(is_word, tf.int16) + 256 * tf.cast(begins_pair, tf.int16)
    flag = tf.where(tf.reshape(tf.bitcast(flags, tf.int8), [-1]))
    run, is_pair = tf.bitwise.right_shift(flag, 1), flag & 1
    # A hyphen stands for both its sides.
    hyphen = tf.expand_dims(tf.cast(tf.gather_nd(run_kind, run) == HYPHEN, tf.int64), 1)
    return run - hyphen, run + 1 + is_pair + hyphen


def _resolve_punctuation(kind: tf.Tensor, codes: tf.Tensor) -> tf.Tensor:
    """Turn each apostrophe, hyphen, + and # into a letter, a gap, or a hyphen that joins words."""
    at = tf.where(kind >= JOINER)
    around = tf.gather(tf.pad(kind, [[2, 1]]), at + tf.range(4, dtype=tf.int64))
    second_last, last, current, following = tf.unstack(around, 4, axis=1)
    between, before = (last == LETTER) & (following == LETTER), tf.gather_nd(codes, at - 1)
    # Two letters must come first, so that the French l'eau is two words and didn't is one.
    apostrophe = (current == JOINER) & between & (second_last == LETTER)
    # After a digit, a hyphen is a range or a minus: 3-4 is not 34.
    joins = (current == HYPHEN) & between & ((before < ord("0")) | (before > ord("9")))
    initial = joins & (second_last != LETTER) & (second_last != JOINER) & (before < 128)
    # C++ and C#, but not a+b.
    single, double = (last == LETTER) & ~between, (last == SIGN) & (second_last == LETTER)
    inside = apostrophe | initial | ((current == SIGN) & (single | double))
    resolved = tf.where(inside, tf.cast(LETTER, kind.dtype), current * tf.cast(joins, kind.dtype))
    return tf.tensor_scatter_nd_update(kind, at, resolved)


def split_words(
    joined: JoinedTexts, words: WordSpans, which: tf.Tensor, version: int
) -> WordSplits:
    """Split the words at the indices `which`, for out-of-vocabulary matching."""
    tables, codes = _tables(version), tf.minimum(joined.codes, N_CODES - 1)
    start = tf.gather(words.start, which)
    length = tf.gather(words.stop, which) - start
    running = RunningHash.of_spans(tables, codes, start, length)
    start, length, first = (tf.expand_dims(column, 1) for column in (start, length, running.starts))
    wanted = tf.constant(list(BASE_LENGTHS))
    cut = tf.minimum(wanted, length)
    following = tf.gather(codes, start + cut)
    between_letters = (wanted <= length) & ~tf.gather(tables.combines, following)
    cut, stop = first + cut, first + length
    base = running.key(first, cut) * tf.cast(between_letters, tf.int64)
    ending_start = running.key(cut, tf.minimum(cut + BASE_LENGTHS[0], stop))
    return WordSplits(base, running.key(cut, stop), ending_start)
