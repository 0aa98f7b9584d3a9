import pickle
import shutil
from collections import Counter
from zlib import crc32

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

import tftm
from tests.ranker.conftest import FILLER, KEYWORDS
from tests.text import tiny_bert
from tftm.ranker.solvers import ridge

pytestmark = pytest.mark.slow

UNSEEN = {"farm": "tractor", "money": "coin", "sea": "yacht", "sky": "glider"}
MEANS = {word: label for label, own in KEYWORDS.items() for word in [*own, label, UNSEEN[label]]}


class Thesaurus:
    """The words of one label are near each other."""

    def __init__(self):
        self.calls = Counter()

    def encode(self, texts):
        self.calls.update(texts)
        return [sum(map(self.vector, text.lower().split())) for text in texts]

    def vector(self, word):
        own, shared = (
            np.random.default_rng(crc32(key.encode())) for key in (word, MEANS.get(word, "") + "!")
        )
        return 0.3 * own.normal(size=24) + (word in MEANS) * shared.normal(size=24)


@pytest.fixture(scope="module")
def few(made_up):
    texts, labels = made_up(150, sizes=(1,))
    return texts, labels[:30] + [None] * 120


@pytest.fixture(scope="module")
def encoded(few):
    return tftm.LabeledLDA(encoder=Thesaurus(), sweeps=0).fit(*few)


def test_words_that_training_never_saw_give_labels_and_are_pointed_at(encoded):
    for label, word in UNSEEN.items():
        [why] = encoded.explain(f"zzz {word.title()} qqq", top_k=1)
        assert (why.label, why.words[0].word) == (label, word.title())
        assert why.words[0].spans == [(4, 4 + len(word))]
    assert encoded.suggest([" "])[0].reason == "empty text"


def test_names_alone_are_enough(few):
    model = tftm.LabeledLDA(encoder=Thesaurus()).fit(few[0], vocabulary=list(KEYWORDS))
    assert model.predict(list(UNSEEN.values()), top_k=1) == [[label] for label in UNSEEN]


def test_each_text_is_encoded_once_in_a_fit_and_in_cross_validation(few):
    fitting, validating = Thesaurus(), Thesaurus()
    tftm.LabeledLDA(encoder=fitting, sweeps=0).fit(*few)
    figures = tftm.cross_validate(tftm.LabeledLDA(encoder=validating, sweeps=0), *few, folds=2)
    assert {own.calls[text] for own in (fitting, validating) for text in few[0]} == {1}
    assert figures["r_precision"] > 0.9


def test_counts_use_the_encoder_and_hold(encoded, few, made_up):
    labels = made_up(150, sizes=(1,))[1]
    for row in tftm.summarize(encoded, *few):
        assert row["low"] <= labels.count([row["label"]]) <= row["high"]


def test_the_model_holds_no_vector_of_a_text_even_for_a_label_seen_once(few):
    texts = [*few[0][:30], "a lonely text"]
    model = tftm.LabeledLDA(encoder=Thesaurus(), sweeps=0).fit(texts, [*few[1][:30], ["A1"]])
    state = model.fitted_.scorer_params.signals["encoder"]
    assert not state.centres[0].any() and model.classes_[0] == "A1"
    assert all(len(texts) not in np.shape(part) for part in vars(state).values())


def test_an_object_must_be_given_again_and_be_the_same(encoded, tmp_path):
    encoded.save(tmp_path / "model")
    scores = encoded.decision_function(["yacht"])
    for again in (tftm.load(tmp_path / "model", Thesaurus()), pickle.loads(pickle.dumps(encoded))):
        np.testing.assert_array_equal(again.decision_function(["yacht"]), scores)
        assert clone(again).encoder is not None
    with pytest.raises(tftm.UserError, match="give that object"):
        tftm.load(tmp_path / "model").predict(["yacht"])


def test_a_folder_may_move_but_not_change(few, tmp_path):
    folder = tiny_bert.build(tmp_path / "encoder", [*MEANS, *FILLER])
    model = tftm.LabeledLDA(encoder=folder, sweeps=0).fit(*few)
    model.save(tmp_path / "model")
    moved = shutil.move(folder, tmp_path / "moved")
    assert tftm.load(tmp_path / "model", moved).predict(["ship cargo"]) == [["sea"]]
    tiny_bert.build(folder, [*MEANS, *FILLER], seed=1)
    with pytest.raises(tftm.UserError, match="other weights"):
        tftm.load(tmp_path / "model").predict(["ship"])


def test_what_cannot_use_an_encoder_is_refused(encoded, few, tmp_path):
    with pytest.raises(tftm.UserError, match="cannot be exported"):
        encoded.export(tmp_path / "exported")
    assert not (tmp_path / "exported").exists()
    with pytest.raises(tftm.UserError, match="count matrix"):
        tftm.LabeledLDA(encoder=Thesaurus()).fit(np.eye(4, dtype=int), list("abab"))
    with pytest.raises(tftm.UserError, match="cannot score a matrix"):
        encoded.predict(np.eye(4, dtype=int))
    with pytest.raises(tftm.UserError, match="needs the scorer ranker"):
        tftm.LabeledLDA(encoder=Thesaurus(), scorer="cosine").fit(*few)


@pytest.mark.parametrize("size", [100, 600])
def test_the_kernel_classifier_learns_what_no_line_can(size):
    vectors = np.random.default_rng(0).normal(size=(size + 300, 16)).astype(np.float32)
    vectors[:, :2] *= 8
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    classes = (vectors[:, 0] * vectors[:, 1] > 0).astype(int)
    values = ridge.random_features(vectors, ridge.random_directions(16, 300), np)
    weights = ridge.solve(
        values[:size],
        sparse.csr_array(np.eye(2, dtype=np.float32)[classes[:size]]),
        alpha=0.15,
        hinge_steps=5,
    )
    assert np.mean((values[size:] @ weights).argmax(1) == classes[size:]) > 0.85
