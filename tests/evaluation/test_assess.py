import numpy as np
import pytest

import tftm
from tftm.evaluation.assess import honest_answers
from tftm.evaluation.labels import r_precision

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


def test_honest_answers_cover_every_labelled_row(model, noise):
    rows, truth, names, ranked, kind = honest_answers(model, noise[0], [None, *noise[1][1:]])
    assert (rows.tolist(), names, kind) == (list(range(1, 300)), ["a", "b"], "mixed")
    assert r_precision(truth[:199], ranked.labels[:199]) < 0.65
    scores = model.decision_function(noise[0][200:])
    assert np.allclose(ranked.scores[199:, 0], scores.max(1))


def test_a_rankers_refit_repeats_its_out_of_fold_answers(sample):
    model = tftm.LabeledLDA(sweeps=10).fit(sample.texts, sample.labels)
    answers = honest_answers(model, sample.texts, sample.labels)
    assert answers.kind == "out-of-fold"
    assert np.array_equal(answers.ranked.labels, model.out_of_fold_.labels)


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


def test_mistakes_are_named(model, noise):
    with pytest.raises(tftm.UserError, match="300 texts, but labels for 2"):
        tftm.evaluate(model, noise[0], ["a", "b"])
    with pytest.raises(tftm.UserError, match="from 2 up"):
        tftm.cross_validate(model, *noise, folds=1)
    with pytest.raises(tftm.UserError, match="2 groups"):
        tftm.cross_validate(model, *noise, groups=["one"] * 300)
