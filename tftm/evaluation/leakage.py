"""Detecting training texts among the texts that a model is evaluated on."""

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.errors import logger
from tftm.inference.fitted_model import FittedModel

_SAME_BY_CHANCE = 0.1  # the share of new texts that may repeat a training text by chance
_SIMILAR_BY_CHANCE = 0.2  # the share that may be near duplicates of one by chance
_MIN_SIMILAR_TEXTS = 5  # fewer near duplicates are never evidence of leakage
_MIN_DISTINCTIVE_WORDS = 4  # anybody might write a shorter text again, such as "No comment"
_ENOUGH_NEW_TEXTS = 30


def trained_on(model: FittedModel, documents: Documents, unlabelled: bool = False) -> np.ndarray:
    """Return a mask of the documents that are training texts, perhaps edited.

    The mask is all false if the matches are few enough for chance to explain. With `unlabelled`,
    compare with the unlabelled training texts of a supervised model instead: those shaped its
    topics, but it never saw their labels.
    """
    fingerprints = model.record.unlabelled_fingerprints if unlabelled else model.record.fingerprints
    if fingerprints is None:
        return np.zeros(len(documents), bool)

    new_words = documents.terms == UNKNOWN
    if model.settings["min_documents"] > 1 or model.settings["max_terms"]:
        new_words[:] = False  # training texts had unknown words too
    if documents.is_form_match is not None:
        new_words |= documents.is_form_match
    same_known_terms = fingerprints.same(documents)
    same = same_known_terms & (documents.keeping(new_words).lengths == 0) & (documents.lengths > 0)
    similar = fingerprints.similar(documents, model.lexicon.document_counts) & ~same

    # Decide on the distinct texts, and leave out the short ones unless there are few others.
    sample = documents.distinct_rows()
    long = sample[documents.lengths[sample] >= _MIN_DISTINCTIVE_WORDS]
    sample = long if 5 * len(long) > len(sample) else sample
    similar_by_chance = _SIMILAR_BY_CHANCE * (~same[sample]).sum()
    if similar[sample].sum() >= max(similar_by_chance, _MIN_SIMILAR_TEXTS):
        return same | similar | same_known_terms
    if same[sample].sum() > _SAME_BY_CHANCE * len(sample):
        return same_known_terms
    if same[sample].any():
        logger.warning(
            "%d of the %d texts repeat a training text; so few count as new", same.sum(), len(same)
        )
    return np.zeros_like(same)


def new_rows(was_trained_on: np.ndarray) -> np.ndarray | None:
    """Return the rows that the model may be measured on, or None if too few of them are new."""
    n_old = was_trained_on.sum()
    if n_old and len(was_trained_on) - n_old < min(_ENOUGH_NEW_TEXTS, n_old):
        return None
    return np.flatnonzero(~was_trained_on)


def warn_of_overlap(n_trained_on: int, n_texts: int) -> None:
    if n_trained_on:
        logger.warning(
            "%d of the %d texts repeat training texts, so the model is measured on the other %d",
            n_trained_on, n_texts, n_texts - n_trained_on,
        )  # fmt: skip


def warn_of_training_texts(shown_instead: str) -> None:
    logger.warning(
        "The model was trained on these texts, and would score far better on them than on new "
        "ones. Showing %s",
        shown_instead,
    )
