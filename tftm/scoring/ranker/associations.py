"""The texts that signals learn from, and how far each of their features goes with each label."""

import numpy as np
from scipy import sparse

from tftm.core.matrices import largest_in_rows, rows_of, with_values
from tftm.scoring.ranker.material import Material

# Keyword signals are sums of fourth powers, so that a text's best keyword outweighs its length.
KEYWORD_POWER = 4
SMOOTHING = 2.0  # texts
_KEYWORDS_A_LABEL, _DISCOUNT = 60, 0.3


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

        # These tables are [labels, features].
        by_label = material.by_label
        together = with_values(by_label, is_example[by_label.indices]) @ holds
        together = with_values(together, together.data * self.usable[together.indices])
        of_label = self.label_rows[rows_of(together)]
        of_feature = self.feature_texts[together.indices]
        excess = np.maximum(together.data - of_label * of_feature / len(rows) - _DISCOUNT, 0)
        # The cosine of a feature's and a label's sets of texts, less chance.
        sizes = np.sqrt((of_label + SMOOTHING) * (of_feature + SMOOTHING))
        self.association = with_values(together, excess / sizes)
        precision = (excess > 0) * together.data / (of_feature + SMOOTHING)
        self.precisions = _strongest(with_values(together, precision))
        keywords = _strongest(self.association)
        self.keyword_strength = keywords.sum(1)
        self.keywords = with_values(
            keywords, keywords.data / self.keyword_strength[rows_of(keywords)]
        )


def _strongest(table: sparse.csr_array) -> sparse.csr_array:
    return largest_in_rows(table, _KEYWORDS_A_LABEL).power(KEYWORD_POWER)
