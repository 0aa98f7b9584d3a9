"""The one rule for whether a model was trained on a text."""

import numpy as np

from tftm.data.documents import UNKNOWN, Documents
from tftm.errors import logger
from tftm.inference.fitted_model import FittedModel

# The shares of new texts that may by chance repeat a training text, or come close to one.
_SAME_BY_CHANCE, _SIMILAR_BY_CHANCE = 0.1, 0.2
_LEAST_SIMILAR = 5  # texts
_SHORT = 4  # anybody might write fewer words again, such as "No comment"


def trained_on(model: FittedModel, documents: Documents, unlabelled: bool = False) -> np.ndarray:
    """Which texts are training texts, perhaps edited. None is, if chance explains the matches.

    The `unlabelled` texts of a supervised model shaped its topics, but told it no label of theirs.
    """
    prints = model.record.unlabelled_fingerprints if unlabelled else model.record.fingerprints
    if prints is None:
        return np.zeros(len(documents), bool)
    lexicon, keys = model.lexicon, documents.fingerprints()
    new_words = documents.terms == UNKNOWN
    if model.settings["min_documents"] > 1 or model.settings["max_terms"]:
        new_words[:] = False  # training texts had unknown words too
    if documents.guessed is not None:
        new_words |= documents.guessed
    matching = prints.same(documents)
    same = matching & (documents.keeping(new_words).lengths == 0) & (documents.lengths > 0)
    similar = prints.similar(documents, lexicon.document_counts) & ~same

    # Each different text has one vote, and short ones only where there are few others.
    voters = np.unique(keys, return_index=True)[1]
    long = voters[documents.lengths[voters] >= _SHORT]
    voters = long if 5 * len(long) > len(voters) else voters
    if similar[voters].sum() >= max(_SIMILAR_BY_CHANCE * (~same[voters]).sum(), _LEAST_SIMILAR):
        return same | similar | matching
    if same[voters].sum() > _SAME_BY_CHANCE * len(voters):
        return matching
    if same[voters].any():
        logger.warning(
            "%d of the %d texts repeat a training text; so few count as new", same.sum(), len(same)
        )
    return np.zeros_like(same)
