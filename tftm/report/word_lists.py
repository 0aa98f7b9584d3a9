"""Each topic's words in both orders, with every word stored once."""

from collections import Counter
from typing import Any

import numpy as np

from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, LabeledSettings
from tftm.text.inflections import BASE_LENGTHS, Inflections

_TERMS, _FEWEST_TERMS, _TERMS_IN_ALL = 40, 15, 100_000

type WordLists = list[
    list[tuple[str, float]]
]  # for each topic, (word or phrase, weight), best first


def _word_lists(model: FittedModel, top_k: int, weighting: str, min_documents: int) -> WordLists:
    """The report's one source of words."""
    table = model.top_terms(top_k, weighting, min_documents, phrases=True)
    words = model.lexicon.terms_and_phrases
    return [table.of_topic(topic, words, top_k) for topic in range(len(table.terms))]


def distinctive_words(model: FittedModel, top_k: int, min_documents: int) -> WordLists:
    own = model.settings["term_weighting"]
    weighting = LabeledSettings.term_weighting if own == "none" else own
    return _word_lists(model, top_k, weighting, min_documents)


def term_lists(model: FittedModel, min_documents: int) -> dict[str, Any]:
    """`lists` has, for each order and topic, the words' places in `words` and their weights."""
    top_k = int(np.clip(_TERMS_IN_ALL // model.topics.counts.n_topics, _FEWEST_TERMS, _TERMS))
    orders = {
        "distinctive": distinctive_words(model, top_k, min_documents),
        "frequent": _word_lists(model, top_k, "none", min_documents),
    }
    places: dict[str, int] = {}

    def packed(pairs: list[tuple[str, float]]) -> list[list[float]]:
        words: list[float] = [places.setdefault(str(word), len(places)) for word, _ in pairs]
        return [words, [float(f"{weight:.3g}") for _, weight in pairs]]

    lists = {order: list(map(packed, topics)) for order, topics in orders.items()}
    return {
        "words": list(places),
        "lists": lists,
        "endings": _endings(model, list(places)),
        # The page opens in the order that `top_terms` gives.
        "weighting": "frequent" if model.settings["term_weighting"] == "none" else "distinctive",
    }


def _endings(model: FittedModel, shown: list[str]) -> list[str]:
    """By these, search takes "nurses" for a form of "nursing".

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
    made_up = {word[length:] for word, length in inflections.examples.items()}
    return sorted(common | made_up | {""})
