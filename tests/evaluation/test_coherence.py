from functools import partial
from math import log

import numpy as np
import pytest

from tftm.core import windows
from tftm.evaluation.coherence import c_v, diversity, npmi, umass


def flat(documents):
    terms = np.array([term for document in documents for term in document], dtype=np.int32)
    return terms, np.cumsum([0, *map(len, documents)])


def test_npmi_by_hand():
    # Five windows: (0 1), (1 ?), (? 0), (2) and the empty document's.
    documents = flat([[0, 1, -1, 0], [2], []])
    expected = log((1 / 5) / (2 / 5 * 2 / 5)) / -log(1 / 5)
    assert npmi(*documents, np.array([[0, 1, -1]]), window=2) == pytest.approx([expected])


def test_umass_by_hand_conditions_on_the_earlier_term():
    documents = flat([[0, 1, 0], [0], [0, 2], [2]])
    scores = umass(*documents, np.array([[0, 1], [1, 0], [2, 0]]))
    assert scores == pytest.approx([log(1 / 3), 0, log(1 / 2)], abs=1e-9)


@pytest.mark.parametrize("measure", [npmi, umass, c_v])
@pytest.mark.parametrize("documents", [[], [[]], [[-1]], [[0, 1]], [[0], [1, 1]]])
def test_coherence_is_always_finite(measure, documents):
    scores = measure(*flat(documents), np.array([[0, 1], [0, 7], [7, 8], [0, -1], [-1, -1]]))
    assert np.isfinite(scores).all()
    assert scores[2:].tolist() == [0, 0, 0]


def test_diversity_ignores_padding():
    assert diversity(np.array([[0, 1, 2], [2, -1, -1]])) == 0.75
    assert diversity(np.array([[-1]])) == 0


@pytest.mark.parametrize("small_pieces", [False, True])
@pytest.mark.parametrize(
    "name, window", [("u_mass", None), ("c_npmi", 2), ("c_npmi", 10), ("c_npmi", 110), ("c_v", 110)]
)
@pytest.mark.slow  # gensim is not among the README's test tools
def test_coherence_matches_gensim(name, window, small_pieces, monkeypatch):
    gensim = pytest.importorskip("gensim")
    if small_pieces:
        monkeypatch.setattr(windows, "CHUNK_TOKENS", 25)
        monkeypatch.setattr(windows, "BLOCK_TERMS", 12)
    random = np.random.default_rng(0)
    documents = [random.zipf(1.3, length) % 40 - 1 for length in random.integers(0, 40, 120)]
    topics = np.array([random.permutation(30)[:6] for _ in range(7)])
    texts = [[f"w{term}" for term in document] for document in documents]
    expected = gensim.models.CoherenceModel(
        topics=[[f"w{term}" for term in topic] for topic in topics],
        texts=texts,
        dictionary=gensim.corpora.Dictionary(texts),
        coherence=name,
        window_size=window,
        processes=1,
    ).get_coherence_per_topic()
    measure = {"u_mass": umass, "c_npmi": partial(npmi, window=window), "c_v": c_v}[name]
    scores = measure(*flat(documents), topics)
    assert scores == pytest.approx(expected, abs=1e-9)
