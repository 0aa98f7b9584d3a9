from pathlib import Path

import pytest

import tftm
from tests.text import tiny_bert

THEMES = [("Food", "meal; soup; dinner"), ("Waiting", "wait; hours"), ("Parking", "car park")]


@pytest.mark.slow
def test_from_a_list_of_themes_to_suggestions_counts_and_a_report(run, write, rows):
    data = write([[text] for text, _ in rows], header=["comment"])
    themes = write(THEMES, "themes.csv", ("theme", "keywords"))
    trained = run("train", data, "model", f"--vocabulary={themes}")
    assert "accuracy is unknown" in trained.err and "--encoder=english" in trained.err
    assert "F1" not in trained.out and "dinner" in trained.out
    predicted = run("predict", "model", "--text=Cold soup after hours", "--format=jsonl")
    assert sorted(predicted.json["labels"]) == ["Food", "Waiting"]
    assert "not probabilities" in predicted.err
    counted = run("summarize", "model", data)
    assert all(not row["estimate"] and int(row["suggested"]) for row in counted.rows)
    assert "no estimates" in counted.err
    run("report", "model", data, "report.html", "--examples=2")
    assert "Parking" in Path("report.html").read_text("utf-8")


@pytest.mark.slow
def test_an_encoder_is_recorded_and_found_again(run, refused, write, rows):
    tiny_bert.build("encoder", {word for text, _ in rows for word in text.split()})
    trained = run("train", write(rows[::4]), "model", "--encoder=encoder", "--sweeps=0")
    assert "--encoder" not in trained.err
    assert tftm.load("model").fitted_.encoder_identity["folder"] == str(Path("encoder").resolve())
    before = run("predict", "model", "--text=The food was cold", "--explain").out
    Path("encoder").rename("moved")
    assert "encoder" in refused("predict", "model", "--text=The food was cold")
    after = run("predict", "model", "--text=The food was cold", "--explain", "--encoder=moved")
    assert after.out == before
    assert "cannot be exported" in refused("export", "model", "exported")
