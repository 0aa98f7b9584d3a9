"""The one way to hold texts out: dealing them into folds."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tftm.arrays import rows_of
from tftm.data.documents import is_missing
from tftm.errors import UserError

N_FOLDS = 5


def group_numbers(groups: Iterable[Any] | None, size: int) -> np.ndarray:
    """Equal numbers where the user put texts in one group. A text with none is its own group."""
    if groups is None:
        return np.arange(size)
    given = list(groups)
    if len(given) != size:
        raise UserError(f"there are {size:,} texts, but groups for {len(given):,}")
    keys = (
        row if is_missing(group) or group == "" else str(group) for row, group in enumerate(given)
    )
    numbers: dict[int | str, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def assign_folds(
    fingerprints: np.ndarray,
    generator: np.random.Generator,
    n_folds: int = N_FOLDS,
    groups: np.ndarray | None = None,
    truth: sparse.csr_array | None = None,
) -> np.ndarray:
    """Each text's fold. Texts that share a fingerprint or a group share a fold, so there may be
    fewer than `n_folds`. Each label's texts are spread over the folds, the rarest label's first."""
    size = len(fingerprints)
    groups = np.arange(size) if groups is None else groups
    truth = sparse.csr_array((size, 1)) if truth is None else truth
    firsts = []
    for keys in (fingerprints, groups):
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    links = (np.tile(np.arange(size), 2), np.concatenate(firsts))
    graph = sparse.csr_array((np.ones(2 * size), links), shape=(size, size))
    n_families, family = connected_components(graph, directed=False)

    examples = np.bincount(truth.indices, minlength=truth.shape[1])
    rank = np.argsort(np.argsort(examples, kind="stable"))
    rarest = np.full(n_families, len(rank))
    np.minimum.at(rarest, family[rows_of(truth)], rank[truth.indices])
    order = np.lexsort((generator.random(n_families), rarest))
    return (np.argsort(order) % n_folds)[family]
