"""Naming topics after their words, finding one model's in another, and carrying names over."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from tftm.core.label_space import LabelSpace, numbered_topic
from tftm.core.settings import PUBLIC_TERM_DOCUMENTS
from tftm.core.spelling import spelling_key
from tftm.core.top_terms import TopTerms
from tftm.errors import logger
from tftm.scoring.model import FittedModel

_TERMS_COMPARED, _COMPARED_BY = 10, "tfitf-entropy"  # whatever the models' own weightings
_NAME_PARTS, _LONG_NAME, _NAME_CHOICES = 3, 32, 12


def named_by_terms(model: FittedModel, given: Mapping[int, str]) -> LabelSpace:
    """Each topic that the user did not name is called after its first words and phrases."""
    listed, rare = (
        model.top_terms(top_k, weighting, PUBLIC_TERM_DOCUMENTS, phrases=True)
        for top_k, weighting in ((_NAME_CHOICES, "distinctive"), (100, "tfitf-entropy"))
    )
    names, taken = list(model.labels.names), set(map(spelling_key, model.labels.names))
    # Of two topics that begin alike, the larger gets the shorter name.
    for topic in np.argsort(-model.topics.counts.topic_total.numpy(), kind="stable").tolist():
        if topic not in given:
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
    """Ever longer, with no word twice. A phrase takes the place of a word of its own."""
    lexicon, parts = model.lexicon, dict[int, set[int]]()
    for place, entry in enumerate(best):
        terms = lexicon.topical_terms_of(entry)
        clashes = [part for part, own in parts.items() if own & terms]
        if all(parts[part] < terms for part in clashes):
            first = clashes[0] if clashes else None
            kept = (part for part in parts if part == first or part not in clashes)
            order = [entry if part == first else part for part in kept] + [entry] * (not clashes)
            parts = {part: lexicon.topical_terms_of(part) for part in order}
        name = " / ".join(lexicon.terms_and_phrases[part] for part in parts)
        is_whole = len(parts) >= _NAME_PARTS or len(name) >= _LONG_NAME
        if (is_whole or place == len(best) - 1) and name.strip() and not name.isdecimal():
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
