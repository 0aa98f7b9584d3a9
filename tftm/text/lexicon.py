"""The table from word to term that a fit freezes, and its use on new texts."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.phrases import Phrases
from tftm.data.texts import Texts
from tftm.errors import UserError, logger
from tftm.runtime.threads import map_in_threads, on_cpu
from tftm.text import tokenizer
from tftm.text.inflections import Inflections
from tftm.text.languages import has_compounds
from tftm.text.reader import NO_SPANS, Reader

_TOKENS_TO_JUDGE = 50


@dataclass
class Lexicon:
    """Terms below `n_topical` are the topic model's. The rest, such as stop words, numbers and
    signs, are seen by the ranker alone. Words are sorted by frequency, so their order tells
    nothing of any text."""

    form: str  # what the fit was given: "strings", "tokens" or "counts"
    words: list[str]
    word_terms: np.ndarray  # [words] each word's term, or UNKNOWN for a pruned matrix column
    terms: list[str]  # each term's most widespread word
    n_topical: int
    document_counts: np.ndarray  # [terms] how many distinct training texts hold each
    languages: list[str]
    inflections: Inflections
    tokenizer_version: int
    expected_unknown_share: float  # of a new text's tokens, if it is like the training texts
    phrases: Phrases

    def to_state(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def of_state(cls, state: dict[str, Any]) -> Lexicon:
        state = state | {"inflections": Inflections(*state["inflections"])}
        state["phrases"] = Phrases(*state.get("phrases", ()))
        return cls(**state)

    def encode(self, texts: Texts) -> Documents:
        return self.locate(texts, spans=False)[0]

    @on_cpu()
    def locate(self, texts: Texts, spans: bool = True) -> tuple[Documents, np.ndarray]:
        """Term ids, and if asked each token's [start, stop) characters, or tokens, in its text."""
        if isinstance(texts, list) and texts and self.form == "counts":
            raise UserError("this model was fitted on a count matrix, so it needs one to score")
        if isinstance(texts, list) and (not texts or isinstance(texts[0], str)):
            return self._read_strings(texts, spans)
        if isinstance(texts, list):
            found = self._encode_tokens(texts)
        else:
            found = self._encode_counts(texts)
        if not spans:
            return found, NO_SPANS
        places = np.arange(len(found.terms)) - found.offsets[found.rows]
        return found, np.stack([places, places + 1], 1)

    def as_new(self, documents: Documents, known: Documents) -> Documents:
        """Training texts as they would be read if only the `known` ones had been trained on."""
        if documents.keys is not None and known.keys is not None:
            return self.reader.as_new(documents, known)
        terms = np.arange(len(self.terms))
        own = Documents(documents.terms, documents.offsets, vectors=documents.vectors)
        return own.renumbered(np.where(np.isin(terms, known.terms), terms, UNKNOWN))

    def warn_of_unknown_words(self, documents: Documents) -> None:
        if len(documents.terms) < _TOKENS_TO_JUDGE:
            return
        share = np.count_nonzero(documents.terms == UNKNOWN) / len(documents.terms)
        expected = self.expected_unknown_share
        if share > expected + max(0.15, 3 * (expected / len(documents.terms)) ** 0.5):
            logger.warning(
                "%.0f%% of these texts' words are unknown to the model, which expected %.0f%%. "
                "They may differ from the training texts in language or subject",
                100 * share, 100 * expected,
            )  # fmt: skip

    def _read_strings(self, texts: list[Any], spans: bool) -> tuple[Documents, np.ndarray]:
        batches = tokenizer.text_batches(texts)
        parts, places = zip(
            *map_in_threads(partial(self.reader.read, spans=spans), batches), strict=True
        )
        return Documents.join(parts), np.concatenate(places)

    @property
    def topical_terms(self) -> np.ndarray:
        return np.array(self.terms[: self.n_topical], object)

    @cached_property
    def terms_and_phrases(self) -> list[str]:
        """All that a topic's list may show."""
        return [*self.terms[: self.n_topical], *self.phrases.spellings]

    def topical_terms_of(self, shown: int) -> set[int]:
        """Of one of `terms_and_phrases`."""
        if shown < self.n_topical:
            return {shown}
        terms = self.phrases.terms[shown - self.n_topical].tolist()
        return {term for term in terms if 0 <= term < self.n_topical}

    @property
    def inflected_terms(self) -> list[str]:
        """Each term's word if it may have other forms, and otherwise an empty string."""
        inflected = set(self.word_terms[self.inflections.base_lengths > 0].tolist())
        return [word if term in inflected else "" for term, word in enumerate(self.terms)]

    def term_of(self, word: str) -> int:
        """The topical term for a word that the user typed, or UNKNOWN."""
        term = self._word_terms.get(word, self._word_terms.get(word.lower(), UNKNOWN))
        return term if term < self.n_topical else UNKNOWN

    @cached_property
    @on_cpu()
    def reader(self) -> Reader:
        return Reader(
            self.words,
            self.word_terms,
            self.inflections,
            has_compounds(self.languages),
            self.tokenizer_version,
        )

    @cached_property
    def _word_terms(self) -> dict[str, int]:
        return dict(zip(self.words, self.word_terms.tolist(), strict=True))

    def _encode_counts(self, counts: Any) -> Documents:
        if self.form != "counts":
            raise UserError(f"this model was fitted on {self.form}, so it cannot score a matrix")
        if counts.shape[1] != len(self.words):
            raise UserError(
                f"the matrix has {counts.shape[1]} columns, but the fit's had {len(self.words)}"
            )
        return Documents.of_counts(counts).renumbered(self.word_terms)

    def _encode_tokens(self, texts: list[Any]) -> Documents:
        tokens = list(chain.from_iterable(texts))
        if not set(map(type, tokens)) <= {str, np.str_}:
            raise UserError("every token of a token list must be a string")
        terms = np.fromiter(map(self._word_terms.get, tokens, repeat(UNKNOWN)), np.int32)
        missed = np.flatnonzero(terms == UNKNOWN)
        guessed = np.zeros(len(terms), bool)
        if self.form == "strings" and len(missed):
            # The fit folded case and guessed at new forms, so these tokens get the same chance.
            read = self.encode([tokens[place] for place in missed])
            whole = read.lengths == 1
            terms[missed[whole]], guessed[missed[whole]] = read[whole].terms, read[whole].guessed
        return replace(Documents.of_lengths(terms, list(map(len, texts))), guessed=guessed)
