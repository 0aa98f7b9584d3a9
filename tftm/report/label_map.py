"""Which labels or topics use similar words, and where they lie on a map."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.stats import rankdata
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from tftm.inference.fitted_model import FittedModel
from tftm.report.word_lists import distinctive_words

_TERMS = 100
_MOST_PLACES, _MOST_FAMILIES = 100, 8
_SIMILAR, _CANDIDATES, _LEAST_COSINE = 6, 1000, 0.05
_ROWS_A_BATCH = 1000


def item_vectors(
    model: FittedModel, topics: list[list[int]], min_documents: int
) -> sparse.csr_array:
    """Unit rows [items, terms], from the heaviest terms of each item's `topics`."""
    lists = distinctive_words(model, _TERMS, min_documents)
    numbers: dict[str, int] = {}
    term = np.array(
        [numbers.setdefault(word, len(numbers)) for own in lists for word, _ in own], int
    )
    item_of_topic = np.repeat(np.arange(len(topics)), list(map(len, topics)))
    item = np.repeat(item_of_topic, list(map(len, lists)))
    # The root keeps one heavy word from deciding everything.
    weights = np.sqrt([weight for own in lists for _, weight in own], dtype=np.float64)
    # Words that lead in many topics would make the commonest labels everyone's neighbours.
    weights *= np.log((len(lists) + 1) / np.bincount(term)[term])
    return normalize(sparse.csr_array((weights, (item, term)), (len(topics), len(numbers) + 1)))


def similar(vectors: sparse.csr_array, commonest: np.ndarray) -> list[list[int]]:
    """For each item, the most alike among the commonest ones, best first."""
    candidates = commonest[:_CANDIDATES]
    columns, found = vectors[candidates].T.tocsr(), []
    for start in range(0, vectors.shape[0], _ROWS_A_BATCH):
        cosines = (vectors[start : start + _ROWS_A_BATCH] @ columns).toarray()
        cosines[start + np.arange(len(cosines))[:, None] == candidates] = 0
        for row in cosines:
            near = np.flatnonzero(row >= max(_LEAST_COSINE, 0.6 * row.max()))
            found.append(
                candidates[near[np.argsort(-row[near], kind="stable")[:_SIMILAR]]].tolist()
            )
    return found


def places(vectors: sparse.csr_array, commonest: np.ndarray) -> list[list[Any]]:
    """[item, x, y, family, nearest item or None] for the commonest items; x and y span 0 to 1."""
    shown = commonest[:_MOST_PLACES]
    if len(shown) < 2:
        return []
    cosines = (vectors[shown] @ vectors[shown].T).toarray()
    np.fill_diagonal(cosines, 0)
    distances = np.sqrt(np.clip(1 - cosines, 1e-6, 1))
    np.fill_diagonal(distances, 0)
    points = _embed(distances)
    tree = hierarchy.ward(points)
    families = hierarchy.fcluster(tree, np.clip(len(shown) // 3, 1, _MOST_FAMILIES), "maxclust")
    colours = {family: colour for colour, family in enumerate(dict.fromkeys(families))}
    return [
        [
            item,
            *point,
            colours[family],
            int(shown[row.argmax()]) if row.max() >= _LEAST_COSINE else None,
        ]
        for item, point, family, row in zip(
            shown.tolist(), points.round(3).tolist(), families, cosines, strict=True
        )
    ]


def _embed(distances: np.ndarray) -> np.ndarray:
    size = len(distances)
    points = TSNE(
        perplexity=min(12, max(size / 3, 1)), metric="precomputed", method="exact",
        init="random", random_state=0, learning_rate=10, early_exaggeration=4, max_iter=600,
    ).fit_transform(distances).astype(np.float64)  # fmt: skip
    points -= points.mean(0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long way lies across
    # Partly evened out, since names need room and an outlier would squeeze the rest together.
    spread = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return (spread + (rankdata(points, axis=0) - 1) / (size - 1)) / 2
