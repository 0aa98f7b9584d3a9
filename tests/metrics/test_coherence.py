from functools import partial
from math import log

import numpy as np
import pytest

from tftm.metrics import coherence
from tftm.metrics.coherence import c_v, diversity, npmi, umass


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


# From gensim 4.4.0's CoherenceModel, on the data below. It has no build for Python 3.14.
GENSIM = {
    ("u_mass", None): [-0.9096838841, -1.2887864562, -0.9467661284, -1.3371205885],
    ("c_npmi", 2): [-0.1803613718, -0.1991544235, -0.1940519423, -0.3646126727],
    ("c_npmi", 10): [-0.0295451026, -0.0382099254, 0.0031758016, -0.0812277658],
    ("c_npmi", 110): [0.134492861, 0.1375639989, 0.1616264376, 0.0792110716],
    ("c_v", 110): [0.6468077571, 0.6443234421, 0.6817474245, 0.5528452487],
}


@pytest.mark.parametrize("small_pieces", [False, True])
@pytest.mark.parametrize("name, window", GENSIM)
def test_coherence_matches_gensim(name, window, small_pieces, monkeypatch):
    if small_pieces:
        monkeypatch.setattr(coherence, "CHUNK_TOKENS", 25)
        monkeypatch.setattr(coherence, "BLOCK_TERMS", 12)
    random = np.random.RandomState(0)  # Its numbers never change with NumPy.
    documents = [random.zipf(1.3, length) % 40 - 1 for length in random.randint(0, 40, 120)]
    topics = np.array([random.permutation(30)[:6] for _ in range(4)])
    measure = {"u_mass": umass, "c_npmi": partial(npmi, window=window), "c_v": c_v}[name]
    scores = measure(*flat(documents), topics)
    assert scores == pytest.approx(GENSIM[name, window], abs=1e-9)
