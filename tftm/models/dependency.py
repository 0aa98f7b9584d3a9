"""Dependency-LDA and Prior-LDA: Labeled LDA, plus topics over the labels themselves."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from tftm.models.labeled import LabeledLDA
from tftm.models.run import Run
from tftm.sampling.chain import lay_out
from tftm.sampling.problem import Problem
from tftm.sampling.schedule import Schedule
from tftm.scoring.bags import Tokens
from tftm.scoring.inference import Dependencies, Inference
from tftm.scoring.scorer import in_batches
from tftm.settings import DependencySettings
from tftm.text.documents import Documents

# Prior-LDA's prior is the same for every text, so a strong one drowns the rare labels.
_USUAL_STRENGTH, _USUAL_PRIOR_STRENGTH, _USUAL_SMOOTHING_TOTAL = 30.0, 5.0, 10.0
# Label topics drift among samples when labels are few, so each chain keeps only its last.
_LABEL_CHAIN = Schedule(first_sample=300, n_samples=1, interval=1)
_LEAST_LABEL_CHAINS = 3


@dataclass(kw_only=True, eq=False, repr=False)
class DependencyLDA(DependencySettings, LabeledLDA):
    """Rubin et al. (2012). `psi_` holds the label topics, [chains, label topics, labels]."""

    _SAVED: ClassVar[tuple[str, ...]] = (*LabeledLDA._SAVED, "psi_", "dependency_strength_")

    def _training_priors(
        self, run: Run, truth: sparse.csr_array, candidates: sparse.csr_array
    ) -> sparse.csr_array:
        strength = self.dependency_strength
        usual = _USUAL_PRIOR_STRENGTH if self.n_label_topics == 1 else _USUAL_STRENGTH
        self.dependency_strength_ = usual if strength is None else float(strength)
        chances = self._learn_label_topics(run, truth)
        priors = super()._training_priors(run, truth, candidates)
        if self.training_prior != "flat":
            shares = truth.astype(np.float64)
            shares.data = chances if self.training_prior == "dependent" else shares.data
            shares.data /= np.repeat(shares.sum(1), np.diff(shares.indptr))
            each = self.topics_per_label
            owned = priors.indices < truth.shape[1] * each
            priors.data[owned] += (
                self.dependency_strength_ * np.repeat(shares.data, each) / each
            )  # Eq. 1
        return priors

    def _learn_label_topics(self, run: Run, truth: sparse.csr_array) -> np.ndarray:
        """Plain LDA over the label sets. Returns p_dc = Σ_t ψ_tc θ′_dt for each true label."""
        n_labels = truth.shape[1]
        n_topics = self.n_label_topics or int(np.clip(n_labels, 20, 100))
        smoothing = self.label_smoothing or _USUAL_SMOOTHING_TOTAL / n_labels
        layout = lay_out(Problem(truth, n_topics, None, self.label_topic_alpha, smoothing))
        n_chains = 1 if n_topics == 1 else max(self.n_chains, _LEAST_LABEL_CHAINS)
        schedule = _LABEL_CHAIN if n_topics > 1 else Schedule(0, 1, 1)
        psi, chances = [], np.zeros(truth.nnz)
        for name in (f"label-topics-{number + 1}" for number in range(n_chains)):
            counts = run.chain(
                name, layout, schedule, run.watcher(name), readings=bool(run.logdir)
            ).counts
            inference = Inference(counts, smoothing, self.label_topic_alpha)
            psi.append(inference.likelihoods(np.arange(n_labels, dtype=np.int32)).numpy().T)

            def chance(batch: Documents, _: slice, inference: Inference = inference) -> np.ndarray:
                tokens = Tokens.of_offsets(batch.terms, batch.offsets)
                mixtures = inference.proportions(tokens).numpy()[tokens.document]
                return (mixtures * inference.likelihoods(tokens.term).numpy()).sum(1)

            chances += in_batches(chance, Documents.of_counts(truth), n_topics, n_topics)
        self.psi_ = np.stack(psi)
        return chances

    @cached_property
    def _inference(self) -> Inference:
        counts, settings = self._counts, self.settings_
        each, extra = settings["topics_per_label"], settings["background_topics"]
        by_topic = np.repeat(self.psi_, each, 2) / np.float32(each)
        if extra:
            # Background topics belong to every text, so they take an even half of each label topic.
            by_topic = np.pad(by_topic, [(0, 0), (0, 0), (0, extra)], constant_values=1 / extra) / 2
        links = Dependencies(by_topic, self.dependency_strength_, settings["label_topic_prior"])
        return Inference(counts, self.beta_, self.alpha_, links)
