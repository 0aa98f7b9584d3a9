import numpy as np
import pytest
from scipy import sparse

import tftm
from tftm.data.rankings import WordEvidence
from tftm.report import label_map
from tftm.report.quotations import MAX_TEXT_LENGTH, PASSAGE_LENGTH, passage


def quoted(contents, entry):
    return contents["quoted"][entry["quotation"]["text"]]


def item_named(contents, name):
    return next(item for item in contents["items"] if item["name"] == name)


def test_the_default_page_holds_no_planted_name_text_or_word_list(model, corpus, tmp_path):
    ids = [f"patient-{row}" for row in range(len(corpus[0]))]
    tftm.write_report(model, tmp_path / "report.html", *corpus, ids=ids, mistakes=False)
    page = (tmp_path / "report.html").read_text("utf-8").lower()
    assert "seen once" in page
    for private in "quackenbush", "zebulon", "rumpelstiltskin", "patient-", corpus[0][1].lower():
        assert private not in page
    assert (
        "quackenbush" in tftm.Report(model, *corpus, min_documents=1, mistakes=False).html.lower()
    )


def test_words_are_those_of_top_terms(model, quoting_report, contents_of):
    contents = contents_of(quoting_report)
    assert [item["name"] for item in contents["items"]] == model.topic_names_
    (topic,) = item_named(contents, "food")["topics"]
    for order, weighting in ("frequent", "none"), ("distinctive", None):
        words, weights = zip(*model.top_terms("food", term_weighting=weighting), strict=True)
        places, shown = contents["lists"][order][topic]
        assert tuple(contents["words"][place] for place in places[:10]) == words
        assert shown[:10] == pytest.approx(weights, rel=0.01)


def test_a_rare_form_of_a_listed_word_stays_out_of_the_page(sample, contents_of):
    texts = [*sample.texts, "Mr Waitings was kept waiting"]
    model = tftm.LDA(n_topics=1, sweeps=0).fit(texts)
    lexicon, report = model.fitted_.lexicon, tftm.Report(model, texts)
    assert lexicon.terms[lexicon.term_of("waitings")] in contents_of(report)["words"]
    assert "waitings" not in report.html.lower()


def test_files_are_named_without_their_folders(quoting_report, contents_of):
    contents = contents_of(quoting_report)
    assert (contents["data_name"], contents["model_name"]) == ("comments.csv", "wards.tftm")
    assert "zebedee" not in quoting_report.html


def test_figures_on_training_texts_are_out_of_fold(quoting_report, contents_of):
    contents = contents_of(quoting_report)
    assert contents["quality"]["kind"] in ("out-of-fold", "stored")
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


def test_a_planted_mistake_is_found(quoting_report, contents_of, model):
    contents = contents_of(quoting_report)
    (found,) = [each for each in contents["mistakes"] if "tasteless food" in quoted(contents, each)]
    names = [
        [model.topic_names_[n] for n in found[key]] for key in ("given", "missing", "doubtful")
    ]
    assert names == [["cost"], ["food"], ["cost"]]


def test_every_mistake_is_listed_by_id_and_copies_share_an_entry(model, contents_of):
    dishes = ["soup", "dinner", "lunch", "breakfast", "toast", "sandwich", "tea", "pudding"]
    texts = [f"Zanzibar food: the {dish} was cold and the meals tasteless" for dish in dishes * 5]
    labels = [["cost"]] * 16 + [["food"]] * 24
    report = tftm.Report(model, texts, labels, ids=[f"r{row}" for row in range(40)])
    mistakes = contents_of(report)["mistakes"]
    assert sorted(each["ids"] for each in mistakes) == [[f"r{n}", f"r{n + 8}"] for n in range(8)]
    assert "zanzibar" not in report.html.lower() and "r16" not in report.html


def test_quotations_do_not_repeat(model, corpus, contents_of):
    texts = [f"{text} giraffe{tail}" for text in corpus[0][:150] for tail in ("", "!", ". Thanks")]
    labels = [own for own in corpus[1][:150] for _ in range(3)]
    contents = contents_of(tftm.Report(model, texts, labels, examples=3))
    entries = [
        *contents["mistakes"],
        *(each for own in contents["typical"].values() for each in own),
    ]
    typical = [(int(each["ids"][0]) - 1) // 3 for each in entries if "missing" not in each]
    assert len(typical) == len(set(typical)) == 24
    assert len(entries) == len(contents["quoted"])


def test_counts_are_those_of_summarize(model, corpus, contents_of):
    texts = [f"{text} giraffe" for text in corpus[0][:120]]
    labels, by = corpus[1][:60] + [None] * 60, ["a", "b", "c"] * 40
    dates = ["2024-01-05"] * 50 + ["2024-09-05"] * 69 + [None]
    options = {"dates": dates, "period": "quarter"}
    contents = contents_of(tftm.Report(model, texts, labels, by=iter(by), **options))
    assert contents["periods"] == ["2024-Q1", "2024-Q2", "2024-Q3", "(blank)"]
    tallies = [each for group in contents["groups"] for each in (group, *group["periods"])]
    rows = tftm.summarize(model, texts, labels, by, **options)
    waiting = str(model.topic_names_.index("waiting"))
    assert [[each["size"], *each["counts"].get(waiting, [0] * 4)] for each in tallies] == [
        [row[key] for key in ("texts", "counted", "estimate", "low", "high")]
        for row in rows
        if row["label"] == "waiting"
    ]


def test_topics_keep_their_names_and_numbers(topic_model, sample, contents_of):
    report = tftm.Report(topic_model, sample.texts, sample.labels, examples=2)
    contents = contents_of(report)
    assert [item["name"] for item in contents["items"]] == topic_model.topic_names_
    text = sample.texts[int(contents["typical"]["1"][0]["ids"][0]) - 1]
    assert topic_model.predict([text])[0] == "meals"
    assert report.html == tftm.Report(topic_model, sample.texts, examples=2).html


def test_a_partially_labeled_model_lists_each_labels_topics(sample, contents_of):
    tokens = [text.lower().split() for text in sample.texts]
    model = tftm.LabeledLDA(scorer="cosine", sweeps=5, topics_per_label=2, background_topics=1)
    model.fit(tokens[:200], sample.labels[:200]).rename({"food": "Meals"})
    contents = contents_of(tftm.Report(model, tokens[200:], sample.labels[200:], examples=1))
    meals = item_named(contents, "Meals")
    assert [model.topic_names_[at] for at in meals["topics"]] == ["Meals #1", "Meals #2"]
    number = contents["items"].index(meals)
    assert meals["key"] == "food" and number in contents["typical"][str(number)][0]["given"]
    assert contents["items"][-1]["background"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"examples": -1}, "examples must be"),
        ({"min_documents": 0}, "min_documents must be"),
        ({"ids": [1]}, "`ids` has 1 values"),
        ({"by": "ward"}, "a value for each text"),
        ({"dates": ["03/05/2022", "04/05/2022"]}, "day_first"),
        ({"period": "week"}, "need `dates`"),
    ],
)
def test_bad_options_leave_an_old_page_alone(topic_model, tmp_path, options, message):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(tftm.UserError, match=message):
        tftm.write_report(topic_model, path, ["one", "two"], overwrite=True, **options)
    assert path.read_text() == "old"


@pytest.mark.parametrize("filler", [200, 20_000])
def test_a_passage_is_cut_around_the_evidence(filler):
    whole = "😀 filler " * filler + "cold soup " + "more " * filler
    at = whole.index("soup")
    text, (start, stop), [(first, last)] = passage(whole, [WordEvidence("soup", 1, [(at, at + 4)])])
    assert text[first:last] == "soup"
    assert 0 < start < first < last < stop <= start + PASSAGE_LENGTH
    if len(whole) <= MAX_TEXT_LENGTH:
        assert text == whole
    else:
        assert text.startswith("…") and text.endswith("…") and len(text) == MAX_TEXT_LENGTH + 4


def test_overlapping_spans_and_token_spans_are_marked_once():
    pairs = [WordEvidence("食事", 1.0, [(1, 3)]), WordEvidence("事が", 1.0, [(2, 4)])]
    assert passage("お食事が冷", pairs).marks == [(1, 4)]
    tokens = passage(["a", "cold", "b"], [WordEvidence("cold", 1.0, [(1, 2)])])
    assert tokens == ("a cold b", (0, 8), [(2, 6)])


def test_the_map_puts_alike_items_together():
    vectors = sparse.csr_array(np.kron(np.eye(3), np.ones((4, 4)) + np.eye(4)) / 7**0.5)
    _, x, y, families, nearest = map(
        np.array, zip(*label_map.map_points(vectors, np.arange(12)), strict=True)
    )
    kind = np.arange(12) // 4
    distances, alike = np.hypot(x - x[:, None], y - y[:, None]), kind == kind[:, None]
    assert distances[alike].mean() < distances[~alike].mean() / 2
    assert (kind[nearest] == kind).all()
    assert not ((families == families[:, None]) & ~alike).any()


@pytest.mark.parametrize("size", [2, 3, 30])
def test_items_without_words_still_get_places(size):
    places = label_map.map_points(sparse.csr_array((size, 5)), np.arange(size))
    assert len(places) == size
    assert all(0 <= x <= 1 and 0 <= y <= 1 and near is None for _, x, y, _, near in places)
