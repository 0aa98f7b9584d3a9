from collections import Counter

import numpy as np
import pytest

import tftm


def planted(size, share, seed):
    """Texts whose words lean toward their label, but not always."""
    random = np.random.default_rng(seed)
    labels = np.where(np.arange(size) < share * size, "a", "b").tolist()
    starts = {"a": 0, "b": 12}
    return [
        [f"w{starts[label] + n}" for n in random.integers(60, size=8)] for label in labels
    ], labels


@pytest.fixture(scope="module")
def model():
    return tftm.LabeledLDA(sweeps=10).fit(*planted(600, 0.5, 0))


def find(rows, group, label):
    return next(row for row in rows if (row["group"], row["label"]) == (group, label))


def test_estimates_follow_each_groups_own_share(model):
    (few, _), (many, labels) = planted(500, 0.1, 1), planted(500, 0.8, 2)
    given = [None] * 500 + labels[:50] + [None] * 450
    rows = tftm.summarize(model, few + many, given, ["ward 10"] * 500 + ["ward 2"] * 500)
    assert [row["group"] for row in rows[::2]] == ["(all)", "ward 2", "ward 10"]
    for group, true, counted in (("(all)", 450, 50), ("ward 10", 50, 0), ("ward 2", 400, 50)):
        row = find(rows, group, "a")
        assert row["low"] <= true <= row["high"] < row["low"] + 0.15 * row["texts"]
        assert row["counted"] == row["labelled"] == counted and not row["weak"]


def test_a_label_that_the_model_lacks_is_counted_but_not_estimated(model):
    texts, _ = planted(4, 0.5, 3)
    rows = tftm.summarize(model, texts, ["new", "new", None, None], ["x", None, "x", "x"])
    bounds = [tuple(find(rows, group, "new").values())[4:] for group in ("x", "(blank)")]
    assert bounds == [(1, None, 1, 3, True), (1, 1, 1, 1, False)]


def test_training_texts_without_their_labels_are_refused(model):
    with pytest.raises(tftm.UserError, match="with their labels"):
        tftm.summarize(model, planted(600, 0.5, 0)[0])


def test_other_scorers_learn_their_errors_from_labelled_rows():
    model = tftm.LabeledLDA(scorer="cosine", sweeps=10).fit(*planted(600, 0.5, 0))
    (read, labels), (unread, _) = planted(400, 0.5, 4), planted(500, 0.2, 5)
    row = find(tftm.summarize(model, read + unread, labels + [None] * 500), "(all)", "a")
    assert 200 < row["low"] <= 300 <= row["high"] < 400
    with pytest.raises(tftm.UserError, match="include some labelled texts"):
        tftm.summarize(model, unread)


def test_topics_are_summarized_by_main_topic_and_mean_share():
    texts, labels = planted(100, 0.5, 6)
    model = tftm.LDA(n_topics=2, sweeps=10).fit(texts)
    rows = tftm.summarize(model, [*texts, []], by=[*labels, "b"])
    assert rows[0]["texts"] == 101
    assert rows[0]["main_topic_of"] == (model.predict(texts) == "topic 0").sum()
    assert rows[4]["mean_share"] == pytest.approx(
        model.transform(texts[50:])[:, 0].mean(), abs=1e-4
    )


@pytest.mark.parametrize(("size", "fits"), [(500, 6), (3000, 3)])
def test_intervals_cover_real_counts_about_nine_times_in_ten(shared_corpus, size, fits):
    """Prints the figures in docs/command-line.md."""
    training, test = (shared_corpus("goemotions", split) for split in ("train", "test"))
    covered = {}
    for seed in range(fits):
        random = np.random.default_rng([size, seed])
        rows = random.permutation(len(training[0]))[:size]
        model = tftm.LabeledLDA().fit(*([part[row] for row in rows] for part in training))
        for group_size in (30, 200, 1000, len(test[0])):
            groups = (random.permutation(len(test[0])) // group_size).astype(str)
            pairs = zip(groups, test[1], strict=True)
            true = Counter((group, label) for group, labels in pairs for label in labels)
            covered.setdefault(group_size, []).extend(
                row["low"] <= true[row["group"], row["label"]] <= row["high"]
                for row in tftm.summarize(model, test[0], by=groups)
                if row["texts"] == group_size and row["group"] != "(all)" and not row["weak"]
            )
    shares = {group_size: round(sum(hits) / len(hits), 3) for group_size, hits in covered.items()}
    print(size, shares)
    assert all(0.8 < share < 0.99 for share in shares.values())
