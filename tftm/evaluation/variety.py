"""Picking texts that are unlike each other."""

import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from tftm.core.documents import Documents
from tftm.core.matrices import used_columns

_WIDTH = 100  # of the vectors that are made from words
_ROUNDS = 20


def positions(documents: Documents, n_terms: int) -> np.ndarray:
    """[texts, width] unit vectors: the encoder's, or else by latent semantic analysis."""
    if documents.vectors is not None:
        return documents.vectors
    _, counts = used_columns(documents.counts(n_terms))
    if not counts.nnz:
        return np.zeros((len(documents), 1), np.float32)
    weights = TfidfTransformer(sublinear_tf=True).fit_transform(counts.astype(np.float32))
    left, sizes, _ = randomized_svd(weights, _WIDTH, n_iter=2, random_state=0)
    return normalize(left * sizes)


def varied(vectors: np.ndarray, n: int, generator: np.random.Generator) -> np.ndarray:
    """The places of `n` vectors: the most central one of each k-means cluster, largest first."""
    if n >= len(vectors):
        return np.arange(len(vectors))
    means = KMeans(n, n_init=1, max_iter=_ROUNDS, random_state=generator.integers(2**31))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # equal vectors leave clusters empty
        clusters = means.fit_predict(vectors)
    distances = np.linalg.norm(vectors - means.cluster_centers_[clusters], axis=1)
    by_distance = np.argsort(distances, kind="stable")
    _, firsts, sizes = np.unique(clusters[by_distance], return_index=True, return_counts=True)
    central = by_distance[firsts[np.argsort(-sizes, kind="stable")]]
    spare = np.setdiff1d(np.arange(len(vectors)), central)
    return np.append(central, spare)[:n]
