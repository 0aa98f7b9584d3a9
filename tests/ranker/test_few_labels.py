import logging
from functools import partial

import numpy as np
import pytest
import tensorflow as tf

import tftm
from tests.ranker.conftest import FILLER
from tftm.ranker.config import DEFAULT_CONFIG, RankerConfig
from tftm.ranker.linear_stacker import OutOfFoldScores, fit_linear_stacker, prior_linear_stacker
from tftm.ranker.signals.label_statistics import label_prior
from tftm.text.label_names import plain_phrases
from tftm.training import label_inputs
from tftm.training.shared_steps import FitOptions

ONE_KEYWORD = {"farm": ["wheat"], "money": ["bank"], "sea": ["ship"], "sky": ["pilot"]}
OTHER_KEYWORDS = ["barley harvest", "loan interest", "harbour cargo", "runway cloud"]


@pytest.fixture(scope="module")
def texts(made_up):
    return made_up(400, sizes=(1,))[0]


@pytest.fixture(scope="module")
def unmeasured(texts):
    return tftm.LabeledLDA().fit(texts, vocabulary=ONE_KEYWORD)


def test_unlabelled_texts_teach_words_that_the_vocabulary_lacks(unmeasured):
    assert unmeasured.predict(OTHER_KEYWORDS) == [[label] for label in ONE_KEYWORD]
    assert {word for word, _ in unmeasured.top_terms("sea", 3)} == {"ship", "harbour", "cargo"}


def test_with_no_labelled_text_keywords_give_labels_and_other_words_none(unmeasured):
    both, nothing = unmeasured.suggest(["wheat on a ship", "filler1 filler2 zebra"], explain=True)
    assert sorted(both.labels) == ["farm", "sea"]
    assert {each.label: each.words[0].word for each in both.explanations} == {
        "farm": "wheat",
        "sea": "ship",
    }
    assert nothing.labels == [] and nothing.reason


def test_a_theme_does_not_drift_to_texts_that_hold_no_keyword(texts):
    others = [f"weather report {FILLER[number % 60]} {number}" for number in range(600)]
    model = tftm.LabeledLDA().fit(texts + others, vocabulary=ONE_KEYWORD)
    assert not any("weather" in dict(model.top_terms(label, 20)) for label in ONE_KEYWORD)


def test_with_no_labelled_text_nothing_is_called_measured(unmeasured, texts, caplog):
    assert unmeasured.figures_ is None
    with caplog.at_level(logging.WARNING):
        unmeasured.predict_proba(["wheat"])
    assert "not probabilities" in caplog.text
    rows = tftm.summarize(unmeasured, texts)
    assert [(row["estimate"], row["low"], row["high"]) for row in rows] == [(None, 0, 400)] * 4
    suggested = [label for own in unmeasured.predict(texts) for label in own]
    assert [row["suggested"] for row in rows] == list(map(suggested.count, ONE_KEYWORD))


def test_some_labelled_rows_give_an_unmeasured_model_estimates(unmeasured, made_up):
    texts, labels = made_up(600, seed=5, sizes=(1,))
    for row in tftm.summarize(unmeasured, texts, labels[:150] + [None] * 450):
        assert "suggested" not in row and row["high"] - row["low"] < 60
        assert row["low"] <= labels.count([row["label"]]) <= row["high"]


def test_topics_are_not_measured_on_the_unlabelled_texts_that_made_them(unmeasured, texts):
    assert tftm.evaluate(unmeasured, texts)["basis"] == "refit"


def test_a_saved_and_an_exported_model_score_alike(unmeasured, tmp_path):
    probes = [*OTHER_KEYWORDS, "wheat bank"]
    unmeasured.save(tmp_path / "model")
    unmeasured.export(tmp_path / "exported")
    scores = unmeasured.decision_function(probes)
    np.testing.assert_array_equal(tftm.load(tmp_path / "model").decision_function(probes), scores)
    served = tf.saved_model.load(tmp_path / "exported").signatures["serving_default"]
    np.testing.assert_allclose(served(tf.constant(probes))["scores"], -np.sort(-scores), 1e-5)


@pytest.mark.parametrize("n_labelled", [1, 2, 30])
@pytest.mark.slow
def test_a_label_with_no_example_is_suggested(made_up, n_labelled):
    texts, labels = made_up(200, sizes=(1,))
    rows = [row for row, own in enumerate(labels) if own != ["sky"]][:n_labelled]
    given = [own if row in rows else None for row, own in enumerate(labels)]
    model = tftm.LabeledLDA(sweeps=0).fit(texts, given, vocabulary=ONE_KEYWORD)
    assert model.predict(["pilot runway", "wheat barley"], top_k=1) == [["sky"], ["farm"]]


@pytest.mark.slow
def test_a_keyword_of_a_new_label_counts_beside_many_examples_of_others(sample):
    model = tftm.LabeledLDA(sweeps=0).fit(
        sample.texts, sample.labels, vocabulary={"food": [], "chaplaincy": ["priest", "prayer"]}
    )
    assert "chaplaincy" in model.predict(["My mother asked for a priest"])[0]


def test_a_name_counts_without_a_vocabulary_but_adds_no_term(made_up):
    texts, labels = made_up(40, sizes=(1,))
    model = tftm.LabeledLDA(sweeps=0).fit(texts, [f"{own[0]}_news" for own in labels])
    assert model.predict(["the money", "the sea"]).tolist() == ["money_news", "sea_news"]
    assert "money" not in model.terms_


@pytest.mark.slow
def test_figures_know_a_label_seen_once_only_if_a_vocabulary_lists_it():
    names = [f"{first}{second}ium" for first in "bcdfg" for second in "aeiou"]
    texts = [f"all about the {name} today" for name in names]
    alone = tftm.LabeledLDA(sweeps=0).fit(texts, names)
    assert alone.figures_["r_precision"] == 0
    assert tftm.cross_validate(alone, texts, names, folds=2)["r_precision"] == 0
    listed = tftm.LabeledLDA(sweeps=0).fit(texts, names, vocabulary=names)
    assert listed.figures_["r_precision"] == 1
    assert tftm.cross_validate(listed, texts, names, folds=2)["r_precision"] == 1


@pytest.mark.slow
def test_misleading_keywords_are_outweighed(made_up):
    swapped = dict(zip(ONE_KEYWORD, [*ONE_KEYWORD.values()][::-1], strict=True))
    model = tftm.LabeledLDA(sweeps=0).fit(*made_up(200), vocabulary=swapped)
    assert model.score(*made_up(200, seed=1)) > 0.98


@pytest.mark.slow
def test_a_large_vocabulary_is_matched_by_whole_names(made_up, monkeypatch):
    config = RankerConfig(max_names_to_train_on=1)
    monkeypatch.setattr("tftm.estimators.classes.FitOptions", partial(FitOptions, config=config))
    vocabulary = {"a": ["red kite (bird)"], "b": ["red wine"], "c": ["paper kite"]}
    model = tftm.LabeledLDA(sweeps=0).fit(*made_up(60), vocabulary=vocabulary)
    assert model.predict(["A kite, and red", "a paper kite"], top_k=1) == [["a"], ["c"]]


@pytest.mark.parametrize(
    ("options", "vocabulary", "message"),
    [
        ({}, None, "give a vocabulary"),
        ({}, ["zebra", "yak"], "no word of the labels' names"),
        ({"scorer": "cosine"}, ONE_KEYWORD, "use the ranker"),
    ],
)
def test_nothing_to_learn_from_is_refused(texts, options, vocabulary, message):
    with pytest.raises(tftm.UserError, match=message):
        tftm.LabeledLDA(**options).fit(texts, [None] * len(texts), vocabulary=vocabulary)


def test_unlabelled_texts_are_never_blank_or_repeated_and_keep_to_their_limits(monkeypatch):
    texts = ["one", " ", "two", "one", "labelled", "three"]
    rows = np.array([0, 1, 2, 3, 5])
    assert sorted(label_inputs.sample_unlabelled(texts, rows, 2)) == ["one", "three", "two"]
    monkeypatch.setattr(label_inputs, "MAX_UNLABELLED_TEXTS", 2)
    assert len(label_inputs.sample_unlabelled(texts, rows, 2)) == 2
    monkeypatch.setattr(label_inputs, "MAX_UNLABELLED_CHARACTERS", 1)
    assert len(label_inputs.sample_unlabelled(texts, rows, 2)) == 1


def test_phrases_are_plain_words_without_codes():
    written = ["card_arrival", "CardArrival", "Mercury (planet)", "(misc)", "A01", "iPhone", "猫"]
    plain = ["card arrival", "Card Arrival", "Mercury", "(misc)", "iPhone", "猫"]
    assert plain_phrases(written) == plain


def test_the_linear_stacker_starts_at_its_prior_and_follows_the_evidence():
    names, generator = ["margin", "names"], np.random.default_rng(0)
    right = np.eye(10, dtype=bool)[generator.integers(10, size=1000)]
    scores = generator.normal(0, 0.3, (1000, 10, 2))
    scores[..., 0] += right
    valid, usual = np.ones_like(right), prior_linear_stacker(names, DEFAULT_CONFIG).weights
    assert fit_linear_stacker(
        names, OutOfFoldScores(scores, valid, ~valid), DEFAULT_CONFIG
    ).weights == pytest.approx(usual)
    weights = fit_linear_stacker(
        names, OutOfFoldScores(scores, valid, right), DEFAULT_CONFIG
    ).weights
    assert weights["names"] < weights["margin"] / 10 and usual["names"] > usual["margin"]


def test_the_label_prior_evens_out_chance_and_believes_the_rest():
    even = label_prior(np.random.default_rng(0).multinomial(150, np.full(100, 0.01)))
    assert even.max() < 2 * even.min()
    assert label_prior(np.array([90, 8, 1, 1, *[0] * 40]))[0] > 0.8


@pytest.mark.slow
def test_a_text_that_fills_the_file_is_learned_from_one_labelled_copy(sample):
    stock = "The food was not ok"
    texts, labels = [*sample.texts[:150], stock], [*sample.labels[:150], ["other"]]
    alone = tftm.LabeledLDA().fit([*texts, "Another text"], [*labels, None])
    repeated = tftm.LabeledLDA().fit(texts + [stock] * 100, labels + [None] * 100)
    before, after = (dict(model.suggest([stock])[0].ranking) for model in (alone, repeated))
    assert before.get("other", 0) < after["other"] == max(after.values())
    assert repeated.figures_["texts"] == 151
