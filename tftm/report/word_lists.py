"""The report's word lists: each topic's most distinctive words, and its most frequent."""

from collections import Counter

import numpy as np

from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, LabeledSettings
from tftm.text.inflections import BASE_LENGTHS, Inflections

_MAX_TERMS_PER_TOPIC = 40
_MIN_TERMS_PER_TOPIC = 15
_TOTAL_TERMS = 100_000  # with many topics, the lists are shortened to stay near this total

# Each topic has a list of (word or phrase, weight) pairs, best first.
type WordLists = list[list[tuple[str, float]]]


def _word_lists(model: FittedModel, top_k: int, weighting: str, min_documents: int) -> WordLists:
    """Return each topic's words. All the report's word lists come through this privacy filter."""
    table = model.top_terms(top_k, weighting, min_documents, phrases=True)
    words = model.lexicon.terms_and_phrases
    return [table.of_topic(topic, words, top_k) for topic in range(len(table.terms))]


def distinctive_words(model: FittedModel, top_k: int, min_documents: int) -> WordLists:
    setting = model.settings["term_weighting"]
    weighting = LabeledSettings.term_weighting if setting == "none" else setting
    return _word_lists(model, top_k, weighting, min_documents)


def term_lists(model: FittedModel, min_documents: int) -> dict[str, object]:
    """Return the word lists, packed so that each word is stored once.

    For each order and topic, "lists" holds the words' indices in "words", and their weights.
    """
    terms_per_topic = _TOTAL_TERMS // model.topics.counts.n_topics
    top_k = int(np.clip(terms_per_topic, _MIN_TERMS_PER_TOPIC, _MAX_TERMS_PER_TOPIC))
    orders = {
        "distinctive": distinctive_words(model, top_k, min_documents),
        "frequent": _word_lists(model, top_k, "none", min_documents),
    }
    index_of_word: dict[str, int] = {}

    def packed(pairs: list[tuple[str, float]]) -> list[list[float]]:
        words: list[float] = [
            index_of_word.setdefault(str(word), len(index_of_word)) for word, _ in pairs
        ]
        return [words, [float(f"{weight:.3g}") for _, weight in pairs]]

    lists = {order: list(map(packed, topics)) for order, topics in orders.items()}
    return {
        "words": list(index_of_word),
        "lists": lists,
        "endings": _endings(model, list(index_of_word)),
        # The page opens in the order that `top_terms` gives.
        "weighting": "frequent" if model.settings["term_weighting"] == "none" else "distinctive",
    }


def _endings(model: FittedModel, shown: list[str]) -> list[str]:
    """Return the word endings by which the page's search matches "nurses" with "nursing".

    The forms themselves stay out of the page, as any of them may come from a single text.
    For the same reason an ending needs several different words.
    """
    words, inflections = model.lexicon.words, model.lexicon.inflections
    if not inflections.base_lengths.any():  # as in a model of token lists
        words = shown
        inflections = Inflections.learn(words, model.lexicon.languages, np.ones(len(words), bool))
    lengths = zip(words, inflections.base_lengths.tolist(), strict=True)
    uses = Counter(word[length:] for word, length in lengths if length in BASE_LENGTHS)
    common = {ending for ending, count in uses.items() if count >= PUBLIC_TERM_DOCUMENTS}
    example_endings = {word[length:] for word, length in inflections.examples.items()}
    return sorted(common | example_endings | {""})
