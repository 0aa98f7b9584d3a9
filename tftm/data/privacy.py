"""The privacy rule for word lists.

A term from a single text may be somebody's name. So a term is shown only if several training texts
hold it that are not near duplicates. For a label's topic, those texts must have the label.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import rows_of
from tftm.data.documents import Documents
from tftm.data.duplicates import terms_without_duplicates
from tftm.data.label_space import BACKGROUND


class Support(NamedTuple):
    """How many training texts hold each term, counting near duplicates once."""

    by_term: np.ndarray  # [terms]
    by_label: sparse.csr_array  # [labels, terms] counts of 2 or more; no rows if unsupervised

    @classmethod
    def of(
        cls,
        documents: Documents,
        terms: list[str],
        truth: sparse.csr_array,
        phrases: sparse.csr_array | None = None,
    ) -> Support:
        """Count the texts. The columns of 0/1 [documents, phrases] `phrases` follow the terms."""
        is_code = np.array([not term.isalpha() and any(map(str.isdigit, term)) for term in terms])
        # Where most terms are codes, they are the corpus's words, and not reference numbers.
        is_code &= is_code[documents.terms].mean() < 0.5
        presence = terms_without_duplicates(documents, is_code, phrases)
        by_label = truth.T.tocsr() @ presence
        return cls(
            np.bincount(presence.indices, minlength=presence.shape[1]).astype(np.int32),
            by_label.multiply(by_label > 1).tocsr(),
        )

    def part(self, columns: slice) -> Support:
        return Support(self.by_term[columns], self.by_label[:, columns])

    def public(
        self, weights: sparse.csr_array, label_of_topic: np.ndarray, min_documents: int
    ) -> np.ndarray:
        """Return a mask of the stored entries of [topics, terms] `weights` that may be shown.

        An entry needs at least `min_documents` supporting texts.
        """
        n_texts, label = self.by_term[weights.indices], label_of_topic[rows_of(weights)]
        if self.by_label.shape[0] and (owned := label != BACKGROUND).any():
            n_texts[owned] = self.by_label.sorted_indices()[label[owned], weights.indices[owned]]
        return np.maximum(n_texts, 1) >= min_documents
