"""The rule for showing a term: it needs several really different texts, of the label if any."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import rows_of
from tftm.data.documents import Documents
from tftm.data.duplicates import terms_without_duplicates
from tftm.data.label_space import BACKGROUND


class Support(NamedTuple):
    """How many really different training texts hold each term."""

    by_term: np.ndarray
    by_label: sparse.csr_array  # [labels, terms], where it is 2 or more; no rows without labels

    @classmethod
    def of(
        cls,
        documents: Documents,
        terms: list[str],
        truth: sparse.csr_array,
        phrases: sparse.csr_array | None = None,
    ) -> Support:
        """`phrases` says which documents hold each. They follow the terms."""
        coded = np.array([not term.isalpha() and any(map(str.isdigit, term)) for term in terms])
        # Where most terms are codes, they are the corpus's words, and not reference numbers.
        coded &= coded[documents.terms].mean() < 0.5
        holds = terms_without_duplicates(documents, coded, phrases)
        by_label = truth.T.tocsr() @ holds
        return cls(
            np.bincount(holds.indices, minlength=holds.shape[1]).astype(np.int32),
            by_label.multiply(by_label > 1).tocsr(),
        )

    def part(self, columns: slice) -> Support:
        return Support(self.by_term[columns], self.by_label[:, columns])

    def public(
        self, weights: sparse.csr_array, label_of_topic: np.ndarray, least: int
    ) -> np.ndarray:
        """Which entries of [topics, terms] `weights` may be shown."""
        texts, label = self.by_term[weights.indices], label_of_topic[rows_of(weights)]
        if self.by_label.shape[0] and (owned := label != BACKGROUND).any():
            texts[owned] = self.by_label.sorted_indices()[label[owned], weights.indices[owned]]
        return np.maximum(texts, 1) >= least
