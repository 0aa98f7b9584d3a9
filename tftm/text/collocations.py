"""Finding a corpus's phrases: n-grams of two or three words that occur far more than by chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.phrases import MAX_PHRASE_TERM_ID, Phrases, packed_keys, run_values
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

_MAX_TOKENS = 3_000_000  # a larger corpus is subsampled
_MAX_PHRASES = 20_000
_MIN_LIFT = 5  # a phrase occurs at least this many times as often as chance would give
# A phrase accounts for at least this share of the uses of the rarer of its two end terms.
_MIN_BIGRAM_SHARE = 0.1
_MIN_TRIGRAM_SHARE = 0.3


class _Ngrams(NamedTuple):
    """Distinct n-grams of terms, and how often each is used."""

    terms: np.ndarray  # [n-grams, 3] the middle one is UNKNOWN in a bigram
    words: np.ndarray  # [n-grams, 3] the words of its commonest spelling
    uses: np.ndarray

    def only(self, kept: np.ndarray) -> _Ngrams:
        return _Ngrams(*(column[kept] for column in self))


def find_phrases(
    texts: Documents, rows: np.ndarray, words: Sequence[str], word_terms: np.ndarray, n_topical: int
) -> Phrases:
    """Find the phrases in some `rows` of `texts`, whose tokens are indices into `words`.

    A phrase begins and ends with a topical term.
    """
    if texts.linked is None or len(words) > MAX_PHRASE_TERM_ID:
        return Phrases()
    texts = texts[rows[:: len(texts.terms) // _MAX_TOKENS + 1]]
    assert texts.linked is not None
    terms, linked = word_terms[texts.terms], texts.linked
    term_uses = np.bincount(terms[terms != UNKNOWN], minlength=word_terms.max() + 1)
    common = (word_terms != UNKNOWN) & (term_uses[word_terms] >= PUBLIC_TERM_DOCUMENTS)
    may_end = (common & (word_terms < n_topical))[texts.terms]
    may_be_inside = (common & np.fromiter(map(str.isalpha, words), bool, len(words)))[texts.terms]

    def collocations(starts: np.ndarray, length: int, min_share: float) -> _Ngrams:
        ngrams = _count_ngrams(run_values(texts.terms, np.flatnonzero(starts), length), word_terms)
        first, last = term_uses[ngrams.terms[:, 0]], term_uses[ngrams.terms[:, -1]]
        frequent = ngrams.uses >= min_share * np.minimum(first, last)
        beyond_chance = ngrams.uses * len(terms) >= _MIN_LIFT * first * last
        return ngrams.only(frequent & beyond_chance & (ngrams.terms[:, 0] != ngrams.terms[:, -1]))

    bigrams = collocations(may_end[:-1] & may_end[1:] & linked[1:], 2, _MIN_BIGRAM_SHARE)
    inside = may_end[:-2] & may_be_inside[1:-1] & may_end[2:] & linked[1:-1] & linked[2:]
    trigrams = collocations(inside, 3, _MIN_TRIGRAM_SHARE)
    ngrams = _Ngrams(
        *map(np.concatenate, zip(_standalone_bigrams(bigrams, trigrams), trigrams, strict=True))
    )
    ngrams = ngrams.only(np.argsort(-ngrams.uses, kind="stable")[:_MAX_PHRASES])
    ngrams = ngrams.only(np.argsort(packed_keys(ngrams.terms)))

    is_topical = (ngrams.terms != UNKNOWN) & (ngrams.terms < n_topical)
    shares = np.where(is_topical, ngrams.uses[:, None] / term_uses[ngrams.terms].clip(1), 0)
    spellings = [
        " ".join(words[word] for word in phrase if word != UNKNOWN)
        for phrase in ngrams.words.tolist()
    ]
    return Phrases(spellings, ngrams.terms.astype(np.int32), shares.astype(np.float32))


def _count_ngrams(occurrences: np.ndarray, word_terms: np.ndarray) -> _Ngrams:
    """Count n-grams from the [occurrences, 3] words, leaving out those too rare to be shown."""
    keys, uses = np.unique(packed_keys(occurrences), return_counts=True)
    # Undo `packed_keys`, which packs three numbers into 21 bits each.
    words = (keys[:, None] >> np.array([42, 21, 0]) & MAX_PHRASE_TERM_ID) - 1
    terms = np.append(word_terms, UNKNOWN)[words]
    order = np.argsort(-uses, kind="stable")
    _, commonest, ngram = np.unique(
        packed_keys(terms)[order], return_index=True, return_inverse=True
    )
    ngrams = _Ngrams(
        terms[order[commonest]], words[order[commonest]], np.bincount(ngram, uses[order])
    )
    return ngrams.only(ngrams.uses >= PUBLIC_TERM_DOCUMENTS)


def _standalone_bigrams(bigrams: _Ngrams, trigrams: _Ngrams) -> _Ngrams:
    """Drop the bigrams that are mostly part of a longer phrase, such as "barrels per"."""
    keys, inside = packed_keys(bigrams.terms), np.zeros(len(bigrams.uses))
    for first, last in (0, 1), (1, 2):
        parts = trigrams.terms[:, [first, 1, last]]
        parts[:, 1] = UNKNOWN
        listed = np.isin(packed_keys(parts), keys)
        np.add.at(inside, np.searchsorted(keys, packed_keys(parts)[listed]), trigrams.uses[listed])
    return bigrams.only(2 * inside < bigrams.uses)
