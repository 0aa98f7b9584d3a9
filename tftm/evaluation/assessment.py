"""`evaluate` and `cross_validate`. A text is never judged by a model that learned from it."""

from collections.abc import Iterable
from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np

from tftm.data.documents import Documents
from tftm.data.duplicates import labelled_digest
from tftm.data.splits import N_FOLDS, group_numbers
from tftm.data.targets import Truth, read_truth
from tftm.data.texts import Texts, as_texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.evaluation.cross_validation import (
    TOO_FEW_TO_CROSS_VALIDATE,
    UnbiasedPredictions,
    cross_val_predict,
    predict_unbiased,
    supervised_settings,
)
from tftm.evaluation.leakage import new_rows, trained_on, warn_of_overlap, warn_of_training_texts
from tftm.evaluation.topic_quality import topic_metrics, unsupervised_topic_metrics
from tftm.inference.fitted_model import FittedModel
from tftm.inference.training_record import groups_digest
from tftm.metrics.label_metrics import LabelMetrics, out_of_fold_metrics, ranking_metrics
from tftm.settings.arguments import DEFAULT_SEEDS, LabeledSettings
from tftm.training.label_inputs import read_training_inputs

# These are the values of a result's "basis".
NEW_TEXTS, STORED, CROSS_VALIDATION = "new texts", "stored out-of-fold", "cross-validation"


def evaluate(
    model: TopicModel,
    texts: object,
    labels: object = None,
    *,
    groups: Iterable[object] | None = None,
    topic_quality: bool = False,
    seeds: int = DEFAULT_SEEDS,
) -> dict[str, Any]:
    """Measure a model's labels against the true ones, or the quality of its topics.

    Topics are measured if there are no labels, or if `topic_quality` asks for that too. In the
    result, "basis" says what was measured: "new texts", or for training texts "stored out-of-fold",
    "cross-validation" or "refit". "trained_on" counts the given texts that were in training.

    The stability of an unsupervised model's topics takes one fit per seed; `seeds=1` omits it.
    """
    texts, fitted = as_texts(texts), model.fitted_
    if not isinstance(seeds, Integral) or seeds < 1:
        raise UserError(f"seeds must be a whole number from 1 up, not {seeds!r}")
    if not fitted.labels.supervised:
        return unsupervised_topic_metrics(fitted, texts, int(seeds))
    if labels is None:
        return topic_metrics(fitted, texts, None)

    truth = read_truth(labels, n_texts(texts), fitted.labels)
    metrics = measure_labels(fitted, texts, truth, group_numbers(groups, n_texts(texts)))
    if metrics["basis"] == STORED:
        warn_of_training_texts("its out-of-fold figures from training")
    elif metrics["basis"] == CROSS_VALIDATION:
        warn_of_training_texts("figures from cross-validation with the model's settings")
    else:
        warn_of_overlap(metrics["trained_on"], len(truth.rows))
    return {**(topic_metrics(fitted, texts, truth) if topic_quality else {}), **metrics}


def cross_validate(
    model: TopicModel,
    texts: object,
    labels: object,
    folds: int = N_FOLDS,
    groups: Iterable[object] | None = None,
    vocabulary: object = None,
) -> dict[str, Any]:
    """Measure a model's settings on every labelled text, each predicted without its own fold.

    `model` need not be fitted. Texts that share a group stay in one fold, and duplicates count
    once. `vocabulary` is as for `fit`; a fitted model brings its own.
    """
    if not isinstance(model, LabeledSettings):
        raise UserError("cross-validation needs a supervised model")
    if not isinstance(folds, Integral) or folds < 2:
        raise UserError(f"folds must be a whole number from 2 up, not {folds!r}")
    if model.__sklearn_is_fitted__():
        settings, space = supervised_settings(model.fitted_), model.fitted_.labels
        vocabulary = vocabulary or space.vocabulary or None
    else:  # The copy leaves out the settings for checkpoints and TensorBoard.
        settings, space = type(model)(**model.to_json_dict() | {"encoder": model.encoder}), None
    texts, supervision = read_training_inputs(
        settings, as_texts(texts), labels, vocabulary, groups, spelled_like=space
    )
    if not supervision.truth.shape[0]:
        raise UserError("no text has a label to compare with")
    rankings, truth, counted, n_folds = cross_val_predict(settings, texts, supervision, folds)
    if n_folds < 2:
        raise UserError(TOO_FEW_TO_CROSS_VALIDATE)
    metrics = out_of_fold_metrics(truth, rankings, counted, supervision.labels.labels, truth.sum(0))
    return {"basis": CROSS_VALIDATION, "folds": n_folds, **metrics}


def measure_labels(
    model: FittedModel,
    texts: Texts,
    truth: Truth,
    groups: np.ndarray,
    predictions: UnbiasedPredictions | None = None,
) -> LabelMetrics:
    """Return the metrics that `evaluate` and the report both show for a file.

    If enough of the labelled texts are new to the model, it is measured on those. Otherwise the
    metrics are out of fold: the ones from training if the file is the same, and else from
    cross-validation. A caller that has `predict_unbiased`'s result can pass it, to spare a refit.
    """
    documents = model.read(select(texts, truth.rows))
    was_trained_on = trained_on(model, documents)
    n_trained_on = int(was_trained_on.sum())
    if (rows := new_rows(was_trained_on)) is not None:
        model.lexicon.warn_of_unknown_words(documents)
        rankings = model.rank_for(documents[rows], truth.matrix[rows])
        metrics = ranking_metrics(truth.matrix[rows], rankings, truth.labels, model.record.examples)
        return {"basis": NEW_TEXTS, "trained_on": n_trained_on, **metrics}
    if model.record.metrics and _is_training_data(model, documents, truth, groups[truth.rows]):
        return {"basis": STORED, "trained_on": n_trained_on, **deepcopy(model.record.metrics)}
    predictions = predictions or predict_unbiased(model, texts, truth, groups)
    metrics = predictions.metrics(model, truth)
    return {
        "basis": CROSS_VALIDATION,
        "folds": predictions.n_folds,
        "trained_on": n_trained_on,
        **metrics,
    }


def _is_training_data(
    model: FittedModel, documents: Documents, truth: Truth, groups: np.ndarray
) -> bool:
    """Whether these are the very texts and labels of training, with no groups that it lacked."""
    has_same_labels = labelled_digest(documents, truth.matrix) == model.record.digest
    return has_same_labels and groups_digest(documents, groups) in (
        None,
        model.record.groups_digest,
    )
