"""Picking texts that stand for many others, and are unlike each other and those already read."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import safe_sparse_dot

from tftm.data.documents import Documents

type Vectors = np.ndarray | sparse.csr_array

_BY_LABELS = 0.4


def positions(documents: Documents, n_terms: int, chances: sparse.csr_array | None) -> Vectors:
    """A vector for each text: the encoder's, or else its terms' tf-idf and its labels' `chances`,
    since short texts on one matter seldom share their words."""
    if documents.vectors is not None:
        return documents.vectors
    counts = documents.counts(max(n_terms, 1)).astype(np.float32)
    words = sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))
    if chances is None:
        return words
    parts = [words * (1 - _BY_LABELS) ** 0.5, normalize(chances) * _BY_LABELS**0.5]
    return sparse.csr_array(sparse.hstack(parts))


def covering(candidates: Vectors, weights: np.ndarray, read: Vectors, n: int) -> np.ndarray:
    """The places of up to `n` candidates, best first (greedy facility location).

    A candidate is covered as far as it is like some text that was read or picked. Each pick is
    the one that adds the most cover, summed over the candidates by their `weights`.
    """
    likeness = _likeness(candidates, candidates)
    np.fill_diagonal(likeness, 1)  # also for a text with no known word
    cover = _likeness(candidates, read).max(1, initial=0)

    def gains_from(places: np.ndarray) -> np.ndarray:
        """What each candidate would add to the cover of those at `places`."""
        added = np.maximum(likeness[places] - cover[places, None], 0)
        return np.einsum("i,ij->j", weights[places], added)

    gains, picks = gains_from(np.arange(len(weights))), []
    for _ in range(min(n, len(weights))):
        pick = int(gains.argmax())
        nearer = np.flatnonzero(likeness[pick] > cover)
        gains -= gains_from(nearer)
        cover[nearer] = likeness[pick, nearer]
        gains += gains_from(nearer)
        gains[pick] = -np.inf
        picks.append(pick)
    return np.array(picks, int)


def _likeness(first: Vectors, second: Vectors) -> np.ndarray:
    """Squared cosines, so that one close text counts for more than several distant ones."""
    return np.maximum(safe_sparse_dot(first, second.T, dense_output=True), 0) ** 2
