import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tftm
from tftm import UserError
from tftm.inference.topic_scorers import NO_TOPIC, ContextScorer
from tftm.runtime import nltk_data
from tftm.tensors.bags import Tokens
from tftm.topics.cfs_lda import anchor_correlations, find_anchors

THEMES = {
    "bill": ["price", "rent", "fee", "charge"],
    "nurse": ["doctor", "care", "surgeon", "staff"],
    "bed": ["ward", "window", "floor", "lift"],
}
QUICK = {
    "nouns_only": False, "alpha": 0.1, "beta": 0.01, "sweeps": 60, "learn_priors": False,
    "random_state": 0,
}  # fmt: skip


@pytest.fixture(scope="module")
def texts():
    """Each text has one theme. "room" belongs to two of them."""
    rng = np.random.default_rng(0)
    return [
        " ".join([anchor] * 3 + list(rng.choice(words, 4)) + ["room"] * (anchor != "nurse"))
        for anchor, words in list(THEMES.items()) * 30
    ]


@pytest.fixture(scope="module")
def model(texts):
    return tftm.CFSLDA(n_topics=3, stop_words="builtin", language="en", **QUICK).fit(texts)


def scorer_of(lists):
    topics = SimpleNamespace(term_weights=lambda _: sparse.csr_array(lists))
    return ContextScorer(None, topics, None)


def test_the_books_worked_example():
    room, rent, unlisted = range(3)
    infrastructure, cost = range(2)
    scorer = scorer_of([[0.17, 0.38], [0, 0.26], [0, 0]])
    tokens = Tokens.of_offsets([room, rent, unlisted], [0, 2, 3])
    assert scorer.scores(tokens).numpy()[0, [infrastructure, cost]] == pytest.approx([0.17, 0.64])
    topics, scores = scorer.assign(tokens)
    assert topics.numpy().tolist() == [cost, cost, NO_TOPIC]
    assert scores.numpy() == pytest.approx([0.64, 0.64, 0])


def test_only_adjacent_terms_of_the_same_text_sway_an_ambiguous_term():
    room, bed, rent = range(3)
    scorer = scorer_of([[0.17, 0.38], [0.9, 0], [0, 0.01]])
    terms = [bed, room, room, bed, room, bed, rent, room]
    topics, _ = scorer.assign(Tokens.of_offsets(terms, [0, 2, 4, 5, 8]))
    assert topics.numpy().tolist() == [0, 0, 0, 0, 1, 0, 1, 1]


@settings(max_examples=50)
@given(arrays(np.int32, st.tuples(st.integers(2, 9), st.just(5)), elements=st.integers(0, 3)))
def test_correlations_agree_with_numpy(counts):
    anchors = np.flatnonzero(counts.any(0))
    with np.errstate(all="ignore"):
        expected = np.nan_to_num(np.corrcoef(counts.T))
    np.fill_diagonal(expected, 1)
    found = anchor_correlations(sparse.csr_array(counts), anchors).toarray()
    assert np.array_equal(found > 0, expected[anchors] > 1e-9)
    assert np.allclose(found, expected[anchors].clip(0), atol=1e-6)


def test_correlations_need_no_table_of_all_pairs():
    size = 300_000  # one would take 720 GB
    counts = sparse.eye_array(size, dtype=np.int32, format="csr")
    assert anchor_correlations(counts, np.array([5, 7])).indices.tolist() == [5, 7]


def test_an_empty_topic_has_no_anchor_and_no_list():
    counts = sparse.csr_array([[0, 0, 0], [1, 4, 0]])
    anchors = find_anchors(counts)
    assert anchors.tolist() == [-1, 1]
    assert np.diff(anchor_correlations(counts, anchors).indptr).tolist() == [0, 2]


def test_topics_are_named_after_anchors_and_show_their_lists(model):
    assert model.topic_names_ == model.terms_[model.components_.argmax(1)].tolist()
    for anchor, words in THEMES.items():
        listed = [word for word, _ in model.top_terms(anchor, 100)]
        assert listed[0] == anchor
        assert set(listed) == {anchor, *words} | ({"room"} if anchor != "nurse" else set())


def test_a_score_is_the_sum_of_phi_over_listed_terms(model):
    texts = ["room rent, rent and a doctor", "the window"]
    counts = model.encode(texts).counts(len(model.terms_))
    expected = counts @ (model.components_ * (model.correlations_.toarray() > 0)).T
    assert np.allclose(model.decision_function(texts), expected, atol=1e-7)
    assert model.predict([*texts, "zebra", ""]).tolist() == ["bill", "bed", "", ""]
    best = model.explain(texts[0])[0]
    assert [each.word for each in best.words] == ["rent", "room"]
    assert sum(each.weight for each in best.words) == pytest.approx(best.score)


def test_a_topic_with_no_listed_term_in_the_text_is_never_chosen(model):
    assert model.suggest(["doctor"], top_k=3)[0].labels == ["nurse"]


def test_terms_are_assigned_by_context(model):
    texts = ["The Room and the rent", "", "a bed in the room"]
    first, empty, last = model.assign_terms(texts)
    assert [(each.word, each.topic, each.span) for each in first] == [
        ("Room", "bill", (4, 8)),
        ("rent", "bill", (17, 21)),
    ]
    assert empty == []
    assert [each.topic for each in last] == ["bed", "bed"]
    [tokens] = model.assign_terms([["zebra", "room", "rent"]])
    assert [(each.word, each.span) for each in tokens] == [("room", (1, 2)), ("rent", (2, 3))]
    assert model.assign_terms([]) == []
    with pytest.raises(UserError, match="order"):
        model.assign_terms(np.ones((1, 3), int))


def test_saving_pickling_and_cloning(model, texts, tmp_path):
    model.assign_terms(texts)
    renamed = pickle.loads(pickle.dumps(model)).rename({"bill": "Cost"})
    renamed.save(tmp_path / "model")
    loaded = tftm.load(tmp_path / "model")
    assert type(loaded) is tftm.CFSLDA
    assert loaded.assign_terms(["room rent"])[0][0].topic == "Cost"
    assert loaded.top_terms("Cost") == model.top_terms("bill")
    for other in (loaded, clone(model).fit(texts)):
        assert np.array_equal(other.decision_function(texts), model.decision_function(texts))


def test_names_are_unique_and_the_users_come_first(texts):
    model = tftm.CFSLDA(n_topics=8, topic_names=["nurse"], **QUICK)
    names = model.fit(["clinic " * (9 + text.count("r")) + text for text in texts]).topic_names_
    assert names[0] == "nurse"
    assert len(set(names)) == 8
    assert "clinic" in names
    assert any(name.startswith("clinic/") for name in names)


def test_a_rare_anchor_is_no_name(texts):
    model = tftm.CFSLDA(n_topics=4, **QUICK).fit([*texts, "smith " * 200])
    assert "smith" in model.terms_[model.anchors_]
    assert "smith" not in " ".join(model.topic_names_)


@pytest.mark.parametrize(("criterion", "best"), [("perplexity", min), ("harmonic-mean", max)])
@pytest.mark.slow
def test_the_search_finds_the_themes(texts, criterion, best, tmp_path):
    model = tftm.CFSLDA(topic_counts=[3, 1, 2], criterion=criterion, logdir=tmp_path, **QUICK)
    curve = dict(model.fit(texts).search_curve_)
    assert list(curve) == [1, 2, 3]
    assert len(model.classes_) == best(curve, key=curve.get) == 3
    events = EventAccumulator(str(tmp_path / "fit-1" / "search")).Reload()
    assert [event.step for event in events.Tensors(f"topics/{criterion}")] == [1, 2, 3]


@pytest.mark.slow
def test_copies_do_not_flatter_the_search():
    rng = np.random.default_rng(0)
    noise = [" ".join(f"w{word}" for word in row) for row in rng.integers(200, size=(30, 12))]
    model = tftm.CFSLDA(topic_counts=[2, 30], **QUICK).fit(noise * 8)
    assert len(model.classes_) == 2  # 30 topics would learn each text by heart


def test_the_usual_search_suits_the_corpus_and_the_names(texts):
    model = tftm.CFSLDA(topic_names=["a", "b", "c"], **QUICK).fit(texts[:20])
    assert list(dict(model.search_curve_)) == [3, 4]


def test_texts_too_short_to_search_on_get_a_notice(caplog):
    model = tftm.CFSLDA(**QUICK).fit(["bed", "bill", "nurse"] * 7)
    assert len(model.classes_) == 2
    assert "too few or short" in caplog.text


def test_a_number_of_topics_and_a_search_do_not_go_together(texts):
    with pytest.raises(UserError, match="not both"):
        tftm.CFSLDA(n_topics=3, topic_counts=[2, 3]).fit(texts)


def test_only_nouns_are_kept_by_default():
    try:
        nltk_data.require("taggers/averaged_perceptron_tagger_eng", "tagger")
    except UserError:
        pytest.skip("needs NLTK's averaged_perceptron_tagger_eng")
    texts = ["The nurse was very friendly", "The room is too expensive", "We waited for a doctor"]
    model = tftm.CFSLDA(n_topics=2, sweeps=2).fit(texts)
    assert set(model.terms_) == {"nurse", "room", "doctor"}
