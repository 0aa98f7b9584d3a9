"""The one tokeniser, in tf ops over code points, for fitting, prediction and export.

A word is a run of letters, marks and digits, with any inner apostrophe. Scripts written without
spaces give each character and each pair of neighbours. Emoji and a few signs stand alone.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tftm.parallel import cut_by_cost
from tftm.text import characters
from tftm.text.characters import (
    GAP,
    IRREGULAR,
    JOINER,
    LETTER,
    N_CODES,
    N_POWERS,
    TRAILER,
    UNSPACED,
)

CHARACTERS_A_BATCH = 200_000
PAGE_SIGNATURE = (tf.TensorSpec([None], tf.int32), tf.TensorSpec([None], tf.int32))
PREFIX_LENGTHS = range(4, 21)


class Page(NamedTuple):
    """Texts laid end to end, with a space before each and after the last."""

    codes: tf.Tensor  # [characters] code points
    text_starts: tf.Tensor  # [texts + 1]


class Words(NamedTuple):
    start: tf.Tensor  # [words] positions in the page
    stop: tf.Tensor
    key: tf.Tensor  # [words] hash of the folded spelling
    offsets: tf.Tensor  # [texts + 1] each text's first word
    running_hash: tf.Tensor  # [characters] from which any span's key follows
    unshift: tf.Tensor  # [words] removes a word's position from a difference of running hashes


def join_texts(texts: Sequence[str]) -> tuple[str, Page]:
    joined = f" {' '.join(texts)} "
    starts = np.cumsum([1, *(len(text) + 1 for text in texts)], dtype=np.int32)
    return joined, Page(characters.code_points(joined), starts)


def decode_texts(texts: tf.Tensor) -> Page:
    """`join_texts` for a vector of UTF-8 strings in the graph."""
    decoded = tf.strings.unicode_decode(texts + " ", "UTF-8")
    return Page(tf.concat([[32], decoded.values], 0), tf.cast(decoded.row_splits, tf.int32) + 1)


def text_batches(texts: Sequence[str]) -> list[Sequence[str]]:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    return [texts[rows] for rows in cut_by_cost(lengths + 1, CHARACTERS_A_BATCH)]


@cache
def _tables() -> characters.CharacterTables:
    with tf.init_scope():
        return characters.CharacterTables(*map(tf.constant, characters.character_tables()))


def find_words(page: Page) -> Words:
    tables, codes = _tables(), tf.minimum(page.codes, N_CODES - 1)
    flagged = tf.gather(tables.kind, codes)
    kind = flagged & (IRREGULAR - 1)
    letter, joiner = tf.pad(kind == LETTER, [[2, 1]]), kind == JOINER
    # Two letters must come first, so that the French l'eau is two words and didn't is one.
    inner = letter[:-3] & letter[1:-2] & letter[3:]
    kind = tf.where(joiner, tf.cast(inner, kind.dtype) * LETTER, kind)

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

    runs = tf.cond(tf.reduce_any(run_kind == UNSPACED), also_paired, alone)
    start, stop = (tf.gather(bounds, run) for run in runs)

    shift = tf.cond(
        (tf.reduce_max(flagged) < IRREGULAR) & (tf.size(codes) <= N_POWERS),
        lambda: tables.powers[: tf.size(codes)],
        lambda: tf.math.cumprod(tf.gather(tables.multiplier, codes), exclusive=True),
    )
    running_hash = tf.cumsum(tf.gather(tables.value, codes) * shift, exclusive=True)
    unshift = _inverse(tf.gather(shift, start))
    key = (tf.gather(running_hash, stop) - tf.gather(running_hash, start)) * unshift
    return Words(start, stop, key, tf.searchsorted(start, page.text_starts), running_hash, unshift)


def prefix_keys(page: Page, words: Words, which: tf.Tensor) -> tf.Tensor:
    """Keys [which, lengths] of some words' beginnings, shortest first; 0 where there is none."""
    start, stop, unshift = (
        tf.gather(column, which)[:, None] for column in (words.start, words.stop, words.unshift)
    )
    wanted = start + tf.constant(list(PREFIX_LENGTHS))
    end = tf.minimum(wanted, stop)
    following = tf.minimum(tf.gather(page.codes, end), N_CODES - 1)
    whole_letters = (wanted <= stop) & ~tf.gather(_tables().combines, following)
    keys = (tf.gather(words.running_hash, end) - tf.gather(words.running_hash, start)) * unshift
    return keys * tf.cast(whole_letters, tf.int64)


def _inverse(odd: tf.Tensor) -> tf.Tensor:
    """The inverse modulo 2^64, by Newton's iteration, which doubles the right bits each time."""
    inverse = odd
    for _ in range(5):
        inverse *= 2 - odd * inverse
    return inverse
