"""CFS-LDA's feature selection: each topic's anchor and list, and the terms' assignment."""

from collections.abc import Container, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from tftm.data.documents import UNKNOWN
from tftm.data.label_space import LabelSpace
from tftm.data.privacy import Support
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS
from tftm.topics.topic_model import Topics


def find_anchors(topic_term_counts: sparse.csr_array) -> np.ndarray:
    """Each topic's most probable term, or UNKNOWN for a topic that holds no token."""
    return np.where(topic_term_counts.sum(1) > 0, topic_term_counts.argmax(1), UNKNOWN)


def anchor_correlations(counts: sparse.csr_array, anchors: np.ndarray) -> sparse.csr_array:
    """[anchors, terms] Pearson's r over [documents, terms] counts, wherever it is above 0.

    That takes a document in common, so only such pairs are computed. An anchor has r = 1 with
    itself, even if it never varies.
    """
    n_documents, n_terms = counts.shape
    by_term = sparse.csr_array(counts.T, dtype=np.float64)
    sums = by_term.sum(1)
    # Variances and covariances are left multiplied by n²: whole numbers, so their signs are exact.
    variances = n_documents * by_term.power(2).sum(1) - sums**2
    products = (by_term[np.maximum(anchors, 0)] @ by_term.T).tocoo()
    topic, term = products.coords
    anchor = anchors[topic]
    covariances = n_documents * products.data - sums[anchor] * sums[term]
    spreads = np.sqrt(variances[anchor] * variances[term])
    pearson = np.divide(covariances, spreads, out=(term == anchor) * 1.0, where=spreads > 0)
    kept = (pearson > 0) & (anchor != UNKNOWN)
    entries = (pearson[kept].astype(np.float32), (topic[kept], term[kept]))
    return sparse.csr_array(entries, shape=(len(anchors), n_terms))


def anchor_names(
    topics: Topics,
    anchors: np.ndarray,
    labels: LabelSpace,
    given: Container[int],
    words: Sequence[str],
    support: Support,
) -> list[str]:
    """Name each topic after its anchor, unless the user has `given` it a name.

    Where topics share an anchor, those with less of it add their next listed term.
    """
    is_public = partial(
        support.public, label_of_topic=labels.label_of_topic, least=PUBLIC_TERM_DOCUMENTS
    )
    table, names = topics.top_terms(10, is_public, "none"), list(labels.names)
    for topic in np.argsort(-topics.counts.matrix().max(0).toarray().ravel(), kind="stable"):
        anchor = anchors[topic]
        if topic in given or anchor == UNKNOWN or support.by_term[anchor] < PUBLIC_TERM_DOCUMENTS:
            continue
        word = words[anchor]
        others = (other for other, _ in table.of_topic(topic, words, 10) if other != word)
        choices = [word, *(f"{word}/{other}" for other in others), f"{word} {topic}"]
        free = (name for name in choices if name.strip() and name not in names)
        names[topic] = next(free, names[topic])
    return names
