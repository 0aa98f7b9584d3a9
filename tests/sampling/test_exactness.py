"""On a corpus small enough to enumerate, the production kernel must visit states as often as the
posterior says. Each block then holds one token, and is otherwise padding."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse
from scipy.special import gammaln

from tftm.sampling import compiling, listed_draw, open_draw, primitives, sweep
from tftm.sampling.chain import lay_out
from tftm.sampling.problem import Problem

SWEEPS = 12_000
COUNTS = sparse.csr_array([[2, 1, 0], [0, 1, 1], [1, 0, 0], [0, 0, 1]])
CANDIDATES = sparse.csr_array([[1, 1, 0], [1, 1, 1], [0, 1, 1], [0, 0, 1]])
FEW = sparse.csr_array([[2, 1], [1, 1]])
# Three likely topics in different lanes and groups of the grid; the rest are all but closed.
LIKELY = {20: [1, 9, 18], 70: [3, 19, 68]}


def spiked(n_topics):
    alpha = np.full(n_topics, 1e-9)
    alpha[LIKELY[n_topics]] = [0.3, 1.2, 0.6]
    return alpha


PRIOR_TOKENS = sparse.csr_array([[1, 0, 0], [0, 0, 2]])
RESERVED = np.array([True, False, False])
PROBLEMS = {
    "listed": Problem(COUNTS, 3, CANDIDATES, np.array([0.2, 1.5, 0.4, 0.1, 0.9, 2, 0.3, 1]), 0.3),
    "listed, one alpha": Problem(COUNTS, 3, CANDIDATES, 0.5, 0.2),
    "listed, weighted": Problem(COUNTS, 3, CANDIDATES, 1.5, 0.6, np.full(3, 3.0)),
    "open, seeded": Problem(FEW, 3, None, 0.4, 0.3, seeds=sparse.csr_array([[2, 0, 0], [0, 0, 1]])),
    "open, reserved": Problem(FEW, 3, None, 0.4, 0.3, prior_tokens=PRIOR_TOKENS, reserved=RESERVED),
    "open, short rows": Problem(FEW, 20, None, spiked(20), 0.3),
    "open, long rows": Problem(FEW, 70, None, spiked(70), 0.3),
}


def posterior(problem):
    """Return the probability of each pair of count tables under the collapsed joint."""
    entries = problem.counts.tocoo()
    documents, terms = (np.repeat(part, entries.data) for part in entries.coords)
    n_documents, n_terms = problem.counts.shape
    # Tokens that all weigh w behave as plain ones under priors divided by w.
    weight = 1 if problem.term_weights is None else problem.term_weights[0]
    alpha, beta = np.ones((n_documents, problem.n_topics)), problem.beta / weight
    if problem.candidates is None:
        alpha[:] = problem.alpha
        options = [LIKELY.get(problem.n_topics, range(problem.n_topics))] * len(terms)
        if problem.reserved is not None:
            alpha = alpha * ~problem.reserved + problem.prior_tokens.toarray()
            options = [np.flatnonzero(alpha[document]) for document in documents]
            alpha[alpha == 0] = 1  # any number, since no token goes there
    else:
        alpha[problem.candidates.nonzero()] = np.asarray(problem.alpha) / weight
        options = [problem.candidates[[document]].indices for document in documents]
    probabilities = {}
    for topics in itertools.product(*options):
        by_term, by_document = np.zeros((n_terms, problem.n_topics), int), np.zeros_like(alpha, int)
        np.add.at(by_term, (terms, topics), 1)
        np.add.at(by_document, (documents, topics), 1)
        by_term += 0 if problem.seeds is None else problem.seeds.toarray()
        log_probability = gammaln(by_document + alpha).sum() + gammaln(by_term + beta).sum()
        log_probability -= gammaln(by_term.sum(0) + n_terms * beta).sum()
        if problem.candidates is not None:
            by_document[np.diff(problem.candidates.indptr) == 1] = 0  # never sampled
        key = (by_term.tobytes(), by_document.tobytes())
        probabilities[key] = np.logaddexp(probabilities.get(key, -np.inf), log_probability)
    total = np.logaddexp.reduce(list(probabilities.values()))
    return {key: np.exp(value - total) for key, value in probabilities.items()}


def visits(problem):
    layout = lay_out(problem)
    key, [priors] = tf.constant([1, 2], tf.uint32), layout.priors(problem.alpha, problem.beta)
    unplaced = np.zeros(layout.bands[0].blocks.weight.shape, np.int16)
    by_topic = layout.topic_totals(layout.fixed)
    state = layout.state_of(unplaced, layout.fixed, layout._empty_documents()[0], by_topic)

    @tf.function(jit_compile=True, autograph=False)
    def run(band, by_topic):
        handles = [compiling.Handle.of(table) for [table] in state[:3]]
        # Only the tables' starts are in use; the rest is padding.
        kept = tf.TensorArray(state.by_term[0].dtype, SWEEPS, element_shape=(2, 256))

        def step(number, by_topic, kept):
            by_topic = sweep.resample_round(band, 0, handles, by_topic, priors, key, number)
            tables = tf.stack([table.read()[:256] for table in handles[1:]])
            return number + 1, by_topic, kept.write(number, tables)

        *_, kept = tf.while_loop(lambda number, *_: number < SWEEPS, step, (0, by_topic, kept))
        return kept.stack()

    tables, times = np.unique(run(layout.bands[0], by_topic).numpy(), axis=0, return_counts=True)
    shares = {}
    for (by_term, by_document), count in zip(tables, times, strict=True):
        whole = [
            (tf.constant(np.pad(start, (0, table[0].shape[0] - 256))),)
            for start, table in ((by_term, state.by_term), (by_document, state.by_document))
        ]
        seen = state._replace(by_term=whole[0], by_document=whole[1])
        weight = layout.term_weights[0]
        by_term = layout.topic_terms(seen.by_term).matrix().toarray() * layout.unit / weight
        by_document = layout.document_topics(seen).toarray() / weight
        shares[tuple(np.rint(t).astype(int).tobytes() for t in (by_term, by_document))] = (
            count / SWEEPS
        )
    return shares


def distance(problem):
    """Total variation from the posterior, in units of what independent draws would leave."""
    expected, seen = posterior(problem), visits(problem)
    gap = sum(abs(expected.get(key, 0) - seen.get(key, 0)) for key in {*expected, *seen})
    return gap / sum(np.sqrt(2 * p * (1 - p) / (np.pi * SWEEPS)) for p in expected.values())


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.slow if number else ())
        for number, name in enumerate(PROBLEMS)
    ],
)
def test_frequencies_match_the_posterior(name):
    assert distance(PROBLEMS[name]) < 2


@pytest.mark.parametrize(
    ("name", "module", "forgotten"),
    [("listed", listed_draw, "by_topic"), ("open, seeded", open_draw, "by_document")],
)
@pytest.mark.slow
def test_a_wrong_conditional_fails(name, module, forgotten, monkeypatch):
    def keeps_own_count(own, gathered, priors):
        wrong = gathered._replace(
            **{forgotten: tf.cast(getattr(gathered, forgotten), own.dtype) + own}
        )
        return primitives.conditional_without(own, wrong, priors)

    monkeypatch.setattr(module, "conditional_without", keeps_own_count)
    assert distance(PROBLEMS[name]) > 2


def test_waiting_times_are_exact_logarithms():
    key = tf.constant([5, 6], tf.uint32)
    uniforms = primitives.uniforms(100_000, key).numpy().astype(np.float64)
    waits = primitives.negative_log(uniforms.astype(np.float32))
    np.testing.assert_allclose(waits, -np.log(uniforms), rtol=1e-6)
    assert np.abs(np.sort(uniforms) - np.linspace(0, 1, 100_000)).max() < 0.006
