"""Honest figures for a model: a text is never judged by a model that learned from it."""

from collections.abc import Iterable
from copy import deepcopy
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np

from tftm.data.documents import Documents
from tftm.data.duplicates import labelled_digest
from tftm.data.splits import N_FOLDS, group_numbers
from tftm.data.targets import Targets, Truth, in_form, read_truth
from tftm.data.texts import Texts, as_texts, n_texts, select
from tftm.errors import UserError, logger
from tftm.estimators.base import TopicModel
from tftm.evaluation.cross_validation import (
    across_folds,
    fold_numbers,
    honest_answers,
    refit_topics,
    unfitted,
)
from tftm.evaluation.leakage import trained_on
from tftm.inference.fitted_model import FittedModel
from tftm.inference.naming import counterparts, shared_words
from tftm.metrics import coherence
from tftm.metrics.label_metrics import out_of_fold_metrics, ranking_metrics
from tftm.sampling.fit_context import Extras
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, USUAL_SEEDS, LabeledSettings
from tftm.text.vectors import CachingEncoder
from tftm.training.label_inputs import known_labels
from tftm.training.supervised import arrange, fit_arranged

_ENOUGH_NEW_TEXTS = 30
_COHERENCE_TERMS, _LEAST_TEXTS_A_TOPIC = 10, 5


def evaluate(
    model: TopicModel,
    texts: Any,
    labels: Any = None,
    *,
    groups: Iterable[Any] | None = None,
    topic_quality: bool = False,
    seeds: int = USUAL_SEEDS,
) -> dict[str, Any]:
    """Label figures for a supervised model, and topic quality if asked or if there are no labels.

    "basis" says what was measured: "new texts", or for training texts "stored out-of-fold",
    "cross-validation" or "refit". "trained_on" counts the given texts that were in training.
    The stability of topics without labels is over so many `seeds`, each a fit; 1 leaves it out.
    """
    texts, fitted = as_texts(texts), model.fitted_
    if not isinstance(seeds, Integral) or seeds < 1:
        raise UserError(f"seeds must be a whole number from 1 up, not {seeds!r}")
    if not fitted.labels.supervised:
        return _open_topic_figures(fitted, texts, int(seeds))
    if labels is None:
        return _topic_figures(fitted, texts, None)
    truth = read_truth(labels, n_texts(texts), fitted.labels)
    figures = _label_figures(fitted, texts, truth, group_numbers(groups, n_texts(texts)))
    return _topic_figures(fitted, texts, truth) | figures if topic_quality else figures


def cross_validate(
    model: TopicModel,
    texts: Any,
    labels: Any,
    folds: int = N_FOLDS,
    groups: Iterable[Any] | None = None,
    vocabulary: Any = None,
) -> dict[str, Any]:
    """Label figures pooled over folds, each answered by a copy of `model` fitted on the others.

    `model` need not be fitted. Texts that share a group stay in one fold, and copies count once.
    `vocabulary` is as for `fit`; a fitted model brings its own.
    """
    if not isinstance(model, LabeledSettings):
        raise UserError("cross-validation needs a supervised model")
    if not isinstance(folds, Integral) or folds < 2:
        raise UserError(f"folds must be a whole number from 2 up, not {folds!r}")
    texts, fitted = as_texts(texts), getattr(model, "fitted_", None)
    settings = (
        unfitted(fitted) if fitted else type(model)(**model.plain() | {"encoder": model.encoder})
    )
    extras = Extras(vocabulary=vocabulary or (fitted and fitted.labels.vocabulary) or None)
    targets, space = known_labels(
        settings, labels, n_texts(texts), extras, fitted and fitted.labels
    )
    if not len(targets.labelled):
        raise UserError("no text has a label to compare with")
    texts, supervision = arrange(settings, texts, targets, space, groups)
    rankings, n_folds, _, counted = across_folds(settings, texts, supervision, folds)
    truth = supervision.truth
    figures = out_of_fold_metrics(truth, rankings, counted, space.labels, truth.sum(0))
    return {"basis": "cross-validation", "folds": n_folds, **figures}


def stored_figures(model: FittedModel, documents: Documents, truth: Truth) -> dict[str, Any] | None:
    """The ranker's figures from training, if these are the very texts and labels that it had."""
    same = labelled_digest(documents, truth.matrix) == model.record.digest
    return deepcopy(model.record.figures) if same else None


def _label_figures(
    model: FittedModel, texts: Texts, truth: Truth, groups: np.ndarray
) -> dict[str, Any]:
    documents = model.read(select(texts, truth.rows))
    seen, examples = trained_on(model, documents), model.record.examples
    counted = {"trained_on": int(seen.sum())}
    if (rows := _rows_to_measure(seen)) is not None:
        model.lexicon.warn_of_unknown_words(documents)
        rankings = model.rank_for(documents[rows], truth.matrix[rows])
        figures = ranking_metrics(truth.matrix[rows], rankings, truth.labels, examples)
        return {"basis": "new texts", **counted, **figures}
    if stored := stored_figures(model, documents, truth):
        _explain_why("its out-of-fold figures from training")
        return {"basis": "stored out-of-fold", **counted, **stored}
    _explain_why("figures from cross-validation with the model's settings")
    answers = honest_answers(model, texts, truth, groups)
    figures = answers.figures(model, truth)
    return {"basis": "cross-validation", "folds": answers.n_folds, **counted, **figures}


def _open_topic_figures(model: FittedModel, texts: Texts, n_seeds: int) -> dict[str, Any]:
    # The refits meet the same texts.
    encoder = CachingEncoder(model.encoder) if model.encoder else None
    figures = _topic_figures(model, texts, None, encoder)
    # Fits on a handful of texts would say nothing of the model's.
    if n_seeds == 1 or n_texts(texts) < _LEAST_TEXTS_A_TOPIC * len(model.labels):
        return figures
    are_its_own = figures["trained_on"] >= 0.95 * max(model.record.n_texts, n_texts(texts))
    by_topic = stability(model, texts, are_its_own, n_seeds, encoder)
    for row, own in zip(figures["by_topic"], by_topic.tolist(), strict=True):
        row["stability"] = own
    return figures | {"stability": float(by_topic.mean()), "seeds": n_seeds}


def _topic_figures(
    model: FittedModel, texts: Texts, truth: Truth | None, encoder: CachingEncoder | None = None
) -> dict[str, Any]:
    """Every figure is of the same texts, by a model that never saw them."""
    documents = model.lexicon.encode(texts)
    seen = trained_on(model, documents) | trained_on(model, documents, unlabelled=True)
    rows, judge, basis = _rows_to_measure(seen), model, "new texts"
    if rows is None:
        _explain_why(f"the topics of a refit without one text in {N_FOLDS}, measured on those")
        folds = fold_numbers(documents)
        if model.labels.supervised:
            judge = _refit_on(model, texts, truth, folds > 0)
        else:
            judge = refit_topics(model, select(texts, np.flatnonzero(folds)), encoder)
        rows = np.flatnonzero(folds == 0)
        basis = "refit"
    documents = judge.lexicon.encode(select(texts, rows))
    topics = judge.top_terms(_COHERENCE_TERMS, None, PUBLIC_TERM_DOCUMENTS).terms
    if judge is not model and not model.labels.supervised:
        topics = topics[counterparts(model, judge)]
    words = documents.keeping(documents.terms < judge.lexicon.n_topical)
    umass = coherence.umass(words.terms, words.offsets, topics)
    # A count matrix has no word order, so its one window is the whole document.
    window = {} if words.ordered else {"window": max(len(words.terms), 1)}
    npmi = coherence.npmi(words.terms, words.offsets, topics, **window)
    c_v = coherence.c_v(words.terms, words.offsets, topics, **window)
    by_topic = {"npmi": npmi.tolist(), "umass": umass.tolist(), "c_v": c_v.tolist()}
    return {
        # The label figures may be of other texts, and then take the first two keys.
        "basis": basis,
        "texts": len(rows),
        "topic_basis": basis,
        "topic_texts": len(rows),
        "trained_on": int(seen.sum()),
        "perplexity": judge.perplexity(documents),
        "npmi": float(npmi.mean()),
        "umass": float(umass.mean()),
        "c_v": float(c_v.mean()),
        "diversity": coherence.diversity(topics),
        "by_topic": [
            {"topic": name, **{key: values[topic] for key, values in by_topic.items()}}
            for topic, name in enumerate(model.labels.topic_names)
        ],
    }


def _refit_on(
    model: FittedModel, texts: Texts, truth: Truth | None, kept: np.ndarray
) -> FittedModel:
    refit = unfitted(model)
    if truth is None and model.measured:
        raise UserError("the model was trained on these texts; give their labels too, or new texts")
    if not model.record.n_unlabelled:
        refit.scorer, refit.encoder = "cosine", None  # the quickest, as only the topics matter
    lists: list[Any] = [None] * len(kept)
    if truth is not None and model.measured:
        own = in_form("lists", truth.matrix[:, : len(model.labels)], model.labels.array)
        for row, labels in zip(truth.rows, own, strict=True):
            lists[row] = labels
    targets = Targets("lists", list(compress(lists, kept)), [])
    arranged = arrange(refit, select(texts, np.flatnonzero(kept)), targets, model.labels, None)
    return fit_arranged(refit, *arranged, Extras()).model


def _rows_to_measure(seen: np.ndarray) -> np.ndarray | None:
    """The rows that the model itself may answer, or None if too few of them are new."""
    if not seen.any():
        return np.arange(len(seen))
    if (~seen).sum() < min(_ENOUGH_NEW_TEXTS, seen.sum()):
        return None
    logger.warning(
        "%d of the %d texts repeat training texts, so the model is measured on the other %d",
        seen.sum(), len(seen), (~seen).sum(),
    )  # fmt: skip
    return np.flatnonzero(~seen)


def _explain_why(instead: str) -> None:
    logger.warning(
        "The model was trained on these texts, and would score far better on them than on new "
        "ones. Showing %s",
        instead,
    )


def stability(
    model: FittedModel,
    texts: Texts,
    are_its_own: bool,
    n_seeds: int,
    encoder: CachingEncoder | None,
) -> np.ndarray:
    """[topics] the share of each one's top words that fits with other seeds put together again.

    Only the seed may differ, so for other texts than its own, a fit on those stands in for it.
    """
    first = model if are_its_own else refit_topics(model, texts, encoder)
    others = (refit_topics(model, texts, encoder, step) for step in range(1, n_seeds))
    topics = np.arange(len(model.labels))
    shares = [shared_words(first, other)[topics, counterparts(first, other)] for other in others]
    return np.mean(shares, 0)[topics if are_its_own else counterparts(model, first)]
