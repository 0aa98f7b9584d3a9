"""Finding the known word that a new one is a form of, in tf ops. See `inflections`."""

import numpy as np
import tensorflow as tf

from tftm.data.documents import UNKNOWN
from tftm.text.inflections import BASE_LENGTHS
from tftm.text.tokenizer import Splits

_LONG, _UNMISTAKABLE = 6, 8  # first letters that two words share


class FormMatcher(tf.Module):
    def __init__(
        self, splits: Splits, lengths: np.ndarray, terms: np.ndarray, compounds: bool, version: int
    ) -> None:
        """From the known words' splits, the lengths of their bases, and their terms.

        Version 1 of the tokeniser took no word for the first four letters of a longer one.
        """
        super().__init__()
        words = np.flatnonzero(np.isin(lengths, BASE_LENGTHS))
        lengths, terms, beginnings = lengths[words], terms[words], splits.base[words]
        at_base, cuts = (words, lengths - BASE_LENGTHS[0]), np.array(BASE_LENGTHS)
        # A word offers its base, its whole self and its long beginnings. So may a compound's part.
        offered = (cuts == lengths[:, None]) & (version > 1 or cuts > cuts[0])
        offered |= (splits.ending[words] == 0) | (cuts >= (cuts[1] if compounds else _LONG))
        word, cut = np.nonzero(offered & (beginnings != 0) & (terms != UNKNOWN)[:, None])
        self._bases = lookup_table(beginnings[word, cut], terms[word], UNKNOWN)
        self._first_letters = None
        if compounds:
            self._first_letters = lookup_table(beginnings[:, 0], np.ones(len(words)), 0)
        # Stemmers leave short words whole, so "-er" is an ending of "computer" but not of "waiter".
        order, endings = np.argsort(lengths, kind="stable"), splits.ending[at_base]
        self._least_base = lookup_table(endings[order], lengths[order], BASE_LENGTHS[-1] + 1)

    def terms(self, splits: Splits) -> tf.Tensor:
        """For each word, the term of its longest base that can take the rest, or UNKNOWN."""
        lengths = list(BASE_LENGTHS)
        plausible = (self._least_base.lookup(splits.ending) <= lengths) | (splits.ending == 0)
        plausible |= np.array(lengths) >= _UNMISTAKABLE
        if self._first_letters is not None:
            plausible |= self._first_letters.lookup(splits.ending_start) > 0
        terms = tf.where(plausible, self._bases.lookup(splits.base), UNKNOWN)
        longest = tf.argmax(tf.cast(terms != UNKNOWN, tf.int32) * lengths, axis=1)
        return tf.gather(terms, longest, batch_dims=1)


def lookup_table(keys: np.ndarray, values: np.ndarray, default: int) -> tf.lookup.StaticHashTable:
    """Where keys repeat, the first wins. Key 0, which is no word, has the default."""
    keys, first = np.unique(np.append(0, keys), return_index=True)
    values = np.append(default, values)[first].astype(np.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)
