"""Seed words, by which a user steers LDA's topics, and a check that the topics follow them."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from tftm.data.documents import UNKNOWN, Documents
from tftm.errors import UserError, logger
from tftm.sampling.fit_context import FitContext
from tftm.text.characters import display_spelling
from tftm.text.languages import base_forms
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.topic_model import Topics

type Phrase = tuple[int, ...]  # a seed's terms in order, with any stop words

_MAX_TEXTS_CHECKED = 20_000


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
        self._occurrences: dict[int, dict[Phrase, np.ndarray]] = {}
        for key, topic in topics.items():
            self._occurrences.setdefault(topic, {}).update(self._find(key, words[key]))

    def reserved(self, n_topics: int) -> np.ndarray:
        """Return a mask of the seeded topics."""
        return np.isin(np.arange(n_topics), list(self._occurrences))

    def texts_with_seed(self, n_topics: int) -> sparse.csr_array:
        """Return a 0/1 [texts, topics] matrix of which texts hold a seed of each topic."""
        texts_with_seed = sparse.lil_array((n_topics, len(self._corpus.documents)), dtype=np.int8)
        for topic, uses in self._occurrences.items():
            texts_with_seed[topic, np.unique(np.concatenate(list(uses.values())))] = 1
        return texts_with_seed.T.tocsr()

    def fixed_tokens(self, rows: slice | np.ndarray, n_topics: int) -> sparse.csr_array:
        """Return [terms, topics] pseudo-counts: one for each use of a seed's words in `rows`."""
        n_terms = self._corpus.lexicon.n_topical
        is_chosen = np.zeros(len(self._corpus.documents), bool)
        is_chosen[rows] = True
        tokens = sparse.dok_array((n_terms, n_topics), dtype=np.int32)
        for topic, uses in self._occurrences.items():
            counts = self._context.workers.sum(
                np.array([is_chosen[text_rows].sum() for text_rows in uses.values()])
            )
            for phrase, count in zip(uses, counts, strict=True):
                for term in phrase:
                    if term < n_terms:
                        tokens[term, topic] += count
        return tokens.tocsr()

    def shares_with_seed(self, topics: Topics) -> np.ndarray:
        """Return, for each topic, the share of its texts that hold one of its seeds.

        A text belongs to its most probable topic.
        """
        documents, n_topics = self._corpus.documents, topics.counts.n_topics
        rows = np.flatnonzero(documents.below(self._corpus.lexicon.n_topical).lengths)
        if len(rows) > _MAX_TEXTS_CHECKED:
            rows = np.random.default_rng(self._context.seed).choice(rows, _MAX_TEXTS_CHECKED, False)
        counts = np.zeros((2, n_topics), np.int64)
        if len(rows):
            main = topics.proportions(documents[rows]).argmax(1)
            has_seed = self.texts_with_seed(n_topics)[rows, main] > 0
            counts[:] = [
                np.bincount(text_rows, minlength=n_topics) for text_rows in (main[has_seed], main)
            ]
        with_seed, in_all = self._context.workers.sum(counts)
        return np.where(in_all > 0, with_seed / np.maximum(in_all, 1), 1.0)

    def _find(self, key: str, seeds: Sequence[str]) -> dict[Phrase, np.ndarray]:
        """Return the rows in which each seed occurs, and warn of seeds that never do."""
        uses, missing = {}, []
        for seed in seeds:
            phrase = self._as_phrase(seed)
            rows = _rows_of_uses(self._corpus.documents, phrase)
            if any(self._context.workers.gather(len(rows))):
                uses[phrase] = rows
            else:
                missing.append(seed)
        if not uses:
            raise UserError(f"none of the seed words of {key!r} is among the texts' terms")
        if missing:
            logger.warning("Seed words that are not among the terms: %s", ", ".join(missing))
        return uses

    def _as_phrase(self, seed: str) -> Phrase:
        """Return a seed's terms, or none if it has an unknown word or only stop words."""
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
        """Look up a word or its stem.

        An out-of-vocabulary match is too loose: it would read "understaffed" as "understand".
        """
        spellings = [word, display_spelling(word), *self._stems([display_spelling(word)])]
        known = (self._terms[spelling] for spelling in spellings if spelling in self._terms)
        return next(known, UNKNOWN)

    @cached_property
    def _terms(self) -> dict[str, int]:
        """The term of every word and stem. A stem takes the term of its most widespread word."""
        words, terms = self._corpus.lexicon.words, self._corpus.lexicon.word_terms.tolist()
        by_stem = dict(zip(reversed(self._stems(words)), reversed(terms), strict=True))
        return by_stem | dict(zip(words, terms, strict=True))

    def _stems(self, words: list[str]) -> list[str]:
        return base_forms(words, "stem", self._corpus.lexicon.languages)


def _rows_of_uses(documents: Documents, phrase: Phrase) -> np.ndarray:
    """Return the text's row for each occurrence of a phrase.

    A count matrix has no word order, so there it is enough that a text has all of the words.
    """
    if not phrase:
        return np.zeros(0, np.int64)
    starts = np.flatnonzero(documents.terms == phrase[0])
    rows = np.searchsorted(documents.offsets, starts, side="right") - 1
    for distance, term in enumerate(phrase[1:], 1):
        if documents.ordered:
            continues = starts + distance < documents.offsets[rows + 1]
            continues[continues] = documents.terms[starts[continues] + distance] == term
        else:
            continues = np.isin(rows, _rows_of_uses(documents, (term,)))
        starts, rows = starts[continues], rows[continues]
    return rows
