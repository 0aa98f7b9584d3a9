import numpy as np
import pytest
from scipy import sparse

import tftm
from tftm.core.answers import WordEvidence
from tftm.report import label_map
from tftm.report.quotations import PASSAGE, passage


def item_named(contents, name):
    return next(item for item in contents["items"] if item["name"] == name)


def test_the_default_page_holds_no_planted_name_text_id_or_word_list(model, corpus, tmp_path):
    ids = [f"patient-{row}" for row in range(len(corpus[0]))]
    tftm.write_report(model, tmp_path / "report.html", *corpus, ids=ids)
    page = (tmp_path / "report.html").read_text("utf-8").lower()
    assert "seen once" in page
    for private in "quackenbush", "zebulon", "rumpelstiltskin", "patient-", corpus[0][1].lower():
        assert private not in page
    assert "quackenbush" in tftm.Report(model, *corpus, min_documents=1).html.lower()


def test_words_are_those_of_top_terms(model, quoting_report, contents_of):
    contents = contents_of(quoting_report)
    assert [item["name"] for item in contents["items"]] == model.topic_names_
    topic = contents["topics"][item_named(contents, "food")["topics"][0]]
    for key, weighting in ("phi", "none"), ("tfitf", None):
        words, weights = zip(*model.top_terms("food", term_weighting=weighting), strict=True)
        assert tuple(contents["words"][term] for term in topic[key][0][:10]) == words
        assert topic[key][1][:10] == pytest.approx(weights, rel=0.01)


def test_figures_on_training_texts_are_out_of_fold(quoting_report, contents_of):
    contents = contents_of(quoting_report)
    assert contents["quality"]["kind"] in ("out-of-fold", "mixed")
    # Only a model that had learned from the label's one text could find it.
    assert item_named(contents, "seen once")["figures"]["recall"] == 0
    assert item_named(contents, "waiting")["figures"]["recall"] > 0.4


def test_changed_labels_are_measured_afresh(model, corpus, contents_of):
    texts, labels = corpus
    changed = [*labels[:-1], ["food", "never seen"]]
    contents = contents_of(tftm.Report(model, texts, changed))
    support = item_named(contents, "food")["figures"]["support"]
    assert support == sum("food" in each for each in changed)
    assert contents["unseen"] == ["never seen"]


def test_a_planted_mistake_is_found(quoting_report, contents_of):
    contents = contents_of(quoting_report)
    for label, kind in ("food", "missing"), ("cost", "doubtful"):
        quoted = ["".join(each["pieces"]) for each in item_named(contents, label)[kind]]
        assert any("tasteless food" in text for text in quoted)


def test_counts_are_those_of_summarize(model, corpus, contents_of):
    texts = [f"{text} giraffe" for text in corpus[0][:120]]
    labels, by = corpus[1][:60] + [None] * 60, ["a", "b", "c"] * 40
    contents = contents_of(tftm.Report(model, texts, labels, by=by))
    groups = {group["name"]: group["counts"] for group in contents["groups"]}
    rows = [row for row in tftm.summarize(model, texts, labels, by) if row["label"] == "waiting"]
    assert len(rows) == 4
    for row in rows:
        shown = groups[row["group"]][str(model.topic_names_.index("waiting"))]
        assert shown == [row[key] for key in ("counted", "estimate", "low", "high")]


def test_topics_keep_their_names_and_numbers(topic_model, sample, contents_of):
    report = tftm.Report(topic_model, sample.texts, sample.labels, examples=2)
    contents = contents_of(report)
    assert [item["name"] for item in contents["items"]] == topic_model.topic_names_
    quoted = sample.texts[int(contents["items"][1]["typical"][0]["id"]) - 1]
    assert topic_model.predict([quoted])[0] == "meals"
    assert report.html == tftm.Report(topic_model, sample.texts, examples=2).html


def test_a_partially_labeled_model_lists_each_labels_topics(sample, contents_of):
    tokens = [text.lower().split() for text in sample.texts]
    model = tftm.LabeledLDA(scorer="cosine", sweeps=5, topics_per_label=2, background_topics=1)
    model.fit(tokens[:200], sample.labels[:200]).rename({"food": "Meals"})
    contents = contents_of(tftm.Report(model, tokens[200:], sample.labels[200:], examples=1))
    meals = item_named(contents, "Meals")
    assert [contents["topics"][at]["name"] for at in meals["topics"]] == ["Meals #1", "Meals #2"]
    assert meals["key"] == "food" and "Meals" in meals["typical"][0]["given"]
    assert contents["items"][-1]["background"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"examples": -1}, "examples must be"),
        ({"min_documents": 0}, "min_documents must be"),
        ({"ids": [1]}, "`ids` has 1 values"),
        ({"by": "ward"}, "a value for each text"),
    ],
)
def test_bad_options_leave_an_old_page_alone(topic_model, tmp_path, options, message):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(tftm.UserError, match=message):
        tftm.write_report(topic_model, path, ["one", "two"], overwrite=True, **options)
    assert path.read_text() == "old"


def test_a_passage_is_cut_around_the_evidence():
    text = "😀 filler " * 200 + "cold soup " + "more " * 200
    at = text.index("soup")
    pieces = passage(text, [WordEvidence("soup", 1.0, [(at, at + 4)])])
    assert pieces[1::2] == ["soup"]
    assert pieces[0].startswith("… ") and pieces[-1].endswith("…")
    assert len("".join(pieces)) <= PASSAGE + 4


def test_overlapping_spans_and_token_spans_are_marked_once():
    pairs = [WordEvidence("食事", 1.0, [(1, 3)]), WordEvidence("事が", 1.0, [(2, 4)])]
    assert passage("お食事が冷", pairs) == ["お", "食事が", "冷"]
    assert passage(["a", "cold", "b"], [WordEvidence("cold", 1.0, [(1, 2)])]) == [
        "a ",
        "cold",
        " b",
    ]


def test_the_map_puts_alike_items_together():
    vectors = sparse.csr_array(np.kron(np.eye(3), np.ones((4, 4)) + np.eye(4)) / 7**0.5)
    _, x, y, families, nearest = map(
        np.array, zip(*label_map.places(vectors, np.arange(12)), strict=True)
    )
    kind = np.arange(12) // 4
    distances, alike = np.hypot(x - x[:, None], y - y[:, None]), kind == kind[:, None]
    assert distances[alike].mean() < distances[~alike].mean() / 2
    assert (kind[nearest] == kind).all()
    assert not ((families == families[:, None]) & ~alike).any()


@pytest.mark.parametrize("size", [2, 3, 30])
def test_items_without_words_still_get_places(size):
    places = label_map.places(sparse.csr_array((size, 5)), np.arange(size))
    assert len(places) == size
    assert all(0 <= x <= 1 and 0 <= y <= 1 and near is None for _, x, y, _, near in places)
