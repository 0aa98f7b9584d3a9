"""The first pass of a fit: number the distinct words of a corpus."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Literal, NamedTuple

import numpy as np
import tensorflow as tf

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.texts import Texts
from tftm.errors import UserError
from tftm.runtime import nltk_data
from tftm.runtime.threads import map_in_threads
from tftm.text import markup, tokenizer
from tftm.text.characters import display_spelling

MAX_WORD_LENGTH = 100  # longer runs are pasted data, or a whole text without spaces
_BATCHES_AT_ONCE = 32  # bounds the memory of scans that wait to be numbered
_USES_TO_TAG = 20  # tagging is slow, and this many uses decide whether a word is a noun

type TextForm = Literal["strings", "tokens", "counts"]


class WordList(NamedTuple):
    """A corpus's distinct words, and its texts as indices into them."""

    form: TextForm
    words: list[str]
    documents: Documents  # of indices into `words`
    keys: np.ndarray | None = None  # [words] for strings, the tokeniser's hashes


def list_words(texts: Texts, columns: Sequence[str] | None = None) -> WordList:
    """Number the words of strings or token lists, or the `columns` of a count matrix."""
    if not isinstance(texts, list):
        names = [f"x{column}" for column in range(texts.shape[1])]
        names = names if columns is None else list(map(str, columns))
        if len(set(names)) != len(names) or len(names) != texts.shape[1]:
            raise UserError(f"terms must give {texts.shape[1]:,} different names, one a column")
        return WordList("counts", names, Documents.of_counts(texts))
    if isinstance(texts[0], str):
        return _words_of_strings(texts)  # type: ignore[arg-type]
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    try:
        tokens = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int32)
    except TypeError as error:
        raise UserError("every token of a token list must be a string") from error
    if not all(isinstance(word, str) for word in numbers):
        raise UserError("tokens must be strings; pass counts as a sparse matrix or an array")
    documents = Documents.of_lengths(tokens, list(map(len, texts)))
    return WordList("tokens", list(map(str, numbers)), documents)


def with_label_phrases(word_list: WordList, phrases: list[str]) -> WordList:
    """Append the labels' phrases as documents.

    Their new words are numbered last, except that a count matrix takes no new words.
    """
    if not phrases:
        return word_list
    from_strings = word_list.form == "strings"
    label_words = list_words(
        phrases if from_strings else [phrase.lower().split() for phrase in phrases]
    )
    if from_strings:
        known, given = (np.asarray(part.keys).tolist() for part in (word_list, label_words))
    else:
        known, given = word_list.words, label_words.words
    numbers = {word: number for number, word in enumerate(known)}
    new = [
        index
        for index, word in enumerate(given)
        if word not in numbers and word_list.form != "counts"
    ]
    numbers |= {given[index]: number for number, index in enumerate(new, len(known))}
    added = label_words.documents.renumbered(
        np.array([numbers.get(word, UNKNOWN) for word in given])
    )
    documents = replace(
        Documents.join([word_list.documents, added]), ordered=word_list.documents.ordered
    )
    keys = np.fromiter(numbers, np.int64) if from_strings else None
    return WordList(
        word_list.form,
        word_list.words + [label_words.words[index] for index in new],
        documents,
        keys,
    )


def find_nouns(word_list: WordList) -> np.ndarray:
    """Mark the words that NLTK's English tagger calls nouns in at least half of their uses."""
    nltk_data.require("taggers/averaged_perceptron_tagger_eng", "averaged_perceptron_tagger_eng")
    from nltk.tag import PerceptronTagger

    tagger, votes, documents = PerceptronTagger(), Counter[int](), word_list.documents
    times_tagged = np.zeros(len(word_list.words), np.int64)
    for row in range(len(documents)):
        ids = documents[row : row + 1].terms
        if (times_tagged[ids] >= _USES_TO_TAG).all():
            continue
        times_tagged[ids] += 1
        tagged = tagger.tag([word_list.words[word] or "-" for word in ids])
        for word, (_, tag) in zip(ids.tolist(), tagged, strict=True):
            votes[word] += 1 if tag.startswith("NN") else -1
    # The tagger expects didn't as two words, and takes the whole for a noun.
    nouns = [
        votes[index] >= 0 and not word.endswith("n't") for index, word in enumerate(word_list.words)
    ]
    return np.array(nouns, bool)


@tf.function(input_signature=tokenizer.JOINED_SIGNATURE, autograph=False)
def _distinct_words(codes: tf.Tensor, text_starts: tf.Tensor) -> tuple[tf.Tensor, ...]:
    words = tokenizer.find_words(tokenizer.JoinedTexts(codes, text_starts))
    keys, tokens = tf.unique(words.key)
    return keys, tokens, words.start, words.stop, words.offsets


def _linked(
    joined: tokenizer.JoinedTexts, start: np.ndarray, stop: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Mark the tokens that only a space separates from the one before, as within a phrase.

    Tokens that overlap, as the parts of "follow-up" do, are linked to nothing.
    """
    gaps = np.full(len(start) + 1, 2)
    gaps[1:-1] = start[1:] - stop[:-1]
    is_part = (gaps[:-1] < 0) | (gaps[1:] < 0)
    linked = (gaps[:-1] == 1) & (joined.codes[start - 1] <= ord(" ")) & ~is_part
    linked[1:] &= ~is_part[:-1]
    linked[offsets[offsets < len(linked)]] = False
    return linked


def _words_of_strings(texts: list[str]) -> WordList:
    """Tokenise batches in parallel, and number the words in order of first use."""

    def scan(batch: Sequence[str]) -> tuple:
        string, joined = tokenizer.join_texts(markup.clean_all(batch))
        keys, tokens, start, stop, offsets = (part.numpy() for part in _distinct_words(*joined))
        first = np.searchsorted(np.maximum.accumulate(tokens), np.arange(len(keys)))
        documents = Documents(tokens, offsets, linked=_linked(joined, start, stop, offsets))
        return string, keys, start[first], stop[first], documents

    numbers: defaultdict[int, int] = defaultdict(count().__next__)
    words, parts, batches = list[str](), [], tokenizer.text_batches(texts)
    for first in range(0, len(batches), _BATCHES_AT_ONCE):
        scans = map_in_threads(scan, batches[first : first + _BATCHES_AT_ONCE])
        for string, keys, start, stop, documents in scans:
            ids = np.fromiter(map(numbers.__getitem__, keys.tolist()), np.int32, len(keys))
            new = ids >= len(words)
            # An empty spelling marks what is no word; the lexicon leaves it out.
            stop = np.where((keys == 0) | (stop - start > MAX_WORD_LENGTH), start, stop)
            spans = zip(start[new].tolist(), stop[new].tolist(), strict=True)
            words += [display_spelling(string[left:right]) for left, right in spans]
            parts.append(documents.renumbered(ids))
    return WordList("strings", words, Documents.join(parts), np.fromiter(numbers, np.int64))
