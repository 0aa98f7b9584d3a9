"""The commands that show a model: terms, topics, rename, evaluate, summarize, report, export."""

import shutil
from pathlib import Path

import pytest

import tftm


def test_stored_terms_are_the_models_own(run, refused, model):
    [food] = run("terms", model, "--label=Food", "--top_k=4", "--format=json").json
    expected = dict(tftm.load(model).top_terms("food", 4))
    assert {each["term"]: each["weight"] for each in food["terms"]} == pytest.approx(expected, 1e-5)
    assert len(run("terms", model, "--format=csv", "--top_k=5").rows) == 8 * 5
    deep = run(
        "terms", model, "--label=nursing", "--top_k=120", "--min_documents=1", "--format=csv"
    )
    assert len(deep.rows) == 120
    assert "no label 'fod'" in refused("terms", model, "--label=fod")


def test_the_document_topic_table(run, write, topic_model):
    data = write([("a", "The dinner was cold"), ("b", "")], header=("id", "text"))
    table = run("topics", topic_model, data, "--format=json").json
    known, empty = table["documents"]
    assert table["topics"][:2] == ["food", "cost"] and empty == {"id": "b", "proportions": None}
    assert sum(known["proportions"]) == pytest.approx(1, abs=1e-4)
    rows = run("topics", topic_model, data).rows
    assert [float(rows[0][name]) for name in table["topics"]] == known["proportions"]
    assert rows[1]["food"] == ""


def test_renamed_topics_show_everywhere(run, refused, topic_model):
    shutil.copy(topic_model, "model")
    run("rename", "model", "food=Meals", "3=Staff")
    assert run("terms", "model", "--label=3").out.split()[:2] == ["3", "Staff"]
    assert "Meals" in run("predict", "model", "--text=dinner").out
    assert "no topic '9'" in refused("rename", "model", "9=Other")
    assert "name of its own" in refused("rename", "model", "1=Staff")


def test_evaluate_gives_stored_figures_for_the_training_data(run, model):
    result = run("evaluate", model, "sample", "--format=json")
    assert result.json["micro_f1"] == tftm.load(model).figures_["micro_f1"]
    assert "trained on these texts" in result.err
    assert "Out of fold" in run("evaluate", model, "sample").out


def test_evaluate_on_new_texts_counts_unseen_labels_as_misses(run, write, model):
    data = write([("Cold soup for dinner", "Food"), ("A kind chaplain", "faith"), ("Fine", "")])
    result = run("evaluate", model, data, "--format=json", "--topic_quality")
    assert (result.json["texts"], result.json["r_precision"]) == (2, 0.5)
    assert result.json["perplexity"] > 1
    assert "'faith'" in result.err and "Left out 1" in result.err


def test_evaluate_in_folds(run, refused, train, rows, topic_model):
    train(rows)
    assert "289 texts in 2 folds" in run("evaluate", "model", "data.csv", "--folds=2").out
    assert "supervised" in refused("evaluate", topic_model, "sample", "--folds=2")


def test_evaluate_gives_topic_quality_without_labels(run, write, topic_model):
    data = write([("The dinner was cold and the bill was late",)], header=("text",))
    out = run("evaluate", topic_model, data).out
    assert all(word in out for word in ("perplexity", "NPMI", "UMass", "Diversity"))


def test_summarize_counts_peoples_labels_by_a_column(run, refused, model, sample):
    rows = run("summarize", model, "sample", "--by=ward").rows
    overall, *wards = [row for row in rows if row["label"] == "food"]
    true = sum("food" in labels for labels in sample.labels)
    assert int(overall["estimate"]) == sum(int(row["counted"]) for row in wards) == true
    assert "'ward'" in refused("summarize", model, "sample", "--by=wrad")


def test_summarize_never_drops_labels_that_it_cannot_read(run, refused, write, model):
    data = write(
        [("Cold soup", "1", "0")] * 30 + [("Rude", "0", "l")], header=("text", "food", "cost")
    )
    assert "line 32" in refused("summarize", model, data)
    assert "no column 'tgs'" in refused("summarize", model, data, "--label_column=tgs")
    rows = run("summarize", model, write([("Cold soup", "")]), "--format=json").json
    assert {row["labelled"] for row in rows} == {0}


def test_summarize_passes_over_a_column_of_something_else(run, write, model):
    result = run(
        "summarize", model, write([("Cold soup", "Inpatient")], header=("text", "category"))
    )
    assert {row["labelled"] for row in result.rows} == {"0"} and "not the model's" in result.err


def test_a_model_with_numbers_for_labels_is_measured_on_a_file(run, write):
    tftm.LabeledLDA(scorer="cosine", sweeps=10).fit(["cats purr", "dogs bark"], [2, 10]).save(
        "model"
    )
    data = write([("purr", "2"), ("bark", "10")])
    assert run("evaluate", "model", data, "--format=json").json["r_precision"] == 1


def test_report(run, write, model):
    data = write([("Cold soup for dinner", "food", "North")], header=("text", "labels", "ward"))
    run("report", model, data, "page.html", "--by=ward", "--examples=1")
    assert "North" in Path("page.html").read_text("utf-8")


def test_export(run, model):
    assert "raw strings" in run("export", model, "served").out
    assert Path("served/saved_model.pb").exists()
