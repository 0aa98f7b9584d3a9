"""The encoder's vectors, on a tiny random BERT."""

import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file, save_file

from tests.text import plain_bert
from tests.text.tiny_bert import PIECE_LENGTH, SPECIAL, WIDTH, build, edit_json
from tftm import Encoder, UserError
from tftm.text.encoder import bert as bert_module
from tftm.text.encoder.packing import PADDING, pack
from tftm.text.encoder.pretrained import MAX_TOKENS_PER_TEXT

WORDS = [f"w{number}" for number in range(40)]
TOKENS = [*SPECIAL, *WORDS]


@pytest.fixture
def folder(tmp_path):
    return build(tmp_path / "bert", WORDS)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return Encoder.open(build(tmp_path_factory.mktemp("bert"), WORDS))


def texts_of(*lengths):
    random = np.random.default_rng(0)
    return [" ".join(random.choice(WORDS, length)) for length in lengths]


def expected(folder, texts, piece_length=PIECE_LENGTH, pool=np.mean, **options):
    weights = load_file(folder / "model.safetensors")
    rows = []
    for words in map(str.split, texts):
        total = np.zeros(WIDTH)
        for first in range(0, len(words), piece_length - 2):
            piece = ["[CLS]", *words[first : first + piece_length - 2], "[SEP]"]
            vectors = plain_bert.token_vectors(weights, list(map(TOKENS.index, piece)), **options)
            total += len(piece) * pool(vectors, axis=0)
        rows.append(total / np.linalg.norm(total))
    return np.array(rows)


@pytest.mark.parametrize(("products", "tolerance"), [(tf.float32, 1e-5), (tf.bfloat16, 4e-3)])
def test_vectors_match_a_plain_bert(folder, monkeypatch, products, tolerance):
    monkeypatch.setattr(bert_module, "product_dtype", lambda width: products)
    texts = texts_of(1, 5, 14, 15, 40, 3)
    vectors = Encoder.open(folder).encode(texts)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, expected(folder, texts), atol=tolerance)


def test_the_models_own_settings_are_followed(folder):
    edit_json(folder / "1_Pooling/config.json", pooling_mode="cls")
    edit_json(folder / "config.json", hidden_act="relu")
    edit_json(folder / "sentence_bert_config.json", max_seq_length=None, do_lower_case=False)
    (folder / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 100}))
    texts = texts_of(90, 110)
    *vectors, upper, unknown = Encoder.open(folder).encode([*texts, "W1", "other"])
    reference = expected(
        folder, texts, 100, pool=lambda x, axis: x[0], activation=lambda x: np.maximum(x, 0)
    )
    np.testing.assert_allclose(vectors, reference, atol=1e-5)
    np.testing.assert_allclose(upper, unknown, atol=1e-6)


def test_weights_may_be_float16_with_a_prefix_and_old_names(folder):
    path, texts = folder / "model.safetensors", texts_of(4, 9)
    reference = expected(folder, texts)
    renamed = {
        "bert." + name.replace("Norm.weight", "Norm.gamma"): array.astype(np.float16)
        for name, array in load_file(path).items()
    }
    save_file(renamed, path)
    np.testing.assert_allclose(Encoder.open(folder).encode(texts), reference, atol=1e-3)


def test_a_vector_does_not_depend_on_its_batch_or_thread(encoder):
    texts = texts_of(*range(1, 70))
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(encoder.encode, [[text] for text in texts])))
    np.testing.assert_allclose(encoder.encode(texts), alone, atol=1e-6)


def test_blank_texts_give_zeros_and_others_unit_length(encoder):
    vectors = encoder.encode(["", " \n", "\ud800", "w1 \udfff", "W1", "unheard of"])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [0, 0, 0, 1, 1, 1], atol=1e-6)
    np.testing.assert_allclose(vectors[3], vectors[4], atol=1e-6)
    assert encoder.encode([]).shape == (0, WIDTH) == (0, encoder.width)


def test_a_long_text_is_read_up_to_the_limit(encoder):
    n_read = MAX_TOKENS_PER_TEXT // PIECE_LENGTH * (PIECE_LENGTH - 2)
    words = texts_of(n_read)[0].split()
    shorter, whole, huge = encoder.encode(
        [" ".join(words[:-1]), " ".join(words), " " * 50_000 + " ".join(words * 100)]
    )
    np.testing.assert_allclose(huge, whole, atol=1e-6)
    assert np.abs(shorter - whole).max() > 1e-4


@pytest.mark.parametrize("texts", ["one string", ["w1", None]])
def test_texts_must_be_a_list_of_strings(encoder, texts):
    with pytest.raises(UserError, match="string"):
        encoder.encode(texts)


def test_a_bar_shows_only_when_asked(encoder, capsys):
    encoder.encode(["w1", "w2"])
    assert capsys.readouterr().err == ""
    encoder.encode(["w1", "w2", "w1"], progress=True)
    assert "/2 texts" in capsys.readouterr().err


def test_opening_again_or_copying_shares_the_model(encoder):
    assert Encoder.open(encoder) is encoder
    again = Encoder.open(encoder.identity["folder"])
    for other in (again, copy.deepcopy(encoder), pickle.loads(pickle.dumps(encoder))):
        assert other._model is encoder._model


@given(st.lists(st.integers(3, 512), max_size=40))
def test_packing_keeps_every_piece_whole(lengths):
    pieces = [list(range(number, number + length)) for number, length in enumerate(lengths)]
    found = {}
    for batch in pack(pieces):
        for tokens, positions, owners in zip(*batch, strict=True):
            for piece in set(owners) - {PADDING}:
                assert piece not in found
                assert positions[owners == piece].tolist() == list(range(lengths[piece]))
                found[piece] = tokens[owners == piece].tolist()
    assert found == dict(enumerate(pieces))


def test_short_pieces_are_packed_with_little_padding():
    lengths = np.random.default_rng(0).integers(5, 40, 2000)
    batches = pack([[1] * length for length in lengths])
    assert sum(batch.tokens.size for batch in batches) < 1.05 * lengths.sum()


@pytest.mark.slow
def test_the_encoders_libraries_are_imported_only_to_open_one():
    script = "import sys, tftm; tftm.LabeledLDA, tftm.Encoder; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    # Keras itself imports the top module of huggingface_hub, which loads the rest lazily.
    assert not {"tokenizers", "safetensors", "huggingface_hub.file_download"} & set(modules)
