"""Learning a corpus's lexicon: its language, stop words, base forms and pruning."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.data.phrases import Phrases
from tftm.data.texts import Texts
from tftm.errors import UserError
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.settings.arguments import TextSettings
from tftm.text import tokenizer
from tftm.text.characters import display_spelling
from tftm.text.collocations import find_phrases
from tftm.text.inflections import Inflections
from tftm.text.languages import (
    base_forms,
    detect_languages,
    gains_by_lemmas,
    language_name,
    stop_list,
)
from tftm.text.lexicon import Lexicon
from tftm.text.words import WordList, find_nouns, list_words, with_label_phrases


def fit_lexicon(
    texts: Texts,
    settings: TextSettings,
    workers: WorkerGroup = SINGLE_WORKER,
    columns: Sequence[str] | None = None,
    keep_keys: bool = False,
    label_phrases_for: Callable[[list[str]], list[str]] = lambda languages: [],
    has_vocabulary: bool = False,
) -> tuple[Lexicon, Documents]:
    """Learn a lexicon from the texts, and return it with the texts as term ids.

    `columns` names a count matrix's columns. `keep_keys` keeps the hash of each token's word, which
    triples the documents' memory. `has_vocabulary` says that the labels come from a controlled
    vocabulary.

    `label_phrases_for` returns the labels' names in the texts' languages. They are appended to the
    returned documents, but add to no frequency. A word that only they hold is a minor term, which
    the ranker sees and the topic model does not.
    """
    word_list = _merge_across_workers(list_words(texts, columns), workers)
    form, words, documents, keys = word_list
    from_strings = form == "strings"
    # Duplicate texts count once, so that they cannot make a private word look common.
    distinct = documents.distinct_rows()
    by_word = documents.counts(len(words))[np.sort(distinct)]
    word_uses = workers.sum(np.asarray(by_word.sum(0), np.int64))
    word_document_counts = workers.sum(np.bincount(by_word.indices, minlength=len(words)))

    uses_by_word = dict(zip(words, word_uses.tolist(), strict=True))
    languages = _choose_languages(settings, from_strings, uses_by_word)
    n_text_words = len(words)
    word_list = with_label_phrases(word_list, label_phrases_for(languages))
    _, words, documents, keys = word_list
    word_uses = np.pad(word_uses, (0, len(words) - n_text_words))
    word_document_counts = np.pad(word_document_counts, (0, len(words) - n_text_words))
    minor = _minor_words(word_list, settings, languages)
    bases = _base_forms_of(word_list, settings, languages, has_vocabulary)

    # A group is a term before pruning. It is named after its word that is in the most texts.
    order = list(range(len(words)))
    if form != "counts":
        order.sort(key=words.__getitem__)
        ranks = np.argsort(-word_document_counts[order], kind="stable")
        order = [order[rank] for rank in ranks.tolist()]
    group_of = _group_words(words, bases, minor, order)
    naming_words = np.array(order, np.int64)[np.unique(group_of[order], return_index=True)[1]]
    document_counts = word_document_counts[naming_words]
    if len(naming_words) < len(words):
        grouped = Documents(group_of[by_word.indices], by_word.indptr).counts(len(naming_words))
        document_counts = workers.sum(np.bincount(grouped.indices, minlength=len(naming_words)))

    # Prune the groups, and decide which of the rest the topic model sees.
    kept = np.array([bool(words[word]) or not from_strings for word in naming_words], bool)
    in_labels_only = naming_words >= n_text_words
    if settings.min_documents > 1:
        kept &= (document_counts >= settings.min_documents) | in_labels_only
    n_distinct = workers.sum(np.array(len(distinct)))
    is_minor = np.array(minor, bool)[naming_words]
    is_content = kept & ~is_minor & (document_counts <= settings.max_share * n_distinct)
    topical = is_content & ~in_labels_only
    if settings.max_terms is not None:
        ranked = np.flatnonzero(topical)[np.argsort(-document_counts[topical], kind="stable")]
        kept[ranked[settings.max_terms :]] = False
        topical &= kept
    if not document_counts[topical].any():
        raise UserError("no words are left in the texts after stop words and pruning")

    # Number the terms, with the topical ones first.
    groups = np.concatenate([np.flatnonzero(topical), np.flatnonzero(kept & ~topical)])
    term_of_group = np.full(len(naming_words), UNKNOWN, np.int32)
    term_of_group[groups] = np.arange(len(groups))
    word_terms = term_of_group[group_of]
    stored = [word for word in order if word_terms[word] != UNKNOWN or form == "counts"]
    # Estimate the share of unknown words in new texts from the words of one text (Good-Turing).
    is_singleton = (document_counts[group_of] <= 1) | (word_terms == UNKNOWN)
    spelled = [words[word] for word in stored]
    matchable = (is_content & kept)[group_of[stored]] & from_strings & settings.match_prefixes
    phrases = find_phrases(documents, np.sort(distinct), words, word_terms, int(topical.sum()))
    lexicon = Lexicon(
        form=form,
        words=spelled,
        word_terms=word_terms[stored],
        terms=[words[word] for word in naming_words[groups]],
        n_topical=int(topical.sum()),
        document_counts=document_counts[groups].astype(np.int32),
        languages=languages,
        inflections=Inflections.learn(spelled, languages, matchable),
        tokenizer_version=tokenizer.VERSION,
        expected_unknown_share=float(word_uses[is_singleton].sum() / word_uses.sum()),
        phrases=Phrases._make(workers.gather(part)[0] for part in phrases),  # the chief's
    )
    documents = replace(documents, linked=None)
    if keep_keys and keys is not None:
        documents = replace(documents, keys=keys[documents.terms])
    return lexicon, documents.renumbered(word_terms)


def _base_forms_of(
    word_list: WordList, settings: TextSettings, languages: list[str], has_vocabulary: bool
) -> list[str]:
    """Return each word's stem or lemma, or the word itself, as the settings ask."""
    from_strings, kind, words = word_list.form == "strings", settings.word_forms, word_list.words
    if kind == "auto":
        kind = "stem" if from_strings else "none"
        # A vocabulary gives a word in one form, which has to match all of the texts' forms.
        if from_strings and has_vocabulary and gains_by_lemmas(languages):
            kind = "lemma-stem"
    if from_strings:
        words = [word.replace("-", "") for word in words]  # x-rays is a form of xray
    return base_forms(words, kind, languages)


def _group_words(
    words: list[str], bases: list[str], minor: list[bool], order: list[int]
) -> np.ndarray:
    """Return each word's group, numbering the groups as `order` first meets them.

    Words with the same base form share a group, except that a minor word has one to itself.
    """
    numbers: dict[tuple[bool, str], int] = {}
    group_of = np.empty(len(words), np.int32)
    group_of[order] = [
        numbers.setdefault((minor[word], words[word] if minor[word] else bases[word]), len(numbers))
        for word in order
    ]
    return group_of


def _merge_across_workers(word_list: WordList, workers: WorkerGroup) -> WordList:
    """Renumber the words so that every worker has the same list of them."""
    if workers.size == 1 or word_list.form == "counts":
        return word_list
    # A word of a string is known by its key, and workers may have met it in different spellings.
    local_ids: Sequence[str | int] = (
        word_list.words if word_list.keys is None else word_list.keys.tolist()
    )
    spellings: dict[str | int, str] = {}
    for ids, words in zip(workers.gather(local_ids), workers.gather(word_list.words), strict=True):
        spellings = dict(zip(ids, words, strict=True)) | spellings
    shared = sorted(spellings)
    numbers = {word: number for number, word in enumerate(shared)}
    documents = word_list.documents.renumbered(np.array([numbers[word] for word in local_ids]))
    keys = None if word_list.keys is None else np.array(shared, np.int64)
    return WordList(word_list.form, [spellings[word] for word in shared], documents, keys)


def _choose_languages(
    settings: TextSettings, from_strings: bool, word_uses: dict[str, int]
) -> list[str]:
    if settings.language.lower() == "none":
        return []
    if settings.language.lower() != "auto":
        return [language_name(settings.language)]
    needs_stemmer = settings.word_forms in ("stem", "lemma", "lemma-stem")
    needs_language = needs_stemmer or settings.stop_words in ("builtin", "nltk")
    return detect_languages(word_uses) if from_strings or needs_language else []


def _minor_words(word_list: WordList, settings: TextSettings, languages: list[str]) -> list[bool]:
    """Mark the words that only the ranker sees, such as stop words, numbers and signs."""
    from_strings, source = word_list.form == "strings", settings.stop_words
    if source == "auto":
        source = "builtin" if from_strings else "none"
    stop = stop_list(source, languages)
    stop |= {
        display_spelling(word) if from_strings else word for word in settings.extra_stop_words or ()
    }
    # With no known language, numbers and single letters may be the corpus's own codes.
    is_prose = bool(languages) and source != "none"
    minor = [
        word in stop or (from_strings and _is_sign_or_number(word, is_prose))
        for word in word_list.words
    ]
    if settings.nouns_only:
        if word_list.form == "counts" or (languages and "english" not in languages):
            raise UserError("the noun filter needs English texts; set nouns_only to False")
        minor = (np.array(minor) | ~find_nouns(word_list)).tolist()
    return minor


def _is_sign_or_number(word: str, is_prose: bool) -> bool:
    """Return whether a word is a punctuation or currency sign, or in prose a number or letter."""
    if len(word) == 1 and unicodedata.category(word) in ("Po", "Sc"):
        return True
    return is_prose and (word.isdecimal() or (len(word) == 1 and word.isascii()))
