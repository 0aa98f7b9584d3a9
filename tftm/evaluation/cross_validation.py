"""Answers for training texts, from models fitted again without them."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents
from tftm.data.rankings import Rankings
from tftm.data.splits import N_FOLDS, assign_folds
from tftm.data.targets import Truth
from tftm.data.texts import Texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.classes import estimator_of
from tftm.evaluation.leakage import trained_on
from tftm.inference.fitted_model import FittedModel
from tftm.inference.scorer import OutOfFold
from tftm.metrics.label_metrics import out_of_fold_metrics
from tftm.sampling.fit_context import Extras, Fit
from tftm.settings.arguments import LabeledSettings
from tftm.text.encoder import Encoder
from tftm.text.fit_lexicon import fit_lexicon
from tftm.text.training_data import Supervision
from tftm.text.vectors import CachingEncoder
from tftm.training.supervised import fit_arranged

_MOST_ANSWERS = 200_000  # up to this many, every fold's model answers every unlabelled text


class Answers(NamedTuple):
    rankings: Rankings  # for each labelled text
    kind: str  # "new", "out-of-fold", or "mixed" where only some were trained on
    n_folds: int
    counted: np.ndarray  # the new texts, and one of each set of copies among the others

    def figures(self, model: FittedModel, truth: Truth) -> dict[str, Any]:
        examples = model.record.examples
        return out_of_fold_metrics(
            truth.matrix, self.rankings, self.counted, truth.labels, examples
        )


def honest_answers(model: FittedModel, texts: Texts, truth: Truth, groups: np.ndarray) -> Answers:
    """Each labelled text's ranking. Training texts get theirs out of fold, which takes a refit."""
    documents = model.read(select(texts, truth.rows))
    seen, parts, n_folds = trained_on(model, documents), [], 0
    is_counted = ~seen
    if len(old := np.flatnonzero(seen)):
        rows, known = truth.rows[old], truth.matrix[old][:, : len(model.labels)]
        supervision = Supervision(model.labels, known, groups[rows])
        rankings, n_folds, _, counted = _out_of_fold(model, select(texts, rows), supervision)
        is_counted[old[counted]] = True
        parts.append((old, rankings))
    if len(new := np.flatnonzero(~seen)):
        parts.append((new, model.rank_for(documents[new], truth.matrix[new])))
    kind = "out-of-fold" if seen.all() else "mixed" if seen.any() else "new"
    return Answers(Rankings.merge(parts), kind, n_folds, np.flatnonzero(is_counted))


def cross_fit(
    model: FittedModel, texts: Texts, supervision: Supervision, questions: Texts
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Probabilities for the labelled texts out of fold, and for the others by the same models.

    Those models do not learn from the others, or they would not err on them as on held-out texts.
    """
    size, (n_labelled, n_labels) = n_texts(questions), supervision.truth.shape
    repeats = N_FOLDS if N_FOLDS * size <= _MOST_ANSWERS else 1
    rows = np.repeat(np.arange(size), repeats)  # questions go to the folds in turn
    answers = _out_of_fold(model, texts, supervision, select(questions, rows))
    chances = answers.rankings.given(n_labels)
    means = sparse.csr_array((np.full(len(rows), 1 / repeats), (rows, np.arange(len(rows)))))
    return chances[:n_labelled], means @ chances[n_labelled:]


def _out_of_fold(
    model: FittedModel, texts: Texts, supervision: Supervision, questions: Texts | None = None
) -> OutOfFold:
    settings = unfitted(model)
    if model.scorer_name == "ranker":  # whose own fit has folds
        refit = _refit(settings, texts, supervision, questions, every_fold=True)
        return cast(OutOfFold, refit.out_of_fold)
    return across_folds(settings, texts, supervision, N_FOLDS, questions)


def across_folds(
    settings: LabeledSettings,
    texts: Texts,
    supervision: Supervision,
    n_folds: int,
    questions: Texts | None = None,
) -> OutOfFold:
    """From a whole fit without each fold. Unlabelled texts, which come last, join every fit."""
    settings.check()
    if settings.encoder is not None:
        settings = replace(settings, encoder=CachingEncoder(Encoder.open(settings.encoder)))
    labels, truth, groups, _ = supervision
    labelled, pool = np.split(np.arange(n_texts(texts)), [truth.shape[0]])
    documents = fit_lexicon(select(texts, labelled), settings)[1]
    folds = fold_numbers(documents, groups, n_folds)
    n_folds, parts = int(folds.max()) + 1, []
    for fold in range(n_folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        others = Supervision(labels, truth[kept], groups[kept])
        judge = _refit(settings, select(texts, np.append(kept, pool)), others).model
        parts.append((held, judge.rank_for(judge.read(select(texts, held)), truth[held])))
        if questions is not None:
            own = np.arange(fold, n_texts(questions), n_folds)
            parts.append((len(folds) + own, judge.rank(judge.read(select(questions, own)))))
    return OutOfFold(Rankings.merge(parts), n_folds, labelled, documents.distinct_rows())


def fold_numbers(
    documents: Documents, groups: np.ndarray | None = None, n_folds: int = N_FOLDS
) -> np.ndarray:
    numbers = assign_folds(documents.fingerprints(), np.random.default_rng(0), n_folds, groups)
    if not numbers.any():
        raise UserError("cross-validation needs at least 2 different texts, in 2 groups")
    return numbers


def unfitted(model: FittedModel) -> Any:
    """An estimator with the model's settings."""
    estimator: Any = type(estimator_of(model))(**model.settings)
    return estimator.set_params(encoder=model.encoder) if model.encoder else estimator


def refit_topics(
    model: FittedModel, texts: Texts, encoder: CachingEncoder | None, seed_step: int = 0
) -> FittedModel:
    """As many topics without labels, from other texts or with another seed."""
    estimator = unfitted(model)
    estimator.n_topics, estimator.topic_counts = len(model.labels), None
    estimator.encoder = encoder
    estimator.random_state = (estimator.random_state + seed_step) % 2**64
    return estimator.fit(texts).fitted_


def _refit(
    settings: LabeledSettings,
    texts: Texts,
    supervision: Supervision,
    questions: Texts | None = None,
    every_fold: bool = False,
) -> Fit:
    try:
        return fit_arranged(settings, texts, supervision, Extras(questions=questions), every_fold)
    except UserError as error:
        raise UserError(f"cannot get out-of-fold figures from these texts: {error}") from error
