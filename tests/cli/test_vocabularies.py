from pathlib import Path

import pytest

import tftm
from tftm.io.vocabularies import loading as vocabulary

SUBJECTS = """uri,notation,label_fi,label_en
urn:s:1,059.1,kissat,"cats, small"
urn:s:2,,koirat,dogs
"""
ROWS = [("the cats purr and they are soft", "kissat"), ("the dogs bark at us", "urn:s:2")] * 4


@pytest.fixture
def trained(train):
    Path("subjects.csv").write_text(SUBJECTS)
    return train(ROWS, "--vocabulary=subjects.csv")


def test_notations_are_in_every_output(run, trained):
    assert "Vocabulary: 2 labels" in trained.err
    assert "059.1  cats, small <urn:s:1>" in run("predict", "model", "--text=purr").out
    [line] = run("predict", "model", "--text=purr", "--format=jsonl").lines
    assert line["ranking"][0]["notation"] == "059.1"
    [row] = run("predict", "model", "--text=purr", "--format=csv").rows
    assert row["suggested_notations"] == "059.1"
    assert run("terms", "model", "--label=kissat").out.startswith("059.1  cats, small")
    assert run("terms", "model", "--format=json").json[0]["notation"] == "059.1"
    assert run("summarize", "model", "data.csv").rows[0]["notation"] == "059.1"


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_a_written_spreadsheet_reads_back_by_the_model_alone(run, write, trained, output):
    Path("subjects.csv").unlink()
    data = write([("purr", "059.1"), ("bark", "Koirat"), ("soft", "cats, small"), ("cats", "")])
    run("predict", "model", data, f"--output={output}")
    figures = run("evaluate", "model", output, "--format=json").json
    assert (figures["texts"], figures["r_precision"]) == (3, 1)


def test_any_command_chooses_the_language(run, refused, train, trained):
    assert "kissat <" in run("predict", "model", "--text=purr", "--vocabulary_language=fi").out
    assert "it has en, fi" in refused("summarize", "model", "data.csv", "--vocabulary_language=sv")
    assert "needs --vocabulary" in refused("train", "data.csv", "new", "--vocabulary_language=fi")
    train(ROWS, "--vocabulary=subjects.csv", "--vocabulary_language=finnish")
    assert tftm.load("model").topic_names_ == ["kissat", "koirat"]


@pytest.mark.parametrize("content", ["text\npurr\nbark\n", "text,labels\npurr,\nbark,\n"])
def test_texts_without_labels_reach_fit_with_the_vocabulary_read_once(
    refused, monkeypatch, content
):
    reads, read_table = [], vocabulary.read_table

    def counted(grid, name):
        reads.append(name)
        return read_table(grid, name)

    def fit(self, texts, labels, *, vocabulary, **others):
        raise tftm.UserError(f"{labels} {list(vocabulary)}")

    monkeypatch.setattr(vocabulary, "read_table", counted)
    monkeypatch.setattr(tftm.LabeledLDA, "fit", fit)
    Path("data.csv").write_text(content)
    Path("themes.txt").write_text("Cats\nDogs\n")
    error = refused("train", "data.csv", "model", "--vocabulary=themes.txt")
    assert error.endswith("[None, None] ['Cats', 'Dogs']") and reads == ["themes.txt"]
