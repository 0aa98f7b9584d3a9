import json

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics

from tftm.metrics.label_metrics import calibration, label_figures, r_precision


def table(rows, columns):
    return sparse.csr_array([[int(label in row) for label in range(columns)] for row in rows])


def test_the_papers_example_scores_two_thirds():
    grain, sugar, rice, money = range(4)
    truth = table([{grain, sugar, rice}], 4)
    assert r_precision(truth, np.array([[sugar, money, rice, grain]])) == pytest.approx(2 / 3)


def test_r_precision_leaves_out_unlabelled_texts_and_counts_padding_as_a_miss():
    truth = table([{0}, set(), {1, 2}], 3)
    assert r_precision(truth, np.array([[0, 1], [0, 1], [1, -1]])) == 0.75


def test_a_stored_zero_is_no_label_and_the_input_is_untouched():
    truth = sparse.csr_matrix(([1, 0], [0, 1], [0, 2]), shape=(1, 2))
    assert r_precision(truth, np.array([[0, -1]])) == 1
    assert truth.nnz == 2


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_figures_match_scikit_learn(dtype):
    random = np.random.default_rng(0)
    truth = random.random((900, 8)) < np.linspace(0.02, 0.6, 8)
    scores = 0.3 * truth + 0.7 * random.random(truth.shape)
    chosen = scores > 0.55
    ranking = np.argsort(-scores, axis=1)
    ranked_scores = np.take_along_axis(scores, ranking, axis=1)
    figures = label_figures(
        sparse.csr_matrix(truth, dtype=dtype),
        ranking,
        sparse.csr_matrix(chosen, dtype=dtype),
        list("abcdefgh"),
        [1, 5, 9, 10, 20, 30, 40, 50],
        ranked_scores,
    )
    expected = {
        "micro_precision": metrics.precision_score(truth, chosen, average="micro"),
        "micro_recall": metrics.recall_score(truth, chosen, average="micro"),
        "micro_f1": metrics.f1_score(truth, chosen, average="micro"),
        "macro_f1": metrics.f1_score(truth, chosen, average="macro"),
    }
    hits = np.take_along_axis(truth, ranking, axis=1)
    labelled = truth.any(axis=1)
    for k in (1, 3, 5):
        expected[f"ndcg_at_{k}"] = metrics.ndcg_score(truth[labelled], scores[labelled], k=k)
        expected[f"precision_at_{k}"] = hits[labelled, :k].mean()
    expected["brier_score"] = metrics.brier_score_loss(
        hits[:, :5].ravel(), ranked_scores[:, :5].ravel()
    )
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    by_label = metrics.precision_recall_fscore_support(truth, chosen, average=None)
    for name, values in zip(["precision", "recall", "f1", "support"], by_label, strict=True):
        assert [row[name] for row in figures["by_label"]] == pytest.approx(values)
    for part, columns in [("rare", slice(3)), ("frequent", slice(3, None))]:
        f1 = metrics.f1_score(truth[:, columns], chosen[:, columns], average="micro")
        assert figures[part]["micro_f1"] == pytest.approx(f1)
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures


def test_unseen_labels_are_misses_and_unused_labels_stay_out_of_macro_f1():
    truth = table([{0, 2}, {0}], 3)
    ranking = np.array([[0, 1], [0, 1]])
    figures = label_figures(truth, ranking, table([{0}, {0}], 2), ["a", "unused", "new"], [20, 1])
    assert figures["unseen_labels"] == {"new": 1}
    assert figures["r_precision"] == 0.75
    assert figures["micro_recall"] == pytest.approx(2 / 3)
    assert figures["macro_f1"] == 0.5
    assert figures["precision_at_5"] == pytest.approx(0.2)
    assert (figures["rare"]["labels"], figures["frequent"]["labels"]) == (1, 1)


def test_a_confusion_is_a_wrong_label_in_place_of_a_missed_one():
    truth = table([{0}, {0}, {0}, {0, 1}, {1}], 3)
    chosen = table([{2}, {2}, {1}, {1}, {1, 2}], 3)
    figures = label_figures(truth, np.full((5, 1), -1), chosen, list("abc"), [1, 1, 1])
    assert [row["confused_with"] for row in figures["by_label"]] == [
        [{"label": "c", "count": 2}, {"label": "b", "count": 1}],
        [],
        [],
    ]


def test_calibration_by_hand():
    truth = table([{0}, {1}], 2)
    figures = calibration(truth, np.array([[0, 1], [0, -1]]), np.array([[1, 0.25], [0.9, 0.7]]))
    # The top bin holds 1 and 0.9 with one hit; 0.25 is a miss in a bin of its own.
    assert figures["expected_calibration_error"] == pytest.approx((0.9 + 0.25) / 3)
    assert figures["brier_score"] == pytest.approx((0.81 + 0.0625) / 3)


@pytest.mark.parametrize("texts", [0, 2])
def test_nothing_to_score_gives_finite_figures(texts):
    empty = sparse.csr_array((texts, 2))
    ranking = np.full((texts, 5), -1)
    figures = label_figures(empty, ranking, empty, ["a", "b"], [1, 1], np.zeros((texts, 5)))
    json.dumps(figures, allow_nan=False)
    assert figures["r_precision"] == figures["macro_f1"] == figures["brier_score"] == 0


def test_a_table_too_large_to_be_dense():
    texts, labels = 200_000, 30_000
    ranking = (np.arange(texts) % labels)[:, None]
    truth = sparse.csr_array((np.ones(texts), ranking[:, 0], np.arange(texts + 1)))
    figures = label_figures(truth, ranking, truth, list(map(str, range(labels))), np.ones(labels))
    assert figures["r_precision"] == figures["macro_f1"] == 1
