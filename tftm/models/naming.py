"""Finding one model's labels or topics in another, and carrying their names over."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from tftm.core.label_space import LabelSpace
from tftm.errors import logger
from tftm.scoring.model import FittedModel

_TERMS_COMPARED = 10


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
    theirs = _top_words(refit)
    shared = [[len(own & other) for other in theirs] for own in _top_words(model)]
    return linear_sum_assignment(shared, maximize=True)[1]


def _top_words(model: FittedModel) -> list[set[str]]:
    table = model.top_terms(_TERMS_COMPARED, None, min_documents=1)
    return [
        {word for word, _ in table.of_topic(topic, model.lexicon.terms, _TERMS_COMPARED)}
        for topic in range(len(model.labels))
    ]
