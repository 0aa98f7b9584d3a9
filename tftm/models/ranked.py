"""The learned ranker, as a supervised model's scorer."""

from typing import TYPE_CHECKING, Any

from tftm.scoring.scorer import Ranked, Scorer

if TYPE_CHECKING:
    from tftm.models.labeled import LabeledLDA
    from tftm.models.scorers import Training


def fit_ranker(model: "LabeledLDA", training: "Training") -> tuple[dict[str, Any], Ranked, int]:
    """What the model file stores, each training text's out-of-fold ranking, and the fold count.

    `model._by_label(model._counts)` are the full fit's counts, `training.refit` gives a fold's,
    and `model._cosine_scorer(counts)` the configured Φ′ cosine for either. `model.vocabulary_`
    has `terms`, `n_topical` and `document_counts`.
    """
    raise NotImplementedError


def build_ranker(model: "LabeledLDA") -> Scorer:
    """From `model.scorer_`, which `fit_ranker` returned. Its scores are probabilities."""
    raise NotImplementedError
