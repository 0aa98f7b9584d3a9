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
        (["a", "null", "nan", "NULL", "#WERT!", "Nan"], [["a"], None, None, None, None, ["Nan"]]),
        (["2", "2.0", "3.0", "NA"], [["2"], ["2"], ["3"], None]),
        (["250", "250.0", "250.1"], [["250"], ["250.0"], ["250.1"]]),
        (["food#staff", "food", "cost"], [["food", "staff"], ["food"], ["cost"]]),
        (["['cut \\ud83d']"], [["cut ?"]]),
        (["FOOD#PRICE", "FOOD#STYLE"], [["FOOD#PRICE"], ["FOOD#STYLE"]]),
        (["C#", "F#", "#tag"], [["C#"], ["F#"], ["#tag"]]),
        (["[food, long wait]", "[food]", "{a,b}"], [["food", "long wait"], ["food"], ["a", "b"]]),
        (["('a', 'b')", '{"choices": ["a", "b"]}'], [["a", "b"]] * 2),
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
        ["bug#12", "bug"],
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


def test_a_models_names_stand_for_its_labels(write):
    path = write("data.tsv", table("meals", "food; Meals", "staff"))
    arguments = {"known_labels": ["food", "staff"], "label_names": {"food": "Meals"}}
    corpus = read_corpus(path, optional_labels=True, **arguments)
    assert corpus.labels == [["food"], ["food"], ["staff"]]


def test_mostly_empty_lists_name_the_flag(read):
    content = table("['a']", "[]", "[]")
    with pytest.raises(UserError, match=r"2 of 3 rows.*--empty_labels"):
        read(content)
    assert read(content, empty_labels="unlabelled").labels == [["a"], None, None]
    assert read(content, empty_labels="none").labels == [["a"], [], []]


def test_annifs_empty_subjects_are_unlabelled(read):
    lines = '{"text": "a", "subjects": [{"uri": "urn:a"}]}\n' * 2 + '{"text": "b", "subjects": []}'
    assert read(lines, "a.jsonl").labels == [["urn:a"], ["urn:a"], None]


def test_json_label_forms(read):
    cells = [["a, b"], 3, [3.0], {"x": 1, "y": 0}, [{"uri": "urn:z"}], [], None, float("nan")]
    lines = "".join(json.dumps({"text": "t", "labels": cell}) + "\n" for cell in cells)
    expected = [["a, b"], ["3"], ["3"], ["x"], ["urn:z"], [], None, None]
    assert read(lines, "data.jsonl").labels == expected


@pytest.mark.parametrize("labels", ['[["a"]]', "[0, 1, 0]"])
def test_labels_without_names_are_refused(read, labels):
    with pytest.raises(UserError, match="line 2"):
        read('{"text": "a", "labels": ["a"]}\n{"text": "b", "labels": ' + labels + "}", "d.jsonl")
