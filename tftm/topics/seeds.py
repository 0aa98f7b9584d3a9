"""Seed words: the texts that hold them, and whether a topic is still about them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from tftm.data.documents import UNKNOWN, Documents
from tftm.errors import UserError, logger
from tftm.sampling.fit_context import FitContext
from tftm.text.characters import readable
from tftm.text.languages import base_forms
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.topic_model import Topics

type Phrase = tuple[int, ...]  # a seed's terms in order, with any stop words

_MOST_TEXTS_JUDGED = 20_000


class Seeds:
    """Each seeded topic is reserved for the training texts that hold one of its seeds."""

    def __init__(
        self,
        corpus: TokenizedCorpus,
        context: FitContext,
        words: Mapping[str, Sequence[str]],
        topics: Mapping[str, int],
    ) -> None:
        """`words` and `topics` have the same keys: the names or numbers that the user gave."""
        self._corpus, self._context = corpus, context
        # For each topic and seed, the row of the text at each of its uses.
        self._uses: dict[int, dict[Phrase, np.ndarray]] = {}
        for key, topic in topics.items():
            self._uses.setdefault(topic, {}).update(self._find(key, words[key]))

    def reserved(self, n_topics: int) -> np.ndarray:
        return np.isin(np.arange(n_topics), list(self._uses))

    def holders(self, n_topics: int) -> sparse.csr_array:
        """0/1 [texts, topics] which texts hold a seed of each."""
        holders = sparse.lil_array((n_topics, len(self._corpus.documents)), dtype=np.int8)
        for topic, uses in self._uses.items():
            holders[topic, np.unique(np.concatenate(list(uses.values())))] = 1
        return holders.T.tocsr()

    def fixed_tokens(self, rows: slice | np.ndarray, n_topics: int) -> sparse.csr_array:
        """[terms, topics] A topic starts with as many of a seed's words as `rows` have of it."""
        n_terms = self._corpus.lexicon.n_topical
        is_chosen = np.zeros(len(self._corpus.documents), bool)
        is_chosen[rows] = True
        tokens = sparse.dok_array((n_terms, n_topics), dtype=np.int32)
        for topic, uses in self._uses.items():
            counts = self._context.workers.sum(
                np.array([is_chosen[own].sum() for own in uses.values()])
            )
            for phrase, count in zip(uses, counts, strict=True):
                for term in phrase:
                    if term < n_terms:
                        tokens[term, topic] += count
        return tokens.tocsr()

    def shares_with_seed(self, topics: Topics) -> np.ndarray:
        """[topics] Of the texts whose main topic each is, the share that holds a seed of it."""
        documents, n_topics = self._corpus.documents, topics.counts.n_topics
        rows = np.flatnonzero(documents.below(self._corpus.lexicon.n_topical).lengths)
        if len(rows) > _MOST_TEXTS_JUDGED:
            rows = np.random.default_rng(self._context.seed).choice(rows, _MOST_TEXTS_JUDGED, False)
        counts = np.zeros((2, n_topics), np.int64)
        if len(rows):
            main = topics.proportions(documents[rows]).argmax(1)
            has_seed = self.holders(n_topics)[rows, main] > 0
            counts[:] = [np.bincount(own, minlength=n_topics) for own in (main[has_seed], main)]
        with_seed, in_all = self._context.workers.sum(counts)
        return np.where(in_all > 0, with_seed / np.maximum(in_all, 1), 1.0)

    def _find(self, key: str, seeds: Sequence[str]) -> dict[Phrase, np.ndarray]:
        found, missing = {}, []
        for seed in seeds:
            phrase = self._as_phrase(seed)
            rows = _rows_of_uses(self._corpus.documents, phrase)
            if any(self._context.workers.gather(len(rows))):
                found[phrase] = rows
            else:
                missing.append(seed)
        if not found:
            raise UserError(f"none of the seed words of {key!r} is among the texts' terms")
        if missing:
            logger.warning("Seed words that are not among the terms: %s", ", ".join(missing))
        return found

    def _as_phrase(self, seed: str) -> Phrase:
        """Empty if the seed has an unknown word, or nothing but stop words."""
        lexicon = self._corpus.lexicon
        if (term := lexicon.term_of(seed)) != UNKNOWN:
            return (term,)
        words = seed.split()
        if lexicon.form == "strings":
            words = [seed[start:stop] for start, stop in lexicon.locate([seed])[1].tolist()]
        terms = tuple(map(self._term_of, words))
        is_usable = UNKNOWN not in terms and any(term < lexicon.n_topical for term in terms)
        return terms if is_usable else ()

    def _term_of(self, word: str) -> int:
        """By the word or its stem: the reader would guess "understand" for "understaffed"."""
        spellings = [word, readable(word), *self._stems([readable(word)])]
        known = (self._terms[each] for each in spellings if each in self._terms)
        return next(known, UNKNOWN)

    @cached_property
    def _terms(self) -> dict[str, int]:
        """For every word, and every stem, which takes its most widespread word's."""
        words, terms = self._corpus.lexicon.words, self._corpus.lexicon.word_terms.tolist()
        by_stem = dict(zip(reversed(self._stems(words)), reversed(terms), strict=True))
        return by_stem | dict(zip(words, terms, strict=True))

    def _stems(self, words: list[str]) -> list[str]:
        return base_forms(words, "stem", self._corpus.lexicon.languages)


def _rows_of_uses(documents: Documents, phrase: Phrase) -> np.ndarray:
    """A count matrix has no order, so there it is enough that a text has all of the words."""
    if not phrase:
        return np.zeros(0, np.int64)
    starts = np.flatnonzero(documents.terms == phrase[0])
    rows = np.searchsorted(documents.offsets, starts, side="right") - 1
    for distance, term in enumerate(phrase[1:], 1):
        if documents.ordered:
            goes_on = starts + distance < documents.offsets[rows + 1]
            goes_on[goes_on] = documents.terms[starts[goes_on] + distance] == term
        else:
            goes_on = np.isin(rows, _rows_of_uses(documents, (term,)))
        starts, rows = starts[goes_on], rows[goes_on]
    return rows
