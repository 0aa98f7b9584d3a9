"""From a corpus's words to its lexicon: language, stop words, base forms and pruning."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.phrases import Phrases
from tftm.data.texts import Texts
from tftm.errors import UserError
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.settings.arguments import TextSettings
from tftm.text import languages as linguistics
from tftm.text import tokenizer
from tftm.text.characters import readable
from tftm.text.collocations import find_phrases
from tftm.text.inflections import Inflections
from tftm.text.lexicon import Lexicon
from tftm.text.words import WordList, find_nouns, list_words, with_phrases


def fit_lexicon(
    texts: Texts,
    settings: TextSettings,
    workers: WorkerGroup = SINGLE_WORKER,
    columns: Sequence[str] | None = None,
    keep_keys: bool = False,
    phrases_in: Callable[[list[str]], list[str]] = lambda languages: [],
    has_vocabulary: bool = False,
) -> tuple[Lexicon, Documents]:
    """`columns` names a count matrix's columns. Tokens' keys triple the documents' memory.

    `phrases_in` gives the labels' names for the texts' languages. They follow the texts among the
    documents, but count as none: a word that they alone hold is a minor term.
    """
    listed = _shared(list_words(texts, columns), workers)
    form, words, documents, keys = listed
    raw = form == "strings"
    # Copies of one text count once, so that they cannot make a private word look common.
    distinct = documents.distinct_rows()
    by_word = documents.counts(len(words))[np.sort(distinct)]
    word_uses = workers.sum(np.asarray(by_word.sum(0), np.int64))
    word_spread = workers.sum(np.bincount(by_word.indices, minlength=len(words)))

    languages = _languages(settings, raw, dict(zip(words, word_uses.tolist(), strict=True)))
    n_used = len(words)
    listed = with_phrases(listed, phrases_in(languages))
    _, words, documents, keys = listed
    word_uses, word_spread = (
        np.pad(own, (0, len(words) - n_used)) for own in (word_uses, word_spread)
    )
    minor = _minor_words(listed, settings, languages)
    kind = settings.word_forms
    if kind == "auto":
        kind = "stem" if raw else "none"
        # A vocabulary gives a word in one form, which has to meet all of the texts' forms.
        if raw and has_vocabulary and linguistics.gains_by_lemmas(languages):
            kind = "lemma-stem"
    solid = [word.replace("-", "") for word in words] if raw else words  # x-rays is a form of xray
    bases = linguistics.base_forms(solid, kind, languages)

    # A group is a term before pruning. Its first word, the most widespread, names it.
    order = list(range(len(words)))
    if form != "counts":
        order.sort(key=words.__getitem__)
        order = [order[place] for place in np.argsort(-word_spread[order], kind="stable").tolist()]
    numbers: dict[tuple[bool, str], int] = {}
    group_of = np.empty(len(words), np.int32)
    group_of[order] = [
        numbers.setdefault((minor[word], words[word] if minor[word] else bases[word]), len(numbers))
        for word in order
    ]
    names = np.array(order, np.int64)[np.unique(group_of[order], return_index=True)[1]]
    spread = word_spread[names]
    if len(names) < len(words):
        grouped = Documents(group_of[by_word.indices], by_word.indptr).counts(len(names))
        spread = workers.sum(np.bincount(grouped.indices, minlength=len(names)))

    kept = np.array([bool(words[name]) or not raw for name in names], bool)
    in_phrases_only = names >= n_used
    if settings.min_documents > 1:
        kept &= (spread >= settings.min_documents) | in_phrases_only
    n_distinct = workers.sum(np.array(len(distinct)))
    topical = kept & ~np.array(minor, bool)[names] & (spread <= settings.max_share * n_distinct)
    wordy, topical = topical, topical & ~in_phrases_only
    if settings.max_terms is not None:
        ranked = np.flatnonzero(topical)[np.argsort(-spread[topical], kind="stable")]
        kept[ranked[settings.max_terms :]] = False
        topical &= kept
    if not spread[topical].any():
        raise UserError("no words are left in the texts after stop words and pruning")

    groups = np.concatenate([np.flatnonzero(topical), np.flatnonzero(kept & ~topical)])
    term_of_group = np.full(len(names), UNKNOWN, np.int32)
    term_of_group[groups] = np.arange(len(groups))
    word_terms = term_of_group[group_of]
    stored = [word for word in order if word_terms[word] != UNKNOWN or form == "counts"]
    # Good-Turing: a new text's words are unknown as often as a training text's are its alone.
    alone = (spread[group_of] <= 1) | (word_terms == UNKNOWN)
    spelled = [words[word] for word in stored]
    guessable = (wordy & kept)[group_of[stored]] & raw & settings.match_prefixes
    phrases = find_phrases(documents, np.sort(distinct), words, word_terms, int(topical.sum()))
    lexicon = Lexicon(
        form=form,
        words=spelled,
        word_terms=word_terms[stored],
        terms=[words[name] for name in names[groups]],
        n_topical=int(topical.sum()),
        document_counts=spread[groups].astype(np.int32),
        languages=languages,
        inflections=Inflections.learn(spelled, languages, guessable),
        tokenizer_version=tokenizer.VERSION,
        expected_unknown_share=float(word_uses[alone].sum() / word_uses.sum()),
        phrases=Phrases(*(workers.gather(part)[0] for part in phrases)),
    )
    documents = replace(documents, linked=None)
    if keep_keys and keys is not None:
        documents = replace(documents, keys=keys[documents.terms])
    return lexicon, documents.renumbered(word_terms)


def _shared(listed: WordList, workers: WorkerGroup) -> WordList:
    """Renumber so that every worker of a team has the same list of words."""
    if workers.size == 1 or listed.form == "counts":
        return listed
    # A word of a string is known by its key, and workers may have met it in different spellings.
    own = listed.words if listed.keys is None else listed.keys.tolist()
    spellings: dict[Any, str] = {}
    for theirs, words in zip(workers.gather(own), workers.gather(listed.words), strict=True):
        spellings = dict(zip(theirs, words, strict=True)) | spellings
    shared = sorted(spellings)
    numbers = {word: number for number, word in enumerate(shared)}
    documents = listed.documents.renumbered(np.array([numbers[word] for word in own]))
    keys = None if listed.keys is None else np.array(shared, np.int64)
    return WordList(listed.form, [spellings[word] for word in shared], documents, keys)


def _languages(settings: TextSettings, raw: bool, word_uses: dict[str, int]) -> list[str]:
    if settings.language.lower() == "none":
        return []
    if settings.language.lower() != "auto":
        return [linguistics.language_name(settings.language)]
    asked = settings.word_forms in ("stem", "lemma", "lemma-stem") or settings.stop_words in (
        "builtin",
        "nltk",
    )
    return linguistics.detect_languages(word_uses) if raw or asked else []


def _minor_words(listed: WordList, settings: TextSettings, languages: list[str]) -> list[bool]:
    """Which words the topic model leaves to the ranker."""
    raw, source = listed.form == "strings", settings.stop_words
    if source == "auto":
        source = "builtin" if raw else "none"
    stop = linguistics.stop_list(source, languages)
    stop |= {readable(word) if raw else word for word in settings.extra_stop_words or ()}
    # With no known language, numbers and single letters may be the corpus's own codes.
    prose = bool(languages) and source != "none"
    minor = [word in stop or (raw and _is_slight(word, prose)) for word in listed.words]
    if settings.nouns_only:
        if listed.form == "counts" or (languages and "english" not in languages):
            raise UserError("the noun filter needs English texts; set nouns_only to False")
        minor = (np.array(minor) | ~find_nouns(listed)).tolist()
    return minor


def _is_slight(word: str, prose: bool) -> bool:
    if len(word) == 1 and unicodedata.category(word) in ("Po", "Sc"):
        return True
    return prose and (word.isdecimal() or (len(word) == 1 and word.isascii()))
