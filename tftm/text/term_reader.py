"""Reading strings as term ids in a TensorFlow graph, for both prediction and export."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import tensorflow as tf

from tftm.data.documents import UNKNOWN, Documents
from tftm.tensors.graphs import trace
from tftm.text import markup, tokenizer
from tftm.text.form_matcher import FormMatcher, lookup_table
from tftm.text.inflections import Inflections
from tftm.text.tokenizer import JOINED_SIGNATURE, JoinedTexts, WordSplits

NO_SPANS = np.zeros((0, 2), np.int32)


class TermReader(tf.Module):
    """A lexicon's look-up tables.

    A word is looked up by its hash, and if that fails, it is matched to another form of it that is
    known.
    """

    def __init__(
        self,
        words: Sequence[str],
        terms: np.ndarray,
        inflections: Inflections,
        compounds: bool,
        version: int,
    ) -> None:
        """Take the known words and the term of each. `version` is the tokeniser's."""
        super().__init__()
        words, examples = [*words, *inflections.examples], list(inflections.examples.values())
        terms = np.pad(terms, (0, len(examples)), constant_values=UNKNOWN)
        base_lengths = np.append(inflections.base_lengths, examples).astype(np.int32)
        self.version, self._compounds = version, compounds

        # A spelling may give several tokens, such as follow, follow-up and up. Keep the whole.
        joined = tokenizer.join_texts(words)[1]
        keys, splits, lengths, offsets = _traced_splitter(version)(*joined)
        word = np.repeat(np.arange(len(words)), np.diff(offsets))
        whole = (lengths == (np.diff(joined.text_starts) - 1)[word]) & (keys != 0)
        self._keys, self._splits = keys[whole], WordSplits(*(part[whole] for part in splits))
        self._terms, self._base_lengths = terms[word[whole]], base_lengths[word[whole]]

        self._table = lookup_table(self._keys, self._terms, UNKNOWN)
        self._matcher = self._matcher_for(np.ones(len(self._keys), bool))

    def read(self, texts: Sequence[str], spans: bool) -> tuple[Documents, np.ndarray]:
        """Return the texts as term ids and, with `spans`, each token's [start, stop) characters."""
        cleaned = markup.clean_all(texts) if self.version > 1 else texts
        joined = tokenizer.join_texts(cleaned)[1]
        terms, offsets, keys, is_form_match, start, stop = self._traced(*joined)
        documents = Documents(terms, offsets, True, keys, is_form_match)
        if not spans:
            return documents, NO_SPANS
        positions = np.stack([start, stop], 1) - joined.text_starts[documents.rows, None]
        for row, (text, cleaned_text) in enumerate(zip(texts, cleaned, strict=True)):
            if len(cleaned_text) < len(text):
                tokens = slice(*offsets[row : row + 2])
                positions[tokens] = markup.origins(text)[positions[tokens]]
        return documents, positions

    def look_up(self, codes: tf.Tensor, text_starts: tf.Tensor) -> tuple[tf.Tensor, ...]:
        """Tokenise joined texts, and look their words up.

        Return the tokens' terms, the texts' offsets, the tokens' keys, which tokens are
        out-of-vocabulary matches, and the tokens' starts and stops.
        """
        joined = JoinedTexts(codes, text_starts)
        words = tokenizer.find_words(joined, self.version)
        exact = self._table.lookup(words.key)
        unseen = tf.where(exact == UNKNOWN)
        splits = tokenizer.split_words(joined, words, tf.reshape(unseen, [-1]), self.version)
        matches = self._matcher.terms(splits)
        terms = tf.tensor_scatter_nd_update(exact, unseen, matches)
        return terms, words.offsets, words.key, terms != exact, words.start, words.stop

    def as_new(self, documents: Documents, known: Documents) -> Documents:
        """Re-read training texts as a lexicon of only the `known` texts' words would read them."""
        assert documents.keys is not None and known.keys is not None
        seen = np.isin(self._keys, tf.unique(known.keys).y) | (self._terms == UNKNOWN)
        unseen = np.flatnonzero(~seen)[np.argsort(self._keys[~seen])]
        splits = WordSplits(*(tf.constant(part[unseen]) for part in self._splits))
        matches = self._matcher_for(seen).terms(splits).numpy()
        new, terms = np.isin(documents.keys, self._keys[unseen]), documents.terms.copy()
        terms[new] = matches[np.searchsorted(self._keys[unseen], documents.keys[new])]
        is_form_match = new if documents.is_form_match is None else new | documents.is_form_match
        return replace(documents, terms=terms, is_form_match=is_form_match & (terms != UNKNOWN))

    def _matcher_for(self, words: np.ndarray) -> FormMatcher:
        """Build a matcher from the words that the boolean mask `words` selects."""
        lengths = self._base_lengths * words
        return FormMatcher(self._splits, lengths, self._terms, self._compounds, self.version)

    @cached_property
    def _traced(self) -> Callable:
        return trace(self.look_up, *JOINED_SIGNATURE)


@cache
def _traced_splitter(version: int) -> Callable:
    """Return a function from joined texts to their words' keys, splits, lengths and offsets."""

    def keys(codes: tf.Tensor, text_starts: tf.Tensor) -> tuple:
        joined = JoinedTexts(codes, text_starts)
        words = tokenizer.find_words(joined, version)
        splits = tokenizer.split_words(joined, words, tf.range(tf.size(words.key)), version)
        return words.key, splits, words.stop - words.start, words.offsets

    return trace(keys, *JOINED_SIGNATURE)
