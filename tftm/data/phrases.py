"""Phrases such as "crude oil". They appear in word lists, and do not affect predictions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost
from tftm.data.documents import UNKNOWN, Documents

MAX_PHRASE_WORDS = 3  # words in a phrase
MAX_PHRASE_TERM_ID = 2**21 - 1  # so that a phrase's key fits 63 bits


class Phrases(NamedTuple):
    """The phrases of a lexicon, sorted by `packed_keys` their terms."""

    spellings: Sequence[str] = ()  # each phrase's commonest spelling
    # [phrases, 3] the first, middle and last term. With two words, the middle one is UNKNOWN.
    terms: np.ndarray = np.zeros((0, MAX_PHRASE_WORDS), np.int32)
    # [phrases, 3] the share of each of those terms' occurrences that lie within the phrase.
    shares: np.ndarray = np.zeros((0, MAX_PHRASE_WORDS), np.float32)

    def holders(self, documents: Documents) -> sparse.csr_array:
        """Return the 0/1 [documents, phrases] matrix of which documents contain each phrase."""
        if not len(self.terms):
            return sparse.csr_array((len(documents), 0), dtype=bool)
        batches = batches_by_cost(documents.lengths, 4e6)  # bounds the scratch memory
        return sparse.vstack([self._occurrences(documents[rows]) for rows in batches], "csr")

    def _occurrences(self, documents: Documents) -> sparse.csr_array:
        phrase_keys, terms, rows = packed_keys(self.terms), documents.terms, documents.rows
        begins, ends = (np.isin(terms, self.terms[:, place]) for place in (0, -1))
        matches = []
        for length in range(2, MAX_PHRASE_WORDS + 1):
            gap = length - 1
            starts = np.flatnonzero(begins[:-gap] & ends[gap:] & (rows[:-gap] == rows[gap:]))
            keys = packed_keys(run_values(terms, starts, length))
            phrase = np.searchsorted(phrase_keys[:-1], keys)
            matches.append(np.stack([rows[starts], phrase])[:, phrase_keys[phrase] == keys])
        coordinates = np.hstack(matches).astype(np.int32)
        entries = (np.ones(coordinates.shape[1], bool), tuple(coordinates))
        return sparse.csr_array(entries, shape=(len(documents), len(phrase_keys)))


def run_values(by_token: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Return the first, middle and last value of the run of `length` tokens at each start."""
    middle = (
        by_token[starts + 1]
        if length == MAX_PHRASE_WORDS
        else np.full(len(starts), UNKNOWN, np.int32)
    )
    return np.stack([by_token[starts], middle, by_token[starts + length - 1]], 1)


def packed_keys(runs: np.ndarray) -> np.ndarray:
    """Pack each row of [runs, 3] term ids into one integer, with 21 bits for each term."""
    first, middle, last = runs.astype(np.int64).T + 1
    return (first << 42) | (middle << 21) | last
