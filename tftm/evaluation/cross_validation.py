"""Predictions for training texts, each by a model that was fitted without that text.

Evaluation, the report, counting and active learning all get these from `cross_val_predict`.
"""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents
from tftm.data.rankings import OutOfFold, Rankings
from tftm.data.splits import N_FOLDS, assign_folds
from tftm.data.targets import Truth
from tftm.data.texts import Texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.estimators.classes import ESTIMATORS
from tftm.evaluation.leakage import trained_on
from tftm.inference.fitted_model import FittedModel
from tftm.metrics.label_metrics import LabelMetrics, out_of_fold_metrics
from tftm.ranker.config import RankerConfig
from tftm.settings.arguments import LabeledSettings
from tftm.text.fit_lexicon import fit_lexicon
from tftm.text.training_data import Supervision
from tftm.training.label_inputs import select_training_texts
from tftm.training.shared_steps import FitOptions, FitResult
from tftm.training.supervised import fit_supervised

_MAX_QUERIES = 200_000  # Up to this many in all, every fold's model scores every unlabelled text.
TOO_FEW_TO_CROSS_VALIDATE = "cross-validation needs at least 2 different texts, in 2 groups"


def cross_val_predict(
    settings: LabeledSettings,
    texts: Texts,
    supervision: Supervision,
    n_folds: int = N_FOLDS,
    queries: Texts | None = None,
) -> OutOfFold:
    """Rank the labels of every labelled text out of fold, and then those of any `queries`.

    The labelled texts come first in `texts`. Queries go to the folds' models in turn.
    """
    settings.check()
    if settings.abilities.is_stacked:
        # The fit cross-validates itself. Given the same data and seed, it makes the very
        # predictions whose metrics `train` printed.
        options = FitOptions(
            config=RankerConfig(n_folds=n_folds), hold_out_all=True, queries=queries
        )
        all_texts = select(texts, np.arange(n_texts(texts)))  # A fit empties the list it is given.
        return cast(OutOfFold, _refit(settings, all_texts, supervision, options).out_of_fold)

    labels, truth, groups, _ = supervision
    documents = fit_lexicon(select(texts, np.arange(truth.shape[0])), settings)[1]
    folds = fold_numbers(documents, groups, n_folds)
    n_folds, parts = int(folds.max()) + 1, []
    for fold in range(n_folds):
        kept, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        of_kept = Supervision(labels, truth[kept], groups[kept])
        model = _refit(settings, select(texts, kept), of_kept, FitOptions()).model
        parts.append(
            (held_out, model.rank_for(model.read(select(texts, held_out)), truth[held_out]))
        )
        if queries is not None:
            rows = np.arange(fold, n_texts(queries), n_folds)
            parts.append((len(folds) + rows, model.rank(model.read(select(queries, rows)))))
    return OutOfFold(Rankings.merge(parts), truth, documents.distinct_rows(), n_folds)


class UnbiasedPredictions(NamedTuple):
    """A ranking for each labelled text of a file, by a model that never saw that text."""

    rankings: Rankings
    counted: (
        np.ndarray
    )  # The rows that metrics count: new texts, and one of each set of duplicates.
    n_folds: int  # It is 0 if all the texts are new.

    def metrics(self, model: FittedModel, truth: Truth) -> LabelMetrics:
        examples = model.record.examples
        return out_of_fold_metrics(
            truth.matrix, self.rankings, self.counted, truth.labels, examples
        )


def predict_unbiased(
    model: FittedModel, texts: Texts, truth: Truth, groups: np.ndarray
) -> UnbiasedPredictions:
    """Rank new texts with the model itself, and its training texts by cross-validation."""
    documents = model.read(select(texts, truth.rows))
    is_new = ~trained_on(model, documents)
    new, old, parts, n_folds = np.flatnonzero(is_new), np.flatnonzero(~is_new), [], 0
    counted = new
    if len(old):
        rows = truth.rows[old]
        supervision = Supervision(
            model.labels, truth.matrix[old][:, : len(model.labels)], groups[rows]
        )
        # If the model learned from unlabelled texts, the folds must too, or they would do worse.
        unlabelled = np.setdiff1d(np.arange(n_texts(texts)), truth.rows)
        unlabelled = unlabelled if model.record.n_unlabelled else unlabelled[:0]
        inputs = select_training_texts(texts, rows, unlabelled, supervision)
        out_of_fold = cross_val_predict(supervised_settings(model), *inputs)
        parts.append((old, out_of_fold.rankings))
        counted, n_folds = np.union1d(new, old[out_of_fold.counted]), out_of_fold.n_folds
    if len(new):
        parts.append((new, model.rank_for(documents[new], truth.matrix[new])))
    return UnbiasedPredictions(Rankings.merge(parts), counted, n_folds)


def cross_fit(
    model: FittedModel, texts: Texts, supervision: Supervision, unlabelled: Texts
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return probabilities for the labelled texts out of fold, and for the `unlabelled` ones.

    The same models score both, and do not learn from the unlabelled texts, so they err alike on
    both. Counting relies on that.
    """
    size, (n_labelled, n_labels) = n_texts(unlabelled), supervision.truth.shape
    n_models = N_FOLDS if N_FOLDS * size <= _MAX_QUERIES else 1
    rows = np.repeat(np.arange(size), n_models)  # Consecutive queries go to different folds.
    queries = select(unlabelled, rows)
    out_of_fold = cross_val_predict(supervised_settings(model), texts, supervision, queries=queries)
    probabilities = out_of_fold.rankings.given(n_labels)
    mean = sparse.csr_array((np.full(len(rows), 1 / n_models), (rows, np.arange(len(rows)))))
    return probabilities[:n_labelled], mean @ probabilities[n_labelled:]


def fold_numbers(
    documents: Documents, groups: np.ndarray | None = None, n_folds: int = N_FOLDS
) -> np.ndarray:
    """Assign texts to at least two folds, keeping duplicates and groups together."""
    folds = assign_folds(documents.fingerprints(), np.random.default_rng(0), n_folds, groups)
    if not folds.any():
        raise UserError(TOO_FEW_TO_CROSS_VALIDATE)
    return folds


def unfitted(model: FittedModel) -> TopicModel:
    """Return a new estimator with the model's settings, as scikit-learn's `clone` would."""
    estimator = ESTIMATORS[model.kind](**model.settings)
    return estimator.set_params(encoder=model.encoder) if model.encoder else estimator


def supervised_settings(model: FittedModel) -> LabeledSettings:
    return cast(LabeledSettings, unfitted(model))


def _refit(
    settings: LabeledSettings, texts: Texts, supervision: Supervision, options: FitOptions
) -> FitResult:
    try:
        return fit_supervised(settings, texts, supervision, options)
    except UserError as error:
        raise UserError(f"cannot get out-of-fold figures from these texts: {error}") from error
