"""Duplicate and near-duplicate texts.

There are two definitions of "the same text":

- Two strings are the same if their `text_key` is equal, so they differ in spacing at most.
  This decides what people are shown or asked to label only once.
- Two tokenised texts are the same to a model if their `Documents.fingerprints` are equal, so they
  hold the same known terms in any order. This decides which texts share a fold, and which
  count once in out-of-fold metrics. `Documents.distinct_rows` picks one of each.

Near duplicates, which differ by small edits, are a separate idea with two uses. The privacy rule
does not count a term again in a near duplicate (`terms_without_duplicates`), and evaluation does
not take an edited training text for a new one (`Fingerprints.similar`).
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost, sorted_unique
from tftm.data.documents import UNKNOWN, Documents, scramble

_ANCHOR_TERMS = 3  # the number of a text's rarest terms by which its near duplicates are sought
_TEXTS_PER_ANCHOR = 2  # the number of earlier texts that it is compared with, for each such term
_MIN_SHARED_BIGRAMS = 2 / 3  # the share of the shorter text's bigrams that near duplicates share
_BIGRAM_BUCKETS = 2**20
_UNDERSAMPLING_FACTOR = 4  # how many times more duplicates a random sample would have labelled
_UNDERSAMPLING_MARGIN = 2  # and how many more again, which chance may explain
_MAX_ADDED_TOKENS = 6  # at either end of an edited training text
_SIGNATURE_TERMS = 10  # the rarest terms, which identify a long text even if an edit changes one


def text_key(text: str) -> str:
    """Return a key that is equal for strings that differ in spacing at most.

    Review journals store a hash of this, so it must not change.
    """
    return " ".join(text.split())


def terms_without_duplicates(
    documents: Documents, is_code: np.ndarray, phrases: sparse.csr_array | None = None
) -> sparse.csr_array:
    """Return which texts hold which terms, without what a text repeats from a near duplicate.

    The result is 0/1 [texts, terms], followed by the columns of `phrases` if given. Only the
    earliest of some near duplicates keeps the terms that they share.

    Two texts are near duplicates if they share most bigrams of the shorter one, ignoring the terms
    that `is_code` marks, such as reference numbers. They then also share their rarest words, so
    only texts that do are compared.
    """
    presence = documents.counts(len(is_code)).astype(bool)
    document_counts = np.bincount(presence.indices, minlength=len(is_code))

    # Pair each text with the last few earlier ones that have the same rare term.
    anchors = _rarest_terms(documents, document_counts, _ANCHOR_TERMS, min_texts=2)
    text, place = np.nonzero(anchors != UNKNOWN)
    order = np.argsort(anchors[text, place], kind="stable")
    term, text = anchors[text, place][order], text[order]
    pairs = [
        (text[gap:] * len(documents) + text[:-gap])[term[gap:] == term[:-gap]]
        for gap in range(1, _TEXTS_PER_ANCHOR + 1)
    ]
    later, earlier = np.divmod(sorted_unique(np.concatenate(pairs)), len(documents))

    without_codes = Documents(documents.terms, documents.offsets).keeping(~is_code[documents.terms])
    bigrams = _hashed_bigrams(without_codes)
    sizes, shared = np.diff(bigrams.indptr), np.zeros(len(later))
    for batch in batches_by_cost(sizes[later] + sizes[earlier], 2e7):  # bounds the memory
        shared[batch] = bigrams[later[batch]].multiply(bigrams[earlier[batch]]).sum(1)
    is_near_duplicate = shared >= _MIN_SHARED_BIGRAMS * np.minimum(sizes[later], sizes[earlier])
    links = (
        np.ones(is_near_duplicate.sum(), bool),
        (later[is_near_duplicate].astype(np.int32), earlier[is_near_duplicate].astype(np.int32)),
    )
    if phrases is not None:
        presence = sparse.hstack([presence, phrases], "csr")
    in_earlier_duplicate = sparse.csr_array(links, (len(documents),) * 2) @ presence
    return presence > in_earlier_duplicate


def duplicates_undersampled(n_labelled: np.ndarray, n_expected: np.ndarray) -> np.ndarray:
    """Return which texts were labelled, but in far fewer duplicates than in a random sample.

    That happens when a tool such as the review page asks about each distinct text only once. The
    arguments count each distinct text's labelled rows, and those that a random sample would have.
    """
    threshold = _UNDERSAMPLING_FACTOR * n_labelled + _UNDERSAMPLING_MARGIN
    return (n_labelled > 0) & (n_expected >= threshold)


def _hashed_bigrams(documents: Documents) -> sparse.csr_array:
    """Return 0/1 [texts, hashed pairs of adjacent terms]."""
    hashes = (documents.terms * 40_503 + np.roll(documents.terms, 1)) % _BIGRAM_BUCKETS
    hashes[documents.offsets[:-1][documents.lengths > 0]] = UNKNOWN
    return Documents(hashes, documents.offsets).counts(_BIGRAM_BUCKETS).astype(bool)


class Fingerprints(NamedTuple):
    """32-bit hashes of the training texts, by which a model recognises them later."""

    whole: np.ndarray  # a hash of each text's terms, in any order
    rarest: np.ndarray  # hashes of each long text's rarest terms, leaving out each in turn

    @classmethod
    def of(cls, documents: Documents, document_counts: np.ndarray) -> Fingerprints:
        """Hash the documents. `document_counts` says how many training texts hold each term."""
        rarest = _signatures(documents, document_counts)
        return cls(
            sorted_unique(documents.fingerprints().astype(np.uint32)),
            sorted_unique(rarest[rarest != 0]),
        )

    def same(self, documents: Documents) -> np.ndarray:
        """Return which documents have exactly the known terms of some training text."""
        return np.isin(documents.fingerprints().astype(np.uint32), self.whole)

    def similar(self, documents: Documents, document_counts: np.ndarray) -> np.ndarray:
        """Return which documents are near duplicates of a training text.

        These are a training text with words added at its ends, or share its rarest terms.
        """
        known = documents.keeping(documents.terms >= 0)
        running = np.append(np.uint64(0), np.cumsum(scramble(known.terms))).astype(np.uint32)
        is_similar = np.isin(_signatures(known, document_counts), self.rarest).sum(1) > 0
        for front, back in product(range(_MAX_ADDED_TOKENS + 1), repeat=2):
            rows = np.flatnonzero(~is_similar & (known.lengths >= max(2 * (front + back), 1)))
            inner = running[known.offsets[1:][rows] - back] - running[known.offsets[rows] + front]
            is_similar[rows] = np.isin(inner, self.whole)
        return is_similar


def labelled_digest(documents: Documents, truth: sparse.csr_array) -> int:
    """Return a hash that is equal for the same texts with the same labels, in any order."""
    labels = np.append(np.uint64(0), np.cumsum(scramble(truth.indices)))[truth.indptr]
    return int(scramble(scramble(documents.fingerprints()) + np.diff(labels)).sum())


def _signatures(documents: Documents, document_counts: np.ndarray) -> np.ndarray:
    """Hash each text's rarest terms, leaving out each in turn.

    The result is [texts, _SIGNATURE_TERMS], and 0 for a text that has too few terms.
    """
    terms = _rarest_terms(documents, document_counts, _SIGNATURE_TERMS)
    hashes = scramble(terms).astype(np.uint32)
    return (hashes.sum(1, np.uint32, keepdims=True) - hashes) * (terms[:, -1:] != UNKNOWN)


def _rarest_terms(
    documents: Documents, document_counts: np.ndarray, n_rarest: int, min_texts: int = 0
) -> np.ndarray:
    """Return [texts, n_rarest] term ids, the rarest first, padded with UNKNOWN."""
    by_rarity = np.argsort(document_counts, kind="stable")
    ranks = np.where(document_counts >= min_texts, np.argsort(by_rarity), UNKNOWN)
    rows = documents.renumbered(ranks).counts(len(document_counts))  # which sorts each row
    filled = np.arange(n_rarest) < np.diff(rows.indptr)[:, None]
    terms = np.full(filled.shape, UNKNOWN)
    terms[filled] = by_rarity[rows.indices[(rows.indptr[:-1, None] + np.arange(n_rarest))[filled]]]
    return terms
