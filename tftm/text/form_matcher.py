"""Matching an out-of-vocabulary word to a known one, in TensorFlow ops. See `inflections`."""

import numpy as np
import tensorflow as tf

from tftm.data.documents import UNKNOWN
from tftm.text.inflections import BASE_LENGTHS
from tftm.text.tokenizer import WordSplits

_MIN_PREFIX = 6  # a known word's prefix of this many letters serves as a base too
_DECISIVE_PREFIX = 8  # words that share this many first letters match, whatever their endings


class FormMatcher(tf.Module):
    """Tables that match a new word to a term, as a known base followed by a known ending."""

    def __init__(
        self,
        splits: WordSplits,
        lengths: np.ndarray,
        terms: np.ndarray,
        compounds: bool,
        version: int,
    ) -> None:
        """Build the tables from the known words' splits, the lengths of their bases, and terms.

        `compounds` says that the language writes compounds as one word. Version 1 of the
        tokeniser never matched the first four letters of a longer word.
        """
        super().__init__()
        words = np.flatnonzero(np.isin(lengths, BASE_LENGTHS))
        lengths, terms, prefixes = lengths[words], terms[words], splits.base[words]
        at_base, cuts = (words, lengths - BASE_LENGTHS[0]), np.array(BASE_LENGTHS)
        # A new word may match a known word's base, the whole word, or a long prefix of it. With
        # compounds, a shorter prefix will do.
        offered = (cuts == lengths[:, None]) & (version > 1 or cuts > cuts[0])
        offered |= (splits.ending[words] == 0) | (cuts >= (cuts[1] if compounds else _MIN_PREFIX))
        word, cut = np.nonzero(offered & (prefixes != 0) & (terms != UNKNOWN)[:, None])
        self._bases = lookup_table(prefixes[word, cut], terms[word], UNKNOWN)
        self._first_letters = None
        if compounds:
            self._first_letters = lookup_table(prefixes[:, 0], np.ones(len(words)), 0)
        # Stemmers leave short words whole, so "-er" is an ending of "computer" but not of "waiter".
        order, endings = np.argsort(lengths, kind="stable"), splits.ending[at_base]
        self._min_base_length = lookup_table(endings[order], lengths[order], BASE_LENGTHS[-1] + 1)

    def terms(self, splits: WordSplits) -> tf.Tensor:
        """Return the term of each word's longest base that can take the rest, or UNKNOWN."""
        lengths = list(BASE_LENGTHS)
        plausible = (self._min_base_length.lookup(splits.ending) <= lengths) | (splits.ending == 0)
        plausible |= np.array(lengths) >= _DECISIVE_PREFIX
        if self._first_letters is not None:
            plausible |= self._first_letters.lookup(splits.ending_start) > 0
        terms = tf.where(plausible, self._bases.lookup(splits.base), UNKNOWN)
        longest = tf.argmax(tf.cast(terms != UNKNOWN, tf.int32) * lengths, axis=1)
        return tf.gather(terms, longest, batch_dims=1)


def lookup_table(keys: np.ndarray, values: np.ndarray, default: int) -> tf.lookup.StaticHashTable:
    """Build a table from hashes to int32 values.

    Where keys repeat, the first wins. Key 0, which stands for no word, maps to the default.
    """
    keys, first = np.unique(np.append(0, keys), return_index=True)
    values = np.append(default, values)[first].astype(np.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)
