import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks, estimator_html_repr

import tftm
from tftm.topics.topic_model import Topics

pytestmark = pytest.mark.slow

# The others feed an estimator real numbers, which are neither texts nor counts.
TEXT_CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_estimators_unfitted",
]
# These pass on counts, so they run with their data rounded.
COUNT_CHECKS = [
    "check_fit_score_takes_y",
    "check_estimators_overwrite_params",
    "check_dont_overwrite_parameters",
    "check_estimators_fit_returns_self",
    "check_estimators_pickle",
    "check_pipeline_consistency",
    "check_dict_unchanged",
    "check_fit_idempotent",
    "check_fit_check_is_fitted",
    "check_methods_subset_invariance",
    "check_methods_sample_order_invariance",
    "check_classifiers_classes",
    "check_decision_proba_consistency",
]


def cosine(**settings):
    return tftm.LabeledLDA(**{"scorer": "cosine", "sweeps": 10} | settings)


def sorted_by_label(sample, wanted):
    pairs = zip(sample.labels, sample.texts, strict=True)
    rows = sorted((own[0], text) for own, text in pairs if len(own) == 1 and own[0] in wanted)
    return [text for _, text in rows], [label for label, _ in rows]


@pytest.mark.parametrize("kind", [tftm.LabeledLDA, tftm.DependencyLDA, tftm.LDA, tftm.CFSLDA])
def test_its_own_checks_of_the_interface(kind):
    for check in TEXT_CHECKS:
        getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("scorer", ["ranker", "cosine"])
@pytest.mark.parametrize("check", COUNT_CHECKS)
def test_its_own_checks_on_counts(check, scorer, monkeypatch):
    def as_counts(table):
        return as_texts(np.rint(5 * np.abs(np.asarray(table, float))) + 1)

    as_texts = tftm.estimators.base.as_texts
    for module in "base", "classes":
        monkeypatch.setattr(f"tftm.estimators.{module}.as_texts", as_counts)
    getattr(estimator_checks, check)("LabeledLDA", tftm.LabeledLDA(scorer=scorer, sweeps=0))


def test_folds_are_stratified(sample):
    texts, labels = sorted_by_label(sample, ("food", "cost", "waiting"))
    assert cross_val_score(cosine(), texts, labels, cv=3).min() > 0.6
    assert cross_val_score(cosine(), texts, labels, cv=3, scoring="roc_auc_ovr").mean() > 0.8


def test_two_labels_have_one_score(sample):
    texts, labels = sorted_by_label(sample, ("food", "cost"))
    assert cross_val_score(cosine(), texts, labels, cv=3, scoring="roc_auc").mean() > 0.75
    model = cosine().fit(texts, labels)
    assert np.array_equal(model.decision_function(texts) > 0, model.predict(texts) == "food")


def test_it_votes_and_is_calibrated(sample):
    texts, labels = sorted_by_label(sample, ("food", "cost", "waiting"))
    members = [("one", cosine()), ("other", cosine(scorer="posterior"))]
    for joined in (
        VotingClassifier(members),
        VotingClassifier(members, voting="soft"),
        CalibratedClassifierCV(cosine(), cv=2),
        CalibratedClassifierCV(tftm.LabeledLDA(sweeps=10), cv=2),
    ):
        assert joined.fit(texts[::2], labels[::2]).score(texts[1::2], labels[1::2]) > 0.6


def test_arguments_go_by_either_name(sample):
    texts, labels = sample.texts, sample.labels
    theirs, ours = cosine().fit(X=texts, y=labels), cosine().fit(texts=texts, labels=labels)
    assert np.array_equal(theirs.transform(X=texts), ours.transform(texts=texts))
    assert theirs.score(texts, y=labels) == ours.score(texts, labels=labels)
    table = ours.set_output(transform="pandas").transform(texts=texts)
    assert table.columns.tolist() == ours.topic_names_


def test_every_output_follows_a_tables_columns(sample):
    table = pd.DataFrame(
        {name: [name in own for own in sample.labels] for name in ("waiting", "food")}
    )
    model = tftm.LabeledLDA(sweeps=10).fit(sample.texts, table)
    assert model.classes_.tolist() == model.topic_names_ == ["waiting", "food"]
    for method in model.predict, model.predict_proba, model.decision_function, model.transform:
        assert roc_auc_score(table, method(sample.texts), average=None).min() > 0.8


def test_a_notebooks_display_builds_no_table_and_shows_no_term(sample, monkeypatch):
    model = cosine().fit(["aardvark " + text for text in sample.texts], sample.labels)
    monkeypatch.setattr(Topics, "dense_phi", None)
    assert "aardvark" not in model._repr_html_() + estimator_html_repr(make_pipeline(model))


def test_pipelines_and_searches_take_a_corpus_lists_of_labels(sample):
    pipeline = make_pipeline(CountVectorizer(), cosine())
    assert cross_val_score(pipeline, sample.texts, sample.labels, cv=2).min() > 0.3
    names = pipeline.fit(sample.texts, sample.labels).get_feature_names_out()
    assert names.tolist() == pipeline[-1].classes_.tolist()
    search = GridSearchCV(cosine(), {"term_weighting": ["none", "tfitf-entropy"]}, cv=2, n_jobs=2)
    assert search.fit(sample.texts, sample.labels).best_params_["term_weighting"] != "none"


def test_a_few_texts_make_no_label_impossible(sample):
    texts, labels = sorted_by_label(sample, ("food", "cost", "waiting"))
    assert cosine().fit(texts[::4], labels[::4]).predict_proba(texts).min() > 0.005
