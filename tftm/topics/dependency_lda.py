"""Dependency-LDA and Prior-LDA (Rubin et al. 2012).

A second LDA treats each text's labels as its words. Its "label topics" capture which labels occur
together, and set each text's prior over labels. Prior-LDA has a single label topic.
"""

from functools import partial

import numpy as np
from scipy import sparse

from tftm.data.documents import Documents
from tftm.data.label_space import BACKGROUND, LabelSpace
from tftm.sampling.chain import lay_out
from tftm.sampling.fit_context import FitContext
from tftm.sampling.problem import Problem
from tftm.settings.arguments import DependencySettings
from tftm.settings.schedule import Schedule
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import eagerly, in_batches
from tftm.topics.proportions import Dependencies, ProportionEstimator

_DEFAULT_STRENGTH = 30.0  # η
# Prior-LDA's prior is the same for every text, so a strong one drowns the rare labels.
_DEFAULT_PRIOR_LDA_STRENGTH = 5.0
_DEFAULT_SMOOTHING_TOTAL = 10.0  # A label topic's prior, summed over all labels.
# Label topics drift among samples when labels are few, so each chain keeps only its last.
_LABEL_CHAIN = Schedule(first_sample=300, n_samples=1, interval=1)
_MIN_LABEL_CHAINS = 3


def learn_dependencies(
    labels: LabelSpace, truth: sparse.csr_array, settings: DependencySettings, context: FitContext
) -> tuple[Dependencies, sparse.csr_array]:
    """Return the label topics, and what they add to each training text's prior, [texts, topics]."""
    default = _DEFAULT_PRIOR_LDA_STRENGTH if settings.n_label_topics == 1 else _DEFAULT_STRENGTH
    given = settings.dependency_strength
    strength = default if given is None else float(given)
    psi, probabilities = _learn_label_topics(truth, settings, context)
    shares = truth.astype(np.float64)
    if settings.training_prior == "dependent":
        shares.data = probabilities
    shares.data /= np.repeat(shares.sum(1), np.diff(shares.indptr))
    training_strength = 0 if settings.training_prior == "flat" else strength  # Eq. 1

    label_to_topics = labels.membership().T / np.float32(labels.topics_per_label)
    by_topic = np.stack([chain @ label_to_topics for chain in psi])
    if labels.background_topics:
        # Background topics belong to every text, so they take an even half of each label topic.
        by_topic[..., labels.label_of_topic == BACKGROUND] = 1 / labels.background_topics
        by_topic /= 2
    dependencies = Dependencies(
        by_topic.astype(np.float32), strength, float(settings.label_topic_prior)
    )
    return dependencies, training_strength * shares @ label_to_topics


def _learn_label_topics(
    truth: sparse.csr_array, settings: DependencySettings, context: FitContext
) -> tuple[list[np.ndarray], np.ndarray]:
    """Run LDA on the label sets. Return each chain's ψ, and p_dc = Σ_t ψ_tc θ′_dt.

    p_dc is summed over the chains, and has one value for each stored entry of `truth`.
    """
    n_labels, alpha = truth.shape[1], settings.label_topic_alpha
    n_topics = settings.n_label_topics or int(np.clip(n_labels, 20, 100))
    smoothing = settings.label_smoothing or _DEFAULT_SMOOTHING_TOTAL / n_labels
    layout = lay_out(Problem(truth, n_topics, None, alpha, smoothing))
    n_chains = 1 if n_topics == 1 else max(settings.n_chains, _MIN_LABEL_CHAINS)
    schedule = _LABEL_CHAIN if n_topics > 1 else Schedule(0, 1, 1)
    psi, probabilities = [], np.zeros(truth.nnz)
    for name in (f"label-topics-{number + 1}" for number in range(n_chains)):
        estimate = context.run_chain(
            name, layout, schedule, context.watcher(name), readings=bool(context.logdir)
        )
        estimator = ProportionEstimator(estimate.counts, smoothing, alpha)
        psi.append(estimator.likelihoods(np.arange(n_labels, dtype=np.int32)).numpy().T)
        of_batch = eagerly(partial(_label_probabilities, estimator))
        probabilities += in_batches(of_batch, Documents.of_counts(truth), n_topics, n_topics)
    return psi, probabilities


def _label_probabilities(estimator: ProportionEstimator, labels: Tokens) -> np.ndarray:
    mixtures = estimator.proportions(labels).numpy()[labels.document]
    return (mixtures * estimator.likelihoods(labels.term).numpy()).sum(1)
