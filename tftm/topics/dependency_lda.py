"""Dependency-LDA and Prior-LDA (Rubin et al. 2012): topics over the labels themselves."""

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
from tftm.topics.proportions import Dependencies, Inference

# Prior-LDA's prior is the same for every text, so a strong one drowns the rare labels.
_USUAL_STRENGTH, _USUAL_PRIOR_STRENGTH, _USUAL_SMOOTHING_TOTAL = 30.0, 5.0, 10.0
# Label topics drift among samples when labels are few, so each chain keeps only its last.
_LABEL_CHAIN = Schedule(first_sample=300, n_samples=1, interval=1)
_LEAST_LABEL_CHAINS = 3


def learn_dependencies(
    labels: LabelSpace, truth: sparse.csr_array, settings: DependencySettings, context: FitContext
) -> tuple[Dependencies, sparse.csr_array]:
    """Also gives what they add to each training text's prior, [texts, topics]."""
    usual = _USUAL_PRIOR_STRENGTH if settings.n_label_topics == 1 else _USUAL_STRENGTH
    given = settings.dependency_strength
    strength = usual if given is None else float(given)
    psi, chances = _learn_label_topics(truth, settings, context)
    shares = truth.astype(np.float64)
    if settings.training_prior == "dependent":
        shares.data = chances
    shares.data /= np.repeat(shares.sum(1), np.diff(shares.indptr))
    added = 0 if settings.training_prior == "flat" else strength  # Eq. 1

    split = labels.membership().T / np.float32(labels.topics_per_label)
    by_topic = np.stack([chain @ split for chain in psi])
    if labels.background_topics:
        # Background topics belong to every text, so they take an even half of each label topic.
        by_topic[..., labels.label_of_topic == BACKGROUND] = 1 / labels.background_topics
        by_topic /= 2
    links = Dependencies(by_topic.astype(np.float32), strength, float(settings.label_topic_prior))
    return links, added * shares @ split


def _learn_label_topics(
    truth: sparse.csr_array, settings: DependencySettings, context: FitContext
) -> tuple[list[np.ndarray], np.ndarray]:
    """Plain LDA over the label sets: each chain's ψ, and p_dc = Σ_t ψ_tc θ′_dt for true labels."""
    n_labels, alpha = truth.shape[1], settings.label_topic_alpha
    n_topics = settings.n_label_topics or int(np.clip(n_labels, 20, 100))
    smoothing = settings.label_smoothing or _USUAL_SMOOTHING_TOTAL / n_labels
    layout = lay_out(Problem(truth, n_topics, None, alpha, smoothing))
    n_chains = 1 if n_topics == 1 else max(settings.n_chains, _LEAST_LABEL_CHAINS)
    schedule = _LABEL_CHAIN if n_topics > 1 else Schedule(0, 1, 1)
    psi, chances = [], np.zeros(truth.nnz)
    for name in (f"label-topics-{number + 1}" for number in range(n_chains)):
        estimate = context.run_chain(
            name, layout, schedule, context.watcher(name), readings=bool(context.logdir)
        )
        inference = Inference(estimate.counts, smoothing, alpha)
        psi.append(inference.likelihoods(np.arange(n_labels, dtype=np.int32)).numpy().T)
        of_batch = eagerly(partial(_chances, inference))
        chances += in_batches(of_batch, Documents.of_counts(truth), n_topics, n_topics)
    return psi, chances


def _chances(inference: Inference, labels: Tokens) -> np.ndarray:
    mixtures = inference.proportions(labels).numpy()[labels.document]
    return (mixtures * inference.likelihoods(labels.term).numpy()).sum(1)
