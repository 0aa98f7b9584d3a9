"""The topics of labelled texts: their priors and token weights, their chain, and its refits."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.label_space import LabelSpace
from tftm.sampling.chain import ChainRecord, lay_out
from tftm.sampling.fit_context import Run
from tftm.sampling.problem import Problem, TopicTerms
from tftm.settings.arguments import DependencySettings, LabeledSettings
from tftm.settings.schedule import Schedule
from tftm.topics.chains import sample_topics, topics_of
from tftm.topics.dependency_lda import learn_dependencies
from tftm.topics.semi_supervised import SCHEDULE
from tftm.topics.topic_model import Topics

_USUAL_ALPHA_TOTAL, _USUAL_LABEL_PRIOR = 50.0, 10.0
_REFIT = Schedule(first_sample=10, n_samples=5, interval=2)


class LabelledTopics(NamedTuple):
    topics: Topics
    record: ChainRecord
    refit: Callable[[np.ndarray, str], Topics]  # on some rows alone, under a name


def labelled_topics(
    run: Run,
    settings: LabeledSettings,
    labels: LabelSpace,
    truth: sparse.csr_array,
    shared: LabelledTopics | None = None,
) -> LabelledTopics:
    """From the labelled texts alone. Topics that a team has `shared` need only their refits."""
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
        record = ChainRecord(new_text_prior, settings.beta, None, sweep=SCHEDULE.sweeps or 0)
        return LabelledTopics(empty, record, lambda rows, name: empty)
    if shared:
        topics, record, sizes = shared.topics, shared.record, None
    else:
        topics, record, sizes = sample_topics(run, labels, problem_of, new_text_prior)
    topics = replace(topics, dependencies=dependencies)

    def refit_topics(rows: np.ndarray, name: str) -> Topics:
        if is_empty(rows):
            return empty
        short = _REFIT if record.sweep >= (_REFIT.sweeps or 0) else settings.schedule()
        smaller = lay_out(problem_of(rows), like=sizes)
        return replace(topics, counts=run.chain(name, smaller, short, readings=False).counts)

    return LabelledTopics(topics, record, refit_topics)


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
