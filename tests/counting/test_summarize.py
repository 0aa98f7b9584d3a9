import numpy as np
import pytest
from scipy import stats

import tftm
from experiments import counts, topic_intervals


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


def test_a_label_that_the_model_lacks_is_scaled_up_from_the_labelled_rows(model):
    texts, labels = planted(1000, 0.5, 3)
    given = [
        [label, "new"][: 1 + (row % 50 == 0)] if row % 5 == 0 else None
        for row, label in enumerate(labels)
    ]
    row = find(tftm.summarize(model, texts, given), "(all)", "new")
    assert row["counted"] == 20 and row["low"] < 100 < row["high"] and 80 < row["estimate"] < 110


def test_a_new_label_on_a_few_training_texts_is_scaled_up_too(model):
    given = [["a", "new"][: 1 + row % 2] for row in range(40)] + [None] * 200
    rows = tftm.summarize(model, planted(600, 0.5, 0)[0][:40] + planted(200, 1, 9)[0], given)
    assert 100 < find(rows, "(all)", "new")["estimate"] < 130


def test_only_a_label_with_no_example_at_all_has_no_estimate():
    texts, labels = planted(60, 0.5, 0)
    model = tftm.LabeledLDA(sweeps=0).fit(
        texts, [[label == "a", label == "b", 0] for label in labels]
    )
    rows = tftm.summarize(model, planted(50, 0.5, 1)[0])
    assert [(row["weak"], row["estimate"] is None) for row in rows] == [(False, False)] * 2 + [
        (True, True)
    ]
    assert (rows[2]["low"], rows[2]["high"]) == (0, 50)


@pytest.fixture(scope="module")
def partly_labelled():
    texts, labels = planted(1500, 0.3, 7)
    given = [label if row % 6 == 0 else None for row, label in enumerate(labels)]
    given[6] = "once"
    return tftm.LabeledLDA(sweeps=10).fit(texts, given), texts, given


@pytest.mark.slow
def test_a_text_that_was_asked_once_speaks_for_its_many_copies():
    texts, labels = planted(600, 0.3, 7)
    texts += [["unanswered"]] * 400
    given = labels[:150] + [None] * 450 + ["skipped"] + [None] * 399
    row = find(
        tftm.summarize(tftm.LabeledLDA(sweeps=0).fit(texts, given), texts, given),
        "(all)",
        "skipped",
    )
    assert row["counted"] == 1 and 330 < row["low"] < 400 <= row["estimate"] <= row["high"] < 440


def test_a_models_own_sample_is_counted_out_of_fold(partly_labelled):
    rows = tftm.summarize(*partly_labelled)
    row, once = find(rows, "(all)", "a"), find(rows, "(all)", "once")
    assert row["low"] <= 449 <= row["high"] < row["low"] + 125  # the binomial interval is 130 wide
    assert once["low"] <= 6 < once["high"] and once["estimate"] <= 12  # scaled up, it is 6


def test_blank_answers_change_nothing(partly_labelled):
    def figures(rows):
        return [(row["estimate"], row["low"], row["high"]) for row in rows]

    model, texts, given = partly_labelled
    assert figures(tftm.summarize(model, [[]] * 300 + texts, [None] * 300 + given)) == figures(
        tftm.summarize(model, texts, given)
    )
    new = planted(200, 0.5, 8)[0]
    assert figures(tftm.summarize(model, new + [[]] * 50)) == figures(tftm.summarize(model, new))


def test_answers_that_say_nothing_are_counted_as_nothing(sample):
    model = tftm.LabeledLDA(sweeps=10).fit(sample.texts, sample.labels)
    rows = tftm.summarize(model, (["Nothing", "No comment", "Thank you"] * 67)[:200])
    assert max(row["estimate"] for row in rows) <= 3 and not any(row["low"] for row in rows)


def test_stock_answers_do_not_make_a_new_file_the_training_file(sample):
    texts, labels = sample.texts[:200] + ["No", "Nothing"] * 9, sample.labels[:200] + [[]] * 18
    model = tftm.LabeledLDA(sweeps=10).fit(texts, labels)
    texts, labels = sample.texts[200:] + ["No", "Nothing"] * 45, sample.labels[200:] + [[]] * 90
    row = find(tftm.summarize(model, texts), "(all)", "nursing")
    assert row["low"] <= sum("nursing" in own for own in labels) <= row["high"]
    assert tftm.evaluate(model, texts, labels)["texts"] == len(texts)


def test_training_texts_without_their_labels_are_counted_too(model):
    assert (
        abs(find(tftm.summarize(model, planted(600, 0.5, 0)[0]), "(all)", "a")["estimate"] - 300)
        < 20
    )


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
    main = rows[0]["main_topic_of"]
    assert main == (model.predict(texts) == model.classes_[0]).sum()
    wilson = stats.binomtest(main, 101).proportion_ci(0.9, "wilson")
    assert (rows[0]["low"], rows[0]["high"]) == (int(101 * wilson.low), int(101 * wilson.high) + 1)
    assert (rows[0]["share"], rows[0]["share_low"]) == (main / 101, rows[0]["low"] / 101)
    assert rows[4]["mean_share"] == pytest.approx(
        model.transform(texts[50:])[:, 0].mean(), abs=1e-4
    )


def test_periods_are_crossed_with_groups_and_have_no_gaps(model):
    (few, _), (many, _) = planted(400, 0.1, 1), planted(400, 0.8, 2)
    dates = ["31/01/2022"] * 400 + ["01/03/2022"] * 398 + [None] * 2
    rows = tftm.summarize(model, few + many, by=["x", "y"] * 400, dates=dates)
    assert list(rows[0])[:3] == ["group", "period", "label"]
    periods = ["(all)", "2022-01", "2022-02", "2022-03", "(blank)"]
    assert [(row["group"], row["period"]) for row in rows[::2]] == [
        (group, period) for group in ("(all)", "x", "y") for period in periods
    ]
    assert [row["texts"] for row in rows[10:20:2]] == [400, 200, 0, 199, 1]
    january, february, march = rows[2:8:2]
    assert january["share_low"] <= 0.1 <= january["share_high"] < 0.5 < march["share_low"]
    assert january["share"] == january["estimate"] / 400
    assert (february["estimate"], february["high"], february["share"]) == (0, 0, None)
    plain = tftm.summarize(model, few + many)[0]
    assert rows[0] == plain | {"period": "(all)"}


@pytest.mark.parametrize("table", ["dict", "pandas", "pyarrow"])
def test_each_of_several_columns_has_its_own_key(model, table):
    by = {"ward": ["a / b", "a", "a", None], "label": ["c", "b / c", "b / c", "c"]}
    if table != "dict":
        library = pytest.importorskip(table)
        by = library.DataFrame(by) if table == "pandas" else library.table(by)
    rows = tftm.summarize(model, planted(4, 0.5, 1)[0], by=by)[::2]
    assert [(row["ward"], row["by_label"], row["texts"], row["label"]) for row in rows] == [
        ("(all)", "(all)", 4, "a"),
        ("a", "b / c", 2, "a"),
        ("a / b", "c", 1, "a"),
        ("(blank)", "c", 1, "a"),
    ]
    assert rows[3]["group"] == "(blank) / c"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "ward"}, "a value for each text"),
        ({"by": {"a": [1, 2], "b": [1]}}, "`by` has 1 values"),
        ({"dates": ["2022"]}, "`dates` has 1 values"),
        ({"period": "week"}, "need `dates`"),
        ({"dates": ["2022", "2023"], "period": "day"}, "week, month, quarter, year"),
    ],
)
def test_bad_ways_to_split_are_refused(model, arguments, message):
    with pytest.raises(tftm.UserError, match=message):
        tftm.summarize(model, planted(2, 0.5, 1)[0], **arguments)


@pytest.mark.slow
def test_counts_on_real_feedback(corpora):
    records = counts.read(corpora("nhs_themes"))
    _, error, holds, width = counts.random_rows(records, 500, draws=6)
    assert float(error) <= 0.9 and 84 <= int(holds[:-1]) <= 97 and float(width) <= 1
    error, _, holds = counts.hard_rows(records)
    assert float(error[:-1]) < 18 and int(holds[:-1]) >= 80
    assert all(float(row[2]) < 1 for row in counts.new_files(records, 1000, draws=2))


@pytest.mark.slow
def test_intervals_for_topics_hold_the_sources_share():
    of_model = topic_intervals.coverage(length=10, counted=10_000)[:2, 0]
    assert all(0.87 <= holds <= 0.99 for holds in of_model)
