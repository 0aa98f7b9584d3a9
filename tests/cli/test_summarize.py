import csv
import json
import zipfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

import tftm

HEADER = ("text", "labels", "sent", "site")


@pytest.fixture(scope="module")
def quick(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "quick.tftm"
    tftm.LabeledLDA(scorer="cosine", sweeps=0).fit(sample.texts, sample.labels).save(path)
    return path


@pytest.fixture
def dated(write):
    rows = [("Cold soup", "food", "03/05/2022", "=A1"), ("Rude", "nursing", "04/07/2022", "007")]
    return write(rows, header=HEADER)


def test_a_trend(run, refused, quick, dated):
    def periods(*flags):
        rows = run("summarize", quick, dated, "--date_column=sent", *flags).rows
        return {row["period"]: row["texts"] for row in rows}

    assert periods("--day_first") == {"(all)": "2", "2022-05": "1", "2022-06": "0", "2022-07": "1"}
    assert list(periods("--month_first", "--period=quarter")) == ["(all)", "2022-Q1", "2022-Q2"]
    assert periods("--period=year") == {"(all)": "2", "2022": "2"}
    assert "--day_first" in refused("summarize", quick, dated, "--date_column=sent")
    assert "'=A1'" in refused("summarize", quick, dated, "--date_column=site")
    assert "correct --date_column" in refused("summarize", quick, dated, "--date_column=snet")
    assert "needs --date_column" in refused("summarize", quick, dated, "--period=month")
    both = "--date_column=sent", "--day_first", "--month_first"
    assert "not both" in refused("summarize", quick, dated, *both)


def test_grouping_by_dates_gets_a_hint(run, quick, dated):
    result = run("summarize", quick, dated, "--by=site,sent")
    assert "'sent' holds dates" in result.err and "'site'" not in result.err.split("\n", 1)[1]
    assert (result.rows[-1]["site"], result.rows[-1]["sent"]) == ("'=A1", "03/05/2022")


@pytest.mark.slow
def test_files_hold_what_is_printed(run, quick, dated):
    command = "summarize", quick, dated, "--by=site"
    printed = run(*command).rows
    for name, delimiter in (("a.csv", ","), ("a.tsv", "\t")):
        assert not run(*command, f"--output={name}").out
        with open(name, encoding="utf-8-sig", newline="") as file:
            assert list(csv.DictReader(file, delimiter=delimiter)) == printed
    rows = run(*command, "--format=json").json
    run(*command, "--output=a.json")
    assert json.loads(Path("a.json").read_text()) == rows
    run(*command, "--output=a.xlsx")
    counts = CalamineWorkbook.from_path("a.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    header, *lines = counts.to_python()
    assert [dict(zip(header, line, strict=True)) for line in lines] == rows
    with zipfile.ZipFile("a.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
        assert b'state="frozen"' in sheet and b"<f>" not in sheet
        assert b"0.0%" in book.read("xl/styles.xml")


def test_only_an_untouched_output_is_replaced(run, refused, quick, dated):
    command = "summarize", quick, dated
    run(*command, "--output=a.csv")
    run(*command, "--output=a.csv")
    Path("a.csv").write_text("my notes")
    assert "--overwrite" in refused(*command, "--output=a.csv")
    assert Path("a.csv").read_text() == "my notes"
    run(*command, "--output=a.csv", "--overwrite")
    assert "also an input" in refused(*command, f"--output={dated}", "--overwrite")
    assert ".xlsx" in refused(*command, "--output=a.xls")
    assert "does not suit" in refused(*command, "--output=a.xlsx", "--format=json")


@pytest.mark.slow
def test_a_new_theme_is_announced(run, write, model, topic_model, sample):
    places = ["roof", "garden", "lawn", "field", "gate", "fence", "yard", "shed"]
    drones = [(f"{place} helicopter {places[at - 3]}",) for at, place in enumerate(places)]
    data = write(drones + [(text + " indeed" * at,) for at, text in enumerate(sample.texts[:2])],
                 header=("text",))  # fmt: skip
    notices = run("summarize", model, data).err
    assert "fit no label: 8 of 10 (80.0%)" in notices and "helicopter (8, against 0)" in notices
    assert "fit no label" not in run("summarize", topic_model, data, "--output=a.xlsx").err
    assert CalamineWorkbook.from_path("a.xlsx").sheet_names == ["Counts"]
