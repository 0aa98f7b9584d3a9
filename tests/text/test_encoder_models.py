"""The real models, which these tests download."""

import numpy as np
import pytest

from tftm import Encoder, UserError

pytestmark = pytest.mark.slow


def downloaded(name):
    try:
        return Encoder.open(name)
    except UserError as error:
        if error.__cause__ and str(error).startswith(("cannot download", "no encoder called")):
            pytest.skip(str(error))
        raise


@pytest.fixture(scope="module")
def texts(sample):
    """Short ones, some of one long piece, some of two, and some beyond the limit."""
    short = list(sample.texts[:60])
    joined = [" ".join(short[:count]) for count in range(2, 60, 4)]
    return [*short, *joined, "Ünïcödé, 漢字 and 🙂", "a", "word " * 2000]


def test_english_matches_onnxruntime(texts):
    pytest.importorskip("onnxruntime")
    from experiments.encoder_peer import OnnxEncoder

    ours = downloaded("english").encode(texts)
    try:
        peer = OnnxEncoder()
    except OSError as error:
        pytest.skip(f"cannot download the ONNX export: {error}")
    assert (ours * peer.encode(texts)).sum(axis=1).min() >= 0.999


def test_a_real_vector_does_not_depend_on_its_batch(texts):
    encoder = downloaded("english")
    alone = np.concatenate([encoder.encode([text]) for text in texts])
    np.testing.assert_allclose(encoder.encode(texts), alone, atol=1e-6)


def test_multilingual_pairs_translations():
    encoder = downloaded("multilingual")
    english = ["The room was dirty.", "My card has not arrived.", "Cats sleep a lot."]
    others = ["Das Zimmer war schmutzig.", "Korttini ei ole saapunut.", "猫はよく眠ります。"]
    cosines = encoder.encode(english) @ encoder.encode(others).T
    assert cosines.diagonal().min() > 0.75
    assert cosines[~np.eye(3, dtype=bool)].max() < 0.4
