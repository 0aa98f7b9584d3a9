"""Labeled LDA (Ramage et al. 2009): a text's words may come only from the topics of its labels."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.label_space import LabelSpace
from tftm.sampling.chain import ChainRecord, lay_out
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import Problem, TopicTerms
from tftm.settings.arguments import DependencySettings, LabeledSettings
from tftm.settings.schedule import Schedule
from tftm.text.training_data import LabelledCorpus
from tftm.topics.chains import Rows, make_topics, sample_topics
from tftm.topics.dependency_lda import learn_dependencies
from tftm.topics.topic_model import Topics

_DEFAULT_ALPHA_TOTAL = 50.0
_DEFAULT_LABEL_PRIOR = 10.0
_FOLD_SCHEDULE = Schedule(first_sample=10, n_samples=5, interval=2)
UNLABELLED_SCHEDULE = Schedule(first_sample=6, n_samples=5, interval=1)  # For self-training.


class LabeledTopics(NamedTuple):
    """The topics of all labelled texts, and what a chain on some of those texts reuses."""

    topics: Topics
    record: ChainRecord
    layout_sizes: dict[str, int] | None = None
    extra_priors: sparse.csr_array | None = None  # [texts, topics] Dependency-LDA adds these to α.


def sample_labeled_topics(
    corpus: LabelledCorpus, settings: LabeledSettings, context: FitContext
) -> LabeledTopics:
    """Sample the topics of all the labelled texts."""
    dependencies, extra_priors = None, None
    if isinstance(settings, DependencySettings) and corpus.truth.nnz:
        dependencies, extra_priors = learn_dependencies(
            corpus.labels, corpus.truth, settings, context
        )

    def problem_for(rows: Rows) -> Problem:
        return _problem(corpus, rows, settings, extra_priors)

    n_topics = len(corpus.labels.label_of_topic)
    new_text_prior = (settings.label_prior or _DEFAULT_LABEL_PRIOR) / n_topics
    if len(corpus.unlabelled) and _has_no_tokens(problem_for(slice(None))):
        # The topics start empty, and self-training fills them.
        empty = make_topics(settings, _no_counts(corpus), new_text_prior, float(settings.beta))
        sweeps = UNLABELLED_SCHEDULE.sweeps or 0
        return LabeledTopics(empty, ChainRecord(new_text_prior, settings.beta, None, sweep=sweeps))
    topics, record, sizes = sample_topics(
        corpus, corpus.labels, problem_for, settings, context, new_text_prior
    )
    return LabeledTopics(replace(topics, dependencies=dependencies), record, sizes, extra_priors)


def resample_topics(
    whole: LabeledTopics,
    corpus: LabelledCorpus,
    rows: np.ndarray,
    name: str,
    settings: LabeledSettings,
    context: FitContext,
) -> Topics:
    """Sample the topics again from some `rows` alone, with a short chain of this `name`."""
    problem = _problem(corpus, rows, settings, whole.extra_priors)
    if _has_no_tokens(problem):
        return replace(whole.topics, counts=_no_counts(corpus))
    is_shorter = whole.record.sweep >= (_FOLD_SCHEDULE.sweeps or 0)
    schedule = _FOLD_SCHEDULE if is_shorter else settings.schedule()
    layout = lay_out(problem, like=whole.layout_sizes)
    chain = context.run_chain(name, layout, schedule, readings=False)
    return replace(whole.topics, counts=chain.counts)


def _problem(
    corpus: LabelledCorpus,
    rows: Rows,
    settings: LabeledSettings,
    extra_priors: sparse.csr_array | None,
) -> Problem:
    counts, truth = corpus.documents[rows].counts(corpus.lexicon.n_topical), corpus.truth[rows]
    priors = _training_priors(settings, corpus.labels, truth)
    if extra_priors is not None:
        priors = sparse.csr_array(priors + extra_priors[rows]).sorted_indices()
    # The sampler is faster with one α for all candidates than with an array of equal ones.
    is_uniform = settings.alpha is not None and np.all(priors.data == settings.alpha)
    alpha = float(priors.data[0]) if is_uniform and priors.nnz else priors.data
    weights = _cf_weights(settings, counts, truth) if settings.token_weighting == "cf" else None
    return Problem(counts, priors.shape[1], priors, alpha, float(settings.beta), weights)


def _has_no_tokens(problem: Problem) -> bool:
    """Whether every text lacks either words or a topic to give them to."""
    assert problem.candidates is not None
    return not (np.diff(problem.counts.indptr) * problem.candidates.sum(1) > 0).any()


def _no_counts(corpus: LabelledCorpus) -> TopicTerms:
    shape = (corpus.lexicon.n_topical, len(corpus.labels.label_of_topic))
    return TopicTerms.of_matrix(sparse.csr_array(shape))


def _training_priors(
    settings: LabeledSettings, labels: LabelSpace, truth: sparse.csr_array
) -> sparse.csr_array:
    """Return α [texts, topics] for the topics of each text's labels, and the background."""
    # Background topics have the label number -1, which selects this last column of ones.
    with_background = sparse.hstack([truth, np.ones((truth.shape[0], 1))], format="csr")
    priors = sparse.csr_array(with_background)[:, labels.label_of_topic].sorted_indices()
    n_candidates = np.diff(priors.indptr)
    shares = (settings.alpha_total or _DEFAULT_ALPHA_TOTAL) / np.repeat(n_candidates, n_candidates)
    priors.data[:] = settings.alpha or shares
    return priors


def _cf_weights(
    settings: LabeledSettings, counts: sparse.csr_array, truth: sparse.csr_array
) -> np.ndarray:
    """Weigh each term by how few labels' texts hold it (CF-weight LDA, the paper's Eq. 2)."""
    class_frequency = np.bincount((truth.T.tocsr() @ counts).indices, minlength=counts.shape[1])
    rarity = np.log(truth.shape[1] / np.maximum(class_frequency, 1))
    return settings.eta * rarity + settings.gamma
