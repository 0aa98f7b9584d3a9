"""Tokenised texts, stored as one flat array of term ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from tftm.arrays import batches_by_cost

UNKNOWN = -1  # the term id of a word that is not in the lexicon
_TOKENS_PER_BATCH = 4e6  # bounds the scratch memory
_TOKEN_FIELDS = ("terms", "keys", "is_form_match", "word_vectors", "linked")


@dataclass(frozen=True)
class Documents:
    """A batch of tokenised texts. Document `d` is `terms[offsets[d] : offsets[d + 1]]`.

    For example, terms [4, 7, 4] and offsets [0, 2, 3] hold the documents [4, 7] and [4]. Indexing
    by a slice or an array of rows selects documents.
    """

    terms: np.ndarray  # [tokens] int32 term ids in reading order, or UNKNOWN
    offsets: np.ndarray  # [documents + 1] each document's first token
    ordered: bool = True  # False for a count matrix, whose tokens have no neighbours
    keys: np.ndarray | None = None  # [tokens] for strings, a hash of each word, known or not
    is_form_match: np.ndarray | None = (
        None  # [tokens] whether the term is an out-of-vocabulary match
    )
    vectors: np.ndarray | None = None  # [documents, width] embeddings from an encoder
    word_vectors: np.ndarray | None = None  # [tokens, width] word embeddings, for explanations
    linked: np.ndarray | None = None  # [tokens] whether only a space lies before the token

    @classmethod
    def of_lengths(cls, terms: np.ndarray, lengths: ArrayLike, ordered: bool = True) -> Documents:
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return cls(terms.astype(np.int32, copy=False), offsets, ordered)

    @classmethod
    def of_counts(cls, counts: sparse.csr_array) -> Documents:
        """Expand a [documents, terms] count matrix into unordered tokens."""
        return cls.of_lengths(np.repeat(counts.indices, counts.data), counts.sum(1), False)

    @classmethod
    def join(cls, parts: Sequence[Documents]) -> Documents:
        joined = {
            name: np.concatenate([getattr(part, name) for part in parts])
            for name in (*_TOKEN_FIELDS, "vectors")
            if getattr(parts[0], name) is not None
        }
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(offsets=np.append(0, np.cumsum(lengths)), ordered=True, **joined)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice | np.ndarray) -> Documents:
        selected = self._of_rows(rows)
        return selected if self.vectors is None else replace(selected, vectors=self.vectors[rows])

    def _of_rows(self, rows: slice | np.ndarray) -> Documents:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            offsets = self.offsets[start : stop + 1]
            return self._of_tokens(slice(offsets[0], offsets[-1]), offsets - offsets[0])
        starts, lengths = self.offsets[:-1][rows], self.lengths[rows]
        offsets = np.append(0, np.cumsum(lengths))
        shifts = np.repeat(starts - offsets[:-1], lengths)
        return self._of_tokens(shifts + np.arange(len(shifts)), offsets)

    def _of_tokens(self, tokens: slice | np.ndarray, offsets: np.ndarray) -> Documents:
        arrays = ((name, getattr(self, name)) for name in _TOKEN_FIELDS)
        selected = {name: array[tokens] for name, array in arrays if array is not None}
        return replace(self, offsets=offsets, **selected)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def rows(self) -> np.ndarray:
        """The document number of each token."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def renumbered(self, new_ids: np.ndarray) -> Documents:
        """Replace each term `t` by `new_ids[t]`. Unknown words stay unknown."""
        return replace(self, terms=np.append(new_ids, UNKNOWN).astype(np.int32)[self.terms])

    def keeping(self, tokens: np.ndarray) -> Documents:
        """Keep only the tokens for which the boolean mask `tokens` is true."""
        return self._of_tokens(tokens, np.append(0, np.cumsum(tokens))[self.offsets])

    def below(self, n_terms: int) -> Documents:
        """Keep only the known terms whose id is below `n_terms`."""
        return self.keeping((self.terms >= 0) & (self.terms < n_terms))

    def counts(self, n_terms: int) -> sparse.csr_array:
        """Return the [documents, n_terms] count matrix of the terms with ids below `n_terms`."""
        parts = []
        for rows in batches_by_cost(self.lengths, _TOKENS_PER_BATCH):
            part = replace(self[rows], keys=None, is_form_match=None, linked=None).below(n_terms)
            stored = (np.ones(len(part.terms), np.int32), part.terms, part.offsets.astype(np.int32))
            # Two transposes sort every row in linear time.
            matrix = sparse.csr_array(stored, shape=(len(part), n_terms)).tocsc()
            matrix.sum_duplicates()
            parts.append(matrix.tocsr())
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def fingerprints(self) -> np.ndarray:
        """Return a uint64 hash of each document's known terms, in any order.

        Documents with equal fingerprints are duplicates to a model; see `duplicates.py`.
        """
        values = np.append(scramble(np.arange(self.terms.max(initial=0) + 1)), np.uint64(0))
        parts = []
        for rows in batches_by_cost(self.lengths, _TOKENS_PER_BATCH):
            part = self[rows]
            running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(values[part.terms])])
            parts.append(np.diff(running[part.offsets]))
        return np.concatenate(parts)

    def distinct_rows(self) -> np.ndarray:
        """Return the first row of each set of duplicates, in the order of their fingerprints."""
        return np.unique(self.fingerprints(), return_index=True)[1]


def scramble(numbers: np.ndarray) -> np.ndarray:
    """Hash integers to well-mixed uint64 values, alike on every platform (SplitMix64)."""
    bits = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits


def is_missing(value: object) -> bool:
    """Return whether the value is None, NaN or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"
