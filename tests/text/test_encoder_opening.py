"""Opening an encoder from a folder or an object, knowing it again, and what is refused."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.text.tiny_bert import WIDTH, build, edit_json
from tftm import Encoder, UserError
from tftm.text.encoder.config_files import read_config
from tftm.text.encoder.pretrained import _digest
from tftm.text.encoder.sources import Folder

WORDS = ["red", "green"]


@pytest.fixture
def folder(tmp_path):
    return build(tmp_path / "bert", WORDS)


class Letters:
    """Counts some letters, and remembers what it was asked."""

    def __init__(self, letters="aeo"):
        self.letters, self.asked = letters, []

    def encode(self, texts):
        self.asked += texts
        return [[text.count(letter) for letter in self.letters] for text in texts]


class Answers:
    def __init__(self, *answers):
        self.answers = iter(answers)

    def encode(self, texts):
        return next(self.answers)


def test_a_folder_is_known_again_even_when_moved(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    identity = json.loads(json.dumps(Encoder.open("bert").identity))
    assert identity == {"folder": str(folder), "digest": identity["digest"], "width": WIDTH}
    assert Encoder.reopen(identity).identity == identity
    moved = shutil.move(folder, folder.parent / "moved")
    with pytest.raises(UserError, match="bert does not exist"):
        Encoder.reopen(identity)
    assert Encoder.reopen(identity, moved).identity == identity | {"folder": str(moved)}
    with pytest.raises(UserError, match="Letters has other weights"):
        Encoder.reopen(identity, Letters())


def test_the_digest_of_saved_models_keeps_its_form(folder):
    """Of files with no random numbers in them, which another NumPy might draw differently."""

    (folder / "tokenizer.json").write_text("a tokenizer")
    (folder / "model.safetensors").write_text("weights")
    assert _digest(read_config(Folder(str(folder)))).startswith("7ce7ae3ac9205ac7")


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: build(folder, WORDS, seed=1),
        lambda folder: build(folder, WORDS[::-1]),
        lambda folder: edit_json(folder / "1_Pooling/config.json", pooling_mode="cls"),
    ],
    ids=["weights", "tokenizer", "settings"],
)
def test_a_changed_model_is_refused(folder, change):
    identity = Encoder.open(folder).identity
    change(folder)
    with pytest.raises(UserError, match="other weights, tokenizer or settings"):
        Encoder.reopen(identity)


@pytest.mark.parametrize(
    ("filename", "changes", "message"),
    [
        ("config.json", {"model_type": "mpnet"}, "architecture mpnet"),
        ("config.json", {"model_type": "roberta"}, "architecture roberta"),
        ("config.json", {"position_embedding_type": "relative_key"}, "relative_key positions"),
        ("config.json", {"hidden_act": "swish"}, "activation swish"),
        ("config.json", {"num_attention_heads": 5}, "damaged.*heads"),
        ("config.json", {"hidden_size": "wide"}, "damaged.*hidden_size"),
        ("config.json", {"intermediate_size": 7}, "safetensors is damaged.*shape"),
        ("config.json", {"num_hidden_layers": 3}, "lacks encoder.layer.2"),
        ("config.json", {"vocab_size": 5}, "more tokens than the model"),
        ("tokenizer.json", {"post_processor": None}, "does not mark"),
        ("sentence_bert_config.json", {"max_seq_length": 2}, "only 2 tokens"),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "mean_tokens and max_tokens"),
    ],
)
def test_what_we_cannot_run_is_refused(folder, filename, changes, message):
    edit_json(folder / filename, **changes)
    with pytest.raises(UserError, match=message):
        Encoder.open(folder)


@pytest.mark.parametrize("kind", ["sentence_transformers.models.Dense", "own_code.Normalize"])
def test_other_modules_are_refused(folder, kind):
    path = folder / "modules.json"
    path.write_text(json.dumps([*json.loads(path.read_text()), {"path": "2", "type": kind}]))
    with pytest.raises(UserError, match=r"modules \[Transformer, Pooling, (Dense|own_code)"):
        Encoder.open(folder)


@pytest.mark.parametrize(
    "filename", ["modules.json", "config.json", "tokenizer.json", "model.safetensors"]
)
def test_a_damaged_or_missing_file_is_named(folder, filename):
    path = folder / filename
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(UserError, match=f"{filename} is damaged"):
        Encoder.open(folder)
    path.unlink()
    with pytest.raises(UserError, match=f"has no {filename}"):
        Encoder.open(folder)


def test_weights_with_nan_are_refused(folder):
    weights = load_file(folder / "model.safetensors")
    weights["embeddings.LayerNorm.bias"] = np.full(WIDTH, np.nan, np.float32)
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(UserError, match="NaN"):
        Encoder.open(folder)


@pytest.mark.parametrize("given", [None, 3, b"english", Letters, ""])
def test_what_is_no_encoder_is_refused(given):
    with pytest.raises(UserError, match="a folder"):
        Encoder.open(given)


def test_an_object_gets_each_text_once_and_its_vectors_are_scaled():
    letters = Letters()
    encoder = Encoder.open(letters)
    letters.asked.clear()
    vectors = encoder.encode(["aaaeeee", " ", "xyz", "aaaeeee"])
    assert letters.asked == ["aaaeeee", "xyz"]
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[0.6, 0.8, 0], [0, 0, 0], [0, 0, 0], [0.6, 0.8, 0]])


def test_an_object_is_known_again_by_its_vectors(folder):
    identity = json.loads(json.dumps(Encoder.open(Letters()).identity))
    assert Encoder.reopen(identity, Letters()).width == identity["width"] == 3
    with pytest.raises(UserError, match="object, Letters"):
        Encoder.reopen(identity)
    for other in (Letters("oea"), Letters("ae"), Letters("zzz"), folder):
        with pytest.raises(UserError, match="other vectors"):
            Encoder.reopen(identity, other)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([1.0, 2.0], r"shape \(2,\)"),
        ([[1.0, 2.0]], r"shape \(1, 2\) for a list of 2"),
        (None, r"shape \(\)"),
        ([[1.0, 2.0], [1.0]], "no table of numbers"),
        ([[1.0], [2.0]], "2 numbers, then 1"),
        ([[1.0, 2.0], [np.nan, 1.0]], "NaN"),
    ],
)
def test_an_objects_bad_answer_is_refused(answer, message):
    encoder = Encoder.open(Answers([[1.0, 2.0]], answer))
    with pytest.raises(UserError, match=f"Answers.encode returned .*{message}"):
        encoder.encode(["red", "green"])
