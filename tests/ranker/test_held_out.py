from functools import partial

import numpy as np
import pytest
from scipy import sparse

import tftm
from tftm.cli.print_metrics import describe_folds
from tftm.ranker.config import DEFAULT_CONFIG, RankerConfig
from tftm.ranker.plan import plan_folds
from tftm.training.shared_steps import FitOptions


def held(size, ties=None, groups=None, hold_out_all=False):
    rows = np.arange(size)
    truth = sparse.csr_array((np.ones(size), (rows, rows % 50)))
    ties, groups = (rows if each is None else each for each in (ties, groups))
    return plan_folds(ties, groups, truth, np.random.default_rng(0), DEFAULT_CONFIG, hold_out_all)


@pytest.mark.parametrize(
    ("size", "n_fits", "n_answers"),
    [(1999, 5, 1999), (3000, 5, 3000), (10_000, 3, 6000), (30_000, 1, 6000), (160_000, 1, 8000)],
)
def test_a_larger_corpus_takes_fewer_fits(size, n_fits, n_answers):
    found = held(size)
    assert (found.n_held_out, len(found.held_out_rows)) == (n_fits, n_answers)
    assert len(set(found.held_out_rows % 50)) == 50
    assert len(set(found.part_of_text[found.held_out_rows])) > 1


def test_texts_with_many_labels_do_not_shrink_the_held_out_part():
    rows, truth = np.arange(3000), sparse.csr_array(np.ones((3000, 10)))
    found = plan_folds(rows, rows, truth, np.random.default_rng(0), DEFAULT_CONFIG)
    assert (found.n_held_out, len(found.held_out_rows)) == (4, 2400)


def test_five_folds_are_kept_if_asked_for_or_if_few_texts_or_groups_differ():
    few = np.arange(30_000) % 20
    for options in ({"hold_out_all": True}, {"ties": few}, {"groups": few}):
        found = held(30_000, **options)
        assert (found.n_held_out, len(found.held_out_rows)) == (5, 30_000)


def test_a_group_is_held_out_whole_and_in_one_part():
    found = held(30_000, groups=np.arange(30_000) // 30)
    for numbers in (found.fold_of_text, found.part_of_text):
        assert not np.ptp(numbers.reshape(-1, 30), axis=1).any()


@pytest.fixture(params=[1, 2])
def shortcut(request, monkeypatch):
    """So many folds are enough for 300 texts of one label each."""
    config = RankerConfig(min_held_out_texts=50, min_held_out_examples=50 * request.param)
    monkeypatch.setattr("tftm.estimators.classes.FitOptions", partial(FitOptions, config=config))
    return request.param


def test_figures_say_what_they_rest_on_and_refits_answer_every_text(shortcut, made_up):
    texts, labels = made_up(300, sizes=(1,))
    model = tftm.LabeledLDA(sweeps=0).fit(texts, labels)
    record, n_held = model.fitted_.record, 60 * shortcut
    assert model.figures_["r_precision"] > 0.95
    assert f"{n_held} of the 300" in describe_folds(record.metrics, record.n_texts)
    assert tftm.evaluate(model, texts, labels)["texts"] == record.residuals.n_texts == n_held
    labels[7] = [next(name for name in model.classes_ if name not in labels[7])]
    assert tftm.evaluate(model, texts, labels)["texts"] == 300


def test_fewer_folds_do_not_flatter_random_labels(shortcut):
    generator = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in row) for row in generator.integers(900, size=(400, 8))]
    labels = generator.choice(list("abcd"), 400).tolist()
    assert tftm.LabeledLDA(sweeps=0).fit(texts * 2, labels * 2).figures_["r_precision"] < 0.4


@pytest.mark.slow
def test_a_stock_answer_does_not_swamp_the_figures(made_up):
    texts, labels = made_up(100, sizes=(1,))
    texts, labels = [*texts, *["Did not answer"] * 200], [*labels, *[["blank"]] * 200]
    model = tftm.LabeledLDA(sweeps=0).fit(texts, labels)
    assert "equal texts count once" in describe_folds(model.figures_, len(texts))
    quick = tftm.LabeledLDA(scorer="cosine", sweeps=0).fit(texts, labels)
    for figures in (
        model.figures_,
        tftm.evaluate(model, texts[1:], labels[1:]),
        tftm.evaluate(quick, texts, labels),
        tftm.cross_validate(quick, texts, labels),
    ):
        assert figures["r_precision"] > 0.9 and figures["copies"] == 199
