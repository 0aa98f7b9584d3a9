"""The distinct texts of a file, and which of them people have yet to read."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from numbers import Integral

import numpy as np

from tftm.data.duplicates import text_key
from tftm.data.texts import Texts, as_string
from tftm.errors import UserError

_BLANK = 0  # the number of the empty text


class Worklist:
    """Groups rows that hold the same text by `text_key`, so that each text is read only once.

    Attributes:
        text_of: For each row, the number of its distinct text.
        n_duplicates: For each row, how many rows hold its text, itself included.
    """

    def __init__(self, texts: Texts) -> None:
        numbers: dict[Hashable, int] = {"": _BLANK}
        self.text_of = np.array(
            [numbers.setdefault(key, len(numbers)) for key in _keys(texts)], int
        )
        self.n_duplicates = np.bincount(self.text_of)[self.text_of]

    def distinct(self, rows: np.ndarray) -> np.ndarray:
        """Return `rows` in their order, without blank texts and later duplicates."""
        numbers, firsts = np.unique(self.text_of[rows], return_index=True)
        return rows[np.sort(firsts[numbers != _BLANK])]

    def waiting(self, done: np.ndarray, seed: int = 0) -> np.ndarray:
        """Return one row for each text that no row in `done` has, in random order.

        Rows are shuffled, not texts, so a frequent text tends to come early.
        """
        shuffled = np.random.default_rng(seed).permutation(len(self.text_of))
        return self.distinct(shuffled[~np.isin(self.text_of[shuffled], self.text_of[done])])

    def checked(self, rows: Iterable[object], name: str) -> np.ndarray:
        """Validate the row numbers that a user gave as the argument `name`."""
        listed, size = list(rows), len(self.text_of)
        for row in listed:
            if isinstance(row, bool) or not (isinstance(row, Integral) and 0 <= int(row) < size):
                raise UserError(f"{name} must hold row numbers below {size:,}, not {row!r}")
        return np.array(listed, int)


def _keys(texts: Texts) -> list[Hashable]:
    """Return a key for each row that is equal for duplicates, and "" for a blank text."""
    if isinstance(texts, list):
        return [text_key(as_string(text)) for text in texts]
    counts = texts.sorted_indices()
    counts.eliminate_zeros()
    entries = np.stack([counts.indices, counts.data], 1)
    return [entries[start:stop].tobytes() or "" for start, stop in pairwise(counts.indptr)]
