import numpy as np
import pytest
from scipy import sparse

import tftm
from tftm.active import selection

THEMES = {
    "food": ["lunch", "soup", "bread", "dinner", "salad", "coffee", "fruit", "cheese"],
    "parking": ["car", "ticket", "space", "barrier", "garage", "permit", "meter", "bay"],
    "staff": ["nurse", "doctor", "porter", "surgeon", "midwife", "cleaner", "clerk", "medic"],
}
NEW_THEME = ["wifi", "signal", "router", "laptop", "password", "network"]


def written(words, size, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(words, 5)) for _ in range(size)]


TEXTS = [text for words in THEMES.values() for text in written(words, 100)]
TRUTH = [[theme] for theme in THEMES for _ in range(100)]
LABELS = [own if row % 4 == 0 else None for row, own in enumerate(TRUTH)]


@pytest.fixture(scope="module")
def model():
    labelled = [own for own in LABELS if own]
    return tftm.LabeledLDA(sweeps=10).fit(TEXTS[::4], labelled)


def test_blank_labelled_excluded_and_equal_texts_are_not_asked():
    texts = ["soup", " soup\n", "", "  ", None, "car", "car", "nurse", "nurse", "bay", "bay", "tea"]
    labels = [None] * 12
    labels[0], labels[5] = ["food"], []
    rows = tftm.next_to_label(None, texts, labels, exclude=[9])
    assert sorted(texts[row] for row in rows) == ["nurse", "tea"]
    assert all(type(row) is int for row in rows)


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["soup", "car", "bay"], ["food", None, float("nan")]),
        (["soup", "car", "bay"], np.array([[1, 0], [np.nan, np.nan], [np.nan, np.nan]])),
        ([["soup"], ["car"], ["bay"], [], ["soup"]], [[], None, None, None, None]),
        (sparse.csr_array([[1, 0], [0, 1], [0, 2], [0, 0], [1, 0]]), [1, None, None, None, None]),
        (["soup", "the", "?!"], [[], None, None]),
    ],
)
def test_texts_and_labels_may_have_any_form(texts, labels):
    assert sorted(tftm.next_to_label(None, texts, labels)) == [1, 2]


@pytest.mark.parametrize(("texts", "n"), [([], 5), (["", " "], 5), (["soup"], 0)])
def test_there_may_be_nothing_to_ask(model, texts, n):
    assert tftm.next_to_label(model, texts, None, n) == []
    assert tftm.fitting_no_label(model, texts, None, n) == []


@pytest.mark.parametrize(
    "options", [{"n": -1}, {"n": 2.5}, {"seed": None}, {"exclude": [300]}, {"exclude": [True]}]
)
def test_bad_arguments_are_named(options):
    with pytest.raises(tftm.UserError, match=f"^{next(iter(options))} must"):
        tftm.next_to_label(None, TEXTS, None, **options)


def test_every_fifth_row_is_random_and_owes_nothing_to_the_model(model):
    chosen = tftm.choose_rows(model, TEXTS, None, 20)
    assert [each.at_random for each in chosen] == ([False] * 4 + [True]) * 4
    assert chosen[4::5] == tftm.choose_rows(None, TEXTS, None, 20)[4::5]
    assert chosen[4::5] != tftm.choose_rows(model, TEXTS, None, 20, seed=1)[4::5]
    assert [each.row for each in chosen] == tftm.next_to_label(model, TEXTS, None, 20)


def test_rows_asked_one_at_a_time_keep_the_random_share(model):
    labels, marks = [None] * len(TEXTS), []
    for _ in range(10):
        ((row, at_random),) = tftm.choose_rows(model, TEXTS, labels, 1)
        labels[row] = TRUTH[row]
        marks.append(at_random)
    assert sum(marks) == 2


def test_without_a_model_each_theme_that_nobody_read_is_asked():
    assert {row // 100 for row in tftm.next_to_label(None, TEXTS, None, 3)} == {0, 1, 2}
    labels = TRUTH[:15] + [None] * 285
    assert {row // 100 for row in tftm.next_to_label(None, TEXTS, labels, 2)} == {1, 2}


def test_a_text_with_many_copies_comes_first():
    texts = TEXTS + ["no comment"] * 100
    assert texts[tftm.next_to_label(None, texts, None, 1)[0]] == "no comment"


def test_uncertain_texts_come_before_sure_ones(model):
    texts = TEXTS + written(THEMES["food"][:1] + THEMES["staff"][:1] + NEW_THEME, 30)
    chosen = tftm.choose_rows(model, texts, LABELS + [None] * 30, 5)
    assert all(row >= len(TEXTS) for row, at_random in chosen if not at_random)


def test_more_rows_may_be_asked_than_are_compared(model, monkeypatch):
    monkeypatch.setattr(selection, "_MAX_SCORED", 20)
    monkeypatch.setattr(selection, "_MAX_COMPARED", 10)
    rows = tftm.next_to_label(model, TEXTS, LABELS, 100)
    assert len({TEXTS[row] for row in rows}) == 100 and not any(LABELS[row] for row in rows)


def test_a_model_without_labels_gives_varied_rows_and_no_verdicts():
    topics = tftm.LDA(n_topics=3, sweeps=5).fit(TEXTS)
    assert {row // 100 for row in tftm.next_to_label(topics, TEXTS, None, 3)} == {0, 1, 2}
    assert tftm.likely_mistakes(topics, TEXTS, LABELS) == []
    assert tftm.accuracy_so_far(topics, TEXTS, LABELS, range(300)) is None


def test_a_new_theme_fits_no_label(model):
    texts = TEXTS + written(NEW_THEME, 4)
    rows = tftm.fitting_no_label(model, texts, LABELS + [None] * 4, 3, exclude=[300])
    assert sorted(rows) == [301, 302, 303]


@pytest.mark.slow
def test_wrong_labels_are_found_though_the_model_learned_them():
    texts, labels = TEXTS[::2], TRUTH[::2]
    labels[3], labels[70] = ["staff"], []
    misled = tftm.LabeledLDA(sweeps=10).fit(texts, labels)
    assert sorted(tftm.likely_mistakes(misled, texts, labels)) == [3, 70]
    assert tftm.likely_mistakes(misled, texts, None) == []


def test_accuracy_is_not_dragged_down_by_rows_that_were_chosen_for_being_hard(model):
    # Nothing in a hard text tells its label, so a third of those 45 can be got right.
    texts = TEXTS + written(NEW_THEME, 45)
    labels = LABELS + [[theme] for theme in THEMES] * 15
    random_rows = [*range(0, 300, 8), *range(300, 306)]
    accuracy = tftm.accuracy_so_far(model, texts, labels, random_rows)
    on_all_texts, on_labelled_rows = (300 + 15) / 345, (75 + 15) / 120
    assert on_labelled_rows < accuracy.low < accuracy.estimate < accuracy.high < 1
    assert accuracy.estimate == pytest.approx(on_all_texts, abs=0.06)
    assert accuracy.n_rows == len(random_rows)


def test_accuracy_needs_some_labelled_random_rows(model):
    assert tftm.accuracy_so_far(model, TEXTS, LABELS, range(16)) is None


@pytest.mark.slow
def test_accuracy_of_a_scorer_with_no_folds_of_its_own():
    model = tftm.LabeledLDA(scorer="cosine", sweeps=5).fit(TEXTS, LABELS)
    accuracy = tftm.accuracy_so_far(model, TEXTS, LABELS, range(300))
    assert 0.9 < accuracy.low < accuracy.estimate == 1
