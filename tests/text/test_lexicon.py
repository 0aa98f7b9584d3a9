import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from tftm.data.texts import as_texts
from tftm.errors import UserError
from tftm.runtime import nltk_data
from tftm.settings.arguments import TextSettings
from tftm.text import tokenizer
from tftm.text.characters import N_POWERS
from tftm.text.fit_lexicon import fit_lexicon

find_words = tf.function(
    lambda *page: tokenizer.find_words(tokenizer.JoinedTexts(*page)),
    input_signature=tokenizer.JOINED_SIGNATURE,
    autograph=False,
)
ENGLISH = [
    "The nurses were not kind to us in 2026!",
    "A nurse was washing the floors, and it is no computer.",
    "The nurse washed a floor of the hospital.",
]


def words(text):
    joined, page = tokenizer.join_texts([text])
    found = find_words(*page)
    return [
        joined[start:stop]
        for start, stop in zip(found.start.numpy(), found.stop.numpy(), strict=True)
    ]


def keys(text):
    return find_words(*tokenizer.join_texts([text])[1]).key.numpy().tolist()


def fit(texts, **settings):
    return fit_lexicon(as_texts(texts), TextSettings(**settings))[0]


def topical(lexicon):
    return set(lexicon.terms[: lexicon.n_topical])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("भारत किताब", ["भारत", "किताब"]),
        ("didn’t 'quote' l'eau new_york", ["didn’t", "quote", "l", "eau", "new_york"]),
        ("covid-19,\u00a0why?!", ["covid", "covid-19", "19", "why", "?", "!"]),
        ("图书馆ok", ["图", "图书", "书", "书馆", "馆", "ok"]),
        ("ที่นี่", ["ที่", "ที่นี่", "นี่"]),
        ("❤️love 👍🏽", ["❤️", "love", "👍🏽"]),
        ("می‌خواهم 한국어", ["می‌خواهم", "한국어"]),
        ("", []),
    ],
)
def test_words_stay_whole(text, expected):
    assert words(text) == expected


def test_spellings_of_one_word_share_a_key():
    assert keys("CAFÉ Straße ﬁn don’t hyph\u00aden İz") == keys(
        "cafe\u0301 STRASSE fin don't hyphen iz"
    )
    assert len(set(keys("cafe café ab ba a aa"))) == 6


@given(
    st.lists(
        st.text(st.sampled_from("aéệÅñ한がभाक़ 图'-\n7😀"), max_size=12), min_size=1, max_size=4
    )
)
def test_decomposed_text_reads_as_composed(texts):
    text = unicodedata.normalize("NFC", " ".join(texts).replace("'", " "))
    assert keys(unicodedata.normalize("NFD", text)) == keys(text)


@given(st.lists(st.text(max_size=20), min_size=1, max_size=4))
def test_spans_are_the_words_in_any_batch_and_in_the_graph(texts):
    joined, page = tokenizer.join_texts(texts)
    found = find_words(*page)
    assert found.key.numpy().tolist() == [key for text in texts for key in keys(text)]
    for start, stop, key in zip(*(part.numpy() for part in found[:3]), strict=True):
        assert key in keys(joined[start:stop])
        assert joined[start:stop] == joined[start:stop].strip() != ""
    decoded = tokenizer.decode_texts(tf.constant(texts))
    assert decoded.codes.numpy().tolist() == page.codes.tolist()
    assert decoded.text_starts.numpy().tolist() == page.text_starts.tolist()


def test_english_gets_stems_shown_as_words_and_keeps_negations():
    lexicon = fit(ENGLISH)
    assert lexicon.languages == ["english"]
    assert topical(lexicon) == {
        "nurse",
        "not",
        "no",
        "kind",
        "washed",
        "floor",
        "computer",
        "hospital",
    }
    documents, spans = lexicon.locate(["", "Hospitals NURSES, zzz the"])
    assert [lexicon.terms[term] for term in documents.terms[:2]] == ["hospital", "nurse"]
    assert documents.terms[2] == -1 and documents.terms[3] >= lexicon.n_topical
    assert spans.tolist() == [[0, 9], [10, 16], [18, 21], [22, 25]]
    assert fit(ENGLISH, match_prefixes=False).encode(["hospitals"]).terms.tolist() == [-1]


def test_other_languages_are_spared_english_rules():
    spanish = [
        "El paciente tiene dolores de cabeza y una herida",
        "Los pacientes con dolor en la pierna",
    ]
    assert fit(spanish).languages == ["spanish"]
    assert {"dolor", "paciente"} <= topical(fit(spanish)) and "los" not in topical(fit(spanish))
    mixed = fit(spanish + ENGLISH)
    assert set(mixed.languages) == {"english", "spanish"} and {"nurse", "nurses"} <= topical(mixed)
    codes = fit(["w1234 17 x", "w12345 17"])
    assert topical(codes) == {"w1234", "w12345", "17", "x"}
    assert codes.encode(["w123456"]).terms.tolist() == [-1]


def test_token_lists_are_taken_as_they_are():
    lists = [["The", "the", "New York", "running"], ["the", "runs"]]
    assert topical(fit(lists)) == {"The", "the", "New York", "running", "runs"}
    assert topical(fit(lists, min_documents=2)) == {"the"}
    asked = fit(lists, language="en", word_forms="stem", stop_words="builtin")
    assert topical(asked) == {"The", "New York", "running"}


def test_pruning_and_lemmas():
    assert topical(fit(ENGLISH, max_terms=1)) == {"nurse"}
    assert topical(
        fit(ENGLISH, min_documents=2, max_share=0.7, extra_stop_words=["Floor", "floors"])
    ) == {"washed"}
    assert len(topical(fit(["the mice", "a mouse"], language="english", word_forms="lemma"))) == 1


def test_copies_of_a_text_count_once_and_word_order_is_not_kept():
    lexicon = fit(["zed yak xylem"] * 3 + ["yak"])
    assert lexicon.words == ["yak", "xylem", "zed"]
    assert lexicon.document_counts.tolist() == [2, 1, 1]


def test_the_papers_pipeline():
    try:
        nltk_data.require("corpora/wordnet", "wordnet")
        nltk_data.require("corpora/stopwords", "stopwords")
    except UserError as error:
        pytest.skip(str(error))
    found = topical(fit(ENGLISH, word_forms="wordnet", stop_words="nltk"))
    assert found - {"us"} == {"nurse", "kind", "washing", "washed", "floor", "computer", "hospital"}


def test_missing_nltk_data_gives_the_command(monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    with pytest.raises(UserError, match=r"python -m nltk\.downloader stopwords"):
        fit(ENGLISH, stop_words="nltk")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("one text", "list of strings"),
        (["a", 3], "all strings"),
        ([[1, 2], [3]], "must be strings"),
        (np.array([[0.5, 1.0]]), "tf-idf"),
        (["", "..."], "no words"),
    ],
)
def test_bad_texts_are_named(texts, message):
    with pytest.raises(UserError, match=message):
        fit(texts)


def test_a_word_has_one_key_however_far_into_a_text():
    some = "plain Straße follow-up 图书"
    for gap in range(N_POWERS - 30, N_POWERS + 2, 4):
        assert keys(" " * gap + some) == keys(some)
