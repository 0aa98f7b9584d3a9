"""How strongly each column of the design matrix, such as a word, goes with each label.

The association is the cosine between the set of rows that have the column and the set that have
the label, less what chance would give. A label's most associated columns are its learned keywords.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from tftm.arrays import batches_by_cost, largest_in_rows, rows_of, with_values
from tftm.ranker.config import RankerConfig

# The tables hold fourth powers, so that in a sum a text's best word outweighs many weak ones.
KEYWORD_POWER = 4
_ENTRIES_PER_BATCH = 2_000_000


class Associations(NamedTuple):
    rows_per_column: np.ndarray  # [columns] The document frequency.
    is_usable: np.ndarray  # [columns] Whether enough rows have it.
    best: np.ndarray  # [columns] Its highest association with any label.
    keywords: sparse.csr_array  # [labels, columns] Powers of associations; each row sums to 1.
    keyword_totals: np.ndarray  # [labels] What each row summed to before it was scaled.
    precisions: sparse.csr_array  # [labels, columns] Powers of P(label | column).


def fit_associations(
    has_column: sparse.csr_array,
    truth: sparse.csr_array,
    rows: np.ndarray,
    column_min_rows: np.ndarray,
    config: RankerConfig,
) -> Associations:
    """Count over some `rows`, which may repeat, of 0/1 [rows, columns] and [rows, labels]."""
    # Weighting the rows spares a copy of the design matrix for each fold.
    row_weights = np.bincount(rows, minlength=truth.shape[0]).astype(np.float32)
    by_label = truth.T.tocsr()
    by_label = with_values(by_label, row_weights[by_label.indices])
    rows_per_label = (row_weights @ truth).astype(np.float32)
    rows_per_column = (row_weights @ has_column).astype(np.int64)
    is_usable = rows_per_column >= column_min_rows

    def strongest(together: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
        table = largest_in_rows(with_values(together, values), config.keywords_per_label)
        return table.power(KEYWORD_POWER)

    best = np.zeros(has_column.shape[1], np.float32)
    keywords, precisions = [], []
    # The whole [labels, columns] table would be as large as the corpus, so labels go in batches.
    for labels in batches_by_cost(by_label @ np.diff(has_column.indptr), _ENTRIES_PER_BATCH):
        together = by_label[labels] @ has_column  # It counts the rows that have both.
        with_label = np.repeat(rows_per_label[labels], np.diff(together.indptr))
        with_column = rows_per_column.take(together.indices).astype(np.float32)
        by_chance = with_label * with_column / len(rows)
        excess = together.data - by_chance - config.association_discount
        is_kept = (excess > 0) & is_usable.take(together.indices)
        smoothing = config.count_smoothing
        association = (
            is_kept * excess / np.sqrt((with_label + smoothing) * (with_column + smoothing))
        )
        np.maximum.at(best, together.indices, association.astype(np.float32))
        keywords.append(strongest(together, association))
        precisions.append(
            strongest(together, is_kept * (together.data / (with_column + smoothing)))
        )

    table = sparse.vstack(keywords, "csr")
    totals = table.sum(1)
    shares = with_values(table, table.data / totals[rows_of(table)])
    return Associations(
        rows_per_column, is_usable, best, shares, totals, sparse.vstack(precisions, "csr")
    )
