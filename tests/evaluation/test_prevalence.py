import numpy as np
import pytest
from scipy import sparse, special

from tftm.evaluation.prevalence import error_aggregates, estimate_counts

pytestmark = pytest.mark.filterwarnings("error")
TRAINING_SHARES = np.array([0.1, 0.2, 0.3])


def simulate(random, rows, shares, spill=0.0):
    """Truth, and a middling classifier's probabilities. Label 1 raises label 0's by `spill`."""
    truth = random.random((rows, 3)) < shares
    logits = 3 * truth - 3 + random.normal(0, 1.5, truth.shape)
    logits[:, 0] += spill * (truth[:, 1] & ~truth[:, 0])
    probabilities = special.expit(logits)
    return sparse.csr_array(truth), sparse.csr_array(probabilities * (probabilities > 0.02))


def trials(training_rows, group_rows, shares, spill=0.0):
    """For each of 200 trainings and new groups: true counts, estimates and interval coverage."""
    random = np.random.default_rng(0)
    results = []
    for _ in range(200):
        training = simulate(random, training_rows, TRAINING_SHARES, spill)
        truth, probabilities = simulate(random, group_rows, shares, spill)
        found = estimate_counts(
            error_aggregates(*training, folds=None), probabilities, np.zeros(group_rows, dtype=int)
        )
        counts = truth.sum(axis=0)
        covered = (found.low[0] <= counts) & (counts <= found.high[0])
        results.append((counts, found.estimate[0], covered))
    return np.stack(results, axis=1)


@pytest.mark.parametrize(
    ("training_rows", "group_rows", "shares"),
    [
        (500, 100, TRAINING_SHARES),
        (500, 2000, TRAINING_SHARES),
        (500, 500, [0.6, 0.05, 0.3]),
        (5000, 500, [0.6, 0.05, 0.8]),
    ],
)
def test_intervals_cover_about_nine_times_in_ten(training_rows, group_rows, shares):
    counts, estimates, covered = trials(training_rows, group_rows, shares)
    assert 0.87 < covered.mean() < 0.96
    assert np.abs((estimates - counts).mean(axis=0)).max() < 0.02 * group_rows


def test_a_group_full_of_a_similar_label_does_not_inflate_the_estimate():
    counts, estimates, covered = trials(3000, 1000, [0.1, 0.8, 0.3], spill=1.5)
    # Uncorrected, label 0's count of 100 would come out above 250.
    assert abs((estimates - counts)[:, 0].mean()) < 25
    assert covered[:, 0].mean() > 0.87


def test_labels_that_go_together_rise_together_without_spill():
    def nested(shares):
        kinds = np.repeat([0, 1, 2], shares)  # neither, the broad label alone, both
        truth = np.stack([kinds == 2, kinds >= 1], axis=1)
        scores = np.array([[0, 0], [0.4, 0.9], [0.9, 0.9]])[kinds]
        return sparse.csr_array(truth), sparse.csr_array(scores)

    aggregates = error_aggregates(*nested([1600, 200, 200]), folds=None)
    found = estimate_counts(aggregates, nested([400, 50, 550])[1], np.zeros(1000, dtype=int))
    assert found.estimate[0] == pytest.approx([550, 600], abs=5)


def test_fewer_folds_mean_a_larger_allowance_for_the_final_model():
    training = simulate(np.random.default_rng(0), 500, TRAINING_SHARES)
    same, ten, three = (error_aggregates(*training, folds) for folds in (None, 10, 3))
    for name in ("separation", "positive_error"):
        assert (same[name] < ten[name]).all()
        assert (ten[name] < three[name]).all()


def test_peoples_counts_are_added_and_bounds_are_possible():
    aggregates = error_aggregates(*simulate(np.random.default_rng(0), 500, TRAINING_SHARES), 4)
    probabilities = sparse.csr_array([[1.0, 0, 0.3]] * 20)
    labelled = sparse.csr_matrix([[1, 1, 0, 1], [1, 0, 0, 0], [0, 0, 1, 0]])
    found = estimate_counts(
        aggregates, probabilities, np.zeros(20, dtype=int), labelled, np.array([0, 0, 2])
    )
    assert found.counted.tolist() == [[2, 1, 0], [0, 0, 0], [0, 0, 1]]
    assert found.estimate[0, :2].tolist() == [22, 1]
    assert (found.high[0, 0], found.low[0, 1]) == (22, 1)
    assert found.low[0, 0] < 22
    assert found.high[0, 1] > 1
    for exact in (found.estimate, found.low, found.high):
        assert (exact[1:] == found.counted[1:]).all()


def test_rare_uninformative_absent_and_universal_labels_are_weak():
    rows = np.arange(400)
    truth = np.stack([rows < 100, rows < 5, rows < 200, rows < 0, rows >= 0], axis=1)
    scores = truth.astype(float)
    scores[:, 2] = rows % 2
    aggregates = error_aggregates(sparse.csr_array(truth), sparse.csr_array(scores), folds=4)
    assert all(np.isfinite(values).all() for values in aggregates.values())
    found = estimate_counts(aggregates, sparse.csr_array(scores), np.zeros(400, dtype=int))
    assert found.weak.tolist() == [False, True, True, True, True]
    assert np.isnan(found.estimate[0]).tolist() == found.weak.tolist()
    assert (found.low[0, 1:] == 0).all()
    assert (found.high[0, 1:] == 400).all()
    assert found.low[0, 0] < 100 < found.high[0, 0]


def test_with_every_row_labelled_even_weak_labels_are_exact():
    truth = sparse.csr_array([[1, 0], [1, 1]])
    aggregates = error_aggregates(truth, truth, folds=2)
    nothing = np.zeros(0, dtype=int)
    found = estimate_counts(aggregates, truth[nothing], nothing, truth, np.array([0, 0]))
    assert found.estimate.tolist() == found.low.tolist() == found.high.tolist() == [[2, 1]]
