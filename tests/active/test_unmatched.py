import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from sklearn.feature_extraction.text import CountVectorizer

import tftm
from experiments import counts, new_themes

THEMES = {
    "food": "meal dinner soup cold tasty lunch breakfast menu top-up portion",
    "staff": "nurse doctor kind rude caring porter polite friendly helpful gentle",
    None: "parking parked car ticket barrier",
}
COMMON = "ward hospital visit morning today mother father bed room stay week corridor window door"


def written(theme, size, seed=0):
    generator = np.random.default_rng(seed)
    own, common = THEMES[theme].split(), COMMON.split()
    return [
        " ".join(generator.permutation([*generator.choice(own, 3), *generator.choice(common, 4)]))
        for _ in range(size)
    ]


TEXTS, LABELS = written("food", 60) + written("staff", 240), ["food"] * 60 + ["staff"] * 240
USUAL = written("food", 36, 1) + written("staff", 144, 2)
NEW_WORDS = {"car", "ticket", "barrier"}


@pytest.fixture(scope="module")
def model():
    return tftm.LabeledLDA(sweeps=5).fit(TEXTS, LABELS)


def new_words(found):
    return {word.word for word in found.new_words}


def test_a_new_theme_is_found_by_words_that_the_model_never_saw(model):
    found = tftm.find_unmatched(model, [*written(None, 20), *USUAL, ""])
    assert NEW_WORDS < new_words(found) <= set(THEMES[None].split())
    assert found.n_texts == 200 and set(range(20)) <= {*found.rows, *found.doubtful_rows}
    assert all(max(word.rows) < 20 and word.expected == 0 for word in found.new_words)


def test_more_of_a_known_label_or_longer_texts_are_no_new_theme(model):
    doubled = [f"{one} {other}" for one, other in zip(USUAL, USUAL[::-1], strict=True)]
    for texts in (USUAL, written("food", 300, 3) + USUAL, doubled, TEXTS):
        assert not tftm.find_unmatched(model, texts).new_words


def test_a_word_needs_three_really_different_texts(model):
    letter = "zebedee fitzwilliam of quince cottage wrote again about his umbrella"
    copies = [f"{letter} {word}" for word in COMMON.split()] + [letter] * 20
    assert not tftm.find_unmatched(model, copies + USUAL).words
    assert not tftm.find_unmatched(model, written(None, 20) + USUAL, min_documents=21).words


def test_peoples_labels_settle_their_texts(model):
    texts = written(None, 20) + USUAL
    found = tftm.find_unmatched(model, texts, [[]] * 20 + [["food"]] * 180)
    assert sorted(found.rows) == list(range(20)) and not found.new_words
    assert {word.word for word in found.words} > NEW_WORDS
    found = tftm.find_unmatched(model, texts, [["food"]] * 20 + [None] * 180)
    assert not found.words and all(row >= 20 for row in found.rows)


@pytest.mark.slow
def test_a_theme_among_the_unlabelled_texts_of_training_is_found():
    texts, labels = TEXTS + written(None, 20) + USUAL, LABELS + [None] * 200
    found = tftm.find_unmatched(tftm.LabeledLDA(sweeps=5).fit(texts, labels), texts, labels)
    assert NEW_WORDS < new_words(found) <= set(THEMES[None].split())


@pytest.mark.parametrize("form", ["tokens", "counts"])
def test_other_forms_of_text(form):
    texts = TEXTS + written(None, 20) + USUAL
    given = [text.split() for text in texts]
    if form == "counts":
        given = CountVectorizer().fit_transform(texts)
    model = tftm.LabeledLDA(scorer="cosine", sweeps=5).fit(given[:300], LABELS)
    found = tftm.find_unmatched(model, given[300:])
    assert len(found.new_words) >= 3 and all(max(each.rows) < 20 for each in found.new_words)


@pytest.mark.parametrize("texts", [[], [""], ["the", "of the", "and", "?"], ["car"] * 5])
def test_texts_with_nothing_to_share(model, texts):
    found = tftm.find_unmatched(model, texts)
    assert not found.words and found.n_texts == sum(map(bool, texts))


def test_a_workbook_lists_the_texts_as_text(model, tmp_path):
    texts = [*USUAL, "=1+1 parking car ticket", "car " * 9000, *written(None, 20)]
    summary = tftm.Summary(model, texts)
    assert summary.rows == tftm.summarize(model, texts)
    summary.write(tmp_path / "counts.xlsx", [f"{row:04}" for row in range(len(texts))])
    book = CalamineWorkbook.from_path(tmp_path / "counts.xlsx")
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in book.sheet_names
    }
    listed = {line[0]: line for line in sheets["No label"][1:]}
    assert listed["0180"][1] == texts[180] and "ticket" in listed["0180"][3]
    assert listed["0181"][1].endswith("…")
    assert {line[0] for line in sheets["Their words"]} > NEW_WORDS


@pytest.mark.slow
@pytest.mark.parametrize(("theme", "word"), [("Transport", "transport"), ("Medication", "medicat")])
def test_a_withheld_theme_in_real_feedback(corpora, theme, word):
    folder = corpora("nhs_themes")
    trial = new_themes.withhold(counts.read(folder) + counts.read(folder, "test"), theme)
    assert trial.own_words[0].startswith(word) and not any(trial.false_alarms)
