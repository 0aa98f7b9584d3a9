"""What a model tells the sampler."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Reserved(NamedTuple):
    """Open topics that only some documents may use. Their prior there is 1, whatever α is."""

    topics: np.ndarray  # [topics] whether each is reserved
    documents: sparse.csr_array  # 0/1 [documents, topics] who may use them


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
    reserved: Reserved | None = None  # every document must be left a topic; open topics
