"""What the ranker learns from, read once for all folds."""

import numpy as np
from scipy import sparse

from tftm.arrays import pattern_of
from tftm.data.documents import Documents
from tftm.inference.scorer import State, Training
from tftm.ranker.ngrams import Features, Units, common_pairs, has_word_order
from tftm.runtime.memory import release_freed_memory

# Past either, only the names of labels that have examples are trained on like texts.
_MOST_LABELS_BY_NAME, _MOST_NAMES = 5000, 50_000


class Material:
    """Its rows are the labelled texts, and after them the labels' names, each a text of its own."""

    def __init__(self, training: Training, distinct: np.ndarray) -> None:
        """`distinct` has one row of each set of copies."""
        texts, lexicon, self.names = training.documents, training.lexicon, training.names
        self.texts, self.pool, self.lexicon = texts, training.pool.documents, lexicon
        self.check_wanted = training.overlap.check  # stops a fit that has been interrupted
        self.unit_state: State = {
            "n_terms": len(lexicon.terms),
            "pairs": common_pairs(
                texts, np.isin(np.arange(len(texts)), distinct), len(lexicon.terms)
            ),
            "early_words": has_word_order(texts if len(texts) else self.pool),
        }
        self.units = Units(**self.unit_state)
        parts = [Documents(each.terms, each.offsets) for each in (texts, self.names.documents)]
        self.features = Features.read(Documents.join(parts), self.units, lexicon.inflected_terms)
        release_freed_memory(len(texts.terms))
        of_names = self.names.by_label(len(training.labels)).T
        self.truth = sparse.vstack([training.truth, of_names], "csr", np.float32)
        self.truth = with_narrow_indices(self.truth)
        self.by_label = self.truth.T.tocsr()

    def holds(self, with_names: bool = True) -> sparse.csr_array:
        """0/1 [rows, features]. The first features are the terms."""
        return pattern_of(
            self.features.values, self.truth.shape[0] if with_names else len(self.texts)
        )

    def known(self, text_rows: np.ndarray) -> np.ndarray:
        """Which labels have a name in a vocabulary, or an example among these texts."""
        known = np.zeros(self.truth.shape[1], bool)
        known[self.names.label] = self.names.listed[self.names.label]
        return known | (self.marks(text_rows) @ self.truth > 0)

    def marks(self, rows: np.ndarray) -> np.ndarray:
        """[rows] how often each is among these, so that a product can stand in for their copy."""
        return np.bincount(rows, minlength=self.truth.shape[0]).astype(np.float32)

    def name_rows(self, label_texts: np.ndarray) -> np.ndarray:
        """The rows of the names that are trained on, given each label's number of examples."""
        label = self.names.label
        are_few = len(label_texts) <= _MOST_LABELS_BY_NAME and len(label) <= _MOST_NAMES
        trained = (label_texts > 0) | (self.names.listed & are_few)
        return len(self.texts) + np.flatnonzero(trained[label])


def with_narrow_indices(matrix: sparse.csr_array) -> sparse.csr_array:
    """Or SciPy would widen every product's indices to 64 bits."""
    stored = (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    return sparse.csr_array(stored, shape=matrix.shape)
