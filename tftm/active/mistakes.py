"""The one rule for which of people's labels are likely mistakes."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.rankings import Rankings
from tftm.data.targets import Truth
from tftm.inference.fitted_model import FittedModel

_SURE, _UNLIKELY = 0.8, 0.1
# A model that seldom gets a label right is no judge of how it was used.
_TRUSTED_TEXTS, _TRUSTED_SHARE = 5, 0.5
_TRUSTED_SHARE_IF_ROUGH = 0.8  # Only the ranker's probabilities tell sure answers from guesses.


class Mistakes(NamedTuple):
    """[labelled texts, the model's labels] how sure the model is, and 0 where it has no quarrel."""

    missing: sparse.csr_array  # labels that a text lacks and should have
    doubtful: sparse.csr_array  # labels that it has and should lack


class Mistake(NamedTuple):
    """One text's likely mistakes, as label numbers."""

    row: int  # among all texts
    given: list[int]
    missing: list[int]  # at least one, the surest first
    doubtful: list[int]
    chance: float  # of the first missing label


def list_mistakes(mistakes: Mistakes, given: Truth) -> list[Mistake]:
    """An entry for each text that has any, the surest first."""

    def labels_of(matrix: sparse.csr_array, place: int) -> list[int]:
        own = slice(*matrix.indptr[place : place + 2])
        labels, values = matrix.indices[own], matrix.data[own].astype(np.float64)
        return labels[np.argsort(-values, kind="stable")[: np.count_nonzero(values)]].tolist()

    chances = mistakes.missing.max(1).toarray().ravel()
    surest = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    return [
        Mistake(
            row=int(given.rows[place]),
            given=labels_of(given.matrix, place),
            missing=labels_of(mistakes.missing, place),
            doubtful=labels_of(mistakes.doubtful, place),
            chance=float(chances[place]),
        )
        for place in surest.tolist()
    ]


def find_mistakes(
    model: FittedModel, given: Truth, ranked: Rankings, figures: list[dict[str, Any]]
) -> Mistakes:
    """`ranked` are answers by models that never saw these texts, and `figures` each label's."""
    n_labels = len(model.labels)
    truth, chosen = given.matrix[:, :n_labels], ranked.chosen(n_labels)
    chances = ranked.likely(n_labels)
    share = _TRUSTED_SHARE if model.scorer_name == "ranker" else _TRUSTED_SHARE_IF_ROUGH

    def trusted(figure: str, among: str) -> np.ndarray:
        return np.array(
            [own[figure] >= share and own[among] >= _TRUSTED_TEXTS for own in figures[:n_labels]]
        )

    sure = chances.multiply((chosen > truth).multiply(chances >= _SURE))
    missing = sparse.csr_array(sure.multiply(trusted("precision", "suggested")))
    # Failing to see a label is not enough: the model must be sure of one that the text lacks.
    rival = missing.max(1).toarray().reshape(-1, 1)
    unlikely = (truth > chosen) > (chances >= _UNLIKELY)
    doubtful = unlikely.multiply(trusted("recall", "support")).multiply(rival)
    return Mistakes(missing, sparse.csr_array(doubtful))
