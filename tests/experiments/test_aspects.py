import numpy as np
import pytest
from scipy import sparse

from experiments import aspects


def test_annotations_are_read_and_stemmed():
    annotated = "[t]Title\nPictures[+2][u], battery life[-1]##Sharp, but brief.\n##No aspect."
    sentences, names = aspects.read_sentences(annotated)
    assert sentences == ["Sharp, but brief.", "No aspect."]
    assert names == [{"pictur", "batteri life"}, set()]


def test_an_unassigned_sentence_costs_recall_and_not_precision():
    truth = np.repeat(["lens", "price"], 5)
    groups = np.repeat([3, aspects.UNASSIGNED], 5)
    assert aspects.judge(groups, truth, 0)[:4] == pytest.approx([0.5, 1, 0.5, 2 / 3])


def test_a_group_for_each_sentence_earns_nothing():
    figures = aspects.judge(np.arange(10), np.repeat(["lens", "price"], 5), 0)
    assert figures[1:] == pytest.approx([0, 0, 0, 0], abs=1e-9)


def test_every_method_separates_two_plain_aspects():
    nouns = sparse.csr_array(np.repeat([[3, 1, 0, 0], [0, 0, 3, 1]], 10, axis=0).astype(np.int32))
    product = aspects.Product(nouns, np.arange(20), np.repeat(["lens", "price"], 10))
    f1 = {row[0]: float(row[4]) for row in aspects.method_rows([product], 2, 1)}
    assert f1.pop("One group for all") == 50
    assert set(f1.values()) == {100}
