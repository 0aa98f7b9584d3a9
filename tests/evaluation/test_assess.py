import numpy as np
import pytest

import tftm
from tftm.data.targets import read_truth
from tftm.evaluation.cross_validation import predict_unbiased
from tftm.metrics.label_metrics import r_precision
from tftm.report.measures import measure_accuracy

QUICK = {"scorer": "cosine", "sweeps": 10}


@pytest.fixture(scope="module")
def noise():
    """Labels that no honest measure can find in the texts: chance is 0.5."""
    random = np.random.default_rng(0)
    texts = [[f"w{word}" for word in random.integers(1500, size=12)] for _ in range(300)]
    return texts, random.choice(["a", "b"], 300).tolist()


@pytest.fixture(scope="module")
def model(noise):
    return tftm.LabeledLDA(**QUICK).fit(noise[0][:200], noise[1][:200])


def test_training_texts_are_cross_validated(model, noise, caplog):
    texts, labels = (part[:200] for part in noise)
    figures = tftm.evaluate(model, texts, labels)
    assert figures["r_precision"] < 0.65 < 0.95 < model.score(texts, labels)
    assert (figures["basis"], figures["trained_on"]) == ("cross-validation", 200)
    assert "trained on these texts" in caplog.text


def test_a_substantial_overlap_is_left_out(model, noise, caplog):
    figures = tftm.evaluate(model, *noise)
    assert figures["texts"] == 100 and "on the other 100" in caplog.text
    assert figures["r_precision"] == model.score(noise[0][200:], noise[1][200:])


def test_a_few_duplicates_get_only_a_notice(model, noise, caplog):
    assert tftm.evaluate(model, noise[0][197:], noise[1][197:])["texts"] == 103
    assert "3 of the 103" in caplog.text


def test_unbiased_predictions_cover_every_labelled_row(model, noise):
    truth = read_truth([None, *noise[1][1:]], 300, model.fitted_.labels)
    ranked, _, n_folds = predict_unbiased(model.fitted_, noise[0], truth, np.arange(300))
    assert (len(ranked.labels), n_folds) == (299, 5)
    assert r_precision(truth.matrix[:199], ranked.labels[:199]) < 0.65
    assert model.classes_[ranked.labels[199:, 0]].tolist() == model.predict(noise[0][200:]).tolist()


@pytest.mark.parametrize("groups", [None, np.arange(150) // 2], ids=["no groups", "groups"])
@pytest.mark.slow
def test_train_evaluate_cross_validate_and_the_report_show_the_same_metrics(sample, groups):
    texts, labels = sample.texts[:150], sample.labels[:60] + [None] * 90
    model = tftm.LabeledLDA(sweeps=10).fit(texts, labels, groups=groups)
    trained = model.figures_["by_label"]
    assert tftm.evaluate(model, texts, labels, groups=groups)["by_label"] == trained
    assert tftm.cross_validate(model, texts, labels, groups=groups)["by_label"] == trained

    truth = read_truth(labels, len(texts), model.fitted_.labels)
    section = measure_accuracy(model.fitted_, texts, truth, groups, True, True)
    shown = [row["recall"] for row in section.by_label.values()]
    assert shown == [round(row["recall"], 6) for row in trained]
    # The report's likely mistakes rest on the same predictions.
    assert r_precision(truth.matrix, section.rankings.labels) == model.figures_["r_precision"]


@pytest.mark.slow
def test_metrics_from_training_do_not_stand_for_other_groups(ranker, sample):
    texts, labels = [*sample.texts, "good"], [*sample.labels, ["food"]]
    groups = np.arange(len(texts)) // 3
    assert tftm.evaluate(ranker, texts, labels, groups=groups)["basis"] == "cross-validation"


@pytest.mark.slow
def test_duplicates_and_groups_stay_in_one_fold(noise):
    texts, labels = noise[0][:100], noise[1][:100] * 2
    near_copies = texts + [text[1:] for text in texts]

    def measure(texts, groups=None):
        return tftm.cross_validate(tftm.LabeledLDA(**QUICK), texts, labels, 4, groups)[
            "r_precision"
        ]

    assert measure(near_copies) > 0.8
    assert measure(near_copies, [*range(100)] * 2) < 0.65
    assert measure(texts * 2) < 0.65


def test_perplexity_is_held_out_even_for_training_texts(sample):
    model = tftm.LDA(n_topics=8, sweeps=20).fit(sample.texts)
    figures = tftm.evaluate(model, sample.texts)
    assert figures["basis"] == "refit"
    assert figures["perplexity"] > 1.3 * model.perplexity(sample.texts)
    assert -1 <= figures["npmi"] <= 1 and figures["umass"] < 0 < figures["diversity"] <= 1


@pytest.fixture(scope="module")
def ranker(sample):
    return tftm.LabeledLDA(sweeps=10).fit([*sample.texts, "good"], [*sample.labels, ["food"]])


def test_training_texts_are_judged_by_the_labels_that_are_given(ranker, sample):
    texts, labels = [*sample.texts, "good"], [*sample.labels, ["food"]]
    assert tftm.evaluate(ranker, texts[::-1], labels[::-1])["basis"] == "stored out-of-fold"
    shuffled = [labels[row] for row in np.random.default_rng(0).permutation(len(labels))]
    assert tftm.evaluate(ranker, texts, shuffled)["r_precision"] < 0.3


@pytest.mark.parametrize("edit", ["Thanks. {}", "{} Kind regards, a patient", "RE: 4711 zzq {}"])
def test_edited_training_texts_are_not_new(ranker, sample, edit):
    figures = tftm.evaluate(ranker, map(edit.format, sample.texts), sample.labels)
    assert figures["basis"] == "cross-validation"
    assert figures["r_precision"] == pytest.approx(ranker.figures_["r_precision"], abs=0.08)


def test_a_long_training_text_is_known_with_a_word_changed():
    generator = np.random.default_rng(0)
    texts = [[f"w{word}" for word in row] for row in generator.integers(3000, size=(100, 40))]
    model = tftm.LabeledLDA(**QUICK).fit(texts, ["a", "b"] * 50)
    edited = [[*text[:20], "w7", *text[21:]] for text in texts]
    assert tftm.evaluate(model, edited, ["a", "b"] * 50)["trained_on"] >= 95


def test_an_unknown_word_makes_a_short_text_another(ranker):
    figures = tftm.evaluate(ranker, ["good zzq"], [["food"]])
    assert (figures["basis"], figures["trained_on"]) == ("new texts", 0)


@pytest.mark.slow
def test_coherence_is_of_the_held_out_texts_too(noise):
    texts = [
        [f"w{word}" for word in row]
        for row in np.random.default_rng(0).integers(150, size=(200, 10))
    ]
    model = tftm.LDA(n_topics=20, sweeps=40).fit(texts)
    figures = tftm.evaluate(model, texts)
    others = np.random.default_rng(1).integers(150, size=(40, 10))
    fresh = tftm.evaluate(model, [[f"w{word}" for word in row] for row in others])
    assert figures["texts"] == 40 and figures["npmi"] == pytest.approx(fresh["npmi"], abs=0.1)


def test_mistakes_are_named(model, noise):
    with pytest.raises(tftm.UserError, match="300 texts, but labels for 2"):
        tftm.evaluate(model, noise[0], ["a", "b"])
    with pytest.raises(tftm.UserError, match="from 2 up"):
        tftm.cross_validate(model, *noise, folds=1)
    with pytest.raises(tftm.UserError, match="2 groups"):
        tftm.cross_validate(model, *noise, groups=["one"] * 300)
