"""What a fitted model remembers of its training, apart from the parameters that it scores with."""

from dataclasses import dataclass, field

import numpy as np

from tftm.data.documents import Documents, scramble
from tftm.data.duplicates import Fingerprints
from tftm.data.privacy import Support
from tftm.metrics.label_metrics import LabelMetrics, Residuals


@dataclass(frozen=True, kw_only=True)
class TrainingRecord:
    n_texts: int  # For a supervised model, this counts the labelled texts alone.
    fingerprints: Fingerprints  # They tell training texts from new ones.
    support: Support  # It decides which terms may be shown.
    phrase_support: Support | None = None  # It does the same for phrases, if there are any.

    # These describe the Gibbs chain.
    perplexity_curve: list[list[int | float]]  # (sweep, training perplexity) pairs.
    n_sweeps: int
    log_likelihood: float  # log p(w, z) per token, at the last sweep.
    search_curve: list[list[int | float]] = field(
        default_factory=list
    )  # (topics, criterion) pairs.

    # These are for supervised models.
    examples: np.ndarray = field(default_factory=lambda: np.zeros(0))  # [labels] Numbers of texts.
    has_name: np.ndarray | None = None  # [labels] Marks those that were learned from a name too.
    n_unlabelled: int = 0
    unlabelled_fingerprints: Fingerprints | None = None

    # These come from the ranker's out-of-fold predictions.
    metrics: LabelMetrics | None = None
    residuals: Residuals | None = None
    digest: int | None = None  # It identifies the texts and labels that were measured.
    groups_digest: int | None = None  # It identifies their groups, if they had any.

    @property
    def learned_names(self) -> np.ndarray:
        """Mark the labels that were learned from a name or keywords."""
        return np.zeros(len(self.examples), bool) if self.has_name is None else self.has_name


def groups_digest(documents: Documents, groups: np.ndarray) -> int | None:
    """Hash which texts share a group, whatever their order. Return None if no two texts do."""
    numbers, group_of_text = np.unique(groups, return_inverse=True)
    if len(numbers) == len(groups):
        return None
    sums = np.zeros(len(numbers), np.uint64)
    np.add.at(sums, group_of_text, scramble(documents.fingerprints()))
    return int(scramble(sums).sum())
