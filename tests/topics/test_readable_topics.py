"""Phrases, topics' names, main topics for short texts, and the number of topics."""

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

import tftm
from experiments.topics import planted

FILLERS = [f"{first}{last}" for first in "bcdfghklmn" for last in ("ana", "olo", "iri", "ute")]


def padded(sentences, n_each):
    """Each sentence in texts that are really different."""
    random = np.random.default_rng(0)
    return [
        ". ".join([*random.choice(FILLERS, 4), sentence, *random.choice(FILLERS, 4)])
        for sentence in sentences
        for _ in range(n_each)
    ]


def shown(model, label, **options):
    return [term for term, _ in model.top_terms(label, 60, **options)]


@pytest.fixture(scope="module")
def labelled():
    sentences = {
        "energy": ["Crude oil rose", "Oil, gas and the quality of life"],
        "money": ["The interest rates fell", "An interest rate for follow-up loans"],
    }
    texts = padded([each for own in sentences.values() for each in own], 6)
    texts += padded(["Interest rates by Jane Roe"], 2) + padded(["Jane Roe"], 1)
    labels = ["energy"] * 12 + ["money"] * 14 + ["energy"]
    return tftm.LabeledLDA(scorer="cosine", sweeps=4).fit(texts, labels)


def test_a_phrase_takes_the_place_of_the_words_that_it_takes_up(labelled):
    energy, money = shown(labelled, "energy"), shown(labelled, "money")
    assert "crude oil rose" in energy and "crude" not in energy and "quality of life" in energy
    assert "interest rates" in money and "interest rate" not in money  # the commonest spelling
    assert "interest rates" not in energy


def test_no_phrase_crosses_punctuation_or_starts_inside_a_word(labelled):
    phrases = labelled.fitted_.lexicon.phrases.spellings
    assert not [each for each in phrases if set(each.split()) & {"gas", "up", "follow", *FILLERS}]


def test_a_phrase_needs_three_texts_of_its_label(labelled):
    assert "jane roe" not in shown(labelled, "money") + shown(labelled, "energy")
    assert "jane roe" in shown(labelled, "money", min_documents=2)


def test_copies_of_one_text_do_not_make_its_phrase_public():
    letter = "Please thank John Smith for the lovely meal on the ward last night, reference"
    texts = [f"{letter} {number}" for number in range(5)] + padded(["John", "Smith"], 4)
    model = tftm.LDA(n_topics=1, sweeps=4).fit(texts)
    assert any("john smith" in term for term in shown(model, 0, min_documents=1))
    assert {"john", "smith"} <= set(shown(model, 0))
    assert not any(" " in term for term in shown(model, 0))


def test_phi_and_plain_words_stay_available(labelled, tmp_path):
    assert set(shown(labelled, "energy", phrases=False)) <= set(labelled.terms_)
    [(word, weight)] = labelled.top_terms("energy", 1, term_weighting="none")
    assert word == "oil" and weight == pytest.approx(labelled.components_[0].max())
    labelled.save(tmp_path / "model")
    assert tftm.load(tmp_path / "model").top_terms("money") == labelled.top_terms("money")


def test_topics_are_named_by_public_words_and_still_go_by_number(sample):
    model = tftm.LDA(n_topics=7, sweeps=20, topic_names=["Mine"]).fit(sample.texts)
    assert model.topic_names_[0] == "Mine" and len(set(model.topic_names_)) == 7
    for topic, name in enumerate(model.topic_names_[1:], 1):
        assert set(name.split(" / ")) <= set(shown(model, topic))
        assert model.top_terms(name) == model.top_terms(f"topic {topic}") == model.top_terms(topic)
    assert model.rename({"topic 3": "Third"}).topic_names_[3] == "Third"


def test_a_topic_with_no_public_word_keeps_its_number():
    model = tftm.LDA(n_topics=2, sweeps=4).fit(["secret plan", "private matter"])
    assert model.topic_names_ == ["topic 0", "topic 1"]


class ByTheme:
    """An encoder that knows each text's theme, which its first word gives away."""

    def encode(self, texts):
        vectors = np.array(
            [np.random.default_rng(list(text.encode())).normal(size=8) for text in texts]
        )
        vectors[np.arange(len(texts)), [ord(text[:1] or "a") % 4 for text in texts]] += 8
        return vectors


def themed_texts(n_texts, seed):
    """No first word is used twice, and the other words are the same in every theme."""
    random = np.random.default_rng(seed)
    themes = random.integers(4, size=n_texts)
    return [
        f"{'defg'[theme]}x{seed}x{row} {' '.join(random.choice(FILLERS, 3))}"
        for row, theme in enumerate(themes)
    ], themes


def test_an_encoder_guides_topics_and_new_texts(tmp_path):
    (texts, _), (new, themes) = themed_texts(200, 0), themed_texts(50, 1)
    model = tftm.LDA(n_topics=4, sweeps=20, encoder=ByTheme()).fit(texts)
    assert normalized_mutual_info_score(themes, model.predict(new)) > 0.9
    assert model.predict(["dunknown", ""]).tolist() == [model.predict(new)[themes == 0][0], ""]
    assert np.array_equal(model.transform(new[3:4])[0], model.transform(new)[3])
    model.save(tmp_path / "model")
    assert np.array_equal(
        tftm.load(tmp_path / "model", ByTheme()).transform(new), model.transform(new)
    )


def test_no_centre_is_one_text_s_vector():
    texts = [*padded(["dog"], 1), *(f"e{word}" for word in FILLERS)]
    centres = (
        tftm.LDA(n_topics=8, sweeps=4, encoder=ByTheme()).fit(texts).fitted_.topics.guide.centres
    )
    vectors = tftm.Encoder.open(ByTheme()).encode(texts)
    assert np.linalg.norm(vectors[:, None] - centres, axis=2).min() > 0.01


def test_short_texts_get_a_main_topic_unless_priors_are_given(sample):
    assert tftm.LDA(n_topics=7, sweeps=20).fit(sample.texts).fitted_.topics.guide is not None
    plain = tftm.LDA(n_topics=7, sweeps=20, alpha=0.1).fit(sample.texts).fitted_.topics
    assert plain.guide is None and plain.beta == 0.01


@pytest.mark.slow
def test_short_texts_topics_match_their_labels(shared_corpus):
    texts, labels = shared_corpus("banking77")
    main = tftm.LDA(n_topics=77).fit(texts).predict(texts)
    assert normalized_mutual_info_score([own[0] for own in labels], main) >= 0.66


@pytest.mark.slow
def test_auto_finds_the_planted_number_of_topics():
    model = tftm.LDA(n_topics="auto").fit(planted(7, 1000, 60, seed=0))
    assert 5 <= len(model.topic_names_) <= 9
    assert max(count for count, _ in model.search_curve_) > len(model.topic_names_)


def test_n_topics_takes_no_other_word():
    with pytest.raises(tftm.UserError, match="from 1 to 4096, or auto"):
        tftm.LDA(n_topics="many").fit(["a text", "another"])


def test_stability_tells_real_topics_from_noise():
    random = np.random.default_rng(0)
    real = [random.choice(FILLERS[10 * (row % 4) :][:10], 8).tolist() for row in range(200)]
    noise = [random.choice(FILLERS, 8).tolist() for _ in range(200)]
    stable, unstable = (
        tftm.evaluate(tftm.LDA(n_topics=4, sweeps=20).fit(texts), texts) for texts in (real, noise)
    )
    assert stable["stability"] > 0.9 > 0.7 > unstable["stability"]
    assert stable["c_v"] > unstable["c_v"] and len(stable["by_topic"][0]) == 5
    assert "stability" not in tftm.evaluate(
        tftm.LDA(n_topics=4, sweeps=20).fit(real), noise, seeds=1
    )
