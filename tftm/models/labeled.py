"""Fitting Labeled LDA, with CF token weights and the partially labeled and dependent variants."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from tftm.core.copies import labelled_digest
from tftm.core.folds import number_groups
from tftm.core.label_space import LabelSpace
from tftm.core.metrics import ranking_figures
from tftm.core.residuals import Residuals
from tftm.core.schedule import Schedule
from tftm.core.settings import DependencySettings, LabeledSettings
from tftm.models.chains import sample_topics
from tftm.models.dependency import learn_dependencies
from tftm.models.known_labels import known_labels
from tftm.models.run import Extras, Fit, Run
from tftm.runtime.threads import on_cpu
from tftm.sampling.chain import lay_out
from tftm.sampling.problem import Problem
from tftm.scoring.model import SCORERS
from tftm.scoring.scorer import Training
from tftm.scoring.topics import Topics
from tftm.text.inputs import as_texts, n_texts, select

_USUAL_ALPHA_TOTAL, _USUAL_LABEL_PRIOR = 50.0, 10.0
_REFIT = Schedule(first_sample=10, n_samples=5, interval=2)


@on_cpu()
def fit_labeled(
    settings: LabeledSettings, texts: Any, given: Any, groups: Iterable[Any] | None, extras: Extras
) -> Fit:
    team = extras.team
    settings.check(team.size)
    texts = as_texts(texts)
    targets, labels = known_labels(settings, given, n_texts(texts), extras)
    rows = targets.labelled
    truth, numbers = targets.matrix(labels.labels), number_groups(groups, n_texts(texts))[rows]
    labelled = texts if len(rows) == n_texts(texts) else select(texts, rows)
    run = Run(settings, labelled, extras, truth, labels.labels, numbers, labels.subjects)
    vocabulary = labels.vocabulary.for_texts(run.lexicon.languages)
    labels = labels.described_by(vocabulary)

    priors, dependencies = _training_priors(settings, labels, truth), None
    if isinstance(settings, DependencySettings):
        dependencies, additions = learn_dependencies(run, settings, labels, truth)
        priors = sparse.csr_array(priors + additions).sorted_indices()

    def problem_of(rows: Any) -> Problem:
        counts, allowed = run.documents[rows].counts(run.lexicon.n_topical), priors[rows]
        uniform = settings.alpha is not None and np.all(priors.data == settings.alpha)
        alpha = float(priors.data[0]) if uniform else allowed.data
        weights = None
        if settings.token_weighting == "cf":
            weights = _cf_weights(settings, counts, truth[rows])
        return Problem(counts, priors.shape[1], allowed, alpha, float(settings.beta), weights)

    new_text_prior = (settings.label_prior or _USUAL_LABEL_PRIOR) / priors.shape[1]
    topics, record, sizes = sample_topics(run, labels, problem_of, new_text_prior)
    topics = replace(topics, dependencies=dependencies)

    def refit_topics(rows: np.ndarray, name: str) -> Topics:
        short = _REFIT if record.sweep >= (_REFIT.sweeps or 0) else settings.schedule()
        smaller = lay_out(problem_of(rows), like=sizes)
        return replace(topics, counts=run.chain(name, smaller, short, readings=False).counts)

    omitted = settings.plain()["omit_signals"] or []
    unlabelled = None if extras.unlabelled is None else run.lexicon.encode(extras.unlabelled)
    training = Training(
        run.lexicon, run.documents, labels, truth, numbers, topics, refit_topics, run.remember,
        unlabelled, omitted, run.seed, team,
    )  # fmt: skip
    state, out_of_fold = SCORERS[settings.scorer].fit(training)
    learned: dict[str, Any] = {"examples": team.sum(np.asarray(truth.sum(0), np.int64))}
    if out_of_fold:
        rankings, n_folds = out_of_fold.rankings.at(slice(len(rows))), out_of_fold.n_folds
        figures = ranking_figures(truth, rankings, labels.labels, learned["examples"])
        learned["figures"] = figures | {"folds": n_folds}
        learned["digest"] = labelled_digest(run.documents, truth)
        # Copies share a fold, so they would show errors that the final model never makes.
        distinct = np.unique(run.documents.fingerprints(), return_index=True)[1]
        learned["residuals"] = Residuals.of(
            truth[distinct], rankings.at(distinct).given(len(labels))
        )
    model = run.finish(labels, topics, record, settings.scorer, state, **learned)
    return Fit(model, out_of_fold, record.sweep_seconds)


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
