"""Whether other seeds find the same topics."""

import numpy as np

from tftm.evaluation.refits import refit_topics
from tftm.models.naming import counterparts, shared_words
from tftm.scoring.model import FittedModel
from tftm.text.inputs import Texts
from tftm.text.vectors import Remembering


def stability(
    model: FittedModel, texts: Texts, are_its_own: bool, n_seeds: int, encoder: Remembering | None
) -> np.ndarray:
    """[topics] the share of each one's top words that fits with other seeds put together again.

    Only the seed may differ, so for other texts than its own, a fit on those stands in for it.
    """
    first = model if are_its_own else refit_topics(model, texts, encoder)
    others = (refit_topics(model, texts, encoder, step) for step in range(1, n_seeds))
    topics = np.arange(len(model.labels))
    shares = [shared_words(first, other)[topics, counterparts(first, other)] for other in others]
    return np.mean(shares, 0)[topics if are_its_own else counterparts(model, first)]
