"""Where most labels have only a name, a ranking looks at few of them, and must not show it."""

from itertools import product

import numpy as np
import pytest

import tftm

pytestmark = pytest.mark.slow

RARE = ["".join(letters) + "ox" for letters in product("bdgkm", "aiu", "lnrst", "eo", "pv")]


@pytest.fixture(scope="module")
def thesaurus(made_up):
    texts, labels = made_up(80)
    vocabulary = [*RARE, *(f"{first} {second}" for first, second in product(RARE[:80], RARE[-60:]))]
    vocabulary += sorted({label for own in labels for label in own})
    return tftm.LabeledLDA(sweeps=0).fit(texts, labels, vocabulary=vocabulary)


@pytest.fixture(scope="module")
def texts(made_up):
    plain = made_up(6, seed=3)[0]
    return [*plain, *(f"{text} {RARE[at]} {RARE[-at]}" for at, text in enumerate(plain))]


@pytest.mark.parametrize("n_excluded", [0, 150])
def test_a_ranking_is_the_top_of_all_scores_in_any_batch(thesaurus, texts, n_excluded):
    model = thesaurus.fitted_
    assert model.scorer._base.signals["margin"].weights.slot is not None
    documents = model.read(texts)
    scores = model.scores(documents)
    excluded = np.argsort(-scores[0], kind="stable")[:n_excluded]
    options = {"depth": 100, "exclude_labels": model.labels.array[excluded].tolist()}
    ranked = model.rank(documents, **options)

    scores[:, excluded] = -1
    assert np.array_equal(ranked.scores, -np.sort(-scores)[:, :100])
    assert np.array_equal(ranked.scores, np.take_along_axis(scores, ranked.labels, 1))
    for row in range(len(texts)):
        alone = model.rank(documents[row : row + 1], **options)
        assert np.array_equal(alone.labels[0], ranked.labels[row])
        assert np.array_equal(alone.scores[0], ranked.scores[row])


def test_a_label_with_no_example_rises_by_its_name(thesaurus):
    rankings = thesaurus.suggest(["wheat harvest", f"wheat harvest {RARE[100]}"], depth=10)
    assert [RARE[100] in dict(each.ranking) for each in rankings] == [False, True]
