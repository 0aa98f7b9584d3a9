"""A table goes out with suggestions, people edit it, and it is read again."""

import csv

import openpyxl
import pytest

from tftm.corpus import ReadOptions, Source, read_corpus
from tftm.errors import UserError
from tftm.io.writers.suggestions import write_suggestions

KNOWN = ["food", "staff", "cost", "Health, public"]


@pytest.fixture
def predict(tmp_path):
    def predict(content, suggested=("food",), name="out.csv"):
        data = tmp_path / "in.csv"
        data.write_bytes(content.encode() if isinstance(content, str) else content.read_bytes())
        with Source(data) as source, write_suggestions(source, tmp_path / name) as writer:
            source.choose_labels(KNOWN, only_known=True)
            for record in source:
                writer.write(record, suggested, [0.5] * len(suggested))
        return tmp_path / name

    return predict


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def edit(path, row, without=(), **cells):
    rows = rows_of(path)
    rows[row] |= cells
    with path.open("w", encoding="utf-8", newline="") as file:
        columns = [name for name in rows[0] if name not in without]
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


DATA = "text,labels\na,staff;cost\nb,\nc,\nd,[]\n"


def test_final_labels_are_peoples_where_given_and_else_the_models(predict):
    output = predict(DATA)
    assert [(row["final_labels"], row["final_labels_by"]) for row in rows_of(output)] == [
        ("staff; cost", "people"),
        ("food", "model"),
        ("food", "model"),
        ("[]", "people"),
    ]
    assert read_corpus(output).labels == [["staff", "cost"], None, None, []]


@pytest.mark.parametrize("column", [None, "labels", "final_labels", "suggested_labels"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"final_labels": "cost"}, ["cost"]),
        ({"final_labels": "food; parking"}, ["food", "parking"]),
        ({"final_labels": "food, staff"}, ["food", "staff"]),
        ({"final_labels": "Health, public"}, ["Health, public"]),
        ({"final_labels": ""}, []),
        ({"final_labels": " Food"}, None),
        ({"final_labels_by": "AB"}, ["food"]),
        ({"final_labels_by": "Model."}, None),
        ({"final_labels_by": ""}, None),
        ({"suggested_labels": "cost"}, ["cost"]),
        ({"suggested_labels": "cost", "final_labels": "cost"}, ["cost"]),
        ({"suggested_labels": "cost", "final_labels_by": "people"}, ["cost"]),
    ],
)
def test_only_corrections_and_confirmations_count(predict, cells, expected, column):
    corpus = read_corpus(edit(predict(DATA), 1, **cells), ReadOptions(label_column=column))
    assert corpus.labels == [["staff", "cost"], expected, None, []]


@pytest.mark.parametrize("column", ["labels", "final_labels"])
@pytest.mark.parametrize("row", [0, 1])
def test_either_column_of_labels_may_be_edited(predict, row, column):
    assert read_corpus(edit(predict(DATA), row, **{column: "cost"})).labels[row] == ["cost"]


@pytest.mark.parametrize(
    "column", ["labels", "suggested_labels", "final_labels_by", "final_labels_check"]
)
def test_any_one_column_may_be_deleted(predict, column):
    output = edit(predict(DATA), 1, without=[column], final_labels="cost")
    assert read_corpus(output).labels == [["staff", "cost"], ["cost"], None, []]


def test_a_workbook_may_be_sorted_and_added_to(predict):
    output = predict("text\na\nb\n", name="out.xlsx")
    book = openpyxl.load_workbook(output)
    book.active["E3"] = "cost"
    book.active.append([cell.value for cell in book.active[2]])
    book.active.append(["new", None, None, None, "staff"])
    book.active.delete_rows(2)
    book.save(output)
    corpus = read_corpus(output)
    assert (corpus.texts, corpus.labels) == (["b", "a", "new"], [["cost"], None, ["staff"]])


def test_what_a_spreadsheet_garbles_is_no_correction(predict):
    output = predict("text,labels\na,food\nb,\nc,004\n", ["004"])
    edit(output, 1, suggested_labels="4", final_labels="4")
    edit(output, 2, labels="4", final_labels="4")
    assert read_corpus(output).labels == [["food"], None, ["4"]]


def test_corrections_last_through_a_second_round(predict):
    first = edit(edit(predict(DATA), 0, final_labels="staff"), 1, final_labels="cost")
    second = predict(first, ["staff"], "second.csv")
    assert [row["final_labels_2"] for row in rows_of(second)] == ["staff", "cost", "staff", "[]"]
    assert read_corpus(second).labels == [["staff"], ["cost"], None, []]


def test_names_stand_for_their_labels(predict):
    corpus = read_corpus(edit(predict(DATA, ["Meals <food>"]), 1, final_labels="meals; cost"))
    assert (corpus.labels[1], corpus.label_names) == (["food", "cost"], {"food": "Meals"})


@pytest.mark.parametrize("data", ["text,category\na,North\nb,South\n", "text,label\na,[]\nb,[]\n"])
def test_other_columns_and_unread_rows_are_not_peoples_labels(predict, data):
    output = predict(data)
    assert [row["final_labels_by"] for row in rows_of(output)] == ["model", "model"]
    assert read_corpus(edit(output, 0, final_labels="cost")).labels == [["cost"], None]


def test_uncorrected_suggestions_hide_no_other_labels(predict):
    assert read_corpus(predict("text,labels\na,good\nb,bad\n")).labels == [["good"], ["bad"]]


def test_a_doubtful_comma_names_its_line(predict):
    with pytest.raises(UserError, match=r"line 3: .*semicolons"):
        read_corpus(edit(predict(DATA), 1, final_labels="food, hot"))


def test_suggestions_without_final_labels_are_refused(predict):
    output = edit(predict(DATA), 0, without=["final_labels"])
    with pytest.raises(UserError, match="its own answers"):
        read_corpus(output, ReadOptions(label_column="suggested_labels"))
