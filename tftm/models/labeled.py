"""Fitting Labeled LDA, with CF token weights and the partially labeled and dependent variants."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.core.copies import labelled_digest
from tftm.core.folds import number_groups
from tftm.core.label_space import LabelSpace
from tftm.core.metrics import ranking_figures
from tftm.core.residuals import Residuals
from tftm.core.schedule import Schedule
from tftm.core.settings import DependencySettings, LabeledSettings
from tftm.core.targets import Targets
from tftm.core.topic_terms import TopicTerms
from tftm.errors import UserError
from tftm.models.chains import sample_topics, topics_of
from tftm.models.dependency import learn_dependencies
from tftm.models.known_labels import known_labels
from tftm.models.pool import SCHEDULE, Pool, choose_pool
from tftm.models.reading import Supervision
from tftm.models.run import Extras, Fit, Run
from tftm.runtime.overlap import both, fulfil
from tftm.runtime.threads import on_cpu
from tftm.sampling.chain import Record, lay_out
from tftm.sampling.problem import Problem
from tftm.scoring.model import SCORERS
from tftm.scoring.scorer import OutOfFold, Training
from tftm.scoring.topics import Topics
from tftm.text.encoder import Encoder
from tftm.text.inputs import Texts, as_texts, joined, n_texts, select
from tftm.text.vectors import vectors_of

_USUAL_ALPHA_TOTAL, _USUAL_LABEL_PRIOR = 50.0, 10.0
_REFIT = Schedule(first_sample=10, n_samples=5, interval=2)
_TOKENS_AT_ONCE = 3_000_000


class _Sampled(NamedTuple):
    topics: Topics
    record: Record
    refit: Callable[[np.ndarray, str], Topics]  # on some rows alone, under a name


@on_cpu()
def fit_labeled(
    settings: LabeledSettings, texts: Any, given: Any, groups: Iterable[Any] | None, extras: Extras
) -> Fit:
    settings.check(extras.team.size)
    texts = as_texts(texts)
    targets, labels = known_labels(settings, given, n_texts(texts), extras)
    texts, supervision = arrange(settings, texts, targets, labels, groups)
    return fit_arranged(settings, texts, supervision, extras, every_fold=False)


def arrange(
    settings: LabeledSettings, texts: Texts, targets: Targets, labels: LabelSpace, groups: Any
) -> tuple[Texts, Supervision]:
    """The labelled texts, and after them those of the others that are learned from."""
    rows, size = targets.labelled, n_texts(texts)
    supervision = Supervision(
        labels, targets.matrix(labels.labels), number_groups(groups, size)[rows]
    )
    if len(rows) == size:
        return texts, supervision
    others = np.setdiff1d(np.arange(size), rows) if settings.scorer == "ranker" else rows[:0]
    return joined(select(texts, rows), choose_pool(texts, others, len(labels))), supervision


@on_cpu()
def fit_arranged(
    settings: LabeledSettings,
    texts: Texts,
    supervision: Supervision,
    extras: Extras,
    every_fold: bool = True,
) -> Fit:
    """Without `every_fold`, the ranker holds out fewer folds of a large corpus."""
    labels, truth, groups = supervision
    encoder = None if settings.encoder is None else Encoder.open(settings.encoder)
    run = Run(settings, texts, extras, supervision, encoder)
    labels = labels.described_by(labels.vocabulary.for_texts(run.lexicon.languages))
    if not truth.shape[0]:
        _check_names(run, encoder)
    sampled = Future[_Sampled]()

    questions = None
    if extras.questions is not None:
        vectors = vectors_of(encoder, extras.questions)
        questions = replace(run.lexicon.encode(extras.questions), vectors=vectors)
    training = Training(
        run.lexicon, run.documents, labels, truth, groups, lambda: sampled.result().topics,
        lambda rows, name: sampled.result().refit(rows, name), run.remember,
        run.names, Pool(run, labels, run.names), questions, settings.plain()["omit_signals"] or [],
        run.seed, run.team, every_fold,
    )  # fmt: skip
    # Sampling leaves Python free, so the scorer starts beside it. Not for a large corpus, where
    # their memory would add up and Ctrl-C would wait long, nor a team's calls come out of order.
    at_once = len(run.documents.terms) < _TOKENS_AT_ONCE and run.team.size == 1
    (_, record, _), (state, topics, out_of_fold, guessed) = both(
        lambda: fulfil(sampled, lambda: _labelled_topics(run, settings, labels, truth)),
        lambda: SCORERS[settings.scorer].fit(training),
        at_once,
    )
    examples = run.team.sum(np.asarray(truth.sum(0), np.int64))
    learned = _measurements(training, out_of_fold, examples) if out_of_fold else {}
    named = np.isin(np.arange(len(labels)), run.names.label)
    model = run.finish(
        labels, topics, record, settings.scorer, state, guessed,
        examples=examples, named=named, **learned,
    )  # fmt: skip
    model.notice_if_unmeasured()
    return Fit(model, out_of_fold, record.sweep_seconds)


def _check_names(run: Run, encoder: Encoder | None) -> None:
    """With no example of any label, names are all that there is to learn from."""
    in_texts = run.names.documents.below(run.lexicon.n_topical)
    if not (len(in_texts) if encoder else len(in_texts.terms)):
        raise UserError(
            "no text has a label, and no word of the labels' names occurs in the texts; label some "
            "texts, give the vocabulary keywords in the texts' language, or use an encoder"
        )


def _labelled_topics(
    run: Run, settings: LabeledSettings, labels: LabelSpace, truth: sparse.csr_array
) -> _Sampled:
    """From the labelled texts alone."""
    priors, dependencies = _training_priors(settings, labels, truth), None
    if isinstance(settings, DependencySettings) and truth.nnz:
        dependencies, additions = learn_dependencies(run, settings, labels, truth)
        priors = sparse.csr_array(priors + additions).sorted_indices()

    all_counts = run.documents.counts(run.lexicon.n_topical)

    def problem_of(rows: Any) -> Problem:
        counts, allowed = all_counts[rows], priors[rows]
        uniform = settings.alpha is not None and np.all(priors.data == settings.alpha)
        alpha = float(priors.data[0]) if uniform else allowed.data
        weights = None
        if settings.token_weighting == "cf":
            weights = _cf_weights(settings, counts, truth[rows])
        return Problem(counts, priors.shape[1], allowed, alpha, float(settings.beta), weights)

    new_text_prior = (settings.label_prior or _USUAL_LABEL_PRIOR) / priors.shape[1]
    no_counts = TopicTerms.of_matrix(sparse.csr_array((run.lexicon.n_topical, priors.shape[1])))
    empty = topics_of(run, no_counts, new_text_prior, float(settings.beta))

    is_sampled = np.diff(all_counts.indptr) * priors.sum(1) > 0

    def is_empty(rows: Any) -> bool:
        return not is_sampled[rows].any()

    if len(run.pool) and is_empty(slice(None)):
        record = Record(new_text_prior, settings.beta, None, sweep=SCHEDULE.sweeps or 0)
        return _Sampled(empty, record, lambda rows, name: empty)
    topics, record, sizes = sample_topics(run, labels, problem_of, new_text_prior)
    topics = replace(topics, dependencies=dependencies)

    def refit_topics(rows: np.ndarray, name: str) -> Topics:
        if is_empty(rows):
            return empty
        short = _REFIT if record.sweep >= (_REFIT.sweeps or 0) else settings.schedule()
        smaller = lay_out(problem_of(rows), like=sizes)
        return replace(topics, counts=run.chain(name, smaller, short, readings=False).counts)

    return _Sampled(topics, record, refit_topics)


def _measurements(
    training: Training, out_of_fold: OutOfFold, examples: np.ndarray
) -> dict[str, Any]:
    labels, rows = training.labels, out_of_fold.rows
    documents, truth = training.documents[rows], training.truth[rows]
    rankings = out_of_fold.rankings.at(slice(len(documents)))
    figures = ranking_figures(truth, rankings, labels.labels, examples)
    # Copies share a fold, so they would show errors that the final model never makes.
    distinct = np.unique(documents.fingerprints(), return_index=True)[1]
    # Halves understate the model, so `evaluate` and the report must not settle for their figures.
    digest = None if out_of_fold.halved else labelled_digest(training.documents, training.truth)
    return {
        "figures": figures | {"folds": out_of_fold.n_folds},
        "digest": digest,
        "residuals": Residuals.of(truth[distinct], rankings.at(distinct).given(len(labels))),
    }


def _training_priors(
    settings: LabeledSettings, labels: LabelSpace, truth: sparse.csr_array
) -> sparse.csr_array:
    """[texts, topics] α_dc for each text's candidates: its labels' topics, and the background."""
    with_background = sparse.hstack([truth, np.ones((truth.shape[0], 1))], format="csr")
    priors = sparse.csr_array(with_background)[:, labels.label_of_topic].sorted_indices()
    widths = np.diff(priors.indptr)
    shared = (settings.alpha_total or _USUAL_ALPHA_TOTAL) / np.repeat(widths, widths)
    priors.data[:] = settings.alpha or shared
    return priors


def _cf_weights(
    settings: LabeledSettings, counts: sparse.csr_array, truth: sparse.csr_array
) -> np.ndarray:
    class_frequency = np.bincount((truth.T.tocsr() @ counts).indices, minlength=counts.shape[1])
    rarity = np.log(truth.shape[1] / np.maximum(class_frequency, 1))
    return settings.eta * rarity + settings.gamma  # Eq. 2
