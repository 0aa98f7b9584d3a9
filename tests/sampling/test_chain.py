import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from tftm.data.label_space import LabelSpace
from tftm.errors import UserError
from tftm.inference.topic_scorers import Calibration, CosineScorer
from tftm.runtime.threads import using_cores
from tftm.sampling import blocks, compiling
from tftm.sampling.chain import Chain, lay_out
from tftm.sampling.open_layout import OpenLayout
from tftm.sampling.problem import Problem
from tftm.sampling.sweep import joined
from tftm.settings.schedule import Schedule
from tftm.tensors.bags import Tokens
from tftm.topics.topic_model import Topics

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
    by_term = np.split(layout.fixed.copy(), layout.n_bands)
    by_document = [np.zeros_like(table) for table in state.by_document]
    priors = layout.priors(0.1, 0.01)[0]
    for own, round_ in np.ndindex(layout.n_bands, layout.n_bands):
        band = layout.bands[own]
        for number in band.order[slice(*band.bounds(round_))]:
            block = band.block(number)
            places = block.places(tf.cast(state.assignments[own][number], tf.int32), priors)
            np.add.at(by_term[own ^ round_], places.by_term, block.weight.numpy())
            np.add.at(by_document[own], places.by_document, block.weight.numpy())
    return by_term, by_document, layout.topic_totals(np.concatenate(by_term))


def problem_of(kind, n_documents):
    counts, uses = planted(n_documents)
    weights = np.geomspace(0.001, 200, counts.shape[1]) if kind == "cf" else None
    return Problem(counts, N_TOPICS, None if kind == "open" else uses, 0.1, 0.01, weights)


@pytest.mark.parametrize(
    ("kind", "n_documents", "n_shards", "n_sweeps"),
    [("listed", 1500, 4, 3), ("open", 1500, 2, 5), ("cf", 60, 1, 1000)],
)
def test_counts_equal_a_recount(kind, n_documents, n_shards, n_sweeps):
    problem = problem_of(kind, n_documents)
    layout = lay_out(problem, like={"shards": n_shards})
    chain = Chain(layout, Schedule(n_sweeps, 1, 1), [0], readings=False)
    estimate = chain.run().counts
    for kept, counted in zip(chain.state[1:], recount(layout, chain.state), strict=True):
        np.testing.assert_array_equal(tf.convert_to_tensor(kept), counted)
    expected = problem.counts.sum(0) * (1 if kind != "cf" else problem.term_weights)
    np.testing.assert_allclose(estimate.matrix().sum(1), expected, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "n_shards", "machines"), [("listed", 16, (1, 3, 16)), ("open", 8, (2, 8))]
)
def test_any_number_of_cores_draws_and_resumes_one_chain(kind, n_shards, machines, monkeypatch):
    problem = problem_of(kind, 600)
    if kind == "listed":
        problem = problem._replace(alpha=np.linspace(0.1, 2, problem.candidates.nnz))
    results, halfway = [], None
    for cores in machines:
        monkeypatch.setattr("joblib.cpu_count", lambda cores=cores: cores)
        layout = lay_out(problem, like={"shards": n_shards})
        assert cores / 2 < layout.n_bands <= cores
        first_half = Chain(layout, Schedule(2, 2, 1), [0])
        first_half.run()
        chain = Chain(layout, Schedule(2, 4, 1), [0])
        chain._restore(halfway or first_half._snapshot())  # the last machine's, if there is one
        halfway = first_half._snapshot()
        counts, record = chain.run()
        results.append((joined(chain.state.by_document), counts.matrix().toarray(), record.curve))
        np.testing.assert_equal(results[-1], results[0])


def test_bands_wait_their_turn_where_cores_are_fewer(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    layout = lay_out(problem_of("open", 600), like={"shards": 16})
    key = tf.constant([1, 2], tf.uint32)
    state = layout.state_of(
        np.zeros((16 * layout.sizes["blocks"], layout.sizes["block"]), np.int16),
        layout.fixed, layout._empty_documents().ravel(), layout.topic_totals(layout.fixed),
    )  # fmt: skip

    def calls_and_waits(cores):
        with using_cores(cores):
            traced = tf.function(lambda: layout.sweep(state, 0.1, 0.01, key, 0, 1), autograph=False)
            functions = traced.get_concrete_function().graph.as_graph_def().library.function
        [body] = [part for part in functions if part.signature.name.startswith("while_body")
                  and any("PartitionedCall" in node.op for node in part.node_def)]  # fmt: skip
        calls = [node for node in body.node_def if "PartitionedCall" in node.op]
        waits = [any(name.startswith("^") for name in node.input) for node in calls]
        return len(calls), sum(waits)

    # 256 cells are four calls to trace, and a call that waits for none may take a core.
    assert [calls_and_waits(cores) for cores in (1, 2, 4)] == [(4, 3), (4, 2), (4, 0)]


def test_shards_grow_with_the_corpus(monkeypatch):
    monkeypatch.setattr(OpenLayout, "work_for_shards", (1000, 2000, 4000, 8000))
    sizes = (20, 40, 80, 160, 320, 640)
    assert [lay_out(problem_of("open", size)).n_shards for size in sizes] == [1, 2, 4, 8, 16, 16]


def test_parts_get_equal_work_from_zipf_distributed_terms():
    work = np.random.default_rng(0).permutation(100_000 // np.arange(2, 20_000))
    parts = blocks.parts_of_terms(work, 8)
    assert np.bincount(parts, work).max() < 1.01 * work.sum() / 8
    assert np.bincount(parts).max() < 1.05 * len(work) / 8


def test_a_token_may_have_more_candidates_than_a_usual_block_holds():
    counts = sparse.csr_array([[30, 20], [5, 0]])
    uses = sparse.csr_array(np.arange(700) < np.array([[700], [2]]))
    estimate = Chain(lay_out(Problem(counts, 700, uses, 1.0, 1.0)), Schedule(2, 1, 1), [0]).run()
    assert estimate.counts.matrix().sum(1).tolist() == [35, 20]
    assert estimate.counts.topic.numpy().max() > 512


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
    key = tf.constant([1, 2], tf.uint32)
    state = layout.start(key)
    labels = LabelSpace.of_topics(list("abcd"))

    @tf.function(autograph=False)
    def everything(terms, offsets):
        layout.sweep(state, 0.1, 0.01, key, 1, 1)
        topic_terms = layout.topic_terms(state.by_term)
        scorer = CosineScorer(
            Calibration(), Topics(topic_terms, 0.1, 0.01, ("tfitf", 50, 0.001)), labels
        )
        return scorer.scores(Tokens.of_offsets(terms, offsets))

    given = (tf.constant([0, 1, 2, 50, 51]), tf.constant([0, 3, 5]))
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


def test_small_problems_share_one_compilation(monkeypatch):
    def fit(n_documents, n_labels, most_labels, length):
        rng = np.random.default_rng(0)
        counts = sparse.csr_array(rng.multinomial(length, np.full(900, 1 / 900), n_documents))
        uses = rng.random((n_documents, n_labels)).argsort(1)
        uses = sparse.csr_array(uses < rng.integers(1, most_labels + 1, (n_documents, 1)))
        layout = lay_out(Problem(counts, n_labels, uses, 0.1, 0.01))
        Chain(layout, Schedule(2, 1, 1), [0]).run()
        return tf.nest.map_structure(lambda array: (array.shape, array.dtype), layout.bands)

    shapes = fit(20, 3, 2, 10)
    monkeypatch.setattr(tf, "function", None)  # nothing more is traced
    for size in [(500, 46, 3, 30), (537, 300, 6, 60), (2000, 10, 2, 80), (500, 9, 1, 30)]:
        assert fit(*size) == shapes


def test_nothing_is_compiled_where_nothing_is_drawn(monkeypatch):
    monkeypatch.setattr("tftm.sampling.layout.run_sweeps", None)
    monkeypatch.setattr("tftm.sampling.layout.log_mass", None)
    counts = sparse.csr_array([[3, 1], [0, 2]])
    layout = lay_out(Problem(counts, 2, sparse.eye_array(2, format="csr"), 0.1, 0.01))
    estimate = Chain(layout, Schedule(None, 2, 1), [0]).run().counts
    assert estimate.matrix().toarray().tolist() == [[3, 0], [1, 2]]


def test_only_the_latest_traces_are_kept(monkeypatch):
    monkeypatch.setattr(compiling, "TRACES_KEPT", 2)
    traced = []
    doubled = compiling.per_shape()(lambda values: traced.append(values.shape[0]) or 2 * values)
    for size in (1, 2, 1, 3, 2, 1):
        assert doubled(tf.ones(size)).numpy().sum() == 2 * size
    assert traced == [1, 2, 3, 1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["listed", "open"])
def test_shards_and_parts_may_be_empty(kind):
    counts, uses = sparse.csr_array([[900, 0, 3], [0, 0, 0], [1, 0, 0]]), np.ones((3, 2))
    candidates = sparse.csr_array(uses) if kind == "listed" else None
    layout = lay_out(Problem(counts, 2, candidates, 0.1, 0.01), like={"shards": 8})
    estimate, record = Chain(layout, Schedule(2, 1, 1), [0]).run()
    assert estimate.matrix().sum(1).tolist() == [901, 0, 3]
    assert 1 < record.curve[-1][1] < 2
