"""What people chose, named or corrected lasts from one command to the next."""

import csv
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import tftm

pytestmark = pytest.mark.slow

QUICK = ("--scorer=cosine", "--sweeps=10")
PETS = [
    (f"{sound} {how}", pet)
    for how in ("softly", "loudly", "often", "outside")
    for sound, pet in (("cats purr", "cat"), ("dogs bark", "dog"))
]


def test_a_model_remembers_its_columns_and_every_command_names_them(run, write):
    rows = [("called them back about the dogs", *row) for row in [*PETS, ("fine thanks", "Nil")]]
    data = write(rows, header=("Comment", "Better", "Kind"))
    flags = ("--text_column=Better", "--label_column=Kind", "--none_label=nil")
    trained = run("train", data, "model", *flags, *QUICK)
    results = {
        command: run(command, "model", data, *rest)
        for command, *rest in [
            ("predict", "--format=jsonl"),
            ("topics",),
            ("summarize",),
            ("evaluate", "--format=json", "--folds=3"),
            ("report", "page.html"),
        ]
    }
    assert all("text from 'Better'" in result.err for result in [trained, *results.values()])
    assert results["predict"].lines[0]["labels"] == ["cat"]
    assert not results["evaluate"].json["unseen_labels"]
    assert tftm.load("model").schema_.none_label == "nil"


def test_several_files_train_the_model_of_one(run, train, write, rows):
    train(rows)
    parts = write(rows[:100], "a.csv"), write(rows[100:], "b.csv", ("Comment", "Tags"))
    assert "b.csv" in run("train", *parts, "both", *QUICK).err
    assert Path("both").read_bytes() == Path("model").read_bytes()
    assert run("summarize", "both", *parts).rows[0]["texts"] == str(len(rows))


def test_flags_that_take_lists_may_be_repeated(run, write, model):
    by_both = run("summarize", model, "sample", "--by=ward", "--by=month").rows
    assert by_both == run("summarize", model, "sample", "--by=ward,month").rows
    assert "Outpatients / 2026-01" in {row["group"] for row in by_both}
    data = write([("also very good", *row) for row in PETS], header=("a", "b", "labels"))
    flags = "--text_column=a --text_column=b --extra_stop_words=cats --extra_stop_words=dogs"
    assert "text from 'a', 'b'" in run("train", data, "model", *flags.split(), *QUICK).err
    assert tftm.load("model").extra_stop_words == ["cats", "dogs"]


def test_flags_that_are_all_no_are_not_counted_as_labels(run, write, model):
    rows = [(f"The soup was cold on day {day}", "No", "No") for day in range(20)]
    counts = run("summarize", model, write(rows, header=("text", "complaint", "urgent"))).rows
    [food] = [row for row in counts if row["label"] == "food"]
    assert food["labelled"] == "0" and float(food["high"]) > 10


@pytest.mark.parametrize(
    "command",
    [
        "report {} sample index.html",
        "predict {} sample --output=index.html --format=jsonl",
        "train sample index.html --scorer=cosine --sweeps=10",
    ],
)
def test_every_output_follows_one_rule(run, refused, model, command):
    words, page = command.format(model).split(), Path("index.html")
    page.write_text("mine")
    assert "--overwrite" in refused(*words)
    assert page.read_text() == "mine"
    run(*words, "--overwrite")
    assert page.stat().st_size > 1000
    run(*words)


def test_the_library_follows_it_too(model, sample, tmp_path):
    loaded, page = tftm.load(model), tmp_path / "index.html"
    page.write_text("mine")
    with pytest.raises(tftm.UserError, match="overwrite"):
        loaded.save(page)
    with pytest.raises(tftm.UserError, match="overwrite"):
        tftm.write_report(loaded, page, sample.texts)
    assert page.read_text() == "mine"


def test_an_export_deletes_nothing_else(run, refused, model):
    logo = Path("site/assets/logo.svg")
    logo.parent.mkdir(parents=True)
    logo.write_text("mine")
    assert "--overwrite" in refused("export", model, "site")
    run("export", model, "site", "--overwrite")
    assert logo.read_text() == "mine" and Path("site/saved_model.pb").exists()


def command(*arguments):
    return [sys.executable, "-m", "tftm", *map(str, arguments)]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_stopped_prediction_leaves_nothing(model, tmp_path):
    words = command("predict", model, "-", f"--output={tmp_path / 'out.csv'}")
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write((b"cold food " * 20 + b"\n") * 90_000)
        while process.poll() is None and not any(tmp_path.glob("*/out.csv")):
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == 143
    assert not os.listdir(tmp_path)


def test_redirected_output_is_utf8_in_any_locale(train, tmp_path, monkeypatch):
    train([("hot soup", "суп"), ("cold tea", "чай")] * 3)
    with Path("out.csv").open("w", encoding="cp1252") as redirected:
        monkeypatch.setattr(sys, "stdout", redirected)
        tftm.cli.main.main(["predict", "model", "--text=soup", "--format=csv"])
    assert ",суп," in Path("out.csv").read_text("utf-8")


def test_a_name_lasts_through_retraining_and_stands_for_its_label(run, train, write):
    train(PETS)
    run("rename", "model", "cat=Felines")
    new = write([("purr", "felines"), ("bark", "dog")], "new.csv")
    assert run("evaluate", "model", new, "--format=json").json["r_precision"] == 1
    assert tftm.evaluate(tftm.load("model"), ["purr"], [["Felines", "cat"]])["r_precision"] == 1
    train([*PETS, ("kittens mew", "Felines")])
    labels = tftm.load("model").fitted_.labels
    assert (labels.labels, labels.names) == (["cat", "dog"], ["Felines", "dog"])


def test_a_new_vocabulary_replaces_only_the_old_ones_names(run, train):
    Path("old.tsv").write_text("cat\tCats\ndog\tDogs\n")
    Path("new.tsv").write_text("cat\tKissat\ndog\tKoirat\n")
    train(PETS, "--vocabulary=old.tsv")
    run("rename", "model", "Cats=Felines")
    train(PETS, "--vocabulary=new.tsv")
    assert tftm.load("model").topic_names_ == ["Felines", "Koirat"]


def test_a_topics_name_goes_to_the_topic_that_is_like_it(run, write):
    data = write([("cats purr softly",), ("dogs bark loudly",)] * 20, header=("text",))
    flags = ("--method=lda", "--n_topics=2", "--sweeps=30")
    run("train", data, "model", *flags)
    name = run("predict", "model", "--text=purr", "--format=jsonl").lines[0]["labels"][0]
    run("rename", "model", f"{name}=Felines")
    run("train", data, "model", *flags, "--seed=3")
    assert tftm.load("model").predict(["purr"]).tolist() == ["Felines"]
    assert "the old one's Felines" in run("train", "sample", "model", *flags).err


def test_a_label_cannot_take_anothers_name(run, refused, model):
    shutil.copy(model, "model")
    run("rename", "model", "food=Meals")
    for taken in ("Waiting", "meals", "food"):
        assert "already stands for" in refused("rename", "model", f"cost={taken}")


@pytest.mark.parametrize("flags", [[], ["--label_column=suggested_labels"]])
def test_corrections_count_and_the_models_own_answers_do_not(run, train, write, flags):
    train(PETS)
    run("rename", "model", "cat=Felines")
    unread = [(f"cats purr at {hour}", "") for hour in range(10)]
    run("predict", "model", write([*PETS, ("cats fear a puppy", ""), *unread]), "--output=out.csv")
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    final = header.index("final_labels")
    assert rows[8][final : final + 2] == ["Felines <cat>", "model"]
    rows[8][final] = "dog; Felines"
    corrected = write(rows, "corrected.csv", header)

    figures = run("evaluate", "model", corrected, *flags, "--folds=3", "--format=json").json
    assert figures["texts"] == 9
    counts = run("summarize", "model", corrected, *flags).rows
    assert [(row["labelled"], row["counted"]) for row in counts] == [("9", "5")] * 2
    assert "10 not labelled yet" in run("train", corrected, "again", *flags, *QUICK).err
    assert tftm.load("again").topic_names_ == ["Felines", "dog"]
