"""Telling texts that are really different from copies with small changes.

The privacy rule counts the former, and `evaluate` must not take the latter for new texts.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost, sorted_unique
from tftm.data.documents import UNKNOWN, Documents, scramble

_ANCHORS, _NEIGHBOURS = 3, 2  # a text is compared with so many earlier ones, for each rare term
_SHARED = 2 / 3  # of the shorter text's pairs of adjacent words
_PAIR_HASHES = 2**20
_SHORTFALL, _CHANCE_COPIES = 4, 2  # times as many, and as many more as chance may explain
_TRIMMED = 6  # tokens at either end
_RAREST = 10  # terms that mark a long text, of which an edit may change one


def text_key(text: str) -> str:
    """What two strings share if they are the same text: they differ in spacing at most.

    Review journals store a hash of this, so it must not change.
    """
    return " ".join(text.split())


def terms_without_duplicates(
    documents: Documents, coded: np.ndarray, phrases: sparse.csr_array | None = None
) -> sparse.csr_array:
    """0/1 [texts, terms and any `phrases`], less what a text repeats from an earlier near copy.

    Near copies share most word pairs of the shorter one, passing over the terms that `coded`
    marks. They also share their rarest words, so only such texts are compared.
    """
    holds = documents.counts(len(coded)).astype(bool)
    spread = np.bincount(holds.indices, minlength=len(coded))
    anchors = _rarest_terms(documents, spread, _ANCHORS, least_texts=2)
    text, place = np.nonzero(anchors != UNKNOWN)
    order = np.argsort(anchors[text, place], kind="stable")
    term, text = anchors[text, place][order], text[order]
    pairs = [
        (text[gap:] * len(documents) + text[:-gap])[term[gap:] == term[:-gap]]
        for gap in range(1, _NEIGHBOURS + 1)
    ]
    later, earlier = np.divmod(sorted_unique(np.concatenate(pairs)), len(documents))

    held = _word_pairs(
        Documents(documents.terms, documents.offsets).keeping(~coded[documents.terms])
    )
    sizes, shared = np.diff(held.indptr), np.zeros(len(later))
    for some in batches_by_cost(sizes[later] + sizes[earlier], 2e7):  # bounds the scratch memory
        shared[some] = held[later[some]].multiply(held[earlier[some]]).sum(1)
    alike = shared >= _SHARED * np.minimum(sizes[later], sizes[earlier])
    links = (
        np.ones(alike.sum(), bool),
        (later[alike].astype(np.int32), earlier[alike].astype(np.int32)),
    )
    if phrases is not None:
        holds = sparse.hstack([holds, phrases], "csr")
    return holds > sparse.csr_array(links, (len(documents),) * 2) @ holds


def asked_once(read: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    """Which texts were labelled, but far fewer of their copies than a random sample would have."""
    return (read > 0) & (by_chance >= _SHORTFALL * read + _CHANCE_COPIES)


def _word_pairs(documents: Documents) -> sparse.csr_array:
    """0/1 [texts, hashed pairs of adjacent terms]."""
    hashes = (documents.terms * 40_503 + np.roll(documents.terms, 1)) % _PAIR_HASHES
    hashes[documents.offsets[:-1][documents.lengths > 0]] = UNKNOWN
    return Documents(hashes, documents.offsets).counts(_PAIR_HASHES).astype(bool)


class Fingerprints(NamedTuple):
    """32-bit hashes of the training texts."""

    whole: np.ndarray  # of each text's terms, in any order
    rarest: np.ndarray  # of a long text's rarest terms, less each in turn

    @classmethod
    def of(cls, documents: Documents, spread: np.ndarray) -> Fingerprints:
        """`spread` says how many training texts hold each term."""
        rarest = _rarest(documents, spread)
        return cls(
            sorted_unique(documents.fingerprints().astype(np.uint32)),
            sorted_unique(rarest[rarest != 0]),
        )

    def same(self, documents: Documents) -> np.ndarray:
        """Which texts have just the known terms of a training text."""
        return np.isin(documents.fingerprints().astype(np.uint32), self.whole)

    def similar(self, documents: Documents, spread: np.ndarray) -> np.ndarray:
        """Which are a training text with words added at its ends, or have its rarest terms."""
        known = documents.keeping(documents.terms >= 0)
        running = np.append(np.uint64(0), np.cumsum(scramble(known.terms))).astype(np.uint32)
        found = np.isin(_rarest(known, spread), self.rarest).sum(1) > 0
        for front, back in product(range(_TRIMMED + 1), repeat=2):
            rows = np.flatnonzero(~found & (known.lengths >= max(2 * (front + back), 1)))
            inner = running[known.offsets[1:][rows] - back] - running[known.offsets[rows] + front]
            found[rows] = np.isin(inner, self.whole)
        return found


def labelled_digest(documents: Documents, truth: sparse.csr_array) -> int:
    """Equal for the same texts with the same labels, in any order."""
    labels = np.append(np.uint64(0), np.cumsum(scramble(truth.indices)))[truth.indptr]
    return int(scramble(scramble(documents.fingerprints()) + np.diff(labels)).sum())


def _rarest(documents: Documents, spread: np.ndarray) -> np.ndarray:
    """[texts, _RAREST] hashes, or 0 where a text has too few terms."""
    terms = _rarest_terms(documents, spread, _RAREST)
    hashes = scramble(terms).astype(np.uint32)
    return (hashes.sum(1, np.uint32, keepdims=True) - hashes) * (terms[:, -1:] != UNKNOWN)


def _rarest_terms(
    documents: Documents, spread: np.ndarray, most: int, least_texts: int = 0
) -> np.ndarray:
    """[texts, most] the rarest first, padded with UNKNOWN."""
    by_rarity = np.argsort(spread, kind="stable")
    ranks = np.where(spread >= least_texts, np.argsort(by_rarity), UNKNOWN)
    rows = documents.renumbered(ranks).counts(len(spread))  # which sorts each row
    filled = np.arange(most) < np.diff(rows.indptr)[:, None]
    terms = np.full(filled.shape, UNKNOWN)
    terms[filled] = by_rarity[rows.indices[(rows.indptr[:-1, None] + np.arange(most))[filled]]]
    return terms
