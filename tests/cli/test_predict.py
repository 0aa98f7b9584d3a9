import io
import json
from functools import cache
from pathlib import Path

import pytest

import tftm
from tftm.corpus import Source

TEXT = "The food was cold and the nurse was rude"
load = cache(tftm.load)


@pytest.fixture(autouse=True)
def _load_once(monkeypatch):
    """Building a model's graphs takes most of a short command's time."""
    monkeypatch.setattr("tftm.cli.inputs.tftm.load", load)


def answer(run, model, *flags):
    [line] = run("predict", model, "--format=jsonl", f"--text={TEXT}", *flags).lines
    return line


def test_the_command_agrees_with_the_library(run, model, sample):
    lines = run("predict", model, "--format=jsonl", "sample").lines
    assert [line["id"] for line in lines] == sample.ids
    assert [line["labels"] for line in lines] == tftm.load(model).predict(sample.texts)


def test_flags_override_the_learned_choice_only_when_given(run, model):
    usual = answer(run, model)
    assert set(usual["labels"]) == {"food", "nursing"} and len(usual["ranking"]) == 5
    assert len(answer(run, model, "--top_k=7")["labels"]) == 7
    assert len(answer(run, model, "--threshold=0")["labels"]) == 8
    others = answer(run, model, "--exclude_labels=Food, cost")["ranking"]
    assert not {"food", "cost"} & {entry["label"] for entry in others}


def test_an_unknown_label_cannot_be_excluded(refused, model):
    assert "no label 'fod'" in refused(
        "predict", model, "sample", "--exclude_labels=fod", "--format=csv"
    )


def test_explanations_point_into_the_text(run, model):
    explained = {
        each["label"]: each["words"] for each in answer(run, model, "--explain")["explanations"]
    }
    word = explained["nursing"][0]
    assert word["word"] == TEXT[slice(*word["spans"][0])] == "nurse" and word["weight"] > 0
    assert "[26:31]" in run("predict", "--explain", model, "--text", TEXT).out
    assert "explanations" not in answer(run, model, "--explain=false")


def test_blanks_keep_their_row_and_give_a_reason(run, write, model):
    data = write([("001", ""), ("002", "zzxq qqzx"), ("003", TEXT)], header=("id", "text"))
    rows = run("predict", model, data, "--format=csv").rows
    notes = [("001", "empty text"), ("002", "no known words"), ("003", "")]
    assert [(row["id"], row["suggestion_note"]) for row in rows] == notes
    lines = run("predict", model, data, "--format=jsonl").lines
    assert [(line["id"], line.get("reason", "")) for line in lines] == notes
    assert run("predict", model, data).out.count("no suggestion") == 2


def test_standard_input_goes_in_batches_with_each_notice_once(run, model, monkeypatch):
    monkeypatch.setattr("tftm.cli.inputs._RECORDS_PER_BATCH", 30)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"zzxq qqzx xqzz food\n" * 100)))
    result = run("predict", model, "-", "--format=jsonl")
    assert [line["id"] for line in result.lines] == list(range(1, 101))
    assert result.err.count("unknown to the model") == 1


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_output_keeps_the_rows_and_adds_suggestions(run, write, model, name):
    data = write([("00123", TEXT)], header=("id", "text"))
    assert not run("predict", model, data, f"--output={name}", "--explain").out
    [record] = Source(name)
    assert (record.id, record.text, record.labels) == ("00123", TEXT, None)
    assert set(record.cells[2].split("; ")) == {"food", "nursing"}


def test_output_never_replaces_an_input(run, refused, model):
    run("predict", model, f"--text={TEXT}", "--output=out.jsonl")
    assert json.loads(Path("out.jsonl").read_text()) == answer(run, model)
    Path("data.jsonl").write_text('{"text": "cold food"}\n')
    assert "also an input" in refused("predict", model, "data.jsonl", "--output=data.jsonl")
    assert "also an input" in refused(
        "predict", model, "sample", f"--output={model}", "--format=jsonl"
    )


def test_an_unsupervised_ranking_holds_every_topics_proportion(run, topic_model):
    loaded = tftm.load(topic_model)
    expected = dict(zip(loaded.topic_names_, loaded.transform([TEXT])[0], strict=True))
    ranking = {entry["label"]: entry["score"] for entry in answer(run, topic_model)["ranking"]}
    assert ranking == pytest.approx(expected, abs=1e-5)
