import inspect
from math import log
from typing import Any

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import tftm

TEXTS = ["goal match ball", "ball team goal", "vote party law", "law vote minister", "goal law"]
LISTS = [["sport"], ["sport"], ["politics"], ["politics"], ["sport", "politics"]]
MATRIX = np.array([[0, 1], [0, 1], [1, 0], [1, 0], [1, 1]])
NEW = ["team ball", "minister party", "nothing known"]


def cosine(**settings):
    return tftm.LabeledLDA(**{"scorer": "cosine", "sweeps": 10} | settings)


def test_predictions_come_in_the_form_that_labels_had():
    assert cosine().fit(TEXTS, LISTS).predict(NEW) == [["sport"], ["politics"], []]
    names = cosine().fit(pd.Series(TEXTS), pd.Series(["s", "s", "p", "p", None]))
    assert names.predict(text for text in NEW).tolist() == ["s", "p", ""]
    assert cosine().fit(TEXTS, np.array([7, 7, 3, 3, 3])).predict(NEW).tolist() == [7, 3, -1]
    expected = [[0, 1], [1, 0], [0, 0]]
    assert cosine().fit(TEXTS, MATRIX.tolist()).predict(NEW).tolist() == expected
    assert (
        cosine().fit(TEXTS, sparse.csr_matrix(MATRIX)).predict(NEW).toarray().tolist() == expected
    )
    table = pd.DataFrame(MATRIX, columns=["z politics", "a sport"])
    framed = cosine().fit(TEXTS, table)
    assert framed.classes_.tolist() == ["z politics", "a sport"]
    assert framed.predict(NEW).tolist() == expected
    assert framed.score(TEXTS, table) == framed.score(TEXTS, MATRIX) == 1


def test_strings_tokens_and_counts_give_one_model(tmp_path):
    counter = CountVectorizer().fit(TEXTS)
    by_string = cosine(sweeps=0).fit(TEXTS[:4], LISTS[:4])
    by_token = cosine(sweeps=0).fit([text.split() for text in TEXTS[:4]], LISTS[:4])
    by_count = cosine(sweeps=0).fit(
        counter.transform(TEXTS[:4]), LISTS[:4], terms=counter.get_feature_names_out()
    )
    expected, tokens = by_string.decision_function(NEW), [text.split() for text in NEW]
    for model, given in (
        (by_token, tokens),
        (by_token, NEW),
        (by_string, tokens),
        (by_count, counter.transform(NEW)),
    ):
        np.testing.assert_allclose(model.decision_function(given), expected, atol=1e-6)
    with pytest.raises(tftm.UserError, match="count matrix"):
        by_count.predict(NEW)

    assert "`tokens`" in by_token.export(tmp_path)
    served = tf.saved_model.load(str(tmp_path))
    found = served.signatures["serving_default"](tokens=tf.constant([["team", "ball", ""]]))
    np.testing.assert_allclose(found["scores"][0], np.sort(expected[0])[::-1], atol=1e-6)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(tftm.UserError, match="other than a SavedModel"):
        by_token.export(tmp_path)


def test_unlabelled_texts_change_nothing_and_unseen_labels_are_misses():
    model = cosine().fit(TEXTS, LISTS)
    padded = cosine().fit(["goal vote extra", *TEXTS], [None, *LISTS])
    np.testing.assert_array_equal(padded.components_, model.components_)
    assert model.score(NEW[:2], [["SPORT"], ["politics", "weather"]]) == 0.75


def test_cf_weights_follow_eq_2():
    model = cosine(token_weighting="cf", eta=2, gamma=0.5).fit(["aa bb", "bb cc cc"], ["x", "y"])
    rare = 2 * log(2) + 0.5
    assert model.terms_.tolist() == ["bb", "aa", "cc"]
    np.testing.assert_allclose(
        model.topic_term_counts_.toarray(), [[0.5, rare, 0], [0.5, 0, 2 * rare]], rtol=1e-6
    )


def test_background_topics_are_never_suggested(sample):
    model = cosine(topics_per_label=2, background_topics=1).fit(sample.texts, sample.labels)
    assert model.topic_names_[:2] == ["cleanliness #1", "cleanliness #2"]
    assert model.topic_names_[-1] == "(background 1)" and model.top_terms("(background 1)")
    assert sorted(model.suggest(["food"], top_k=99)[0].labels) == model.classes_.tolist()
    assert len(model.classes_) == 8


def test_seed_words_name_and_steer_topics(sample):
    seeds = {"meals": ["food", "meal", "unheard-of"], 2: ["waiting", "hours"]}
    model = tftm.LDA(n_topics=6, seed_words=seeds, sweeps=60).fit(sample.texts)
    meals, _, waiting = model.topic_names_[:3]
    assert meals == "meals" and "wait" in waiting
    assert model.predict(["food meal", "waiting hours"]).tolist() == [meals, waiting]
    assert model.rename({2: "delays"}).predict(["waiting"]).tolist() == ["delays"]
    with pytest.raises(tftm.UserError, match="name of its own"):
        model.rename({1: "meals"})


def test_texts_unlike_the_training_ones_get_a_notice(sample, caplog):
    model = cosine().fit(sample.texts[:250], sample.labels[:250])
    model.predict(sample.texts[250:])
    assert not caplog.text
    model.predict(["Odotimme lääkäriä monta tuntia eikä kukaan kertonut miksi"] * 10)
    assert "unknown to the model" in caplog.text


@pytest.mark.parametrize(
    ("settings", "texts", "labels", "message"),
    [
        ({"alpha": 0}, TEXTS, LISTS, "alpha must be"),
        ({"beta": float("nan")}, TEXTS, LISTS, "beta must be"),
        ({"alpha": 1, "alpha_total": 1}, TEXTS, LISTS, "not both"),
        ({"scorer": "svm"}, TEXTS, LISTS, "one of ranker"),
        ({"language": "klingon"}, TEXTS, LISTS, "not known"),
        ({}, TEXTS, LISTS[:2], "5 texts, but labels for 2"),
        ({}, TEXTS, None, "give a vocabulary"),
        ({}, TEXTS, [None] * 5, "no text has a label"),
        ({}, TEXTS, ["one"] * 5, "2 different labels"),
        ({}, TEXTS[:1], LISTS[-1:], "at least 2 texts"),
        ({}, TEXTS, ["a", 1, "a", 1, 1], "all strings or all numbers"),
        ({}, TEXTS, MATRIX * 2, "only 0 and 1"),
    ],
)
def test_mistakes_are_named(settings, texts, labels, message):
    with pytest.raises(tftm.UserError, match=message):
        cosine(**settings).fit(texts, labels)


def test_a_job_too_big_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("tftm.runtime.memory.machine_bytes", lambda: 1000)
    with pytest.raises(tftm.UserError, match="over the limit"):
        tftm.LDA().fit(TEXTS)


def test_a_count_matrix_too_big_for_memory_is_refused_before_it_is_expanded(monkeypatch):
    monkeypatch.setattr("tftm.runtime.memory.machine_bytes", lambda: 10**9)
    with pytest.raises(tftm.UserError, match="count matrix would need about 16 GB"):
        tftm.LDA().fit(np.full((2, 2), 250_000_000))


def test_the_form_of_the_labels_is_that_of_the_fit():
    model = cosine().fit(TEXTS, [[0], [0], [2], [2], [0, 1]])
    assert model.score(["team ball"], [[0, 1]]) == 1
    assert tftm.evaluate(model, ["team ball ball"], [[0, 1]])["by_label"][0]["support"] == 1


def test_help_shows_every_argument():
    for kind in (tftm.LabeledLDA, tftm.DependencyLDA, tftm.LDA, tftm.CFSLDA):
        for name, parameter in inspect.signature(kind).parameters.items():
            assert f"{name}, default={parameter.default!r}\n" in kind.__doc__
            assert parameter.annotation is not Any


def test_an_excluded_label_is_never_the_guess_for_an_unknown_text():
    model = tftm.LabeledLDA(scorer="cosine", sweeps=0).fit(["aa bb", "cc dd", "ee ff"], [0, 1, 2])
    assert model.predict(["zz", ""], exclude_labels=iter([0, 1])).tolist() == [2, 2]
    assert model.predict(["zz"], exclude_labels=[0, 1, 2]).tolist() == [-1]
