"""Counting the copies of a text that people read once, on purpose, for all of them."""

import numpy as np
from scipy import sparse

from tftm.core.copies import asked_once
from tftm.core.documents import UNKNOWN, Documents
from tftm.core.targets import Truth

AGREEMENT = 0.85  # the least share of a text's copies that people would label alike


def settled_copies(
    documents: Documents, sample: Truth, unread: np.ndarray
) -> tuple[np.ndarray, sparse.csr_array]:
    """Those unread rows, and their [rows, labels] chances: the mean labels of the read copies.

    The copies in a random sample need no such care, as the folds' models learn them.
    """
    kind = np.unique(documents.fingerprints(), return_inverse=True)[1]
    read, waiting = (np.bincount(kind[rows], minlength=len(kind)) for rows in (sample.rows, unread))
    by_chance = (read + waiting) * len(sample.rows) / (len(sample.rows) + len(unread) or 1)
    is_settled = (read > 0) & asked_once(read, by_chance).any()
    # Fingerprints overlook unknown words.
    is_plain = documents.keeping(documents.terms == UNKNOWN).lengths == 0
    rows = unread[is_settled[kind[unread]] & is_plain[unread]]
    own = kind[sample.rows]
    means = sparse.csr_array((1 / read[own], (own, np.arange(len(own)))), (len(kind), len(own)))
    return rows, (means @ sample.matrix)[kind[rows]]
