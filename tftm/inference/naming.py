"""Naming topics after their words, finding one model's in another, and carrying names over."""

from collections.abc import Container, Iterator

import numpy as np
from scipy.optimize import linear_sum_assignment

from tftm.data.label_space import LabelSpace, TopTerms, numbered_topic
from tftm.data.spelling import spelling_key
from tftm.errors import logger
from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

_TERMS_COMPARED, _COMPARED_BY = 10, "tfitf-entropy"  # whatever the models' own weightings
_NAME_PARTS, _LONG_NAME, _NAME_CHOICES = 3, 32, 12


def named_by_terms(model: FittedModel, kept: Container[int]) -> LabelSpace:
    """Each topic whose name is not `kept` is called after its first words and phrases."""
    listed, rare = (
        model.top_terms(top_k, weighting, PUBLIC_TERM_DOCUMENTS, phrases=True)
        for top_k, weighting in ((_NAME_CHOICES, "distinctive"), (100, "tfitf-entropy"))
    )
    names, taken = list(model.labels.names), set(map(spelling_key, model.labels.names))
    # Of two topics that begin alike, the larger gets the shorter name.
    for topic in np.argsort(-model.topics.counts.topic_total.numpy(), kind="stable").tolist():
        if topic not in kept:
            choices = _names(model, _most_telling(listed, rare, topic))
            free = (name for name in choices if spelling_key(name) not in taken)
            names[topic] = next(free, numbered_topic(topic))
            taken.add(spelling_key(names[topic]))
    return LabelSpace.of_topics(names)


def _most_telling(listed: TopTerms, rare: TopTerms, topic: int) -> list[int]:
    """A list reads well with a word such as "said" in it, but a name does not."""
    terms = listed.terms[topic]
    by_rarity = (terms[:, None] == rare.terms[topic]) @ rare.weights[topic]
    order = np.argsort(-listed.weights[topic] * by_rarity, kind="stable")
    return [term for term in terms[order].tolist() if term >= 0]


def _names(model: FittedModel, best: list[int]) -> Iterator[str]:
    """Ever longer, with no word twice. A phrase takes the place of a word that it holds."""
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
        is_whole = len(parts) >= _NAME_PARTS or len(name) >= _LONG_NAME or entry == best[-1]
        if is_whole and name.strip() and not name.isdecimal():
            yield name


def with_names_of(model: FittedModel, earlier: FittedModel) -> LabelSpace:
    """A label keeps its name. A topic's goes to the topic that has at least half of its terms."""
    new, old = model.labels, earlier.labels
    chosen = {old.labels[at]: old.names[at] for at in old.chosen}
    if new.supervised and old.supervised:
        # A new vocabulary's names replace an old one's, but not those that people chose.
        return new.named(old.given_names | new.given_names).named(chosen, chosen=True)

    if chosen and not new.supervised and not old.supervised:
        terms, old_terms = _top_words(model), _top_words(earlier)
        pairs = [(len(old_terms[a] & own), a, b) for a in old.chosen for b, own in enumerate(terms)]
        for shared, before, now in sorted(pairs, reverse=True):
            name = old.names[before]
            is_free = name not in new.names and now not in new.chosen
            if is_free and 2 * shared >= max(len(old_terms[before]), 1):
                new = new.renamed({new.labels[now]: name})
    if lost := [name for name in chosen.values() if name not in new.names]:
        logger.warning("Nothing in the new model is like the old one's %s", ", ".join(lost))
    return new


def counterparts(model: FittedModel, refit: FittedModel) -> np.ndarray:
    """For each of a model's topics, another of the refit's, so that they share most top words."""
    return linear_sum_assignment(shared_words(model, refit), maximize=True)[1]


def shared_words(model: FittedModel, refit: FittedModel) -> np.ndarray:
    """[topics, the refit's topics] the share of a topic's top words that the other has, too."""
    theirs, ours = _top_words(refit), _top_words(model)
    return np.array([[len(own & other) / max(len(own), 1) for other in theirs] for own in ours])


def _top_words(model: FittedModel) -> list[set[str]]:
    table = model.top_terms(_TERMS_COMPARED, _COMPARED_BY, min_documents=1)
    return [
        {word for word, _ in table.of_topic(topic, model.lexicon.terms, _TERMS_COMPARED)}
        for topic in range(len(model.labels))
    ]
