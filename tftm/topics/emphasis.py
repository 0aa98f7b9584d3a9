"""Reweighting LDA's top words, so that topics are easier to read.

A word moves up if it co-occurs with the topic's other top words, and down if other topics list it
too. Φ itself does not change.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tftm.metrics.coherence import count_windows
from tftm.runtime.workers import WorkerGroup
from tftm.text.training_data import TokenizedCorpus
from tftm.topics.topic_model import Topics

_CANDIDATES = 40  # This many of a topic's top words are reweighted.
_LISTED = 10  # A word's cohesion is measured against this many top words.
_VISIBLE = 14  # A topic repeats a word if it has it among this many top words.
_MAX_TOKENS = 800_000  # A larger corpus is sampled.
_PASSAGE_TOKENS = 12  # Words co-occur if they share a passage of this length.
_COHESION = 5.0  # A word's factor is exp(this * its mean association).
_ROUNDS = 3
# A word's weight is multiplied by this for each topic that weighs it more.
_REPEAT_FACTOR = 0.42
_REPEAT_FACTOR_WITH_ENCODER = 0.1  # Topics that were grouped by vectors share more words.
_MAX_REPEATS = 4
_TOPICS_PER_REPEAT = 20  # With more topics than this, each repeat counts proportionally less.


def with_emphasis(topics: Topics, corpus: TokenizedCorpus, workers: WorkerGroup) -> Topics:
    """Return the topics with the factors that the "distinctive" weighting gives their top words."""
    terms, weights = topics.top_terms(_CANDIDATES, lambda entries: entries.data > 0, "distinctive")
    factors = _cohesion(_associations(terms, corpus, workers), weights)
    repeats = _repeats(terms, weights * factors) / max(len(terms) / _TOPICS_PER_REPEAT, 1)
    repeat_factor = _REPEAT_FACTOR_WITH_ENCODER if topics.reads_vectors else _REPEAT_FACTOR
    factors *= repeat_factor ** np.minimum(repeats, _MAX_REPEATS)
    entries = (factors[terms >= 0], (np.nonzero(terms >= 0)[0], terms[terms >= 0]))
    shape = (len(terms), topics.counts.n_terms)
    return replace(topics, emphasis=sparse.csr_array(entries, shape, np.float32))


def _associations(terms: np.ndarray, corpus: TokenizedCorpus, workers: WorkerGroup) -> np.ndarray:
    """Return the [topics, n, n] NPMI of top words in passages, lowered where counts are small."""
    distinct = np.sort(corpus.documents.distinct_rows())
    texts = corpus.documents[distinct[:: len(corpus.documents.terms) // _MAX_TOKENS + 1]]
    texts = texts.below(corpus.lexicon.n_topical)
    # A count matrix's terms are in no order, so there a passage is a whole text.
    length = _PASSAGE_TOKENS if texts.ordered else max(len(texts.terms), 1)
    positions = np.arange(len(texts.terms)) - texts.offsets[texts.rows]
    starts = np.flatnonzero(positions % length == 0)
    counted = count_windows(texts.terms, np.append(starts, len(texts.terms)), terms, length)
    together, n_passages = (workers.sum(np.asarray(counts)) for counts in counted)
    joint = together.clip(1) / (n_passages + 2)
    alone = np.diagonal(joint, axis1=1, axis2=2)
    npmi = np.log(joint / (alone[:, :, None] * alone[:, None, :])) / -np.log(joint)
    return np.where(together > 0, (together * npmi - 0.5) / (together + 1), -1.0)


def _cohesion(associations: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return [topics, n] factors that grow with a word's mean association with the top words.

    The factors change which words are on top, so they are recomputed a few times.
    """
    others = 1 - np.eye(weights.shape[1])
    factors = np.ones(weights.shape)
    for _ in range(_ROUNDS):
        partners = others * ((_ranks(weights * factors) < _LISTED) & (weights > 0))[:, None, :]
        means = (associations * partners).sum(2) / partners.sum(2).clip(1)
        factors = np.exp(_COHESION * means)
    return factors


def _repeats(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Count, as [topics, n], the other topics that list each word and weigh it more."""
    is_visible = (_ranks(weights) < _VISIBLE).ravel()
    order = np.lexsort((-weights.ravel(), ~is_visible, terms.ravel()))
    ahead: np.ndarray = np.cumsum(is_visible[order]) - is_visible[order]
    first_of_term = np.searchsorted(terms.ravel()[order], terms.ravel()[order])
    repeats = np.empty(len(order))
    repeats[order] = ahead - ahead[first_of_term]
    return repeats.reshape(terms.shape)


def _ranks(weights: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-weights, 1, kind="stable"), 1)
