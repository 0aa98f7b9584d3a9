"""The texts that signals learn from, and how far each of their features goes with each label."""

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost, largest_in_rows, rows_of, with_values
from tftm.ranker.training_set import Material

# Keyword signals are sums of fourth powers, so that a text's best keyword outweighs its length.
KEYWORD_POWER = 4
SMOOTHING = 2.0  # texts
_KEYWORDS_A_LABEL, _DISCOUNT = 60, 0.3
_ENTRIES_AT_ONCE = 2_000_000


class Examples:
    """All labelled texts, or those outside one fold, and after them the labels' names."""

    def __init__(self, material: Material, text_rows: np.ndarray, seed: list[int]) -> None:
        self.material, self.generator = material, np.random.default_rng(seed)
        self.features = features = material.features
        self.text_rows, self.text_truth = text_rows, material.truth[text_rows]
        self.label_texts = np.bincount(self.text_truth.indices, minlength=material.truth.shape[1])
        self.rows = rows = np.append(text_rows, material.name_rows(self.label_texts))
        self.truth = truth = material.truth[rows]
        self.label_rows = np.bincount(truth.indices, minlength=truth.shape[1])
        is_example, holds = material.marks(rows), material.holds()
        self.feature_texts = (is_example @ holds).astype(np.int64)
        self.usable = self.feature_texts >= features.least_texts

        # These tables are [labels, features]. Whole, they would be as large as the corpus.
        by_label = with_values(material.by_label, is_example[material.by_label.indices])
        self.best_association = np.zeros(holds.shape[1], np.float32)  # each feature's
        precisions, keywords = [], []
        for labels in batches_by_cost(by_label @ np.diff(holds.indptr), _ENTRIES_AT_ONCE):
            association, precision = self._associate(by_label[labels] @ holds, labels)
            np.maximum.at(self.best_association, association.indices, association.data)
            keywords.append(_strongest(association))
            precisions.append(_strongest(precision))
        self.precisions, strongest = (sparse.vstack(each, "csr") for each in (precisions, keywords))
        self.keyword_strength = strongest.sum(1)
        shares = strongest.data / self.keyword_strength[rows_of(strongest)]
        self.keywords = with_values(strongest, shares)

    def _associate(
        self, together: sparse.csr_array, labels: slice
    ) -> tuple[sparse.csr_array, sparse.csr_array]:
        """From some labels' counts of texts by feature: associations, and P(label | feature)."""
        of_label = np.repeat(self.label_rows[labels].astype(np.float32), np.diff(together.indptr))
        of_feature = self.feature_texts.take(together.indices).astype(np.float32)
        excess = together.data - of_label * of_feature / len(self.rows) - _DISCOUNT
        telling = (excess > 0) & self.usable.take(together.indices)
        # The cosine of a feature's and a label's sets of texts, less chance.
        sizes = np.sqrt((of_label + SMOOTHING) * (of_feature + SMOOTHING))
        precision = together.data / (of_feature + SMOOTHING)
        return with_values(together, telling * excess / sizes), with_values(
            together, telling * precision
        )


def _strongest(table: sparse.csr_array) -> sparse.csr_array:
    return largest_in_rows(table, _KEYWORDS_A_LABEL).power(KEYWORD_POWER)
