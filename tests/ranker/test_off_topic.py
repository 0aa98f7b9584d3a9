import numpy as np
import pytest

import tftm

OFF_TOPIC = ["Nothing", "No comment", "Thank you", "I am a waitress"]


@pytest.fixture(scope="module")
def model(sample):
    return tftm.LabeledLDA(sweeps=10).fit(sample.texts, sample.labels)


def test_a_text_that_fits_no_label_is_left_blank_with_its_reason(model):
    assert model.predict(OFF_TOPIC) == [[]] * 4
    assert {answer.reason for answer in model.suggest(OFF_TOPIC)} == {"no label scores high enough"}
    assert all(len(own) == 1 for own in model.predict(OFF_TOPIC, top_k=1))
    assert model.predict(["food", "Rude nurse"]) == [["food"], ["nursing"]]


@pytest.mark.slow
def test_with_one_label_a_text_predict_still_gives_the_best(sample):
    model = tftm.LabeledLDA(sweeps=10).fit(sample.texts, [own[0] for own in sample.labels])
    text = ["I am a waitress in Peru"]
    [answer] = model.suggest(text)
    assert answer.labels == [] and model.predict(text).tolist() == [answer.ranking[0][0]]
    assert model.predict_proba(text).max() < 0.4


def test_probabilities_fall_with_the_share_of_a_text_that_is_known(model):
    best = model.predict_proba(["cold soup" + " zzq" * size for size in (0, 4, 16)]).max(1)
    assert best[0] > 0.7 and best[1] < 0.7 * best[0] and best[2] < 0.5 * best[1]


@pytest.mark.slow
def test_most_off_topic_requests_get_no_label(shared_corpus):
    model = tftm.LabeledLDA().fit(*shared_corpus("clinc150"))
    on, off = (
        model.predict(shared_corpus("clinc150", split)[0]) for split in ("test", "off_topic")
    )
    assert np.mean(list(map(bool, on))) >= 0.95 and np.mean(list(map(bool, off))) <= 0.45


@pytest.mark.slow
def test_hopeless_is_not_hope(shared_corpus):
    model = tftm.LabeledLDA().fit(*shared_corpus("goemotions"))
    assert "optimism" not in model.predict(["It is hopeless"])[0]
