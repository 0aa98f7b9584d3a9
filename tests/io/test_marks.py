import pytest

from tftm.corpus import Schema, Source, read_corpus
from tftm.errors import UserError


def table(yes, no):
    rows = [(yes, yes), (yes, no), (yes, yes), (no, no), ("", "")]
    return "text,food,staff\n" + "".join(f"some words,{a},{b}\n" for a, b in rows)


LABELS = [["food", "staff"], ["food"], ["food", "staff"], [], None]


@pytest.mark.parametrize("columns", [None, "food,staff"])
@pytest.mark.parametrize(
    "pair", ["1/0", "WAHR/FALSCH", "ja/nein", "Checked/Unchecked", "Sí/No", "TOSI/EPÄTOSI"]
)
def test_two_words_are_yes_and_no(read, pair, columns):
    assert read(table(*pair.split("/")), label_column=columns).labels == LABELS


@pytest.mark.parametrize("mark", ["ja", "Checked", "•"])
def test_one_word_among_blanks_is_a_mark(read, mark):
    assert read(table(mark, "")).labels == [*LABELS[:3], None, None]


@pytest.mark.parametrize("columns", [None, "food,staff"])
def test_unknown_words_name_the_flag(read, columns):
    with pytest.raises(UserError, match="--none_label"):
        read(table("evet", "hayır"), label_column=columns)
    assert read(table("evet", "hayır"), label_column=columns, none_label="hayır").labels == LABELS


def test_a_series_of_two_labels_is_not_marks(read):
    corpus = read("text,Label 1,Label 2\na,food,staff\nb,staff,\n")
    assert corpus.labels == [["food", "staff"], ["staff"]]


def test_columns_may_hold_nothing_but_the_word_for_no(write):
    path = write("a.csv", "text,food,staff\na,nein,nein\n")
    assert read_corpus(path, schema=Schema(label_columns=["food", "staff"])).labels == [[]]


def test_a_third_answer_is_not_taken_for_yes(read):
    with pytest.raises(UserError, match="holds 'unsure'"):
        read("text,food,staff\na,yes,no\n" + "b,no,no\n" * 20 + "c,unsure,unsure\n")


def test_na_among_marks_is_blank(read):
    assert read("text,food,staff\na,1,NA\nb,NA,NA\nc,0,1\n").labels == [["food"], None, ["staff"]]


def test_marks_are_found_below_thousands_of_blank_rows(read):
    corpus = read(
        "text,age,food,staff\n" + "new,30,,\n" * 5000 + "a,1,1.00,0e+00\nb,2,0,0\nc,3,x,TRUE\n"
    )
    assert corpus.labels[4999:] == [None, ["food"], [], ["food", "staff"]]


def test_a_stream_knows_the_training_files_marks_below_blank_rows(write):
    path = write("a.csv", "text,food,staff\n" + "new,,\n" * 2000 + "a,1,0\n")
    source = Source(path, schema=Schema(label_columns=["food", "staff"]))
    source.choose_labels(["food", "staff"], only_known=True)
    assert list(source)[-1].labels == ["food"]


@pytest.mark.parametrize(("slip", "marks"), [("x?", 0), ("x?", 2), ("?", 1), ("maybe", 2)])
def test_a_slip_among_marks_names_its_line(read, slip, marks):
    content = "text,food,staff,cost\n" + f"a,x,x,{slip}\n" + "b,x,,x\n" * marks
    with pytest.raises(UserError, match="line 2: the column 'cost' holds"):
        read(content)


def test_a_column_of_counts_is_not_marks(read):
    corpus = read("text,food,staff,visits\na,x,,1\nb,,x,0\nc,x,,2\n")
    assert corpus.labels == [["food"], ["staff"], ["food"]]


@pytest.mark.parametrize("row", ["No,No", "Yes,No", "evet,hayır"])
def test_flags_that_are_not_the_models_labels_leave_texts_unlabelled(write, row):
    path = write("a.csv", f"text,complaint,urgent\na,No,No\nb,{row}\n")
    corpus = read_corpus(path, optional_labels=True, known_labels=["food", "staff"])
    assert corpus.labels == [None, None]
    assert "labels from" not in corpus.description
