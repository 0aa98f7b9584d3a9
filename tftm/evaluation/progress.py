"""How accurate a model is while its rows are still being labelled. See docs/choosing.md."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from tftm.core.targets import read_truth
from tftm.evaluation.refits import honest_answers
from tftm.models.base import TopicModel
from tftm.text.inputs import as_texts, n_texts

LEAST_ROWS = 5


class Accuracy(NamedTuple):
    """The share of texts whose best suggestion is right, and its 90% interval."""

    estimate: float
    low: float
    high: float
    n_rows: int  # the random rows that it rests on


def accuracy_so_far(
    model: TopicModel, texts: Any, labels: Any, random_rows: Iterable[int]
) -> Accuracy | None:
    """None until `LEAST_ROWS` of the `random_rows` are labelled. It fits the model again."""
    texts, fitted = as_texts(texts), model.fitted_
    if not fitted.labels.supervised:
        return None
    truth = read_truth(labels, n_texts(texts), fitted.labels, optional=True)
    at_random = np.isin(truth.rows, list(random_rows))
    if at_random.sum() < LEAST_ROWS:
        return None
    ranked = honest_answers(fitted, texts, truth, np.arange(n_texts(texts))).rankings
    best = ranked.labels[:, 0]
    hit = (best >= 0) & (truth.matrix[np.arange(len(best)), best] > 0)
    right = np.where(truth.matrix.sum(1) > 0, hit, ranked.n_chosen == 0)[at_random]
    low, high = stats.binomtest(int(right.sum()), len(right)).proportion_ci(0.9, "wilson")
    return Accuracy(float(right.mean()), float(low), float(high), len(right))
