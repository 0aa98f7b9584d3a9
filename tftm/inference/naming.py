"""Naming topics after their words, matching two models' topics, and carrying names over."""

from collections.abc import Container, Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from tftm.data.label_space import LabelSpace, TopTerms, numbered_topic
from tftm.data.spelling import spelling_key
from tftm.errors import logger
from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

_TERMS_COMPARED = 10  # Two topics are compared by this many top words.
_COMPARED_BY = "tfitf-entropy"  # Both models use this weighting then, whatever their own.
_NAME_PARTS = 3  # A name is complete with this many words or phrases,
_LONG_NAME = 32  # or with this many characters.
_NAME_CHOICES = 12  # Its parts come from this many top terms.


def name_topics_by_terms(model: FittedModel, kept: Container[int]) -> LabelSpace:
    """Name each topic that is not in `kept` after its top terms, as in "card / fee / refund"."""
    listed, rare = (
        model.top_terms(top_k, weighting, PUBLIC_TERM_DOCUMENTS, phrases=True)
        for top_k, weighting in ((_NAME_CHOICES, "distinctive"), (100, "tfitf-entropy"))
    )
    names, taken = list(model.labels.names), set(map(spelling_key, model.labels.names))
    # Of two topics that begin alike, the larger gets the shorter name.
    for topic in np.argsort(-model.topics.counts.topic_total.numpy(), kind="stable").tolist():
        if topic not in kept:
            choices = _candidate_names(model, _most_specific_terms(listed, rare, topic))
            free = (name for name in choices if spelling_key(name) not in taken)
            names[topic] = next(free, numbered_topic(topic))
            taken.add(spelling_key(names[topic]))
    return LabelSpace.of_topics(names)


def _most_specific_terms(listed: TopTerms, rare: TopTerms, topic: int) -> list[int]:
    """Reorder a topic's top terms by rarity: "said" is fine in a list, but not in a name."""
    terms = listed.terms[topic]
    by_rarity = (terms[:, None] == rare.terms[topic]) @ rare.weights[topic]
    order = np.argsort(-listed.weights[topic] * by_rarity, kind="stable")
    return [term for term in terms[order].tolist() if term >= 0]


def _candidate_names(model: FittedModel, best: list[int]) -> Iterator[str]:
    """Yield ever longer names, with no word twice. A phrase replaces a word that it holds."""
    terms_of, spellings = model.lexicon.topical_terms_of, model.lexicon.terms_and_phrases
    parts: list[int] = []
    for entry in best:
        clashes = [part for part in parts if terms_of(part) & terms_of(entry)]
        if not clashes:
            parts.append(entry)
        elif all(terms_of(part) < terms_of(entry) for part in clashes):
            parts[parts.index(clashes[0])] = entry
            parts = [part for part in parts if part not in clashes]
        name = " / ".join(spellings[part] for part in parts)
        is_complete = len(parts) >= _NAME_PARTS or len(name) >= _LONG_NAME or entry == best[-1]
        if is_complete and name.strip() and not name.isdecimal():
            yield name


def carry_over_names(model: FittedModel, earlier: FittedModel) -> LabelSpace:
    """Return the model's labels with the names from an earlier model.

    A label keeps its name. A name that a user gave a topic goes to the new topic that has at least
    half of its top words.
    """
    new, old = model.labels, earlier.labels
    chosen = {old.labels[index]: old.names[index] for index in old.chosen}
    if new.supervised and old.supervised:
        # A new vocabulary's names replace an old one's, but not those that people chose.
        return new.named(old.given_names | new.given_names).named(chosen, chosen=True)

    if chosen and not new.supervised and not old.supervised:
        terms, old_terms = _top_words(model), _top_words(earlier)
        pairs = [
            (len(old_terms[before] & words), before, now)
            for before in old.chosen
            for now, words in enumerate(terms)
        ]
        for shared, before, now in sorted(pairs, reverse=True):
            name = old.names[before]
            is_free = name not in new.names and now not in new.chosen
            if is_free and 2 * shared >= max(len(old_terms[before]), 1):
                new = new.renamed({new.labels[now]: name})
    if lost := [name for name in chosen.values() if name not in new.names]:
        logger.warning("Nothing in the new model is like the old one's %s", ", ".join(lost))
    return new


def match_topics(model: FittedModel, refit: FittedModel) -> np.ndarray:
    """Match each of a model's topics to a different one of the refit's, by shared top words."""
    return linear_sum_assignment(top_word_overlap(model, refit), maximize=True)[1]


def top_word_overlap(model: FittedModel, refit: FittedModel) -> np.ndarray:
    """Return [topics, refit's topics]: the share of a topic's top words that the other has."""
    refit_words, model_words = _top_words(refit), _top_words(model)
    return np.array(
        [
            [len(words & other) / max(len(words), 1) for other in refit_words]
            for words in model_words
        ]
    )


def _top_words(model: FittedModel) -> list[set[str]]:
    table = model.top_terms(_TERMS_COMPARED, _COMPARED_BY, min_documents=1)
    return [
        {word for word, _ in table.of_topic(topic, model.lexicon.terms, _TERMS_COMPARED)}
        for topic in range(len(model.labels))
    ]
