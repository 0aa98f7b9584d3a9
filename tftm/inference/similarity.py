"""Finding the texts that are like a query, or typical of a label or topic."""

from numbers import Integral

import numpy as np
from scipy import sparse

from tftm.arrays import rows_of, sorted_unique, with_values
from tftm.data.documents import UNKNOWN, Documents
from tftm.data.label_space import Label
from tftm.data.texts import Texts, as_texts, n_texts
from tftm.errors import UserError
from tftm.inference.fitted_model import FittedModel

# A similarity is the TF-IDF cosine, mixed with these shares of other cosines. Labels count for
# more than topics, because they are people's own idea of what is alike.
_LABEL_SHARE = 0.5
_TOPIC_SHARE = 0.25
_VECTOR_SHARE = 0.6
_TOPIC_FLOOR = 0.02  # It lets a shared topic count a little where no word is shared.
_HALF_TYPICAL = 3  # A text with this many different words has its typicality halved.

type ScoredRows = list[tuple[int, float]]  # (row number, score from 0 to 1), best first


class Index:
    """Texts that a model has read once, ready for many queries.

    Queries return (row number, score) pairs, best first, with scores from 0 to 1.
    """

    def __init__(self, model: FittedModel, texts: Texts) -> None:
        self._model, documents = model, model.read(texts)
        # A word that the model never saw, such as a name, may be just what is looked for.
        self._new_keys = sorted_unique(_keys(documents)[_is_new(documents)])
        counts = self._counts(documents)
        document_frequency = np.bincount(counts.indices, minlength=counts.shape[1])
        self._idf = np.log((1 + len(documents)) / (1 + document_frequency)) + 1
        self._words, self._vectors = self._tfidf(counts), documents.vectors
        self._probabilities, self._fingerprints = (
            self._probabilities_of(documents),
            documents.fingerprints(),
        )
        self._label_profiles, self._has_tokens = (
            _unit_rows(self._probabilities.sqrt()),
            documents.lengths > 0,
        )

    def similar(self, query: object, top_k: int = 10) -> ScoredRows:
        """Return the texts most like `query`: a text, or a row number, which is then left out."""
        if isinstance(query, Integral):
            if not 0 <= (row := int(query)) < len(self._fingerprints):
                raise UserError(f"there are {len(self._fingerprints):,} texts, so no row {row}")
            vector = None if self._vectors is None else self._vectors[row]
            scores = self._scores(self._words[[row]], self._label_profiles[[row]], vector)
            scores[row] = 0
            return _best(scores * self._has_tokens[row], top_k)
        texts = as_texts(query if getattr(query, "ndim", 1) == 2 else [query])
        if n_texts(texts) != 1:
            raise UserError(f"the query must be one text, not {n_texts(texts):,}")
        document = self._model.read(texts)
        vector = None if document.vectors is None else document.vectors[0]
        label_profile = _unit_rows(self._probabilities_of(document).sqrt())
        scores = self._scores(self._tfidf(self._counts(document)), label_profile, vector)
        return _best(scores * (document.lengths[0] > 0), top_k)

    def typical(self, label: Label, top_k: int = 10) -> ScoredRows:
        """Return texts that are surely about a label or topic and use its words, each only once."""
        model = self._model
        number, n_topical = model.labels.number_of(label), model.lexicon.n_topical
        weights = model.topics.by_label(model.labels).term_weights()[:, [number]].toarray()[:, 0]
        words = self._words[:, :n_topical]
        cosines = words @ weights / max(np.linalg.norm(weights), 1e-30)
        n_words = np.diff(words.indptr)
        word_match = np.sqrt(cosines) * n_words / (n_words + _HALF_TYPICAL)
        scores = np.zeros(len(word_match))
        distinct = np.unique(self._fingerprints, return_index=True)[1]
        scores[distinct] = (self._probabilities[:, [number]].toarray()[:, 0] * word_match)[distinct]
        return _best(scores, top_k)

    def _scores(
        self, words: sparse.csr_array, label_profile: sparse.csr_array, vector: np.ndarray | None
    ) -> np.ndarray:
        scores = self._words @ words.toarray()[0]
        if self._vectors is not None and vector is not None:
            scores += _VECTOR_SHARE * (np.maximum(self._vectors @ vector, 0) - scores)
        shared = self._label_profiles @ label_profile.toarray()[0]
        share = _LABEL_SHARE
        if not self._model.labels.supervised:
            # A topic is broad, so alone it must not outrank a text that has the query's words.
            share = _TOPIC_SHARE
            shared = shared * np.sqrt((scores + _TOPIC_FLOOR) / (1 + _TOPIC_FLOOR))
        return ((1 - share) * scores + share * shared) * self._has_tokens

    def _probabilities_of(self, documents: Documents) -> sparse.csr_array:
        """Return [texts, labels] probabilities, with zeros where a text gives no evidence."""
        model = self._model
        likely = model.rank(documents).likely(len(model.labels))
        if documents.vectors is not None:
            return likely
        has_words = documents.below(model.lexicon.n_topical).lengths > 0
        return with_values(likely, likely.data * has_words[rows_of(likely)])

    def _counts(self, documents: Documents) -> sparse.csr_array:
        """Count each text's terms: the model's, followed by the indexed texts' unknown words."""
        n_terms, keys = len(self._model.lexicon.terms), _keys(documents)
        is_listed = _is_new(documents) & np.isin(keys, self._new_keys)
        terms = documents.terms.copy()
        terms[is_listed] = n_terms + np.searchsorted(self._new_keys, keys[is_listed])
        return Documents(terms, documents.offsets).counts(n_terms + len(self._new_keys))

    def _tfidf(self, counts: sparse.csr_array) -> sparse.csr_array:
        values = (1 + np.log(counts.data)) * self._idf[counts.indices]
        return _unit_rows(with_values(counts, values))


def _keys(documents: Documents) -> np.ndarray:
    """Return the hash that identifies each token's word, or 0 where there is none."""
    return np.zeros(len(documents.terms), np.int64) if documents.keys is None else documents.keys


def _is_new(documents: Documents) -> np.ndarray:
    return (documents.terms == UNKNOWN) & (_keys(documents) != 0)


def _unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(1)).clip(1e-30)
    return with_values(matrix, matrix.data / lengths[rows_of(matrix)])


def _best(scores: np.ndarray, top_k: int) -> ScoredRows:
    if not isinstance(top_k, Integral) or top_k < 1:
        raise UserError(f"top_k must be a whole number from 1 up, not {top_k!r}")
    rows = np.argsort(-scores, kind="stable")[:top_k].tolist()
    return [(row, min(float(scores[row]), 1.0)) for row in rows if scores[row] > 0]
