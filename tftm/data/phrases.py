"""Words that are used together as one expression, such as "crude oil". They are only shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost
from tftm.data.documents import UNKNOWN, Documents

LONGEST = 3  # words
MOST_TERMS = 2**21 - 1  # so that a phrase's key fits 63 bits


class Phrases(NamedTuple):
    spellings: Sequence[str] = ()  # each one's commonest
    # [phrases, LONGEST] the first, middle and last. With two words, the middle is UNKNOWN.
    terms: np.ndarray = np.zeros((0, LONGEST), np.int32)
    shares: np.ndarray = np.zeros((0, LONGEST), np.float32)  # of each of those terms' uses

    def holders(self, documents: Documents) -> sparse.csr_array:
        """0/1 [documents, phrases] which documents have each one's terms in a row."""
        if not len(self.terms):
            return sparse.csr_array((len(documents), 0), dtype=bool)
        parts = [self._held(documents[rows]) for rows in batches_by_cost(documents.lengths, 4e6)]
        return sparse.vstack(parts, "csr")

    def _held(self, documents: Documents) -> sparse.csr_array:
        known, terms, rows = keys_of(self.terms), documents.terms, documents.rows
        begins, ends = (np.isin(terms, self.terms[:, place]) for place in (0, -1))
        found = []
        for length in range(2, LONGEST + 1):
            gap = length - 1
            starts = np.flatnonzero(begins[:-gap] & ends[gap:] & (rows[:-gap] == rows[gap:]))
            keys = keys_of(at_places(terms, starts, length))
            phrase = np.searchsorted(known[:-1], keys)
            found.append(np.stack([rows[starts], phrase])[:, known[phrase] == keys])
        places = np.hstack(found).astype(np.int32)
        entries = (np.ones(places.shape[1], bool), tuple(places))
        return sparse.csr_array(entries, shape=(len(documents), len(known)))


def at_places(by_token: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """[starts, LONGEST] the values of the runs of tokens that start there."""
    middle = by_token[starts + 1] if length == LONGEST else np.full(len(starts), UNKNOWN, np.int32)
    return np.stack([by_token[starts], middle, by_token[starts + length - 1]], 1)


def keys_of(runs: np.ndarray) -> np.ndarray:
    """One number for each of [runs, LONGEST]. `Phrases` are in the order of their keys."""
    first, middle, last = runs.astype(np.int64).T + 1
    return (first << 42) | (middle << 21) | last
