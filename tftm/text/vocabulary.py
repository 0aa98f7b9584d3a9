"""The table from word to term that a fit freezes, and its use on new texts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain, repeat
from typing import Any

import numpy as np
import tensorflow as tf

from tftm.errors import UserError
from tftm.parallel import map_in_threads
from tftm.text import tokenizer
from tftm.text.documents import UNKNOWN, Documents, Texts

# A new word may stand for a known one that shares this many first letters, or that it extends.
_SHARED_LETTERS = range(5, 11)


@dataclass
class Vocabulary:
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
    match_prefixes: bool
    expected_unknown_share: float  # of a new text's tokens, if it is like the training texts

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def encode(self, texts: Texts) -> Documents:
        return self.locate(texts, spans=False)[0]

    def locate(self, texts: Texts, spans: bool = True) -> tuple[Documents, np.ndarray | None]:
        """Term ids, and for strings each token's [start, stop) characters in its own text."""
        if not isinstance(texts, list):
            return self._encode_counts(texts), None
        if texts and self.form == "counts":
            raise UserError("this model was fitted on a count matrix, so it needs one to score")
        if texts and not isinstance(texts[0], str):
            return self._encode_tokens(texts), None
        reader = self.reader

        def read(batch: Sequence[Any]) -> tuple[Documents, np.ndarray | None]:
            page = tokenizer.join_texts(batch)[1]
            terms, offsets, start, stop = reader.read(*map(tf.constant, page))
            found = Documents(terms.numpy(), offsets.numpy())
            if not spans:
                return found, None
            text_start = np.repeat(page.text_starts[:-1], found.lengths)
            return found, np.stack([start, stop], 1) - text_start[:, None]

        parts, places = zip(*map_in_threads(read, tokenizer.text_batches(texts)), strict=True)  # type: ignore[arg-type]
        return Documents.join(parts), np.concatenate(places) if spans else None

    def term_of(self, word: str) -> int:
        """The topical term for a word that the user typed, or UNKNOWN."""
        term = self._word_terms.get(word, self._word_terms.get(word.lower(), UNKNOWN))
        return term if term < self.n_topical else UNKNOWN

    @cached_property
    def reader(self) -> "Reader":
        return Reader(self)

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
        if self.form == "strings" and len(missed):
            # The fit folded case and matched prefixes, so these tokens get the same chance.
            read = self.encode([tokens[place] for place in missed])
            whole = read.lengths == 1
            terms[missed[whole]] = read.terms[read.offsets[:-1][whole]]
        return Documents.of_lengths(terms, list(map(len, texts)))


@tf.function(input_signature=tokenizer.PAGE_SIGNATURE, autograph=False)
def _keys(codes: tf.Tensor, text_starts: tf.Tensor) -> tuple[tf.Tensor, ...]:
    page = tokenizer.Page(codes, text_starts)
    words = tokenizer.find_words(page)
    prefixes = tokenizer.prefix_keys(page, words, tf.range(tf.size(words.key)))
    return words.key, prefixes, words.stop - words.start, words.offsets


class Reader(tf.Module):
    """The frozen table in the graph: code points in, term ids and their spans out."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        page = tokenizer.join_texts(vocabulary.words)[1]
        keys, prefixes, lengths, offsets = (part.numpy() for part in _keys(*page))
        word = np.repeat(np.arange(len(vocabulary.words)), np.diff(offsets))
        whole = lengths == (np.diff(page.text_starts) - 1)[word]
        keys, prefixes, lengths, word = keys[whole], prefixes[whole], lengths[whole], word[whole]
        terms = vocabulary.word_terms[word]
        self._words = _table(keys, terms)

        spelled = np.array(
            [spelling.isalpha() or not spelling.isascii() for spelling in vocabulary.words]
        )
        inflects = spelled[word] & (terms < vocabulary.n_topical) & vocabulary.match_prefixes
        letters = np.array(tokenizer.PREFIX_LENGTHS)
        offered = np.isin(letters, _SHARED_LETTERS) | (letters == lengths[:, None])
        row, column = np.nonzero(offered & inflects[:, None] & (prefixes != 0))
        self._prefixes = _table(prefixes[row, column], terms[row])

        traced = tf.function(self._read, autograph=False)
        self.read = traced.get_concrete_function(*tokenizer.PAGE_SIGNATURE)

    def _read(self, codes: tf.Tensor, text_starts: tf.Tensor) -> tuple[tf.Tensor, ...]:
        page = tokenizer.Page(codes, text_starts)
        words = tokenizer.find_words(page)
        terms = self._words.lookup(words.key)
        unseen = tf.where(terms == UNKNOWN)
        matches = self._prefixes.lookup(tokenizer.prefix_keys(page, words, unseen[:, 0]))
        longest = tf.argmax(
            tf.cast(matches != UNKNOWN, tf.int32) * list(tokenizer.PREFIX_LENGTHS), axis=1
        )
        nearest = tf.gather(matches, longest, batch_dims=1)
        terms = tf.tensor_scatter_nd_update(terms, unseen, nearest)
        return terms, words.offsets, words.start, words.stop


def _table(keys: np.ndarray, terms: np.ndarray) -> tf.lookup.StaticHashTable:
    """Where keys repeat, the first, which is the most frequent word's, wins."""
    keys, first = np.unique(np.append(0, keys), return_index=True)
    terms = np.append(UNKNOWN, terms)[first].astype(np.int32)
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, terms), UNKNOWN)
