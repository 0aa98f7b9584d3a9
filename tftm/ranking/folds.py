"""Dealing the training texts into folds."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tftm.ranking.matrices import rows_of

N_FOLDS = 5


def deal_folds(
    fingerprints: np.ndarray,
    groups: np.ndarray,
    truth: sparse.csr_array,
    generator: np.random.Generator,
    n_folds: int = N_FOLDS,
) -> np.ndarray:
    """Each text's fold. Texts that share a fingerprint or a group share a fold, so there may be
    fewer than `n_folds`. Each label's texts are spread over the folds, the rarest label's first."""
    size = len(groups)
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
