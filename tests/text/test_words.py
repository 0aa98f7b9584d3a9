"""What counts as a word, and which new words may stand for known ones."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import tftm
from tftm.text import markup

MESSY = [
    "Cold &lt;soup&gt; &amp;amp; caf&eacute;<br />didn&#39;t <a href='http://x.org/a'>wait</a>",
    "See https://example.com/food?cost=1, www.nurse.org, bit.ly/3waiting or nurse.bill@ward.nhs.uk",
    "x-ray follow-up IL-6 C++ KAPI soups \x01 &bogus; 3 < 4 &",
]


def fitted(texts, **settings):
    return tftm.LabeledLDA(sweeps=0, **settings).fit(texts, list(texts))


@pytest.fixture(scope="module")
def model(sample):
    return tftm.LabeledLDA(sweeps=10).fit(sample.texts, sample.labels)


@pytest.mark.parametrize(
    "texts",
    [
        ["we use C++", "we use C#", "we use C"],
        ["raised IL-6", "raised IL-8", "raised IL-10"],
        ["blood type A+", "blood type A"],
        ["who are you", "n/a", "cold soup"],
    ],
)
def test_texts_that_differ_are_told_apart(texts):
    model = fitted(texts, language="english")
    assert [answer.labels for answer in model.suggest(texts)] == [[text] for text in texts]


@pytest.mark.parametrize(
    ("known", "new"),
    [("x-ray", "xray"), ("xray", "X‑ray"), ("followup", "follow-up"), ("follow-up", "followup"),
     ("covid", "COVID-19"), ("kapı", "KAPI"), ("KAPI", "kapı"), ("café", "caf&eacute;")],
)  # fmt: skip
def test_spellings_of_one_word_match(known, new):
    assert fitted([known, "other"], scorer="cosine").predict([new]).tolist() == [known]


def test_a_range_is_not_a_number():
    assert fitted(["34", "other"], scorer="cosine").predict(["3-4"]).tolist() == [""]


def test_serbian_has_lemmas():
    model = fitted(["knjiga", "knjige", "voda"], scorer="cosine", language="sr", word_forms="lemma")
    assert len(model.terms_) == 2


def test_markup_and_addresses_give_no_terms():
    model = fitted(MESSY[:2], scorer="cosine", language="english")
    assert set(model.terms_) == {"cold", "soup", "café", "didn't", "wait", "see"}


def test_evidence_points_past_markup(model):
    text = "<p>It&#39;s &lt;me@x.org&gt;<br />the <b>soup</b> &amp; the food&nbsp;were bad"
    words = model.explain(text)[0].words
    assert {"soup", "food"} <= {word.word for word in words}
    assert all(text[start:stop] == word.word for word in words for start, stop in word.spans[:1])


PIECES = [
    "&amp;",
    "&lt;",
    "&#39;",
    "&x;",
    "<br>",
    "<a b='c'>",
    "a@b.cd",
    "://",
    "www.",
    *"ab é<>&/.\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_the_graph_cleans_alike_and_places_lead_back(text):
    cleaned, places = markup.clean(text), markup.origins(text)
    assert CLEANER(tf.constant([text])).numpy()[0].decode() == cleaned
    assert len(places) == len(cleaned) + 1 and places[-1] == len(text)
    kept = np.flatnonzero(np.diff(places) == 1)
    assert [text[places[at]] for at in kept] == [cleaned[at] for at in kept]


CLEANER = markup.Cleaner()


def test_the_export_reads_messy_texts_as_predict_does(model, tmp_path):
    model.export(tmp_path)
    found = tf.saved_model.load(str(tmp_path)).signatures["serving_default"](tf.constant(MESSY))
    expected = -np.sort(-model.decision_function(MESSY))[:, :5]
    np.testing.assert_allclose(found["scores"][:, :5], expected, atol=1e-6)


def test_only_a_plausible_form_is_guessed_and_its_explanation_names_the_word(model):
    assert (model.encode(["Parkinson's waitress waiter foodbank"]).terms == -1).all()
    assert model.predict(["I have Parkinson's", "I am a waitress"]) == [[], []]
    [answer] = model.suggest(["The soups and the food"], explain=True)
    words = {each["word"]: each for each in answer.as_json()["explanations"][0]["words"]}
    assert words["soups"]["stood_for"] == "soup" and "stood_for" not in words["food"]


def test_a_compound_stands_for_its_first_part_where_the_language_has_them():
    german = fitted(["Zimmer", "Service", "Park"], scorer="cosine", language="german")
    assert german.predict(["Zimmerservice", "Parkinson"]).tolist() == ["Zimmer", ""]
    english = fitted(["hope", "less"], scorer="cosine", language="english")
    assert english.predict(["hopeless"]).tolist() == [""]


def test_a_language_without_a_stemmer_shows_its_own_endings():
    words = [base + end for base in ("kitab", "qalam", "daftar") for end in ("", "ha")]
    model = fitted([*words, "sandali"], scorer="cosine")
    assert model.predict(["sandaliha", "sandalixyz"]).tolist() == ["sandali", ""]


@pytest.mark.parametrize("agrees", [True, False])
def test_what_a_guess_is_worth_is_learned(agrees):
    """Each word has three texts, and its plural one more, whose label may be by chance."""
    generator, texts, labels = np.random.default_rng(0), [], []
    words = ["a".join(generator.choice(list("bdfgkmpt"), 5)) for _ in range(330)]
    for number, word in enumerate(words):
        texts += [f"{word} w{generator.integers(40)}" for _ in range(3)]
        labels += [number % 3] * 3
        if number >= 30:
            texts.append(f"{word}s w{generator.integers(40)}")
            labels.append(number % 3 if agrees else int(generator.integers(3)))
    model = tftm.LabeledLDA(sweeps=0, language="english").fit(texts, labels)
    known, is_form_match = (
        model.predict_proba([f"{word}{end} w1" for word in words[:30]]).max(1).mean()
        for end in ("", "s")
    )
    assert known > 0.9 and (is_form_match > 0.9 if agrees else is_form_match < 0.6)
