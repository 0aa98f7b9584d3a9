"""What every model must do."""

import pickle
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import tftm

pytestmark = pytest.mark.slow

QUICK = {"sweeps": 20}
MODELS = {
    "ranker": lambda: tftm.LabeledLDA(**QUICK),
    "cosine, cf": lambda: tftm.LabeledLDA(
        scorer="cosine", token_weighting="cf", n_chains=2, **QUICK
    ),
    "partially labeled": lambda: tftm.LabeledLDA(
        scorer="posterior", topics_per_label=2, background_topics=1, **QUICK
    ),
    "dependency": lambda: tftm.DependencyLDA(scorer="posterior", n_label_topics=4, **QUICK),
    "prior": lambda: tftm.DependencyLDA(scorer="cosine", n_label_topics=1, **QUICK),
    "lda": lambda: tftm.LDA(n_topics=6, **QUICK),
    "cfs": lambda: tftm.CFSLDA(n_topics=6, nouns_only=False, **QUICK),
}
NEW = [
    "The FOOD was cold, and the cafe\u0301 was filthy!",
    "",
    "zzzq xxyj",
    "We waited hours for a doctor; the nurses explained nothing.",
]


@pytest.fixture(scope="module", params=MODELS)
def model(request, sample):
    return MODELS[request.param]().fit(sample.texts, sample.labels)


def test_shapes_and_sums(model, sample):
    n_topics = len(model.get_feature_names_out())
    assert model.components_.shape == (n_topics, len(model.terms_))
    np.testing.assert_allclose(model.components_.sum(1), 1, rtol=1e-4)
    proportions = model.transform(NEW)
    assert proportions.shape == (len(NEW), n_topics)
    assert np.abs(proportions[0] - proportions[3]).sum() > 0.2  # they follow the text
    scores, chances = model.decision_function(NEW), model.predict_proba(NEW)
    assert scores.shape == chances.shape == (len(NEW), len(model.classes_))
    assert np.isfinite(scores).all() and ((chances >= 0) & (chances <= 1)).all()
    assert 50 < model.perplexity(sample.texts) < 0.9 * len(model.terms_)  # uniform gives them all
    assert model.perplexity_curve_[-1][1] < model.perplexity_curve_[0][1]
    assert len(model.predict([])) == 0 and model.transform([]).shape == (0, n_topics)


def test_a_text_scores_the_same_in_any_batch(model, sample):
    texts = sample.texts[:12] + NEW
    together = model.decision_function(texts)
    alone = np.concatenate([model.decision_function([text]) for text in texts])
    np.testing.assert_allclose(alone, together, atol=2e-6)


def test_suggestions_have_evidence_and_blanks_a_reason(model):
    answers = model.suggest(NEW, explain=True)
    assert [answer.reason for answer in answers] == [None, "empty text", "no known words", None]
    assert answers[1].labels == answers[2].ranking == []
    for text, answer in zip(NEW[::3], answers[::3], strict=True):
        assert answer.labels == [each.label for each in answer.explanations] != []
        assert answer.explanations[0].words
        for word in answer.explanations[0].words:
            assert text[slice(*word.spans[0])] == word.word and word.weight > 0
    best = answers[0].labels[0]
    assert best not in model.suggest(NEW[:1], exclude_labels=[best], top_k=2)[0].labels
    assert all(word in model.terms_ for word, _ in model.top_terms(best))


def test_it_survives_saving_and_pickling(model, sample, tmp_path):
    model.save(tmp_path / "model")
    loaded = tftm.load(tmp_path / "model")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert loaded.suggest(NEW) == model.suggest(NEW)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).components_, model.components_)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        stored = b"".join(map(archive.read, archive.namelist())).lower()
    assert not any(text[:30].lower().encode() in stored for text in sample.texts if len(text) > 30)


def test_a_clone_is_unfitted_and_refits_to_the_same_file_while_watched(model, sample, tmp_path):
    copy = clone(model).set_params(logdir=tmp_path / "runs")
    with pytest.raises(NotFittedError, match="not fitted"):
        copy.predict(NEW)
    with pytest.raises(tftm.UserError, match="not fitted"):
        copy.save(tmp_path / "copy")
    copy.fit(sample.texts, sample.labels).save(tmp_path / "copy")
    model.save(tmp_path / "model")
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "model").read_bytes()
    events = b"".join(path.read_bytes() for path in (tmp_path / "runs").rglob("events.*"))
    for tag in (b"perplexity/training", b"perplexity/held_out", b"sweeps_per_second", b"top_terms"):
        assert tag in events


def test_the_exported_graph_answers_as_the_model_does(model, tmp_path):
    assert "raw strings" in model.export(tmp_path / "served")
    served = tf.saved_model.load(str(tmp_path / "served"))
    found = served.signatures["serving_default"](texts=tf.constant(NEW))
    for row, answer in enumerate(model.suggest(NEW)):
        labels, scores = found["labels"][row].numpy().astype(str), found["scores"][row].numpy()
        assert labels[found["chosen"][row].numpy()].tolist() == answer.labels
        expected = [score for _, score in answer.ranking]
        np.testing.assert_allclose(scores[: len(expected)], expected, atol=1e-5)
