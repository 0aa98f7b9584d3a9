import numpy as np
import pytest
import tensorflow as tf
from sklearn.feature_extraction.text import CountVectorizer
from threadpoolctl import threadpool_info

import tftm
from tftm.ranker.signals import SIGNALS, Signal


def fitted(texts, labels, **options):
    return tftm.LabeledLDA(sweeps=0).fit(texts, labels, **options)


def test_it_learns_how_many_labels_to_give(model, made_up):
    texts, labels = made_up(100, seed=1)
    assert (
        np.mean([sorted(a) == b for a, b in zip(model.predict(texts), labels, strict=True)]) > 0.95
    )
    assert {len(own) for own in model.predict(texts, top_k=3)} == {3}
    assert {len(own) for own in model.predict(texts, threshold=0)} == {4}


def test_a_text_scores_the_same_alone_in_a_batch_and_after_saving(model, made_up, tmp_path):
    texts = ["", *made_up(40, seed=2)[0], "zzz"]
    together = model.predict_proba(texts)
    assert np.array_equal(together, np.vstack([model.predict_proba([text]) for text in texts]))
    model.save(tmp_path / "model")
    assert np.array_equal(together, tftm.load(tmp_path / "model").predict_proba(texts))


def test_threads_change_nothing(model, made_up):
    texts, labels = made_up(200)
    before = threadpool_info()
    in_turn = tftm.LabeledLDA(sweeps=0, n_jobs=1).fit(texts, labels)
    assert np.array_equal(in_turn.predict_proba(texts), model.predict_proba(texts))
    assert threadpool_info() == before


def test_explanations_name_each_labels_own_words(model):
    text = "filler1 wheat filler2 bank filler3 harvest loan filler4"
    found = {each.label: {word.word for word in each.words[:2]} for each in model.explain(text)}
    assert found == {"farm": {"wheat", "harvest"}, "money": {"bank", "loan"}}


def test_copies_of_random_labels_do_not_flatter_the_figures():
    generator = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in row) for row in generator.integers(500, size=(150, 8))]
    labels = generator.choice(list("abcd"), 150).tolist()
    model = fitted(texts * 2, labels * 2)
    assert model.figures_["r_precision"] < 0.4
    assert model.figures_["expected_calibration_error"] < 0.1


@pytest.mark.slow
def test_none_is_an_answer_that_can_be_learned(made_up):
    text = ["filler1 filler2 filler3 filler4 filler5 filler6"]
    assert fitted(*made_up(200, sizes=(0, 1, 2))).predict_proba(text).max() < 0.05


@pytest.mark.slow
def test_word_order_counts_in_texts_but_not_in_a_matrix():
    texts = [f"{pair} w{number}" for number in range(30) for pair in ("dog bites", "bites dog")]
    texts = [f"{text} x{number}" for number, text in enumerate(texts)]
    labels = ["usual", "news"] * 30
    assert fitted(texts, labels).predict(["bites dog", "dog bites"]).tolist() == ["news", "usual"]
    assert not len(
        fitted(CountVectorizer().fit_transform(texts), labels).fitted_.scorer_params.ngrams.pairs
    )


@pytest.mark.parametrize("size", [2, 3, 10])
def test_a_few_texts_with_labels_seen_once(size):
    texts = [f"common own{number} more{number}" for number in range(size)]
    model = fitted(texts, list(range(size)))
    assert model.predict(texts).tolist() == list(range(size))
    assert model.figures_["r_precision"] == 0


def test_a_label_with_no_example_is_never_likely():
    texts = ["wheat barley", "bank loan", "wheat harvest", "bank interest"]
    model = fitted(texts, np.array([[1, 0, 0], [0, 0, 1]] * 2))
    assert not model.predict_proba(texts)[:, 1].any()


def test_one_group_is_refused(made_up):
    with pytest.raises(tftm.UserError, match="one group"):
        fitted(*made_up(10), groups=["same"] * 10)


@pytest.mark.slow
def test_hundreds_of_labels():
    generator = np.random.default_rng(0)

    def texts_of(labels):
        return [
            f"key{label} w{generator.integers(30)} w{generator.integers(30)}" for label in labels
        ]

    labels = np.arange(900) % 300
    model = fitted(texts_of(labels), labels)
    probabilities = model.predict_proba(texts_of(range(300)))
    assert np.mean(probabilities.argmax(1) == np.arange(300)) > 0.98
    assert probabilities.sum(1).mean() == pytest.approx(1, abs=0.15)


def test_a_new_signal_is_one_class_and_one_entry_and_sees_unknown_words(
    model, monkeypatch, tmp_path
):
    class Echo(Signal):
        """Whether a text says one word twice in a row, for the first label."""

        def features(self, batch, labels, scale):
            twice = batch.tokens.count(batch.tokens.key == tf.roll(batch.tokens.key, 1, 0)) > 0
            return {"echo": tf.cast(twice[:, None] & (labels == 0), tf.float64)}

    def texts(numbers):
        return [f"word a{n} {'a' if n % 2 else 'b'}{n} end" for n in numbers]

    model.save(tmp_path / "earlier")
    monkeypatch.setitem(SIGNALS, "echo", Echo)
    fitted(texts(range(200)), ["other", "echo"] * 100).save(tmp_path / "model")
    loaded = tftm.load(tmp_path / "model")
    assert list(loaded.fitted_.scorer_params.signals)[-1] == "echo"
    assert loaded.predict(texts(range(500, 504))).tolist() == ["other", "echo"] * 2
    assert tftm.load(tmp_path / "earlier").predict(["wheat barley"]) == [["farm"]]
    monkeypatch.delitem(SIGNALS, "echo")
    with pytest.raises(tftm.UserError, match="signal 'echo', which this tftm lacks"):
        tftm.load(tmp_path / "model")


@pytest.mark.slow
def test_signals_can_be_left_out(made_up):
    model = tftm.LabeledLDA(sweeps=0, omit_signals=["keywords", "topic_ratio"]).fit(*made_up(60))
    missing = set(SIGNALS) - set(model.fitted_.scorer_params.signals)
    assert missing == {"keywords", "topic_ratio", "encoder"}
    assert model.explain("wheat barley")[0].label == "farm"
    with pytest.raises(tftm.UserError, match="may name only keywords"):
        tftm.LabeledLDA(sweeps=0, omit_signals=["margin"]).fit(*made_up(60))


@pytest.mark.slow
def test_accuracy_on_reuters(shared_corpus):
    model = tftm.LabeledLDA().fit(*shared_corpus("reuters"))
    figures = tftm.evaluate(model, *shared_corpus("reuters", "test"))
    assert figures["r_precision"] > 0.941 and figures["micro_f1"] > 0.899
