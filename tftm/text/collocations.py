"""Finding a corpus's phrases: runs of two or three words that meet far more often than chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.phrases import MOST_TERMS, Phrases, at_places, keys_of
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

_MOST_TOKENS, _MOST_PHRASES = 3_000_000, 20_000
_LEAST_LIFT = 5  # times as many uses as chance would give
_LEAST_SHARE, _LEAST_SHARE_OF_THREE = 0.1, 0.3  # of the uses of the rarer of its two ends


class _Runs(NamedTuple):
    """The different runs of terms of one length."""

    terms: np.ndarray  # [runs, 3]
    words: np.ndarray  # [runs, 3] of each one's commonest spelling
    uses: np.ndarray

    def only(self, kept: np.ndarray) -> _Runs:
        return _Runs(*(column[kept] for column in self))


def find_phrases(
    texts: Documents, rows: np.ndarray, words: Sequence[str], word_terms: np.ndarray, n_topical: int
) -> Phrases:
    """In some `rows` of `texts`, which hold places in `words`.

    A phrase begins and ends with a topical term.
    """
    if texts.linked is None or len(words) > MOST_TERMS:
        return Phrases()
    texts = texts[rows[:: len(texts.terms) // _MOST_TOKENS + 1]]
    assert texts.linked is not None
    terms, linked = word_terms[texts.terms], texts.linked
    term_uses = np.bincount(terms[terms != UNKNOWN], minlength=word_terms.max() + 1)
    common = (word_terms != UNKNOWN) & (term_uses[word_terms] >= PUBLIC_TERM_DOCUMENTS)
    end = (common & (word_terms < n_topical))[texts.terms]
    middle = (common & np.fromiter(map(str.isalpha, words), bool, len(words)))[texts.terms]

    def runs(starts: np.ndarray, length: int, least_share: float) -> _Runs:
        found = _count(at_places(texts.terms, np.flatnonzero(starts), length), word_terms)
        first, last = term_uses[found.terms[:, 0]], term_uses[found.terms[:, -1]]
        usual = found.uses >= least_share * np.minimum(first, last)
        beyond_chance = found.uses * len(terms) >= _LEAST_LIFT * first * last
        return found.only(usual & beyond_chance & (found.terms[:, 0] != found.terms[:, -1]))

    pairs = runs(end[:-1] & end[1:] & linked[1:], 2, _LEAST_SHARE)
    inside = end[:-2] & middle[1:-1] & end[2:] & linked[1:-1] & linked[2:]
    threes = runs(inside, 3, _LEAST_SHARE_OF_THREE)
    found = _Runs(*map(np.concatenate, zip(_unabsorbed(pairs, threes), threes, strict=True)))
    found = found.only(np.argsort(-found.uses, kind="stable")[:_MOST_PHRASES])
    found = found.only(np.argsort(keys_of(found.terms)))

    is_topical = (found.terms != UNKNOWN) & (found.terms < n_topical)
    shares = np.where(is_topical, found.uses[:, None] / term_uses[found.terms].clip(1), 0)
    spellings = [" ".join(words[at] for at in own if at != UNKNOWN) for own in found.words.tolist()]
    return Phrases(spellings, found.terms.astype(np.int32), shares.astype(np.float32))


def _count(used: np.ndarray, word_terms: np.ndarray) -> _Runs:
    """From each use's [uses, 3] words. Runs that are too rare to be shown are left out."""
    keys, uses = np.unique(keys_of(used), return_counts=True)
    words = (keys[:, None] >> np.array([42, 21, 0]) & MOST_TERMS) - 1
    terms = np.append(word_terms, UNKNOWN)[words]
    order = np.argsort(-uses, kind="stable")
    _, commonest, run = np.unique(keys_of(terms)[order], return_index=True, return_inverse=True)
    found = _Runs(terms[order[commonest]], words[order[commonest]], np.bincount(run, uses[order]))
    return found.only(found.uses >= PUBLIC_TERM_DOCUMENTS)


def _unabsorbed(pairs: _Runs, threes: _Runs) -> _Runs:
    """Without the pairs that are mostly part of a longer phrase, such as "barrels per"."""
    keys, inside = keys_of(pairs.terms), np.zeros(len(pairs.uses))
    for first, last in (0, 1), (1, 2):
        parts = threes.terms[:, [first, 1, last]]
        parts[:, 1] = UNKNOWN
        listed = np.isin(keys_of(parts), keys)
        np.add.at(inside, np.searchsorted(keys, keys_of(parts)[listed]), threes.uses[listed])
    return pairs.only(2 * inside < pairs.uses)
