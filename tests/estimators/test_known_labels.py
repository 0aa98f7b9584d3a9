import pandas as pd
import pytest

import tftm
from tftm.errors import UserError

TEXTS = ["the cats purr and they are soft", "the dogs bark and they are loud"] * 4
SUBJECTS = """uri,notation,label_fi,label_en,altLabel_en
urn:s:1,59.1,kissat,cats,felines;pets
urn:s:2,59.2,koirat,dogs,pets
urn:s:3,,linnut,birds,
"""


def fit(labels, vocabulary, **settings):
    model = tftm.LabeledLDA(scorer="cosine", sweeps=10, **settings)
    return model.fit(TEXTS, labels, vocabulary=vocabulary)


@pytest.fixture
def subjects(tmp_path):
    (tmp_path / "subjects.csv").write_text(SUBJECTS)
    return tmp_path / "subjects.csv"


def test_the_vocabularys_labels_join_in_the_texts_spelling():
    model = fit(["cats", "dogs"] * 4, {"Cats": ["purr"], "Birds": "They sing"})
    assert model.classes_.tolist() == ["Birds", "cats", "dogs"]
    assert model.predict(["purr"]).tolist() == ["cats"]
    assert model.fitted_.labels.vocabulary.wordings("cats", []) == ["cats", "purr"]


def test_numbers_stay_numbers():
    assert fit([1, 2] * 4, ["1", "3"]).classes_.tolist() == [1, 2, 3]
    with pytest.raises(UserError, match="labels are numbers, but the vocabulary has 'birds'"):
        fit([1, 2] * 4, ["birds"])


def test_a_matrix_keeps_its_columns(subjects):
    model = fit(pd.DataFrame({"koirat": [0, 1] * 4, "kissat": [1, 0] * 4}), subjects)
    assert model.classes_.tolist() == ["koirat", "kissat"]
    assert model.topic_names_ == ["dogs", "cats"]


def test_names_stand_for_uris_also_in_a_saved_model(subjects, tmp_path):
    fit(["kissat", "dogs", "urn:s:1", "59.2"] * 2, subjects).save(tmp_path / "model")
    model = tftm.load(tmp_path / "model")
    assert model.classes_.tolist() == ["urn:s:1", "urn:s:2", "urn:s:3"]
    assert model.score(["purr", "bark", "soft"], ["Felines", "koirat", "59.1"]) == 1
    with pytest.raises(UserError, match="'pets' is a name of 2 labels"):
        model.score(["purr"], ["pets"])


def test_names_are_in_the_texts_language_unless_one_is_chosen(subjects):
    labels = ["cats", "dogs"] * 4
    assert fit(labels, subjects).topic_names_ == ["cats", "dogs", "birds"]
    assert fit(labels, subjects, vocabulary_language="Finnish").topic_names_[0] == "kissat"
    with pytest.raises(UserError, match="it has en, fi"):
        fit(labels, subjects, vocabulary_language="sv")
