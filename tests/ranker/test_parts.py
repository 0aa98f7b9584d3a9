from collections import Counter
from itertools import chain, pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse
from scipy.special import expit
from sklearn.preprocessing import normalize

from tftm.arrays import largest_in_rows
from tftm.data.documents import Documents
from tftm.data.splits import N_FOLDS, assign_folds
from tftm.ranker.config import DEFAULT_CONFIG as CONFIG
from tftm.ranker.decision import DecisionRule, TextEvidence, count_labels
from tftm.ranker.network import fit_networks, gradients
from tftm.ranker.ngrams import (
    NgramCounter,
    NgramParams,
    common_pairs,
    has_word_order,
    share_among_tokens,
)
from tftm.ranker.solvers import svm
from tftm.ranker.thresholds import RankedTexts, fit_decision_rule
from tftm.runtime.unpublished import add_product, add_transposed_product
from tftm.tensors.bags import Tokens


def documents_of(rows):
    return Documents.of_lengths(np.fromiter(chain(*rows), np.int32), list(map(len, rows)))


def test_the_solver_reaches_the_optimum_of_the_primal():
    generator = np.random.default_rng(0)
    values = normalize(generator.random((300, 80)) * (generator.random((300, 80)) < 0.08))
    truth = values[:, :2] + generator.normal(0, 0.1, (300, 2)) > 0.2
    weights, intercepts = svm.solve(
        sparse.csr_array(values, dtype="float32"), truth, generator, CONFIG, CONFIG.svm_steps
    )

    def loss(point, signs):
        slack = np.maximum(1 - signs * (values @ point[1:] + 0.1 * point[0] - 1), 0)
        return point @ point / 2 + 0.6 * slack @ slack

    for label, signs in enumerate(2 * truth.T - 1):
        best = optimize.minimize(loss, np.zeros(81), (signs,), method="L-BFGS-B").fun
        found = np.append((intercepts[label] + 1) / 0.1, weights[:, label])
        assert loss(found, signs) == pytest.approx(best, rel=0.02)


def test_many_labels_train_on_their_positives_and_a_shortlist():
    size, generator = 4000, np.random.default_rng(0)
    truth = sparse.csr_array((np.ones(size), (np.arange(size), np.arange(size) % 1000)))
    seen = []
    for labels, rows in svm.label_clusters(
        truth, truth, sparse.eye_array(1000).tocsr(), generator, CONFIG
    ):
        assert truth[rows][:, labels].sum() == 4 * len(labels)
        assert 4 * len(labels) < len(rows) < size / 4
        seen += labels.tolist()
    assert sorted(seen) == list(range(1000))


def test_products_add_in_place():
    generator = np.random.default_rng(0)
    matrix = sparse.random_array((9, 7), density=0.4, format="csr", dtype="float32", rng=generator)
    by_row, by_column = (generator.random((size, 3), np.float32) for size in (4, 7))
    expected = by_row + matrix[2:6] @ by_column
    add_product(by_row, matrix, slice(2, 6), by_column)
    np.testing.assert_allclose(by_row, expected, rtol=1e-5)
    expected = by_column + matrix[2:6].T @ by_row
    add_transposed_product(by_column, matrix, slice(2, 6), by_row)
    np.testing.assert_allclose(by_column, expected, rtol=1e-5)


def test_of_equal_entries_a_rows_first_stay():
    matrix = sparse.csr_array(
        np.array([[2, 2, 3, 2], [0, 0, 0, 0], [1, 1, 0, 0], [4, 4, 4, 4]], "f")
    )
    expected = [[2, 0, 3, 0], [0, 0, 0, 0], [1, 1, 0, 0], [4, 4, 0, 0]]
    assert largest_in_rows(matrix, 2).toarray().tolist() == expected


def test_largest_in_rows():
    matrix = sparse.csr_array([[1.0, 3, 2], [5, 0, 4]])
    assert largest_in_rows(matrix, np.array([2, 1])).toarray().tolist() == [[0, 3, 2], [5, 0, 0]]


@given(st.lists(st.lists(st.integers(-1, 2), max_size=6), min_size=1, max_size=4))
def test_ngrams_are_terms_and_known_pairs_within_a_text(rows):
    pairs, documents = {(0, 1): 3, (2, 2): 4}, documents_of(rows)
    ngrams = NgramCounter(NgramParams(3, np.array([0 * 3 + 1, 2 * 3 + 2]), True))
    tokens = Tokens.of_offsets(documents.terms, documents.offsets)
    bags, _ = ngrams.count(tokens)
    expected = Counter(
        (text, unit)
        for text, row in enumerate(rows)
        for unit in row + [pairs.get(pair, -1) for pair in pairwise(row)]
        if unit >= 0
    )
    assert {
        (text, unit): n for text, unit, n in zip(*map(np.array, bags[:3]), strict=True)
    } == expected
    shared = share_among_tokens(bags.value[:, None], bags, tokens)
    assert shared.numpy().sum() == pytest.approx(expected.total())


def test_a_pair_must_occur_in_several_texts():
    common = [[0, 1, other] for other in range(4, 8)]
    rare = [[2, 3] * 9 + [other] for other in range(4, 7)]
    assert common_pairs(documents_of([*common, *rare, *rare]), 8, CONFIG).tolist() == [1]


def test_sorted_word_lists_have_no_word_order():
    rows = np.random.default_rng(0).integers(50, size=(100, 20))
    assert has_word_order(documents_of(rows.tolist()))
    assert not has_word_order(documents_of(np.sort(rows).tolist()))


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20)), min_size=1, max_size=15))
def test_copies_and_groups_share_a_fold(rows):
    prints, groups = np.array(rows).T
    truth = sparse.csr_array(np.eye(3)[prints % 3])
    folds = assign_folds(prints, np.random.default_rng(0), groups=groups, truth=truth)
    tied = (prints[:, None] == prints) | (groups[:, None] == groups)
    assert (folds[:, None] == folds)[tied].all()
    assert set(folds) == set(range(folds.max() + 1))


def test_folds_share_out_each_label():
    label = np.arange(8 * N_FOLDS) % 8
    rows = np.arange(len(label))
    folds = assign_folds(rows, np.random.default_rng(0), truth=sparse.csr_array(np.eye(8)[label]))
    assert len(set(zip(label, folds, strict=True))) == len(label)


def test_the_network_recovers_true_probabilities_from_its_own_examples_alone():
    generator = np.random.default_rng(0)
    features = {f"constant {number}": np.zeros((4000, 8), np.float32) for number in range(15)}
    features["x"] = generator.normal(size=(4000, 8)).astype(np.float32)
    chances = expit(2 * np.abs(features["x"]) - 3)
    truth, own = generator.random(chances.shape) < chances, np.indices(chances.shape)[0] < 3000
    truth[~own] = True
    plan = SimpleNamespace(
        config=CONFIG, rng=lambda _: generator, network_steps=600, network_penalty=10
    )
    [network] = fit_networks(features, np.ones(truth.shape), truth, [own], plan)
    # Features go by name, so their order does not matter.
    by_name = {name: tf.constant(features[name], tf.float64) for name in reversed(features)}
    found = expit(1 + network.correction(by_name))
    assert np.abs(found - chances).mean() < 0.015


def test_the_gradients_are_tensorflows():
    generator = np.random.default_rng(0)
    shapes = [(5, 4), (9, 3), (9,), (9,)]
    weights, inputs, prior, counted = (generator.normal(size=(2, *shape)) for shape in shapes)
    truth = (generator.random((2, 9)) < 0.5) * 1.0
    variable = tf.Variable(weights)
    with tf.GradientTape() as tape:
        sums = tf.matmul(inputs, variable[..., :-1], transpose_b=True)
        hidden = tf.linalg.matvec(tf.nn.relu(sums[..., :-1]), variable[:, :-1, -1])
        log_odds = prior + hidden + sums[..., -1] * weights[:, -1:, -1]
        loss = counted * tf.nn.sigmoid_cross_entropy_with_logits(truth, log_odds)
    found = gradients(weights, inputs, prior, truth, counted)
    np.testing.assert_allclose(found, tape.gradient(loss, variable), rtol=1e-9)


def test_the_threshold_falls_between_right_and_wrong_labels():
    right = np.arange(3) < (np.arange(900) % 3)[:, None]
    labels = np.broadcast_to(np.arange(3), right.shape)
    ranked = RankedTexts(labels, np.where(right, 0.2, 0.13), sparse.csr_array(right), right.any(1))
    rule = fit_decision_rule(ranked, right.sum(1), CONFIG)
    assert 0.13 < rule.threshold <= 0.2
    assert (rule.min_labels, rule.max_labels) == (0, 2)


@pytest.mark.parametrize(
    ("probabilities", "has_content_words", "typicality", "best_score", "expected"),
    [
        pytest.param([0.9, 0.8, 0.7], True, 1.0, 0.9, 2, id="no more than max_labels"),
        pytest.param([0.3, 0.2, 0.1], True, 1.0, 0.3, 1, id="the best below the threshold"),
        pytest.param([0.05, 0.02, 0.01], True, 1.0, 0.05, 0, id="too improbable"),
        pytest.param([0.3, 0.2, 0.1], False, 1.0, 0.3, 0, id="stop words alone"),
        pytest.param([0.3, 0.2, 0.1], True, 0.4, 0.3, 0, id="out of distribution"),
        pytest.param([0.3, 0.2, 0.1], True, 1.0, 0.9, 0, id="the best is excluded"),
        pytest.param([0.6, 0.2, 0.1], False, 0.4, 0.6, 1, id="the threshold overrules all"),
    ],
)
def test_when_the_model_abstains(
    probabilities, has_content_words, typicality, best_score, expected
):
    rule, scores = DecisionRule(0.5, 1, 2, abstain_below=0.1), tf.constant([probabilities])
    evidence = TextEvidence(*map(tf.constant, ([has_content_words], [typicality], [[best_score]])))
    assert count_labels(rule, scores, scores, evidence).numpy().tolist() == [expected]
