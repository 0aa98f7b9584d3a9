"""Texts as term ids, and the forms in which users hand texts over."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tftm.errors import UserError
from tftm.parallel import cut_by_cost
from tftm.text.characters import scramble

UNKNOWN = -1
MOST_TOKENS = 2_000_000_000  # counts are int32

Texts: TypeAlias = list[str] | list[Sequence[str]] | sparse.csr_array


@dataclass(frozen=True)
class Documents:
    terms: np.ndarray  # [tokens] int32 term ids in reading order, or UNKNOWN
    offsets: np.ndarray  # [documents + 1] each document's first token
    ordered: bool = True  # False for a count matrix, whose tokens have no neighbours

    @classmethod
    def of_lengths(cls, terms: np.ndarray, lengths: Any, ordered: bool = True) -> "Documents":
        offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
        return cls(terms.astype(np.int32, copy=False), offsets, ordered)

    @classmethod
    def of_counts(cls, counts: sparse.csr_array) -> "Documents":
        return cls.of_lengths(np.repeat(counts.indices, counts.data), counts.sum(1), False)

    @classmethod
    def join(cls, parts: Sequence["Documents"]) -> "Documents":
        terms = np.concatenate([part.terms for part in parts])
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.of_lengths(terms, lengths, parts[0].ordered)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, rows: slice | np.ndarray) -> "Documents":
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            offsets = self.offsets[start : stop + 1]
            terms = self.terms[offsets[0] : offsets[-1]]
            return Documents(terms, offsets - offsets[0], self.ordered)
        starts, lengths = self.offsets[:-1][rows], self.lengths[rows]
        shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        terms = self.terms[shifts + np.arange(len(shifts))]
        return Documents.of_lengths(terms, lengths, self.ordered)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def renumbered(self, new_ids: np.ndarray) -> "Documents":
        """Term `t` becomes `new_ids[t]`; unknown words stay unknown."""
        lookup = np.append(new_ids, UNKNOWN).astype(np.int32)
        return Documents(lookup[self.terms], self.offsets, self.ordered)

    def keeping(self, tokens: np.ndarray) -> "Documents":
        """The same documents with only the tokens that a mask marks."""
        kept_before = np.concatenate([[0], np.cumsum(tokens)])
        return Documents(self.terms[tokens], kept_before[self.offsets], self.ordered)

    def counts(self, n_terms: int) -> sparse.csr_array:
        """[documents, n_terms] counts of the terms whose id is below `n_terms`."""
        parts = []
        for rows in cut_by_cost(self.lengths, 4e6):  # bounds the scratch memory
            part = self[rows]
            part = part.keeping((part.terms >= 0) & (part.terms < n_terms))
            stored = (np.ones(len(part.terms), np.int32), part.terms, part.offsets.astype(np.int32))
            # Two transposes sort every row in linear time.
            matrix = sparse.csr_array(stored, shape=(len(part), n_terms)).tocsc()
            matrix.sum_duplicates()
            parts.append(matrix.tocsr())
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def fingerprints(self) -> np.ndarray:
        """A uint64 for each document: equal where documents hold the same known terms."""
        values = np.append(scramble(np.arange(self.terms.max(initial=0) + 1)), np.uint64(0))
        parts = []
        for rows in cut_by_cost(self.lengths, 4e6):
            part = self[rows]
            running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(values[part.terms])])
            parts.append(np.diff(running[part.offsets]))
        return np.concatenate(parts)


def is_missing(value: Any) -> bool:
    """None, NaN or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"


def as_texts(given: Any) -> Texts:
    """Strings, token lists or a count matrix, checked once, from any container."""
    if getattr(given, "ndim", 1) == 2:
        table = given if sparse.issparse(given) else np.asarray(given)
        if table.dtype.kind in "biuf":
            return _as_counts(table)
        if table.shape[1] != 1:
            raise UserError("texts must be one column; join a table's text columns first")
        given = table[:, 0]
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise UserError("texts must be a list of strings or token lists, or a count matrix")
    texts = list(given)
    if all(isinstance(text, str) for text in texts):
        return texts
    present = [text for text in texts if not is_missing(text)]
    if all(isinstance(text, str) for text in present):
        return ["" if is_missing(text) else text for text in texts]
    if all(isinstance(text, list | tuple | np.ndarray) for text in present):
        return [() if is_missing(text) else text for text in texts]
    kinds = ", ".join(sorted({type(text).__name__ for text in present}))
    raise UserError(f"texts must be all strings or all token lists, but they hold {kinds}")


def n_texts(texts: Texts) -> int:
    return len(texts) if isinstance(texts, list) else texts.shape[0]


def select(texts: Texts, rows: np.ndarray) -> Texts:
    return [texts[row] for row in rows.tolist()] if isinstance(texts, list) else texts[rows]  # type: ignore[return-value]


def _as_counts(table: Any) -> sparse.csr_array:
    counts = sparse.csr_array(table)
    values = counts.data.astype(np.float64)
    if not np.all((values >= 0) & (values == np.floor(values))):
        raise UserError(
            "a matrix must hold whole, non-negative counts, not tf-idf or other weights"
        )
    if values.sum() > MOST_TOKENS:
        raise UserError(f"the matrix counts more than the limit of {MOST_TOKENS:,} tokens")
    return counts.astype(np.int32)
