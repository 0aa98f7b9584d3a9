"""What a model tells the sampler."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Problem(NamedTuple):
    counts: sparse.csr_array  # [documents, terms] tokens
    n_topics: int
    # [documents, topics]: the stored entries are the topics that a document may use. A document
    # with none is left out. None opens every topic to every document.
    candidates: sparse.csr_array | None
    # One number, or one for each stored candidate, or with open topics one for each topic.
    alpha: float | np.ndarray
    beta: float
    term_weights: np.ndarray | None = None  # [terms] what one token adds to every count
    seeds: sparse.csr_array | None = None  # [terms, topics] tokens that never move; open topics
    # [documents, topics] whole numbers that are added to α, as tokens that never move; open topics
    prior_tokens: sparse.csr_array | None = None
    # [topics] whose α is 0, so that only documents with prior tokens there may use them. Every
    # document must be left a topic.
    reserved: np.ndarray | None = None
