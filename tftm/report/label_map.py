"""Finding the labels or topics that use similar words, and laying them out on a map."""

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.stats import rankdata
from sklearn.manifold import TSNE
from sklearn.preprocessing import normalize

from tftm.inference.fitted_model import FittedModel
from tftm.report.word_lists import distinctive_words

_TERMS_PER_TOPIC = 100
_MAX_MAP_POINTS = 100
_MAX_CLUSTERS = 8  # each has its own colour on the map
_MAX_SIMILAR = 6  # similar items listed for each item
_MAX_CANDIDATES = 1000  # similar items are sought among so many of the commonest
_MIN_COSINE = 0.05  # below this, two items are not called similar
_ROWS_PER_BATCH = 1000


def item_vectors(
    model: FittedModel, topics: list[list[int]], min_documents: int
) -> sparse.csr_array:
    """Return [items, terms] rows of unit length, from the heaviest terms of each item's topics."""
    lists = distinctive_words(model, _TERMS_PER_TOPIC, min_documents)
    numbers: dict[str, int] = {}
    term = np.array(
        [numbers.setdefault(word, len(numbers)) for words in lists for word, _ in words], int
    )
    item_of_topic = np.repeat(np.arange(len(topics)), list(map(len, topics)))
    item = np.repeat(item_of_topic, list(map(len, lists)))
    # The root keeps one heavy word from deciding everything.
    weights = np.sqrt([weight for words in lists for _, weight in words], dtype=np.float64)
    # Words that lead in many topics would make the commonest labels everyone's neighbours.
    weights *= np.log((len(lists) + 1) / np.bincount(term)[term])
    return normalize(sparse.csr_array((weights, (item, term)), (len(topics), len(numbers) + 1)))


def similar_items(vectors: sparse.csr_array, commonest: np.ndarray) -> list[list[int]]:
    """For each item, list the most similar of the commonest items, best first."""
    candidates = commonest[:_MAX_CANDIDATES]
    columns, neighbours = vectors[candidates].T.tocsr(), []
    for start in range(0, vectors.shape[0], _ROWS_PER_BATCH):
        cosines = (vectors[start : start + _ROWS_PER_BATCH] @ columns).toarray()
        cosines[start + np.arange(len(cosines))[:, None] == candidates] = 0
        for row in cosines:
            near = np.flatnonzero(row >= max(_MIN_COSINE, 0.6 * row.max()))
            neighbours.append(
                candidates[near[np.argsort(-row[near], kind="stable")[:_MAX_SIMILAR]]].tolist()
            )
    return neighbours


def map_points(vectors: sparse.csr_array, commonest: np.ndarray) -> list[list[float | None]]:
    """Return [item, x, y, cluster, nearest item or None] for each of the commonest items.

    The coordinates x and y run from 0 to 1.
    """
    shown = commonest[:_MAX_MAP_POINTS]
    if len(shown) < 2:
        return []
    cosines = (vectors[shown] @ vectors[shown].T).toarray()
    np.fill_diagonal(cosines, 0)
    distances = np.sqrt(np.clip(1 - cosines, 1e-6, 1))
    np.fill_diagonal(distances, 0)
    points = _embed(distances)
    tree = hierarchy.ward(points)
    clusters = hierarchy.fcluster(tree, np.clip(len(shown) // 3, 1, _MAX_CLUSTERS), "maxclust")
    colours = {cluster: colour for colour, cluster in enumerate(dict.fromkeys(clusters))}
    return [
        [
            item,
            *point,
            colours[cluster],
            int(shown[row.argmax()]) if row.max() >= _MIN_COSINE else None,
        ]
        for item, point, cluster, row in zip(
            shown.tolist(), points.round(3).tolist(), clusters, cosines, strict=True
        )
    ]


def _embed(distances: np.ndarray) -> np.ndarray:
    """Place the items in the unit square by t-SNE."""
    size = len(distances)
    points = TSNE(
        perplexity=min(12, max(size / 3, 1)), metric="precomputed", method="exact",
        init="random", random_state=0, learning_rate=10, early_exaggeration=4, max_iter=600,
    ).fit_transform(distances).astype(np.float64)  # fmt: skip
    points -= points.mean(0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2].T  # the long way lies across
    # Blend positions with ranks, since names need room and an outlier would squeeze the rest.
    scaled = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    return (scaled + (rankdata(points, axis=0) - 1) / (size - 1)) / 2
