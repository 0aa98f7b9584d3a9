import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import tftm

N_RARE = 15


@pytest.fixture(scope="module")
def texts():
    """A few texts on a rare theme, and then many on each of four others."""
    random = np.random.default_rng(0)

    def text(theme):
        return [f"{theme}{number}" for number in random.integers(12, size=8)]

    rare = [["referral", *text("rare")] for _ in range(N_RARE)]
    return rare + [text(theme) for theme in "abcd" for _ in range(100)]


@pytest.mark.parametrize("learn_priors", [False, True])
def test_a_rare_theme_keeps_its_topic_though_common_ones_lack_room(texts, learn_priors):
    seeds = {"Referral": ["referral"]}
    model = tftm.LDA(n_topics=3, seed_words=seeds, sweeps=80, learn_priors=learn_priors).fit(texts)
    assert np.flatnonzero(model.predict(texts) == "Referral").tolist() == list(range(N_RARE))
    assert np.isfinite([model.log_likelihood_, model.perplexity(texts)]).all()


def test_a_topic_that_is_not_about_its_seeds_loses_its_name(texts, caplog):
    # With no spare topic, every text gets one of these two.
    seeds = {"Referral": ["referral"], "Common": ["a0", "a1", "b0", "b1"]}
    model = tftm.LDA(n_topics=2, seed_words=seeds, sweeps=30).fit(texts)
    assert model.topic_names_ == ["topic 0", "Common"]
    assert "so it is not named 'Referral'" in caplog.text


def test_seeded_topics_leave_room_for_other_texts(texts):
    seeds = {f"theme {number}": [f"a{number}"] for number in range(10)}
    assert len(tftm.LDA(seed_words=seeds, sweeps=10).fit(texts).topic_names_) == 15


WARDS = [
    "we need more staff on the night rota",
    "the staff were kind and we want more tea",
    "they listened to my worries and they understand",
] * 10


def words_of(model, topic):
    return {word for word, _ in model.top_terms(topic, 20, min_documents=1)}


def test_seeds_may_be_phrases_or_other_forms(caplog):
    seeds = {"Staffing": ["More staff", "understaffed"], "Listening": ["listening"]}
    model = tftm.LDA(n_topics=3, seed_words=seeds, sweeps=30).fit(WARDS)
    assert model.predict(WARDS[:3]).tolist() == ["Staffing", "topic 2", "Listening"]
    assert words_of(model, "Staffing").isdisjoint({"tea", "understand"})
    assert "not among the terms: understaffed\n" in caplog.text


def test_in_a_count_matrix_a_phrase_needs_all_its_words():
    vectorizer = CountVectorizer().fit(WARDS)
    model = tftm.LDA(n_topics=3, seed_words={"Nights": ["night staff"]}, sweeps=30)
    model.fit(vectorizer.transform(WARDS), terms=vectorizer.get_feature_names_out())
    assert "staff" in words_of(model, "Nights") and "tea" not in words_of(model, "Nights")


@pytest.mark.parametrize("topic_counts", [None, [1, 2]])
def test_cfs_lda_searches_with_seeds(texts, topic_counts):
    seeds = {"Referral": ["referral"]}
    model = tftm.CFSLDA(nouns_only=False, seed_words=seeds, sweeps=20, topic_counts=topic_counts)
    assert model.fit(texts[:60]).predict([["referral", "rare1"]]).tolist() == ["Referral"]
