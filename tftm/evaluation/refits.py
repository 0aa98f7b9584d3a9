"""Answers for training texts, from models fitted again without them."""

from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from tftm.core.answers import Rankings
from tftm.core.documents import Documents
from tftm.core.folds import N_FOLDS, deal_folds
from tftm.core.settings import LabeledSettings
from tftm.core.targets import Truth
from tftm.errors import UserError
from tftm.evaluation.overlap import trained_on
from tftm.models.estimators import estimator_of
from tftm.models.labeled import fit_labeled
from tftm.models.run import Extras, Fit
from tftm.scoring.model import FittedModel
from tftm.scoring.scorer import OutOfFold
from tftm.text.inputs import Texts, n_texts, select
from tftm.text.terms import fit_lexicon

_MOST_ANSWERS = 200_000  # up to this many, every fold's model answers every unlabelled text


class Answers(NamedTuple):
    rankings: Rankings  # for each labelled text
    kind: str  # "new", "out-of-fold", or "mixed" where only some were trained on
    n_folds: int


def honest_answers(model: FittedModel, texts: Texts, truth: Truth, groups: np.ndarray) -> Answers:
    """Each labelled text's ranking. Training texts get theirs out of fold, which takes a refit."""
    documents = model.lexicon.encode(select(texts, truth.rows))
    seen, parts, n_folds = trained_on(model, documents), [], 0
    if len(old := np.flatnonzero(seen)):
        rows, known = truth.rows[old], truth.matrix[old][:, : len(model.labels)]
        rankings, n_folds = _out_of_fold(model, select(texts, rows), known, groups[rows])
        parts.append((old, rankings))
    if len(new := np.flatnonzero(~seen)):
        parts.append((new, model.rank_for(documents[new], truth.matrix[new])))
    kind = "out-of-fold" if seen.all() else "mixed" if seen.any() else "new"
    return Answers(Rankings.merge(parts), kind, n_folds)


def cross_fit(
    model: FittedModel, texts: Texts, truth: sparse.csr_array, groups: np.ndarray, unlabelled: Texts
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Probabilities for the labelled texts out of fold, and for the others by the same models."""
    size = n_texts(unlabelled)
    repeats = N_FOLDS if N_FOLDS * n_texts(unlabelled) <= _MOST_ANSWERS else 1
    rows = np.repeat(np.arange(size), repeats)  # unlabelled texts go to the folds in turn
    chances = _out_of_fold(model, texts, truth, groups, select(unlabelled, rows)).rankings.given(
        truth.shape[1]
    )
    means = sparse.csr_array((np.full(len(rows), 1 / repeats), (rows, np.arange(len(rows)))))
    return chances[: truth.shape[0]], means @ chances[truth.shape[0] :]


def _out_of_fold(
    model: FittedModel,
    texts: Texts,
    truth: sparse.csr_array,
    groups: np.ndarray,
    unlabelled: Texts | None = None,
) -> OutOfFold:
    settings = unfitted(model)
    if model.scorer_name == "ranker":  # whose own fit has folds
        return cast(OutOfFold, _refit(settings, texts, truth, groups, unlabelled).out_of_fold)
    return across_folds(settings, texts, truth, groups, N_FOLDS, unlabelled)


def across_folds(
    settings: LabeledSettings,
    texts: Texts,
    truth: sparse.csr_array,
    groups: np.ndarray,
    n_folds: int,
    unlabelled: Texts | None = None,
) -> OutOfFold:
    """From a whole fit without each fold."""
    settings.check()
    folds, parts = fold_numbers(fit_lexicon(texts, settings)[1], groups, n_folds), []
    n_folds = int(folds.max()) + 1
    for fold in range(n_folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        judge = _refit(settings, select(texts, kept), truth[kept], groups[kept]).model
        parts.append((held, judge.rank_for(judge.lexicon.encode(select(texts, held)), truth[held])))
        if unlabelled is not None:
            own = np.arange(fold, n_texts(unlabelled), n_folds)
            parts.append(
                (len(folds) + own, judge.rank(judge.lexicon.encode(select(unlabelled, own))))
            )
    return OutOfFold(Rankings.merge(parts), n_folds)


def fold_numbers(
    documents: Documents, groups: np.ndarray | None = None, n_folds: int = N_FOLDS
) -> np.ndarray:
    numbers = deal_folds(documents.fingerprints(), np.random.default_rng(0), n_folds, groups)
    if not numbers.any():
        raise UserError("cross-validation needs at least 2 different texts, in 2 groups")
    return numbers


def unfitted(model: FittedModel) -> Any:
    """An estimator with the model's settings."""
    return type(estimator_of(model))(**model.settings)


def _refit(
    settings: LabeledSettings,
    texts: Texts,
    truth: sparse.csr_array,
    groups: np.ndarray,
    unlabelled: Texts | None = None,
) -> Fit:
    """Labels go in as a matrix, so that the new model numbers them as `truth` does."""
    try:
        return fit_labeled(settings, texts, truth, groups, Extras(unlabelled=unlabelled))
    except UserError as error:
        raise UserError(f"cannot get out-of-fold figures from these texts: {error}") from error
