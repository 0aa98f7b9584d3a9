"""A fitted topic model: its counts, its priors, and what follows from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import best_first, largest_in_rows, rows_of, with_values
from tftm.data.documents import Documents
from tftm.data.label_space import LabelSpace, TopTerms
from tftm.data.phrases import Phrases
from tftm.errors import UserError
from tftm.runtime.archive import State
from tftm.runtime.threads import on_cpu
from tftm.sampling.problem import TopicTerms
from tftm.settings.arguments import TERM_WEIGHTINGS
from tftm.tensors.graphs import eagerly, in_batches, trace_for_documents
from tftm.topics.main_topic import MainTopicPrior
from tftm.topics.proportions import Dependencies, ProportionEstimator
from tftm.topics.weighting import TopicMatrix, phi_prime, with_phrases


@dataclass(frozen=True)
class Topics:
    """A topic model's counts and priors. The names of the fields are keys in model files."""

    counts: TopicTerms
    alpha: float | np.ndarray  # a new text's prior for one topic, or for each
    beta: float
    weighting: tuple[str, float, float]  # the form of Φ′, η and γ
    dependencies: Dependencies | None = None  # only in Dependency-LDA
    term_lists: sparse.csr_array | None = None  # [topics, terms] correlations, only in CFS-LDA
    guide: MainTopicPrior | None = None  # if each text has a main topic
    emphasis: sparse.csr_array | None = None  # [topics, terms] factors for top terms, only in LDA

    def to_state(self) -> State:
        counts = [self.counts.matrix(), self.counts.topic_frequency.numpy()]
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return state | {"counts": counts}

    @classmethod
    def of_state(cls, state: State) -> Self:
        dependencies = state["dependencies"] and Dependencies(*state["dependencies"])
        state = state | {
            "counts": TopicTerms.of_matrix(*state["counts"]),
            "dependencies": dependencies,
        }
        state["guide"] = state.get("guide") and MainTopicPrior(*state["guide"])
        return cls(**state)

    @property
    def reads_vectors(self) -> bool:
        return self.guide is not None and self.guide.centres is not None

    def by_label(self, labels: LabelSpace) -> Self:
        """Return the model with each label's topics added together, and no background topics."""
        if self.counts.n_topics == len(labels):
            return self
        return replace(
            self, counts=TopicTerms.of_matrix(self.counts.matrix() @ labels.membership())
        )

    def phi_prime(self, term_weighting: str | None = None) -> TopicMatrix:
        """Return Φ′ in the model's own weighting, unless another is named. "none" gives Φ."""
        if term_weighting not in (None, *TERM_WEIGHTINGS):
            raise UserError(f"term_weighting must be one of {', '.join(TERM_WEIGHTINGS)}")
        default, eta, gamma = self.weighting
        return phi_prime(self.counts, term_weighting or default, self.beta, eta, gamma)

    @on_cpu()
    def dense_phi(self) -> np.ndarray:
        matrix = self.phi_prime("none")
        dense = np.repeat(matrix.base.numpy().astype(np.float64)[:, None], self.counts.n_terms, 1)
        dense[self.counts.topic.numpy(), self.counts.term.numpy()] = matrix.value.numpy()
        return dense

    def term_weights(self, term_weighting: str | None = None) -> sparse.csr_array:
        """Return [terms, topics] weights of the terms that a topic holds, or in CFS-LDA, lists."""
        matrix = self.phi_prime(term_weighting)
        if self.emphasis is not None and (term_weighting or self.weighting[0]) == "distinctive":
            return _apply_emphasis(self.counts.matrix(matrix.value), self.emphasis)
        if self.term_lists is None:
            return self.counts.matrix(matrix.value)
        listed = self.term_lists.T > 0
        held = self.counts.matrix(matrix.above_base(self.counts)).multiply(listed)
        return sparse.csr_array(held + listed.multiply(matrix.base.numpy()))

    def top_terms(
        self,
        top_k: int,
        is_public: Callable[[sparse.csr_array], np.ndarray],
        term_weighting: str | None = None,
        topics: Sequence[int] | None = None,
        phrases: tuple[Phrases, Callable[[sparse.csr_array], np.ndarray]] | None = None,
    ) -> TopTerms:
        """Return the heaviest terms of the given `topics`, or of all.

        `is_public` marks the [topics, terms] entries that may be shown. `phrases` come with such a
        function of their own, and are numbered after the terms.
        """
        weights = self.term_weights(term_weighting).T.tocsr()
        weights = with_values(weights, weights.data * is_public(weights))
        if phrases:
            weights = with_phrases(weights, self.counts.matrix(), *phrases)
        best = best_first(
            largest_in_rows(weights if topics is None else weights[list(topics)], top_k)
        )
        lengths = np.diff(best.indptr)
        filled = np.arange(lengths.max(initial=1)) < lengths[:, None]
        table = TopTerms(np.full(filled.shape, -1, np.int32), np.zeros(filled.shape, np.float32))
        table.terms[filled], table.weights[filled] = best.indices, best.data
        return table

    @cached_property
    @on_cpu()
    def proportion_estimator(self) -> ProportionEstimator:
        return ProportionEstimator(
            self.counts, self.beta, self.alpha, self.dependencies, self.guide
        )

    def proportions(self, documents: Documents) -> np.ndarray:
        """Return θ, [texts, topics]."""
        shares = in_batches(self._traced_proportions, documents, *self._floats_per_text_and_token)
        return shares / shares.sum(1, np.float64, keepdims=True)

    def perplexity(self, documents: Documents) -> float:
        """Return perplexity (Eq. 5) by document completion; NaN if no text has two known words."""
        # A word that only held-out texts use is unknown, as it would be in a new text.
        known = documents.keeping(np.isin(documents.terms, self.counts.term))
        sums, tokens = in_batches(
            eagerly(self.proportion_estimator.completion), known, *self._floats_per_text_and_token
        )
        if not tokens.any():
            return np.nan
        return float(np.exp(-sums.sum(dtype=np.float64) / tokens.sum(dtype=np.float64)))

    @property
    def _floats_per_text_and_token(self) -> tuple[int, int]:
        return self.counts.n_topics, 4 * self.counts.n_topics

    @cached_property
    def _traced_proportions(self) -> Callable[[Documents], tf.Tensor]:
        return trace_for_documents(self.proportion_estimator.proportions)


def _apply_emphasis(weights: sparse.csr_array, emphasis: sparse.csr_array) -> sparse.csr_array:
    """Multiply by the factors. A term without one takes its topic's smallest, and stays behind."""
    smallest = np.ones(emphasis.shape[0], np.float32)
    np.minimum.at(smallest, rows_of(emphasis), emphasis.data)
    above = with_values(emphasis, emphasis.data - smallest[rows_of(emphasis)])
    return sparse.csr_array(weights.multiply(smallest) + weights.multiply(above.T))
