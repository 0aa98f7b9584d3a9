"""Figures computed from a state's counts: likelihoods, and the priors that fit them best."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from tftm.sampling.layout import Layout
from tftm.sampling.sweep import State

_ROUNDS = 10
_SMALLEST_PRIOR = 1e-5


def word_log_likelihood(layout: Layout, state: State, beta: float) -> float:
    """log p(w | z), with Φ integrated out."""
    counts, totals = _term_counts(layout, state)
    beta_total = layout.n_terms * beta
    by_term = (gammaln(counts + beta) - gammaln(beta)).sum()
    return float(by_term - (gammaln(totals + beta_total) - gammaln(beta_total)).sum())


def joint_log_likelihood(layout: Layout, state: State, alpha: Any, beta: float) -> float:
    """log p(w, z) a token. A document with one candidate adds nothing through z."""
    used, sampled = layout.document_topics(state), layout.costs > 0
    own = layout.document_priors(alpha, used)
    sizes, alpha_sums = used.sum(1)[sampled] / layout.unit, layout.alpha_sums(alpha)[sampled]
    by_document = (gammaln(used.data / layout.unit + own) - gammaln(own)).sum()
    by_document -= (gammaln(sizes + alpha_sums) - gammaln(alpha_sums)).sum()
    total = word_log_likelihood(layout, state, beta) + layout.workers.sum(np.array(by_document))
    return float(total / max(state.by_topic.numpy().sum() / layout.unit, 1))


def learn_alpha(layout: Layout, state: State, alpha: float | np.ndarray) -> np.ndarray:
    """One α for each open topic, by Minka's fixed-point iteration. A reserved one's stays."""
    used, prior_tokens = layout.document_topics(state), layout.problem.prior_tokens
    if prior_tokens is None:
        tally = _tally(used)
    else:
        tally = _tally(sparse.vstack([used + prior_tokens, -prior_tokens]))
    topic, count = tally.coords
    reserved = layout.problem.reserved
    is_learned = np.ones(layout.n_topics, bool) if reserved is None else ~reserved
    # With every α at 0, what is left of a document's prior is its prior tokens.
    kinds = np.stack([layout.lengths, layout.alpha_sums(0.0)])
    (lengths, own_prior), documents = np.unique(kinds, axis=1, return_counts=True)
    alpha = np.broadcast_to(alpha, layout.n_topics).astype(np.float64)
    for _ in range(_ROUNDS):
        gains = tally.data * (digamma(count + alpha[topic]) - digamma(alpha[topic]))
        prior = alpha[is_learned].sum() + own_prior
        spent = (documents * (digamma(lengths + prior) - digamma(prior))).sum()
        sums = layout.workers.sum(np.append(np.bincount(topic, gains, layout.n_topics), spent))
        learned = np.maximum(alpha * sums[:-1] / sums[-1], _SMALLEST_PRIOR)
        alpha = np.where(is_learned, learned, alpha)
    return alpha


def learn_beta(layout: Layout, state: State, beta: float) -> float:
    """The symmetric β, by the same iteration."""
    counts, totals = _term_counts(layout, state)
    counts, pairs = np.unique(counts, return_counts=True)
    for _ in range(_ROUNDS):
        beta_total = layout.n_terms * beta
        gains = (pairs * (digamma(counts + beta) - digamma(beta))).sum()
        spent = layout.n_terms * (digamma(totals + beta_total) - digamma(beta_total)).sum()
        beta = max(float(beta * gains / spent), _SMALLEST_PRIOR)
    return beta


def _tally(counts: sparse.sparray) -> sparse.coo_array:
    """[topics, counts] how many documents give each topic each count: far fewer entries than
    documents. A negative count takes one away."""
    entries = counts.tocoo()
    places = (entries.col, np.abs(entries.data))
    return sparse.coo_array((np.sign(entries.data), places)).tocsr().tocoo()


def _term_counts(layout: Layout, state: State) -> tuple[np.ndarray, np.ndarray]:
    counts = np.concatenate([part[part > 0] for part in map(np.asarray, state.by_term)])
    return counts / layout.unit, state.by_topic.numpy()[: layout.n_topics] / layout.unit
