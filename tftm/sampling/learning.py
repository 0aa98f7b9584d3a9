"""Likelihoods of a sampler's state, and the priors α and β that fit its counts best."""

import numpy as np
from scipy import sparse
from scipy.special import digamma, gammaln

from tftm.sampling.layout import Layout
from tftm.sampling.sweep import State

_N_ITERATIONS = 10  # of the fixed-point iteration, in each update of a prior
_MIN_PRIOR = 1e-5


def word_log_likelihood(layout: Layout, state: State, beta: float) -> float:
    """Return log p(w | z), with Φ integrated out."""
    counts, totals = _term_counts(layout, state)
    beta_total = layout.n_terms * beta
    by_term = (gammaln(counts + beta) - gammaln(beta)).sum()
    return float(by_term - (gammaln(totals + beta_total) - gammaln(beta_total)).sum())


def joint_log_likelihood(
    layout: Layout, state: State, alpha: float | np.ndarray, beta: float
) -> float:
    """Return log p(w, z) per token. A document with one candidate adds nothing through z."""
    used, sampled = layout.document_topics(state), layout.costs > 0
    alphas = layout.document_priors(alpha, used)
    sizes, alpha_sums = used.sum(1)[sampled] / layout.unit, layout.alpha_sums(alpha)[sampled]
    by_document = (gammaln(used.data / layout.unit + alphas) - gammaln(alphas)).sum()
    by_document -= (gammaln(sizes + alpha_sums) - gammaln(alpha_sums)).sum()
    total = word_log_likelihood(layout, state, beta) + layout.workers.sum(np.array(by_document))
    return float(total / max(state.by_topic.numpy().sum() / layout.unit, 1))


def learn_alpha(layout: Layout, state: State, alpha: float | np.ndarray) -> np.ndarray:
    """Fit one α for each open topic by Minka's fixed-point iteration.

    Reserved topics keep theirs.
    """
    used, prior_tokens = layout.document_topics(state), layout.problem.prior_tokens
    if prior_tokens is None:
        histogram = _histogram(used)
    else:
        histogram = _histogram(sparse.vstack([used + prior_tokens, -prior_tokens]))
    topic, count = histogram.coords
    reserved = layout.problem.reserved
    is_learned = np.ones(layout.n_topics, bool) if reserved is None else ~reserved
    # With every α at 0, what is left of a document's prior is its prior tokens.
    length_and_prior = np.stack([layout.lengths, layout.alpha_sums(0.0)])
    (lengths, fixed_prior), documents = np.unique(length_and_prior, axis=1, return_counts=True)
    alpha = np.broadcast_to(alpha, layout.n_topics).astype(np.float64)
    for _ in range(_N_ITERATIONS):
        numerator = histogram.data * (digamma(count + alpha[topic]) - digamma(alpha[topic]))
        prior = alpha[is_learned].sum() + fixed_prior
        denominator = (documents * (digamma(lengths + prior) - digamma(prior))).sum()
        sums = layout.workers.sum(
            np.append(np.bincount(topic, numerator, layout.n_topics), denominator)
        )
        learned = np.maximum(alpha * sums[:-1] / sums[-1], _MIN_PRIOR)
        alpha = np.where(is_learned, learned, alpha)
    return alpha


def learn_beta(layout: Layout, state: State, beta: float) -> float:
    """Fit the symmetric β by Minka's fixed-point iteration."""
    counts, totals = _term_counts(layout, state)
    counts, pairs = np.unique(counts, return_counts=True)
    for _ in range(_N_ITERATIONS):
        beta_total = layout.n_terms * beta
        numerator = (pairs * (digamma(counts + beta) - digamma(beta))).sum()
        denominator = layout.n_terms * (digamma(totals + beta_total) - digamma(beta_total)).sum()
        beta = max(float(beta * numerator / denominator), _MIN_PRIOR)
    return beta


def _histogram(counts: sparse.sparray) -> sparse.coo_array:
    """Return a [topics, counts] table of how many documents give each topic each count.

    It has far fewer entries than there are documents. A negative count takes one document away.
    """
    entries = counts.tocoo()
    places = (entries.col, np.abs(entries.data))
    return sparse.coo_array((np.sign(entries.data), places)).tocsr().tocoo()


def _term_counts(layout: Layout, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Return the non-zero term-topic counts and the topics' totals, in tokens of weight 1."""
    counts = np.concatenate([part[part > 0] for part in map(np.asarray, state.by_term)])
    return counts / layout.unit, state.by_topic.numpy()[: layout.n_topics] / layout.unit
