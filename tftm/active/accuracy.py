"""How accurate a model is while its rows are still being labelled. See docs/choosing.md.

Chosen rows are harder than the others, so only rows drawn at random can speak for unread texts.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, stats

from tftm.active.worklist import Worklist
from tftm.data.rankings import Rankings
from tftm.data.targets import read_truth
from tftm.data.texts import as_texts, n_texts, select
from tftm.estimators.base import TopicModel
from tftm.evaluation.cross_validation import cross_val_predict, supervised_settings
from tftm.text.training_data import Supervision

LEAST_ROWS = 5


class Accuracy(NamedTuple):
    """A share of texts, and its 90% interval."""

    estimate: float
    low: float
    high: float
    n_rows: int  # the labelled random rows that it rests on


def accuracy_so_far(
    model: TopicModel, texts: Any, labels: Any, random_rows: Iterable[int]
) -> Accuracy | None:
    """How often the best label would be right for a new text like these, if a model like this
    one learned from these labels. Where no label applies, it is right to suggest none.

    It takes one more fit. Equal texts count once. The answer is None for a model with no labels,
    and until 5 of the random rows are labelled.

    Args:
        model: A fitted model, whose settings and vocabulary are used.
        texts: All the texts, labelled or not.
        labels: As for `next_to_label`.
        random_rows: The rows that were drawn at random, as `choose_rows` marks them.
    """
    texts, fitted = as_texts(texts), model.fitted_
    worklist = Worklist(texts)
    drawn = worklist.checked(random_rows, "random_rows")
    if not fitted.labels.supervised:
        return None
    truth = read_truth(labels, n_texts(texts), fitted.labels, optional=True)
    read, unread = worklist.distinct(truth.rows), worklist.waiting(truth.rows)
    at_random = np.isin(worklist.text_of[read], worklist.text_of[drawn])
    if at_random.sum() < LEAST_ROWS:
        return None

    given = truth.matrix[np.searchsorted(truth.rows, read)]
    supervision = Supervision(fitted.labels.extended(truth.labels), given, np.arange(len(read)))
    # Without as many unlabelled texts as the model had, the folds would do worse than it does.
    rows = np.append(read, unread[: fitted.record.n_unlabelled])
    out_of_fold = cross_val_predict(supervised_settings(fitted), select(texts, rows), supervision)
    right = _are_right(out_of_fold.rankings, given)
    on_unread = float(right[at_random].mean())
    return _combined(right, on_unread, len(unread), int(at_random.sum()))


def _are_right(answers: Rankings, given: sparse.csr_array) -> np.ndarray:
    best = answers.labels[:, 0]
    is_given = (best >= 0) & (given[np.arange(len(best)), best] > 0)
    return np.where(given.sum(1) > 0, is_given, answers.n_chosen == 0)


def _combined(right: np.ndarray, on_unread: float, n_unread: int, n_random: int) -> Accuracy:
    """Over read and unread texts. The interval is Jeffreys's, for a sample that is as precise."""
    size = len(right) + n_unread
    estimate = (float(right.sum()) + on_unread * n_unread) / size
    estimated_part = (n_unread / size) ** 2
    effective_size = 1 / (estimated_part / n_random + (1 - estimated_part) / size)
    hits, misses = effective_size * estimate, effective_size * (1 - estimate)
    low, high = stats.beta.interval(0.9, hits + 0.5, misses + 0.5)
    return Accuracy(estimate, min(float(low), estimate), max(float(high), estimate), n_random)
