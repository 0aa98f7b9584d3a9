"""The table from words to terms that a fit learns, and its use on new texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any

import numpy as np
from scipy import sparse

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.phrases import Phrases
from tftm.data.texts import Texts
from tftm.errors import UserError, logger
from tftm.runtime.threads import map_in_threads, on_cpu
from tftm.text import tokenizer
from tftm.text.inflections import Inflections
from tftm.text.languages import has_compounds
from tftm.text.term_reader import NO_SPANS, TermReader
from tftm.text.words import TextForm

_MIN_TOKENS_TO_WARN = 50  # fewer tokens say too little about the share of unknown words
_MIN_EXCESS_TO_WARN = 0.15  # how far that share must exceed the expected one


@dataclass
class Lexicon:
    """The words that a model knows, and the term that each one counts as.

    Terms below `n_topical` are topical: the topic model uses them. The rest are minor terms, such
    as stop words, numbers and signs, which only the ranker sees. Words are sorted by frequency, so
    their order reveals nothing of any text.
    """

    form: TextForm  # what the fit was given
    words: list[str]
    word_terms: np.ndarray  # [words] int32 term of each word, or UNKNOWN for a pruned matrix column
    terms: list[str]  # for each term, its word that is in the most texts
    n_topical: int
    document_counts: np.ndarray  # [terms] int32; how many distinct training texts hold each
    languages: list[str]
    inflections: Inflections
    tokenizer_version: int
    expected_unknown_share: float  # of a new text's tokens, if it is like the training texts
    phrases: Phrases = Phrases()  # noqa: RUF009 (it is immutable, and older files lack it)

    def encode(self, texts: Texts) -> Documents:
        """Return the texts as term ids."""
        return self.locate(texts, spans=False)[0]

    @on_cpu()
    def locate(self, texts: Texts, spans: bool = True) -> tuple[Documents, np.ndarray]:
        """Return the texts as term ids and, with `spans`, each token's [start, stop) in its text.

        Spans count characters in a string, and tokens otherwise.
        """
        if isinstance(texts, list) and texts and self.form == "counts":
            raise UserError("this model was fitted on a count matrix, so it needs one to score")
        if isinstance(texts, list) and (not texts or isinstance(texts[0], str)):
            return self._read_strings(texts, spans)
        if isinstance(texts, list):
            documents = self._encode_tokens(texts)
        else:
            documents = self._encode_counts(texts)
        if not spans:
            return documents, NO_SPANS
        positions = np.arange(len(documents.terms)) - documents.offsets[documents.rows]
        return documents, np.stack([positions, positions + 1], 1)

    def as_new(self, documents: Documents, known: Documents) -> Documents:
        """Re-read training texts as if only the `known` ones had been trained on.

        Held-out texts then have unknown words, as really new texts do.
        """
        if documents.keys is not None and known.keys is not None:
            return self.reader.as_new(documents, known)
        terms = np.arange(len(self.terms))
        bare = Documents(documents.terms, documents.offsets, vectors=documents.vectors)
        return bare.renumbered(np.where(np.isin(terms, known.terms), terms, UNKNOWN))

    def warn_of_unknown_words(self, documents: Documents) -> None:
        """Log a warning if far more of the words are unknown than the fit expected."""
        if len(documents.terms) < _MIN_TOKENS_TO_WARN:
            return
        share = np.count_nonzero(documents.terms == UNKNOWN) / len(documents.terms)
        expected = self.expected_unknown_share
        standard_error = (expected / len(documents.terms)) ** 0.5
        if share > expected + max(_MIN_EXCESS_TO_WARN, 3 * standard_error):
            logger.warning(
                "%.0f%% of these texts' words are unknown to the model, which expected %.0f%%. "
                "They may differ from the training texts in language or subject",
                100 * share, 100 * expected,
            )  # fmt: skip

    def _read_strings(self, texts: list[Any], spans: bool) -> tuple[Documents, np.ndarray]:
        batches = tokenizer.text_batches(texts)
        parts, positions = zip(
            *map_in_threads(partial(self.reader.read, spans=spans), batches), strict=True
        )
        return Documents.join(parts), np.concatenate(positions)

    @property
    def topical_terms(self) -> np.ndarray:
        return np.array(self.terms[: self.n_topical], object)

    @cached_property
    def terms_and_phrases(self) -> list[str]:
        """The topical terms and then the phrases, which are all that a topic's list may show."""
        return [*self.terms[: self.n_topical], *self.phrases.spellings]

    def topical_terms_of(self, index: int) -> set[int]:
        """Return the topical terms that make up `terms_and_phrases[index]`."""
        if index < self.n_topical:
            return {index}
        terms = self.phrases.terms[index - self.n_topical].tolist()
        return {term for term in terms if 0 <= term < self.n_topical}

    @property
    def inflected_terms(self) -> list[str]:
        """Each term's word if it may have other forms, and otherwise an empty string."""
        inflected = set(self.word_terms[self.inflections.base_lengths > 0].tolist())
        return [word if term in inflected else "" for term, word in enumerate(self.terms)]

    def term_of(self, word: str) -> int:
        """Return the topical term for a word that the user typed, or UNKNOWN."""
        term = self._word_terms.get(word, self._word_terms.get(word.lower(), UNKNOWN))
        return term if term < self.n_topical else UNKNOWN

    @cached_property
    @on_cpu()
    def reader(self) -> TermReader:
        return TermReader(
            self.words,
            self.word_terms,
            self.inflections,
            has_compounds(self.languages),
            self.tokenizer_version,
        )

    @cached_property
    def _word_terms(self) -> dict[str, int]:
        return dict(zip(self.words, self.word_terms.tolist(), strict=True))

    def _encode_counts(self, counts: sparse.csr_array) -> Documents:
        if self.form != "counts":
            raise UserError(f"this model was fitted on {self.form}, so it cannot score a matrix")
        if counts.shape[1] != len(self.words):
            raise UserError(
                f"the matrix has {counts.shape[1]} columns, but the fit's had {len(self.words)}"
            )
        return Documents.of_counts(counts).renumbered(self.word_terms)

    def _encode_tokens(self, texts: Sequence[Sequence[str]]) -> Documents:
        tokens = list(chain.from_iterable(texts))
        if not set(map(type, tokens)) <= {str, np.str_}:
            raise UserError("every token of a token list must be a string")
        terms = np.fromiter(map(self._word_terms.get, tokens, repeat(UNKNOWN)), np.int32)
        missed = np.flatnonzero(terms == UNKNOWN)
        is_form_match = np.zeros(len(terms), bool)
        if self.form == "strings" and len(missed):
            # Read these tokens as strings, so that they get case folding and matching too.
            read = self.encode([tokens[index] for index in missed])
            is_one_word = read.lengths == 1
            terms[missed[is_one_word]], is_form_match[missed[is_one_word]] = (
                read[is_one_word].terms,
                read[is_one_word].is_form_match,
            )
        return replace(
            Documents.of_lengths(terms, list(map(len, texts))), is_form_match=is_form_match
        )
