"""The texts that fit no label, and the words that they share. See docs/counts.md."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tftm.active.new_words import FileWords, Scored
from tftm.active.selection import worst_fitting_first
from tftm.data.documents import Documents
from tftm.data.targets import Truth, read_truth
from tftm.data.texts import Texts, as_texts
from tftm.errors import UserError
from tftm.estimators.base import TopicModel
from tftm.inference.fitted_model import FittedModel
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS

MOST_WORDS = 15  # of each kind


class SharedWord(NamedTuple):
    word: str
    rows: list[int]  # the texts that hold it in any form, and to which people gave no label
    expected: float | None  # how many would, going by training; None unless the word is new

    @property
    def is_new(self) -> bool:
        return self.expected is not None


class Unmatched(NamedTuple):
    """Rows are listed with the worst fit first."""

    n_texts: int  # that are not blank
    rows: list[int]  # those to which people, or else the model, gave no label
    words: list[SharedWord]  # the new ones, and then those that `rows` merely share
    doubtful_rows: list[int]  # others, which the model labels though they hold a new word

    @property
    def new_words(self) -> list[SharedWord]:
        """Words that training did not lead one to expect. They point to a new theme."""
        return [word for word in self.words if word.is_new]


def find_unmatched(
    model: TopicModel, texts: Any, labels: Any = None, *, min_documents: int = PUBLIC_TERM_DOCUMENTS
) -> Unmatched:
    """The texts that fit no label, the words that they share, and any words of a new theme.

    Args:
        model: A fitted model that has labels.
        texts: The texts to look through.
        labels: As for `fit`, with None for an unlabelled text and [] where no label applies.
            None, if no text is labelled.
        min_documents: A word needs so many really different texts, as it may be private.
    """
    texts, fitted = as_texts(texts), model.fitted_
    if not fitted.labels.supervised:
        raise UserError("a model without labels has no texts that fit no label")
    if not isinstance(min_documents, Integral) or min_documents < 1:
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
    """`find_unmatched`, for texts and labels that have been read."""
    written = documents.lengths > 0
    if not written.any():
        return Unmatched(0, [], [], [])
    ranked = model.rank(documents)
    scored = Scored(documents, ranked.chosen(len(model.labels)), ranked.probabilities[:, 0])
    unread, unmatched = written.copy(), written & (ranked.n_chosen == 0)
    unread[truth.rows] = False
    unmatched[truth.rows] = written[truth.rows] & (truth.matrix.sum(1) == 0)
    words = _words(model, texts, scored, unread, unmatched, min_documents)
    doubtful = np.zeros(len(documents), bool)
    doubtful[[row for word in words if word.is_new for row in word.rows]] = True
    order = worst_fitting_first(documents, scored.fit, model.lexicon.n_topical)
    rows, doubtful_rows = (order[own[order]].tolist() for own in (unmatched, doubtful & ~unmatched))
    return Unmatched(int(written.sum()), rows, words, doubtful_rows)


def _words(
    model: FittedModel,
    texts: Texts,
    scored: Scored,
    unread: np.ndarray,
    unmatched: np.ndarray,
    min_documents: int,
) -> list[SharedWord]:
    if (unread | unmatched).sum() < min_documents:
        return []
    try:
        file = FileWords(model, texts, min_documents)
    except UserError:  # they hold nothing but stop words
        return []
    in_unread, in_unmatched = file.different_texts(np.stack([unread, unmatched]))
    new, expected = file.new(unread, in_unread, scored)
    shared = file.shared(unmatched, in_unmatched)
    holders = file.holds.T.tocsr()

    def listed(word: int, among: np.ndarray, usual: float | None) -> SharedWord:
        rows = holders[[word]].indices
        return SharedWord(file.words[word], rows[among[rows]].tolist(), usual)

    new = new[:MOST_WORDS]
    return [
        *(listed(word, unread, round(float(expected[word]), 1)) for word in new),
        *(listed(word, unmatched, None) for word in shared[~np.isin(shared, new)][:MOST_WORDS]),
    ]
