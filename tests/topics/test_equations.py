from math import log, sqrt

import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

import tftm
from tftm.data.label_space import LabelSpace
from tftm.inference.topic_scorers import Calibration, CosineScorer
from tftm.sampling.problem import TopicTerms
from tftm.tensors import term_table as tables
from tftm.tensors.bags import Bags, Tokens
from tftm.topics.proportions import Dependencies, ProportionEstimator
from tftm.topics.topic_model import Topics
from tftm.topics.weighting import phi, phi_prime, tfitf_weight

# [topics, terms]. The third topic is empty.
SN = np.array([[3, 1, 0], [0, 2, 4], [0, 0, 0]])
PHI = np.array([[3.5 / 5.5, 1.5 / 5.5, 0.5 / 5.5], [0.5 / 7.5, 2.5 / 7.5, 4.5 / 7.5], [1 / 3] * 3])
WEIGHT = 0.1 + 2 * np.array(
    [[3 / 4 * log(3), 1 / 4 * log(3 / 2), 0], [0, 2 / 6 * log(3 / 2), 4 / 6 * log(3)], [0, 0, 0]]
)


@pytest.fixture
def counts():
    return TopicTerms.of_matrix(sparse.csr_array(SN.T))


def dense(counts, matrix):
    return counts.matrix(matrix.above_base(counts)).toarray().T + matrix.base.numpy()[:, None]


def tokens(*texts):
    offsets = np.cumsum([0, *map(len, texts)])
    return Tokens.of_offsets(np.concatenate(texts).astype(np.int32), offsets)


def test_eq_4_6_and_7(counts):
    np.testing.assert_allclose(dense(counts, phi(counts, 0.5)), PHI, rtol=1e-6)
    np.testing.assert_allclose(dense(counts, tfitf_weight(counts, 2, 0.1)), WEIGHT, rtol=1e-6)
    forms = {
        "none": PHI,
        "tfitf": WEIGHT * PHI,
        "tfitf-sqrt": np.sqrt(WEIGHT * PHI),
        "tfitf-weight": WEIGHT,
    }
    for name, expected in forms.items():
        actual = dense(counts, phi_prime(counts, name, 0.5, 2, 0.1))
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_the_entropy_form(counts):
    # The second term's frequencies, 1/4 and 1/3, are 3/7 and 4/7 of their sum.
    itf = log(3) + 3 / 7 * log(3 / 7) + 4 / 7 * log(4 / 7)
    expected = 0.1 + 2 * np.array([0.75**0.75 * log(3), 0.25**0.75 * itf, 0])
    actual = dense(counts, phi_prime(counts, "tfitf-entropy", 0.5, 2, 0.1))
    np.testing.assert_allclose(actual[0], expected, rtol=1e-5)


def test_cosine_and_its_evidence(counts):
    scorer = CosineScorer(
        Calibration(), Topics(counts, 1, 0.5, ("tfitf", 2, 0.1)), LabelSpace.of_topics(list("abc"))
    )
    batch = tokens([0, -1, 2, 0, 7], [], [-1])
    expected = [(2 * a + c) / sqrt(5 * (a * a + b * b + c * c)) for a, b, c in WEIGHT * PHI]
    np.testing.assert_allclose(scorer.scores(batch), [expected, [0] * 3, [0] * 3], rtol=1e-5)
    evidence = scorer.token_evidence(batch, tf.constant([[1, 0]] * 3)).numpy()
    np.testing.assert_allclose(evidence[:5].sum(0), [expected[1], expected[0]], rtol=1e-5)
    assert not evidence[[1, 4, 5]].any()


def test_perplexity_by_completion(counts):
    # A huge prior fixes θ at a third each, so the second and fourth words have Φ's column means.
    sums, scored = ProportionEstimator(counts, 0.5, 1e7).completion(tokens([0, 1, -1, 1, 2], [2]))
    np.testing.assert_allclose(sums, [np.log(PHI[:, 1:].mean(0)).sum(), 0], rtol=1e-5)
    assert scored.numpy().tolist() == [2, 0]


def test_dependencies_lift_a_label_that_goes_with_a_likely_one(counts):
    psi = np.array([[[0.5, 0.0, 0.5], [0.0, 1.0, 0.0]]], np.float32)
    bags = Bags.of_tokens(tokens([0] * 10, [2] * 10), 3)
    _, prior = ProportionEstimator(counts, 0.5, 0.1, Dependencies(psi, 10.0, 1.0)).infer(bags)
    np.testing.assert_allclose(prior.numpy().sum(1), 10.3, rtol=1e-5)
    assert prior[0, 2] > 3 * prior[1, 2]


def test_a_table_multiplies_alike_with_dense_and_sparse_rows(monkeypatch):
    monkeypatch.setattr(tables, "_ALL_DENSE_BELOW", 0)
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(30, 200)) * (rng.random((30, 200)) < np.linspace(0, 0.2, 30)[:, None])
    table = tables.TermTable.of_matrix(sparse.csr_array(matrix))
    texts = [rng.integers(30, size=length) for length in (40, 0, 3)]
    expected = [matrix[text].sum(0) for text in texts]
    np.testing.assert_allclose(
        table.product(Bags.of_tokens(tokens(*texts), 30)), expected, atol=1e-5
    )
    bags = Bags.of_tokens(tokens(*texts), 30)
    columns = np.tile(np.arange(200, dtype=np.int32), (3, 1))
    np.testing.assert_allclose(table.entries(bags, columns), matrix[bags.term], atol=1e-6)
    np.testing.assert_allclose(table.rows(tf.range(30)), matrix, atol=1e-6)


@pytest.mark.slow
def test_phi_prime_is_finite_with_thousands_of_rare_labels(shared_corpus):
    texts, labels = shared_corpus("kirjasto_fi")
    paper = {"alpha": 0.001, "beta": 0.001, "term_weighting": "tfitf", "scorer": "cosine"}
    model = tftm.LabeledLDA(**paper, sweeps=4).fit(texts, labels)
    assert np.isfinite(model.fitted_.top_terms(10**6, None, 1).weights).all()
    scores = model.decision_function(texts[:50])
    assert np.isfinite(scores).all() and (scores > 0).all()
