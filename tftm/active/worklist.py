"""A file's different texts, and which of them people have yet to read."""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from tftm.data.texts import Texts, as_string
from tftm.errors import UserError

_BLANK = 0


class Worklist:
    """Texts are equal if they differ in spacing at most."""

    def __init__(self, texts: Texts) -> None:
        numbers: dict[Hashable, int] = {"": _BLANK}
        self.text_of = np.array(
            [numbers.setdefault(key, len(numbers)) for key in _keys(texts)], int
        )
        self.copies = np.bincount(self.text_of)[self.text_of]  # of each row's text, itself included

    def each_once(self, rows: np.ndarray) -> np.ndarray:
        """The first of `rows` with each text that is not blank, in their order."""
        numbers, firsts = np.unique(self.text_of[rows], return_index=True)
        return rows[np.sort(firsts[numbers != _BLANK])]

    def waiting(self, done: np.ndarray, seed: int = 0) -> np.ndarray:
        """A row for each text that no `done` row has, in the order of a random draw of rows."""
        shuffled = np.random.default_rng(seed).permutation(len(self.text_of))
        return self.each_once(shuffled[~np.isin(self.text_of[shuffled], self.text_of[done])])

    def checked(self, rows: Iterable[Any], name: str) -> np.ndarray:
        """Row numbers that a user gave as the argument `name`."""
        listed, size = list(rows), len(self.text_of)
        for row in listed:
            if isinstance(row, bool) or not (isinstance(row, Integral) and 0 <= int(row) < size):
                raise UserError(f"{name} must hold row numbers below {size:,}, not {row!r}")
        return np.array(listed, int)


def _keys(texts: Texts) -> list[Hashable]:
    if isinstance(texts, list):
        return [" ".join(as_string(text).split()) for text in texts]
    counts = texts.sorted_indices()
    counts.eliminate_zeros()
    entries = np.stack([counts.indices, counts.data], 1)
    return [entries[start:stop].tobytes() or "" for start, stop in pairwise(counts.indptr)]
