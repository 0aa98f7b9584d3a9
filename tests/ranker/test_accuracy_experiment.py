import json

import pytest

from experiments import accuracy

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def trial(made_up, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for seed, split in enumerate(["train", "test"]):
        rows = zip(*made_up(120, seed), strict=True)
        lines = [json.dumps({"text": text, "labels": labels}) for text, labels in rows]
        (folder / f"{split}.jsonl").write_text("\n".join(lines))
    return accuracy.Trial(folder, 100, seed=0)


@pytest.mark.parametrize("method", ["ranker", "ranker-no-topics", "svm"])
def test_each_method_learns_an_easy_corpus(trial, method):
    assert len(trial.train) == 100
    assert trial.figures(method)["r_precision"] > 0.95


def test_explanations_are_faithful_and_probabilities_good(trial):
    assert trial.faithfulness() > 0.9
    assert all(float(row[2]) < 0.05 for row in accuracy.calibration_rows([trial]))
