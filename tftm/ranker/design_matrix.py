"""The training data as matrices X and Y, built once, and the rows of them that each fold trains on.

X has a row for each labelled text, and then one for each of the labels' names, which counts as one
more training text. Its columns are the n-grams, and then the prefixes that several terms share.
Prefixes exist only in training: a signal adds a prefix's weight to the weights of its terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tensorflow as tf
from scipy import sparse

from tftm.arrays import pattern_of
from tftm.data.documents import Documents
from tftm.ranker.associations import Associations, fit_associations
from tftm.ranker.ngrams import NgramCounter, fit_ngrams
from tftm.ranker.plan import FitPlan, Fold, RandomStream
from tftm.runtime.memory import release_freed_memory
from tftm.tensors.bags import Tokens
from tftm.tensors.graphs import eagerly, in_batches
from tftm.text.training_data import LabelledCorpus


@dataclass(frozen=True, kw_only=True)
class DesignMatrix:
    corpus: LabelledCorpus
    plan: FitPlan
    ngrams: NgramCounter
    values: sparse.csr_array  # X, [rows, columns], holds sublinear counts.
    truth: sparse.csr_array  # Y is 0/1 [rows, labels].
    ngram_columns: sparse.csr_array  # 0/1 [n-grams, columns] marks an n-gram and its prefixes.
    column_weight: np.ndarray  # [columns] Pairs and prefixes count for less than terms.
    column_min_rows: np.ndarray  # [columns] A column is used if so many training rows have it.

    def known_labels(self, text_rows: np.ndarray) -> np.ndarray:
        """Mark the labels that have an example among these texts, or a name in a vocabulary.

        Any other label's name came from its examples, so a fold without those must not know it.
        """
        has_name = np.isin(np.arange(self.truth.shape[1]), self.corpus.names.label)
        has_example = self.corpus.truth[text_rows].sum(0) > 0
        return has_example | (has_name & self.corpus.labels.listed)


class TrainingSplit:
    """What the signals are fitted on: every fold but `fold`, or all texts if that is None.

    A signal must learn from these rows alone. `corpus` and `design` hold the held-out texts too.

    Attributes:
        text_rows: The training texts' rows. A text that counts as several examples is repeated.
        documents: Those texts as term ids.
        text_truth: Their labels, 0/1 [texts, labels].
        texts_per_label: The column sums of `text_truth`.
        rows: `text_rows`, and then the design matrix's rows of the names that are trained on.
        truth: The labels of `rows`, 0/1 [rows, labels].
        rows_per_label: The column sums of `truth`.
        rng: The split's own random generator.
    """

    def __init__(self, design: DesignMatrix, fold: Fold) -> None:
        corpus, plan = design.corpus, design.plan
        self.design, self.corpus, self.plan, self.config = design, corpus, plan, plan.config
        stream = RandomStream.FINAL_SIGNALS if fold is None else RandomStream.FOLD_SIGNALS + fold
        self.rng = plan.rng(stream)

        self.text_rows = plan.folds.training_rows(fold)
        if corpus.repeats is not None:
            self.text_rows = np.repeat(self.text_rows, corpus.repeats[self.text_rows])
        self.text_truth = design.truth[self.text_rows]
        self.texts_per_label = np.bincount(self.text_truth.indices, minlength=len(corpus.labels))

        is_trained = (self.texts_per_label > 0) | (corpus.labels.listed & plan.train_on_names_alone)
        name_rows = len(corpus.documents) + np.flatnonzero(is_trained[corpus.names.label])
        self.rows = np.append(self.text_rows, name_rows)
        self.truth = design.truth[self.rows]
        self.rows_per_label = np.bincount(self.truth.indices, minlength=len(corpus.labels))

    @property
    def documents(self) -> Documents:
        return self.corpus.documents[self.text_rows]

    @cached_property
    def associations(self) -> Associations:
        """How strongly each column goes with each label. Several signals share this."""
        design = self.design
        has_column = pattern_of(design.values, design.values.shape[0])
        return fit_associations(
            has_column, design.truth, self.rows, design.column_min_rows, self.config
        )


def build_design_matrix(corpus: LabelledCorpus, plan: FitPlan) -> DesignMatrix:
    config = plan.config
    ngrams = NgramCounter(fit_ngrams(corpus, config))
    n_terms, n_ngrams = ngrams.params.n_terms, ngrams.params.n_ngrams
    prefixes = _prefixes(corpus.lexicon.inflected_terms, n_ngrams, config.prefix_lengths)
    identity = sparse.eye_array(n_ngrams, dtype=np.float32, format="csr")
    ngram_columns = sparse.hstack([identity, prefixes], format="csr")
    parts = (corpus.documents, corpus.names.documents)
    rows = Documents.join([Documents(part.terms, part.offsets) for part in parts])
    values = _sublinear_counts(rows, ngrams) @ ngram_columns
    release_freed_memory(len(corpus.documents.terms))

    name_truth = corpus.names.by_label(len(corpus.labels)).T
    truth = sparse.vstack([corpus.truth, name_truth], "csr", np.float32)
    # With 64-bit indices here, SciPy would widen those of every product.
    truth.indices, truth.indptr = truth.indices.astype(np.int32), truth.indptr.astype(np.int32)

    n_columns = [n_terms, n_ngrams - n_terms, prefixes.shape[1]]  # Terms, pairs and prefixes.
    weights = np.array([1, config.pair_weight, config.prefix_weight], np.float32)
    return DesignMatrix(
        corpus=corpus,
        plan=plan,
        ngrams=ngrams,
        values=values,
        truth=truth,
        ngram_columns=ngram_columns,
        column_weight=np.repeat(weights, n_columns),
        column_min_rows=np.repeat([1, config.min_pair_texts, 1], n_columns),
    )


def _sublinear_counts(documents: Documents, ngrams: NgramCounter) -> sparse.csr_array:
    def entries(tokens: Tokens) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        _, bags = ngrams.count(tokens)
        return bags.value, bags.term, tf.math.bincount(bags.document, minlength=tokens.n_documents)

    values, columns, lengths = in_batches(
        eagerly(entries), documents, floats_per_text=1, floats_per_token=8
    )
    row_starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
    return sparse.csr_array((values, columns, row_starts), (len(documents), ngrams.params.n_ngrams))


def _prefixes(words: Sequence[str], n_ngrams: int, lengths: Sequence[int]) -> sparse.csr_array:
    """Return 0/1 [n-grams, prefixes] for the prefixes that several of the terms' `words` share."""
    word_lengths = np.fromiter(map(len, words), np.int32, len(words))
    term, which_length = np.array(np.nonzero(word_lengths[:, None] >= lengths), np.int32)
    numbers: dict[str, int] = {}
    prefix = [
        numbers.setdefault(words[word][: lengths[which]], len(numbers))
        for word, which in zip(term.tolist(), which_length.tolist(), strict=True)
    ]
    entries = (np.ones(len(term), np.float32), (term, np.array(prefix, np.int32)))
    table = sparse.csr_array(entries, shape=(n_ngrams, len(numbers)))
    return table[:, np.flatnonzero(table.sum(0) > 1)]
