import pytest

import tftm

pytestmark = pytest.mark.slow

TEXTS = [
    "The soup was cold and the dinner came late",
    "Parking cost a fortune and the bill was wrong",
    "Lunch was tasteless, and no vegetarian meal was offered",
    "",
    "Nurse Okonkwo explained everything",
    "The soup was cold and the dinner came late",
    "Thanks to Okonkwo",
]


def rows_of(found):
    return [row for row, _ in found]


def test_texts_are_alike_by_their_labels_without_a_word_in_common(model):
    found = tftm.load(model).similar("the breakfast porridge", TEXTS, top_k=3)
    assert set(rows_of(found)) == {0, 2, 5}
    assert 1 >= found[0][1] >= found[1][1] >= found[2][1] > 0


@pytest.mark.parametrize("kind", ["model", "topic_model"])
def test_a_row_finds_its_copy_and_a_new_word_finds_its_texts(kind, request):
    index = tftm.load(request.getfixturevalue(kind)).index(TEXTS)
    assert index.similar(0, 1) == [(5, pytest.approx(1))]
    assert dict(index.similar(TEXTS[2]))[0] == pytest.approx(dict(index.similar(2))[0])
    assert set(rows_of(index.similar("okonkwo"))) == {4, 6}
    assert index.similar("") == index.similar("zzzzqq") == index.similar(3) == []
    assert 3 not in rows_of(index.similar(0))


def test_typical_texts_are_of_the_label_and_not_copies(model):
    assert set(rows_of(tftm.load(model).typical("food", TEXTS, 2))) == {0, 2}


@pytest.mark.parametrize("query, top_k", [(7, 1), (-1, 1), ("soup", 0), (1.5, 1)])
def test_a_bad_query_is_refused(model, query, top_k):
    with pytest.raises(tftm.UserError):
        tftm.load(model).similar(query, TEXTS, top_k)


def test_the_command_takes_a_text_an_id_or_a_label(run, refused, write, model):
    texts = [*TEXTS[:3], "=1+1 soup \x1b[31m"]
    data = write(zip("abcd", texts, strict=True), header=("id", "text"))
    by_text = run("similar", model, data, "--text=car park fees", "--top_k=1", "--format=json")
    assert [(row["id"], row["text"]) for row in by_text.json] == [("b", TEXTS[1])]
    by_id = run("similar", model, data, "--id=a", "--format=csv").rows
    assert "a" not in [row["id"] for row in by_id]
    assert not [row for row in by_id if row["text"].startswith("=")]
    table = run("similar", model, data, "--label=Food").out
    assert "soup" in table and "\x1b" not in table
    assert run("similar", model, data, "--text=zzzzqq", "--format=json").json == []
    assert "give one of" in refused("similar", model, data)
    assert "no texts have the id 'e'" in refused("similar", model, data, "--id=e")
    assert "no label 'fod'" in refused("similar", model, data, "--label=fod")
