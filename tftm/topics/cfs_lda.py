"""The feature selection of CFS-LDA (contextual feature selection LDA).

A topic's anchor is its most probable term. Its term list holds the terms whose counts correlate
positively with the anchor's.
"""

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
    """Return each topic's most probable term, or UNKNOWN for a topic that holds no token."""
    return np.where(topic_term_counts.sum(1) > 0, topic_term_counts.argmax(1), UNKNOWN)


def anchor_correlations(counts: sparse.csr_array, anchors: np.ndarray) -> sparse.csr_array:
    """Return the positive Pearson correlations, [anchors, terms], in [documents, terms] counts.

    Only terms that share a document can correlate positively, so only those pairs are computed. An
    anchor has r = 1 with itself, even if its count never varies.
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
    denominators = np.sqrt(variances[anchor] * variances[term])
    pearson = np.divide(
        covariances, denominators, out=(term == anchor) * 1.0, where=denominators > 0
    )
    kept = (pearson > 0) & (anchor != UNKNOWN)
    entries = (pearson[kept].astype(np.float32), (topic[kept], term[kept]))
    return sparse.csr_array(entries, shape=(len(anchors), n_terms))


def anchor_names(
    topics: Topics,
    anchors: np.ndarray,
    labels: LabelSpace,
    user_named: Container[int],
    words: Sequence[str],
    support: Support,
) -> list[str]:
    """Name each topic after its anchor, except the `user_named` ones.

    If topics share an anchor, those with fewer of its tokens add their next term: "food/menu".
    """
    is_public = partial(
        support.public, label_of_topic=labels.label_of_topic, min_documents=PUBLIC_TERM_DOCUMENTS
    )
    table, names = topics.top_terms(10, is_public, "none"), list(labels.names)
    anchor_counts = topics.counts.matrix().max(0).toarray().ravel()
    for topic in np.argsort(-anchor_counts, kind="stable"):
        anchor = anchors[topic]
        if (
            topic in user_named
            or anchor == UNKNOWN
            or support.by_term[anchor] < PUBLIC_TERM_DOCUMENTS
        ):
            continue
        word = words[anchor]
        others = (other for other, _ in table.of_topic(topic, words, 10) if other != word)
        choices = [word, *(f"{word}/{other}" for other in others), f"{word} {topic}"]
        free = (name for name in choices if name.strip() and name not in names)
        names[topic] = next(free, names[topic])
    return names
