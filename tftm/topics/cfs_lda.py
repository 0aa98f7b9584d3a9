"""CFS-LDA's feature selection: each topic's anchor and list, and the terms' assignment."""

from typing import NamedTuple, cast

import numpy as np
from scipy import sparse

from tftm.data.documents import UNKNOWN
from tftm.data.texts import Texts
from tftm.errors import UserError
from tftm.inference.explanations import spelled
from tftm.inference.fitted_model import FittedModel
from tftm.inference.topic_scorers import NO_TOPIC, ContextScorer
from tftm.tensors.graphs import eagerly, in_batches


class AssignedTerm(NamedTuple):
    word: str  # as the text spells it
    topic: str | None  # None if no topic lists the term
    score: float  # Φ of the term and its two neighbours under that topic
    span: tuple[int, int]  # [start, stop) characters, or for a token list, tokens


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


def assign_terms(model: FittedModel, texts: Texts) -> list[list[AssignedTerm]]:
    if not isinstance(texts, list):
        raise UserError("assigning terms needs their order; give strings or token lists")
    words, spans = model.lexicon.locate(texts)
    topical = (words.terms != UNKNOWN) & (words.terms < model.lexicon.n_topical)
    documents, assign = words.keeping(topical), eagerly(cast(ContextScorer, model.scorer).assign)
    topics, scores = in_batches(assign, documents, 1, 6 * len(model.labels))
    assigned: list[list[AssignedTerm]] = [[] for _ in texts]
    columns = (column.tolist() for column in (documents.rows, topics, scores, spans[topical]))
    for row, topic, score, (start, stop) in zip(*columns, strict=True):
        name = None if topic == NO_TOPIC else model.labels.names[topic]
        assigned[row].append(
            AssignedTerm(spelled(texts[row], start, stop), name, score, (start, stop))
        )
    return assigned
