"""Putting first those of a topic's words that go together, and that other topics do not list."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tftm.metrics.coherence import count_windows
from tftm.runtime.workers import WorkerGroup
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.topic_model import Topics

_CANDIDATES, _LISTED, _IN_SIGHT = 40, 10, 14  # a topic's first words
_MOST_TOKENS, _PASSAGE = 800_000, 12
_COHESION, _ROUNDS = 5.0, 3
# What is left of a word's weight for each topic that has it higher. Topics that vectors have
# grouped share more of their words.
_REPEATED, _REPEATED_WITH_ENCODER = 0.42, 0.1
_MOST_REPEATS, _TOPICS_A_REPEAT = 4, 20


def emphasised(topics: Topics, corpus: TokenizedCorpus, workers: WorkerGroup) -> Topics:
    """With the factors that the weighting "distinctive" gives each topic's first words."""
    terms, weights = topics.top_terms(_CANDIDATES, lambda each: each.data > 0, "distinctive")
    factors = _cohesion(_associations(terms, corpus, workers), weights)
    repeats = _repeats(terms, weights * factors) / max(len(terms) / _TOPICS_A_REPEAT, 1)
    left = _REPEATED_WITH_ENCODER if topics.reads_vectors else _REPEATED
    factors *= left ** np.minimum(repeats, _MOST_REPEATS)
    entries = (factors[terms >= 0], (np.nonzero(terms >= 0)[0], terms[terms >= 0]))
    shape = (len(terms), topics.counts.n_terms)
    return replace(topics, emphasis=sparse.csr_array(entries, shape, np.float32))


def _associations(terms: np.ndarray, corpus: TokenizedCorpus, workers: WorkerGroup) -> np.ndarray:
    """[topics, n, n] NPMI in passages of the training texts, lowered where it rests on few."""
    distinct = np.sort(corpus.documents.distinct_rows())
    texts = corpus.documents[distinct[:: len(corpus.documents.terms) // _MOST_TOKENS + 1]]
    texts = texts.below(corpus.lexicon.n_topical)
    # A count matrix's terms are in no order, so there a passage is a whole text.
    length = _PASSAGE if texts.ordered else max(len(texts.terms), 1)
    starts = np.flatnonzero((np.arange(len(texts.terms)) - texts.offsets[texts.rows]) % length == 0)
    counted = count_windows(texts.terms, np.append(starts, len(texts.terms)), terms, length)
    together, n_passages = (workers.sum(np.asarray(each)) for each in counted)
    joint = together.clip(1) / (n_passages + 2)
    alone = np.diagonal(joint, axis1=1, axis2=2)
    npmi = np.log(joint / (alone[:, :, None] * alone[:, None, :])) / -np.log(joint)
    return np.where(together > 0, (together * npmi - 0.5) / (together + 1), -1.0)


def _cohesion(associations: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[topics, n] a factor by each word's mean association with the others that end up listed."""
    others = 1 - np.eye(weights.shape[1])
    factors = np.ones(weights.shape)
    for _ in range(_ROUNDS):
        partners = others * ((_places(weights * factors) < _LISTED) & (weights > 0))[:, None, :]
        means = (associations * partners).sum(2) / partners.sum(2).clip(1)
        factors = np.exp(_COHESION * means)
    return factors


def _repeats(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[topics, n] how many other topics have the word among their first, and weigh it more."""
    in_sight = (_places(weights) < _IN_SIGHT).ravel()
    order = np.lexsort((-weights.ravel(), ~in_sight, terms.ravel()))
    ahead: np.ndarray = np.cumsum(in_sight[order]) - in_sight[order]
    first_of_term = np.searchsorted(terms.ravel()[order], terms.ravel()[order])
    repeats = np.empty(len(order))
    repeats[order] = ahead - ahead[first_of_term]
    return repeats.reshape(terms.shape)


def _places(weights: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-weights, 1, kind="stable"), 1)
