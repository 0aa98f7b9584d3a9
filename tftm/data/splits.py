"""Assigning texts to cross-validation folds. Every held-out split in the package is made here."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tftm.arrays import rows_of
from tftm.data.documents import is_missing
from tftm.errors import UserError

N_FOLDS = 5


def group_numbers(groups: Iterable[object] | None, size: int) -> np.ndarray:
    """Number the user's groups from 0. A text with a missing group gets a group of its own."""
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
    """Return each text's fold, stratified by the labels in `truth` if it is given.

    Texts that share a fingerprint or a group share a fold, so there may be fewer than `n_folds`.
    Each label's texts are spread over the folds, the rarest label's first.
    """
    size = len(fingerprints)
    groups = np.arange(size) if groups is None else groups
    truth = sparse.csr_array((size, 1)) if truth is None else truth

    # Link each text to the first with its fingerprint, and to the first in its group.
    firsts = []
    for keys in (fingerprints, groups):
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        firsts.append(first[inverse])
    links = (np.tile(np.arange(size), 2), np.concatenate(firsts))
    graph = sparse.csr_array((np.ones(2 * size), links), shape=(size, size))
    n_components, component = connected_components(graph, directed=False)

    # Sort the connected components by their rarest label, and deal them to the folds in turn.
    examples = np.bincount(truth.indices, minlength=truth.shape[1])
    rarity_rank = np.argsort(np.argsort(examples, kind="stable"))
    rarest_label = np.full(n_components, len(rarity_rank))
    np.minimum.at(rarest_label, component[rows_of(truth)], rarity_rank[truth.indices])
    order = np.lexsort((generator.random(n_components), rarest_label))
    return (np.argsort(order) % n_folds)[component]
