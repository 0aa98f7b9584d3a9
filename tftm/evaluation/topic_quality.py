"""Perplexity, coherence, diversity and stability of topics, on texts that the model never saw."""

from typing import Any, cast

import numpy as np
from scipy import sparse

from tftm.data.splits import N_FOLDS
from tftm.data.targets import Truth
from tftm.data.texts import Texts, n_texts, select
from tftm.errors import UserError
from tftm.estimators.classes import LDA
from tftm.evaluation.cross_validation import fold_numbers, supervised_settings, unfitted
from tftm.evaluation.leakage import new_rows, trained_on, warn_of_overlap, warn_of_training_texts
from tftm.inference.fitted_model import FittedModel
from tftm.inference.naming import match_topics, top_word_overlap
from tftm.metrics import coherence
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, CFSSettings
from tftm.text.training_data import Supervision
from tftm.text.vectors import CachingEncoder
from tftm.training.label_inputs import select_training_texts
from tftm.training.shared_steps import FitOptions
from tftm.training.supervised import fit_supervised

_COHERENCE_TERMS = 10
_MIN_TEXTS_PER_TOPIC = 5  # Fits on fewer texts would say nothing about the model's stability.


def unsupervised_topic_metrics(model: FittedModel, texts: Texts, n_seeds: int) -> dict[str, Any]:
    """Return `topic_metrics`, with the topics' stability over so many seeds."""
    encoder = (
        CachingEncoder(model.encoder) if model.encoder else None
    )  # Refits meet the same texts.
    metrics = topic_metrics(model, texts, None, encoder)
    if n_seeds == 1 or n_texts(texts) < _MIN_TEXTS_PER_TOPIC * len(model.labels):
        return metrics
    are_training_texts = metrics["trained_on"] >= 0.95 * max(model.record.n_texts, n_texts(texts))
    by_topic = _stability(model, texts, are_training_texts, n_seeds, encoder)
    for row, stability in zip(metrics["by_topic"], by_topic.tolist(), strict=True):
        row["stability"] = stability
    return metrics | {"stability": float(by_topic.mean()), "seeds": n_seeds}


def topic_metrics(
    model: FittedModel, texts: Texts, truth: Truth | None, encoder: CachingEncoder | None = None
) -> dict[str, Any]:
    """Measure the topics on new texts. For training texts, a refit is measured on one fold."""
    documents = model.lexicon.encode(texts)
    was_trained_on = trained_on(model, documents) | trained_on(model, documents, unlabelled=True)
    rows, measured, basis = new_rows(was_trained_on), model, "new texts"
    if rows is None:
        warn_of_training_texts(
            f"the topics of a refit without one text in {N_FOLDS}, measured on those"
        )
        folds = fold_numbers(documents)
        rows, kept, basis = np.flatnonzero(folds == 0), np.flatnonzero(folds), "refit"
        if model.labels.supervised:
            measured = _refit_supervised(model, texts, truth, kept)
        else:
            measured = _refit_unsupervised(model, select(texts, kept), encoder)
    else:
        warn_of_overlap(int(was_trained_on.sum()), len(documents))

    documents = measured.lexicon.encode(select(texts, rows))
    topics = measured.top_terms(_COHERENCE_TERMS, None, PUBLIC_TERM_DOCUMENTS).terms
    if measured is not model and not model.labels.supervised:
        topics = topics[match_topics(model, measured)]
    words = documents.keeping(documents.terms < measured.lexicon.n_topical)
    # A count matrix has no word order, so its one window is the whole document.
    window = {} if words.ordered else {"window": max(len(words.terms), 1)}
    by_topic = {
        "npmi": coherence.npmi(words.terms, words.offsets, topics, **window),
        "umass": coherence.umass(words.terms, words.offsets, topics),
        "c_v": coherence.c_v(words.terms, words.offsets, topics, **window),
    }
    return {
        # Label metrics may be of other texts, and then they replace the first two keys.
        "basis": basis,
        "texts": len(rows),
        "topic_basis": basis,
        "topic_texts": len(rows),
        "trained_on": int(was_trained_on.sum()),
        "perplexity": measured.perplexity(documents),
        **{name: float(values.mean()) for name, values in by_topic.items()},
        "diversity": coherence.diversity(topics),
        "by_topic": [
            {"topic": topic, **{name: float(values[number]) for name, values in by_topic.items()}}
            for number, topic in enumerate(model.labels.topic_names)
        ],
    }


def _stability(
    model: FittedModel,
    texts: Texts,
    are_training_texts: bool,
    n_seeds: int,
    encoder: CachingEncoder | None,
) -> np.ndarray:
    """For each topic, return the share of its top words that other seeds put together again.

    Only the seed may differ. So for other texts than the model's own, a fit on those stands in.
    """
    first = model if are_training_texts else _refit_unsupervised(model, texts, encoder)
    others = (_refit_unsupervised(model, texts, encoder, step) for step in range(1, n_seeds))
    topics = np.arange(len(model.labels))
    shares = [
        top_word_overlap(first, other)[topics, match_topics(first, other)] for other in others
    ]
    return np.mean(shares, 0)[topics if are_training_texts else match_topics(model, first)]


def _refit_unsupervised(
    model: FittedModel, texts: Texts, encoder: CachingEncoder | None, seed_step: int = 0
) -> FittedModel:
    """Fit as many topics again, on other texts or with another seed."""
    estimator = cast(LDA, unfitted(model))
    seed = (model.settings["random_state"] + seed_step) % 2**64
    estimator.set_params(n_topics=len(model.labels), encoder=encoder, random_state=seed)
    if isinstance(estimator, CFSSettings):
        estimator.topic_counts = None
    return estimator.fit(texts).fitted_


def _refit_supervised(
    model: FittedModel, texts: Texts, truth: Truth | None, kept: np.ndarray
) -> FittedModel:
    """Fit the model again on the `kept` rows, with their labels unless it is zero-shot."""
    if truth is None and not model.is_zero_shot:
        raise UserError("the model was trained on these texts; give their labels too, or new texts")
    settings = supervised_settings(model)
    if not model.record.n_unlabelled:
        settings.scorer, settings.encoder = (
            "cosine",
            None,
        )  # It is quickest, and has the same topics.
    labelled, matrix = kept[:0], sparse.csr_array((0, len(model.labels)), dtype=np.int32)
    if truth is not None and not model.is_zero_shot:
        is_kept = np.isin(truth.rows, kept)
        labelled, matrix = truth.rows[is_kept], truth.matrix[is_kept][:, : len(model.labels)]
    unlabelled = np.setdiff1d(kept, labelled) if model.record.n_unlabelled else kept[:0]
    supervision = Supervision(model.labels, matrix, np.arange(len(labelled)))
    inputs = select_training_texts(texts, labelled, unlabelled, supervision)
    return fit_supervised(settings, *inputs, FitOptions()).model
