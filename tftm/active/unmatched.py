"""The texts that fit no label, and the words that they share. See docs/counts.md."""

from numbers import Integral
from typing import NamedTuple

import numpy as np

from tftm.active.new_words import FileWords, ScoredTexts
from tftm.active.selection import worst_fitting_first
from tftm.data.documents import Documents
from tftm.data.targets import Truth, read_truth
from tftm.data.texts import Texts, as_texts
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

_MAX_WORDS = 15  # the limit on new words, and again on shared words


class SharedWord(NamedTuple):
    """A word that is unusually common in the unlabelled texts, or in those that fit no label."""

    word: str
    rows: list[int]  # the texts that hold it in any form, and to which people gave no label
    expected: float | None  # how many would, going by training; None unless the word is new

    @property
    def is_new(self) -> bool:
        return self.expected is not None


class Unmatched(NamedTuple):
    """The result of `find_unmatched`. Rows are listed with the worst fit first."""

    n_texts: int  # the number of texts that are not blank
    rows: list[int]  # those to which people, or else the model, gave no label
    words: list[SharedWord]  # the new ones, and then those that `rows` merely share
    doubtful_rows: list[int]  # others, which the model labels though they hold a new word

    @property
    def new_words(self) -> list[SharedWord]:
        """The words that are commoner than in training, and so point to a new theme."""
        return [word for word in self.words if word.is_new]


def find_unmatched(
    model: TopicModel,
    texts: object,
    labels: object = None,
    *,
    min_documents: int = PUBLIC_TERM_DOCUMENTS,
) -> Unmatched:
    """Find the texts that fit no label, the words that they share, and any words of a new theme.

    Args:
        model: A fitted model that has labels.
        texts: The texts to look through.
        labels: As for `fit`, with None for an unlabelled text and [] where no label applies.
            None, if no text is labelled.
        min_documents: A word is listed only if so many texts hold it, since it may be private.
            Near duplicates count once.
    """
    texts, fitted = as_texts(texts), model.fitted_
    if not fitted.labels.supervised:
        raise UserError("a model without labels has no texts that fit no label")
    if not isinstance(min_documents, Integral) or int(min_documents) < 1:
        raise UserError(f"min_documents must be a whole number from 1 up, not {min_documents!r}")
    documents = fitted.read(texts)
    truth = read_truth(labels, len(documents), fitted.labels, optional=True)
    return unmatched_among(fitted, texts, documents, truth, min_documents)


def unmatched_among(
    model: FittedModel,
    texts: Texts,
    documents: Documents,
    truth: Truth,
    min_documents: int = PUBLIC_TERM_DOCUMENTS,
) -> Unmatched:
    """Do the work of `find_unmatched`, on texts and labels that have been read already."""
    not_blank = documents.lengths > 0
    if not not_blank.any():
        return Unmatched(0, [], [], [])
    ranked = model.rank(documents)
    scored = ScoredTexts(documents, ranked.chosen(len(model.labels)), ranked.probabilities[:, 0])
    unlabelled = not_blank.copy()
    unlabelled[truth.rows] = False
    # Where people have labelled a text, their answer overrides the model's.
    unmatched = not_blank & (ranked.n_chosen == 0)
    unmatched[truth.rows] = not_blank[truth.rows] & (truth.matrix.sum(1) == 0)
    words = _telling_words(model, texts, scored, unlabelled, unmatched, min_documents)
    doubtful = np.zeros(len(documents), bool)
    doubtful[[row for word in words if word.is_new for row in word.rows]] = True
    order = worst_fitting_first(documents, scored.best_probability, model.lexicon.n_topical)
    rows = order[unmatched[order]].tolist()
    doubtful_rows = order[(doubtful & ~unmatched)[order]].tolist()
    return Unmatched(int(not_blank.sum()), rows, words, doubtful_rows)


def _telling_words(
    model: FittedModel,
    texts: Texts,
    scored: ScoredTexts,
    unlabelled: np.ndarray,
    unmatched: np.ndarray,
    min_documents: int,
) -> list[SharedWord]:
    """Return the new words of `unlabelled` texts, and then those that `unmatched` ones share."""
    if (unlabelled | unmatched).sum() < min_documents:
        return []
    try:
        file_words = FileWords(model, texts, min_documents)
    except UserError:  # they hold nothing but stop words
        return []
    in_unread, in_unmatched = file_words.count_distinct_texts(np.stack([unlabelled, unmatched]))
    new, expected = file_words.new_words(unlabelled, in_unread, scored)
    shared = file_words.shared_words(unmatched, in_unmatched)
    rows_by_word = file_words.presence.T.tocsr()

    def shared_word(word: int, mask: np.ndarray, n_expected: float | None) -> SharedWord:
        rows = rows_by_word[[word]].indices
        return SharedWord(file_words.words[word], rows[mask[rows]].tolist(), n_expected)

    new = new[:_MAX_WORDS]
    shared = shared[~np.isin(shared, new)][:_MAX_WORDS]
    return [
        *(shared_word(word, unlabelled, round(float(expected[word]), 1)) for word in new),
        *(shared_word(word, unmatched, None) for word in shared),
    ]
