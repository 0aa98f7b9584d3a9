"""Finding the texts that are like a query, or typical of a label or topic."""

from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from tftm.arrays import rows_of, sorted_unique, with_values
from tftm.data.documents import UNKNOWN, Documents
from tftm.data.label_space import Label
from tftm.data.texts import Texts, as_texts, n_texts
from tftm.errors import UserError
from tftm.inference.fitted_model import FittedModel

# The parts of a score. Labels are people's own idea of what is alike, and topics a guess at it.
_BY_LABELS, _BY_TOPICS, _BY_VECTORS = 0.5, 0.25, 0.6
_TOPIC_ALONE = 0.02
_HALF_TYPICAL = 3  # different words

type Found = list[tuple[int, float]]


class Index:
    """Texts as a model reads them, ready for many queries. Answers are (row number, score) pairs,
    best first, with scores from 0 to 1."""

    def __init__(self, model: FittedModel, texts: Texts) -> None:
        self._model, documents = model, model.read(texts)
        # A word that the model never saw, such as a name, may be just what is looked for.
        self._new_keys = sorted_unique(_keys(documents)[_is_new(documents)])
        counts = self._counts(documents)
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        self._rarity = np.log((1 + len(documents)) / (1 + holders)) + 1
        self._words, self._vectors = self._weighed(counts), documents.vectors
        self._chances, self._prints = self._chances_of(documents), documents.fingerprints()
        self._themes, self._is_written = _unit_rows(self._chances.sqrt()), documents.lengths > 0

    def similar(self, query: Any, top_k: int = 10) -> Found:
        """`query` is a text, or the row number of one of these, which is then left out."""
        if isinstance(query, Integral):
            if not 0 <= (row := int(query)) < len(self._prints):
                raise UserError(f"there are {len(self._prints):,} texts, so no row {row}")
            vector = None if self._vectors is None else self._vectors[row]
            scores = self._scores(self._words[[row]], self._themes[[row]], vector)
            scores[row] = 0
            return _best(scores * self._is_written[row], top_k)
        texts = as_texts(query if getattr(query, "ndim", 1) == 2 else [query])
        if n_texts(texts) != 1:
            raise UserError(f"the query must be one text, not {n_texts(texts):,}")
        one = self._model.read(texts)
        vector = None if one.vectors is None else one.vectors[0]
        themes = _unit_rows(self._chances_of(one).sqrt())
        scores = self._scores(self._weighed(self._counts(one)), themes, vector)
        return _best(scores * (one.lengths[0] > 0), top_k)

    def typical(self, label: Label, top_k: int = 10) -> Found:
        """Texts that are surely about a label or topic, and say so in its own words. No two are
        copies."""
        model = self._model
        number, n_topical = model.labels.number_of(label), model.lexicon.n_topical
        weights = model.topics.by_label(model.labels).term_weights()[:, [number]].toarray()[:, 0]
        words = self._words[:, :n_topical]
        cosines = words @ weights / max(np.linalg.norm(weights), 1e-30)
        n_words = np.diff(words.indptr)
        fit = np.sqrt(cosines) * n_words / (n_words + _HALF_TYPICAL)
        scores = np.zeros(len(fit))
        distinct = np.unique(self._prints, return_index=True)[1]
        scores[distinct] = (self._chances[:, [number]].toarray()[:, 0] * fit)[distinct]
        return _best(scores, top_k)

    def _scores(
        self, words: sparse.csr_array, themes: sparse.csr_array, vector: np.ndarray | None
    ) -> np.ndarray:
        scores = self._words @ words.toarray()[0]
        if self._vectors is not None and vector is not None:
            scores += _BY_VECTORS * (np.maximum(self._vectors @ vector, 0) - scores)
        shared = self._themes @ themes.toarray()[0]
        share = _BY_LABELS
        if not self._model.labels.supervised:
            # A topic is broad, so alone it must not outrank a text that has the query's words.
            share, shared = (
                _BY_TOPICS,
                shared * np.sqrt((scores + _TOPIC_ALONE) / (1 + _TOPIC_ALONE)),
            )
        return ((1 - share) * scores + share * shared) * self._is_written

    def _chances_of(self, documents: Documents) -> sparse.csr_array:
        """[texts, labels] A text with no topical word has nothing but a guess, so it gets none."""
        model = self._model
        likely = model.rank(documents).likely(len(model.labels))
        if documents.vectors is not None:
            return likely
        has_words = documents.below(model.lexicon.n_topical).lengths > 0
        return with_values(likely, likely.data * has_words[rows_of(likely)])

    def _counts(self, documents: Documents) -> sparse.csr_array:
        """[texts, the model's terms and then these texts' new words]"""
        n_terms, keys = len(self._model.lexicon.terms), _keys(documents)
        is_listed = _is_new(documents) & np.isin(keys, self._new_keys)
        terms = documents.terms.copy()
        terms[is_listed] = n_terms + np.searchsorted(self._new_keys, keys[is_listed])
        return Documents(terms, documents.offsets).counts(n_terms + len(self._new_keys))

    def _weighed(self, counts: sparse.csr_array) -> sparse.csr_array:
        values = (1 + np.log(counts.data)) * self._rarity[counts.indices]
        return _unit_rows(with_values(counts, values))


def _keys(documents: Documents) -> np.ndarray:
    return np.zeros(len(documents.terms), np.int64) if documents.keys is None else documents.keys


def _is_new(documents: Documents) -> np.ndarray:
    return (documents.terms == UNKNOWN) & (_keys(documents) != 0)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(1)).clip(1e-30)
    return with_values(matrix, matrix.data / lengths[rows_of(matrix)])


def _best(scores: np.ndarray, top_k: int) -> Found:
    if not isinstance(top_k, Integral) or top_k < 1:
        raise UserError(f"top_k must be a whole number from 1 up, not {top_k!r}")
    rows = np.argsort(-scores, kind="stable")[:top_k].tolist()
    return [(row, min(float(scores[row]), 1.0)) for row in rows if scores[row] > 0]
