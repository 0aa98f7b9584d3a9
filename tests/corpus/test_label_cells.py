import json

import pytest

from tftm.corpus import read_corpus
from tftm.errors import UserError


def table(*cells):
    return "text\tlabels\n" + "".join(f"some words\t{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["a; b", "NA", "", "#N/A"], [["a", "b"], ["NA"], None, None]),
        (["a|b", "a"], [["a", "b"], ["a"]]),
        (["a,b", "c,d"], [["a", "b"], ["c", "d"]]),
        (["food, staff", "food", "staff"], [["food", "staff"], ["food"], ["staff"]]),
        (["Health, public", "Sport"], [["Health, public"], ["Sport"]]),
        (["Health, public; Art", "Health"], [["Health, public", "Art"], ["Health"]]),
        (["waiting time", "R&D/IT"], [["waiting time"], ["R&D/IT"]]),
        (["['a', \"b, c\"]", "['a' 'd']", "[]"], [["a", "b, c"], ["a", "d"], []]),
        (["<http://x.org/a> <http://x.org/A>"], [["http://x.org/a", "http://x.org/A"]]),
        (["http://x.org/a; http://x.org/b"], [["http://x.org/a", "http://x.org/b"]]),
        (["<http://x.org/a>|<http://x.org/b>"], [["http://x.org/a", "http://x.org/b"]]),
        ([" Sport", "sport", "sport; sport"], [["sport"]] * 3),
        (["'=total", "=total"], [["=total"]] * 2),
    ],
)
def test_label_forms(read, cells, expected):
    assert read(table(*cells)).labels == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["Health, public", "Health"],
        ["Health, public", "food, staff", "food", "staff"],
        ["Art, modern", "Art, ancient", "History, modern", "History, ancient", "Art"],
        ["a; b", "a, b"],
        ["a; b", "a|c"],
        ["a b", "b c", "a", "b", "c"],
    ],
)
def test_a_doubtful_separator_names_the_flag(read, cells):
    with pytest.raises(UserError, match="--label_separator"):
        read(table(*cells))
    assert read(table(*cells), label_separator="none").labels == [[cell] for cell in cells]


def test_a_models_labels_settle_commas_and_spellings(write):
    path = write("data.tsv", table("health, Public", "Health"))
    corpus = read_corpus(path, known_labels=["Health, public", "Health"])
    assert corpus.labels == [["Health, public"], ["Health"]]


def test_given_separator_and_none_label(read):
    corpus = read(table("a b", "None", ""), label_separator="space", none_label="none")
    assert corpus.labels == [["a", "b"], [], None]


def test_marks_are_found_below_thousands_of_blank_rows(read):
    corpus = read(
        "text,age,food,staff\n" + "new,30,,\n" * 5000 + "a,1,1.00,0e+00\nb,2,0,0\nc,3,x,TRUE\n"
    )
    assert corpus.labels[4999:] == [None, ["food"], [], ["food", "staff"]]


def test_a_slip_among_marks_names_its_line(read):
    with pytest.raises(UserError, match=r"line 22: the column 'staff' holds '\?'"):
        read("text,food,staff\n" + "a,1,0\n" * 20 + "b,1,?\n")


def test_json_label_forms(read):
    cells = [["a, b"], 3, [3.0], {"x": 1, "y": 0}, [{"uri": "urn:z"}], [], None, float("nan")]
    lines = "".join(json.dumps({"text": "t", "labels": cell}) + "\n" for cell in cells)
    expected = [["a, b"], ["3"], ["3"], ["x"], ["urn:z"], [], None, None]
    assert read(lines, "data.jsonl").labels == expected


@pytest.mark.parametrize("labels", ['[["a"]]', "[0, 1, 0]"])
def test_labels_without_names_are_refused(read, labels):
    with pytest.raises(UserError, match="line 2"):
        read('{"text": "a", "labels": ["a"]}\n{"text": "b", "labels": ' + labels + "}", "d.jsonl")
