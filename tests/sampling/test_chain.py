import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from tftm.core.label_space import LabelSpace
from tftm.core.schedule import Schedule
from tftm.errors import UserError
from tftm.sampling import primitives
from tftm.sampling.chain import Chain, lay_out
from tftm.sampling.problem import Problem
from tftm.sampling.sweep import sweep
from tftm.scoring.bags import Tokens
from tftm.scoring.cosine import CosineScorer
from tftm.scoring.scorer import Learned
from tftm.scoring.topics import Topics

N_TOPICS, TERMS_EACH = 4, 15


def planted(n_documents, length=40):
    """Each document mixes one to three topics, and each topic has its own terms."""
    rng = np.random.default_rng(0)
    uses = np.zeros((n_documents, N_TOPICS), int)
    for row in uses:
        row[rng.choice(N_TOPICS, rng.integers(1, 4), replace=False)] = 1
    chances = np.repeat(uses, TERMS_EACH, 1) / (uses.sum(1, keepdims=True) * TERMS_EACH)
    return sparse.csr_array(rng.multinomial(length, chances)), sparse.csr_array(uses)


def recount(layout, state):
    """The three tables, from the assignments alone."""
    by_term = [part.copy() for part in layout.fixed]
    by_document = [np.zeros_like(table) for table in state.by_document]
    for shard, part in np.ndindex(layout.n_shards, layout.n_shards):
        cell = layout.cells[shard][part]
        for number in range(int(cell.n_blocks)):
            block = type(cell.blocks)(*(column[number] for column in cell.blocks))
            assigned = tf.cast(state.assignments[shard][part][number], tf.int32)
            places = block.places(assigned, state.counts(shard, part))
            np.add.at(by_term[part], places.by_term, block.weight.numpy())
            np.add.at(by_document[shard], places.by_document, block.weight.numpy())
    return by_term, by_document, layout.topic_totals(np.stack(by_term))


@pytest.mark.parametrize(
    ("kind", "n_documents", "n_sweeps"),
    [("listed", 1500, 5), ("open", 1500, 5), ("listed", 3000, 2), ("cf", 60, 1000)],
)
def test_counts_equal_a_recount(kind, n_documents, n_sweeps, monkeypatch):
    monkeypatch.setattr("tftm.sampling.layout._WORK_FOR_4_SHARDS", 200_000)
    counts, uses = planted(n_documents)
    weights = np.geomspace(0.001, 200, counts.shape[1]) if kind == "cf" else None
    layout = lay_out(
        Problem(counts, N_TOPICS, None if kind == "open" else uses, 0.1, 0.01, weights)
    )
    assert layout.n_shards == {60: 1, 1500: 2, 3000: 4}[n_documents]
    chain = Chain(layout, Schedule(n_sweeps, 1, 1), [0], readings=False)
    estimate = chain.run().counts
    for kept, counted in zip(chain.state[1:], recount(layout, chain.state), strict=True):
        np.testing.assert_array_equal(kept, counted)
    expected = counts.sum(0) * (1 if weights is None else weights)
    np.testing.assert_allclose(estimate.matrix().sum(1), expected, rtol=1e-3)


@pytest.mark.parametrize("kind", ["listed", "open"])
def test_planted_topics_are_recovered_and_perplexity_is_eq_5(kind):
    counts, uses = planted(1500)
    layout = lay_out(Problem(counts, N_TOPICS, None if kind == "open" else uses, 0.1, 0.01))
    chain = Chain(layout, Schedule(None, 1, 1), [0])
    estimate, record = chain.run()
    by_term = estimate.matrix().toarray()
    shares = by_term.reshape(N_TOPICS, TERMS_EACH, N_TOPICS).sum(1) / by_term.sum(0)
    assert (shares.max(1) > 0.97).all()
    assert kind == "open" or (shares.argmax(1) == range(N_TOPICS)).all()
    assert 40 <= record.sweep < 300  # it stopped by itself

    allowed = np.ones(uses.shape) if kind == "open" else uses.toarray()
    theta = (layout.document_topics(chain.state).toarray() + 0.1) * allowed
    phi = (by_term + 0.01) / (by_term + 0.01).sum(0)
    chances = theta / theta.sum(1, keepdims=True) @ phi.T
    expected = np.exp(-(counts.toarray() * np.log(chances)).sum() / counts.sum())
    assert record.curve[-1][1] == pytest.approx(expected, rel=1e-5)


def test_priors_are_learned():
    rng = np.random.default_rng(0)
    alpha = np.array([0.1, 0.2, 0.4, 0.8])
    chances = np.repeat(rng.dirichlet(alpha, 1500), TERMS_EACH, 1) / TERMS_EACH
    counts = sparse.csr_array(rng.multinomial(40, chances))
    layout = lay_out(Problem(counts, N_TOPICS, None, np.full(N_TOPICS, 0.3), 1.0))
    record = Chain(layout, Schedule(200, 1, 1), [0], learn_priors=True).run().record
    np.testing.assert_allclose(np.sort(record.alpha), alpha, rtol=0.25)
    assert record.beta < 0.3  # each topic uses a quarter of the terms


def test_one_graph_runs_sweep_counts_phi_prime_and_cosine():
    counts, uses = planted(60)
    layout = lay_out(Problem(counts, N_TOPICS, uses, 0.1, 0.01))
    key, priors = tf.constant([1, 2], tf.uint32), layout.priors(0.1, 0.01)
    labels = LabelSpace.of_topics(list("abcd"))

    @tf.function(autograph=False)
    def everything(state, terms, offsets):
        state = sweep(layout.cells, state, priors, key, tf.constant(1))
        topic_terms = layout.topic_terms(state.by_term)
        scorer = CosineScorer(
            Learned({}, Topics(topic_terms, 0.1, 0.01, ("tfitf", 50, 0.001)), labels)
        )
        return scorer.scores(Tokens.of_offsets(terms, offsets))

    given = (layout.start(key), tf.constant([0, 1, 2, 50, 51]), tf.constant([0, 3, 5]))
    assert everything(*given).numpy().argmax(1).tolist() == [0, 3]
    graph = everything.get_concrete_function(*given).graph.as_graph_def()
    nodes = [*graph.node, *(node for part in graph.library.function for node in part.node_def)]
    assert not [node.op for node in nodes if "PyFunc" in node.op]
    assert any(part.attr["_XlaMustCompile"].b for part in graph.library.function)


@pytest.mark.parametrize(
    ("given", "planned"),
    [
        ((None, None, None, None), (None, 10, 5)),
        ((200, None, None, None), (155, 10, 5)),
        ((200, None, 1, None), (200, 1, 5)),
        ((200, 100, None, None), (110, 10, 10)),
        ((None, 100, 3, 20), (120, 3, 20)),
        ((6, None, None, None), (4, 3, 1)),
        ((0, None, None, None), (0, 1, 1)),
    ],
)
def test_gibbs_settings_make_sense_together(given, planned):
    assert Schedule.plan(*given) == planned


@pytest.mark.parametrize("given", [(10, 20, None, None), (10, None, 5, 5)])
def test_settings_that_cannot_fit_are_refused(given):
    with pytest.raises(UserError, match="too few"):
        Schedule.plan(*given)


def test_corpora_of_growing_size_share_few_shapes():
    def shapes(n_documents):
        counts, uses = planted(n_documents, length=20)
        return tuple(lay_out(Problem(counts, N_TOPICS, uses, 0.1, 0.01)).sizes.items())[2:]

    assert len(set(map(shapes, range(100, 1100, 20)))) <= 3


def test_only_the_latest_traces_are_kept(monkeypatch):
    monkeypatch.setattr(primitives, "TRACES_KEPT", 2)
    traced = []
    doubled = primitives.per_shape()(lambda values: traced.append(values.shape[0]) or 2 * values)
    for size in (1, 2, 1, 3, 2, 1):
        assert doubled(tf.ones(size)).numpy().sum() == 2 * size
    assert traced == [1, 2, 3, 1]
