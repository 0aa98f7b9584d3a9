"""Finding likely mistakes in people's labels, from a model's held-out predictions."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.targets import Truth
from tftm.evaluation.cross_validation import UnbiasedPredictions
from tftm.inference.fitted_model import FittedModel

_MIN_MISSING_PROBABILITY = 0.8  # from this up, a label that a text lacks is called missing
_MAX_DOUBTFUL_PROBABILITY = 0.1  # below this, a label that it has may be called doubtful
# The model is trusted on a label only if its precision or recall is high enough, on enough texts.
_MIN_TRUSTED_TEXTS = 5
_TRUSTED_SHARE = 0.5
_TRUSTED_SHARE_IF_ROUGH = 0.8  # for scorers whose probabilities are not calibrated


class MistakeScores(NamedTuple):
    """The model's confidence in each mistake, [labelled texts, labels]; 0 where it sees none."""

    missing: sparse.csr_array  # labels that a text lacks and should have
    doubtful: sparse.csr_array  # labels that it has and should lack


class Mistake(NamedTuple):
    """One text's likely mistakes, as label numbers."""

    row: int  # among all texts
    given: list[int]
    missing: list[int]  # at least one, the likeliest first
    doubtful: list[int]
    probability: float  # of the first missing label


def list_mistakes(mistakes: MistakeScores, given: Truth) -> list[Mistake]:
    """Return an entry for each text that has a likely mistake, the likeliest first."""

    def labels_of(matrix: sparse.csr_array, index: int) -> list[int]:
        entries = slice(*matrix.indptr[index : index + 2])
        labels, values = matrix.indices[entries], matrix.data[entries].astype(np.float64)
        return labels[np.argsort(-values, kind="stable")[: np.count_nonzero(values)]].tolist()

    probabilities = mistakes.missing.max(1).toarray().ravel()
    most_confident = np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities)]
    return [
        Mistake(
            row=int(given.rows[index]),
            given=labels_of(given.matrix, index),
            missing=labels_of(mistakes.missing, index),
            doubtful=labels_of(mistakes.doubtful, index),
            probability=float(probabilities[index]),
        )
        for index in most_confident.tolist()
    ]


def find_mistakes(
    model: FittedModel, given: Truth, predictions: UnbiasedPredictions
) -> MistakeScores:
    """Compare the `given` labels with predictions by models that never saw these texts."""
    n_labels, ranked = len(model.labels), predictions.rankings
    by_label = predictions.metrics(model, given)["by_label"]
    truth, chosen = given.matrix[:, :n_labels], ranked.chosen(n_labels)
    probabilities = ranked.likely(n_labels)
    share = _TRUSTED_SHARE if model.abilities.is_calibrated else _TRUSTED_SHARE_IF_ROUGH

    def trusted(
        metric: Literal["precision", "recall"], count: Literal["suggested", "support"]
    ) -> np.ndarray:
        rows = by_label[:n_labels]
        return np.array([row[metric] >= share and row[count] >= _MIN_TRUSTED_TEXTS for row in rows])

    is_confident = probabilities >= _MIN_MISSING_PROBABILITY
    confident = probabilities.multiply((chosen > truth).multiply(is_confident))
    missing = sparse.csr_array(confident.multiply(trusted("precision", "suggested")))
    # Failing to see a label is not enough: the model must be sure of one that the text lacks.
    best_missing = missing.max(1).toarray().reshape(-1, 1)
    unlikely = (truth > chosen) > (probabilities >= _MAX_DOUBTFUL_PROBABILITY)
    doubtful = unlikely.multiply(trusted("recall", "support")).multiply(best_missing)
    return MistakeScores(missing, sparse.csr_array(doubtful))
