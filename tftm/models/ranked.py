"""The learned ranker, as a supervised model's scorer."""

from typing import TYPE_CHECKING, Any

from tftm.ranking.fitting import Job, fit
from tftm.ranking.scorer import Ranker, RankerScorer
from tftm.ranking.signals import Topics
from tftm.sampling.problem import TopicTerms
from tftm.scoring.scorer import Ranked, Scorer

if TYPE_CHECKING:
    from tftm.models.labeled import LabeledLDA
    from tftm.models.scorers import Training


def fit_ranker(model: "LabeledLDA", training: "Training") -> tuple[dict[str, Any], Ranked, int]:
    """What the model file stores, each training text's out-of-fold ranking, and the fold count."""
    job = Job(
        documents=training.documents,
        vocabulary=model.vocabulary_,
        truth=training.truth,
        groups=training.groups,
        seed=training.run.seed,
        topics_of=lambda rows, name: _topics(model, training.refit(rows, name)),
        remember=training.run.remember,
    )
    ranker, out_of_fold, n_folds = fit(job)
    return ranker.to_state(), out_of_fold, n_folds


def build_ranker(model: "LabeledLDA") -> Scorer:
    """From `model.scorer_`, which `fit_ranker` returned. Its scores are probabilities."""
    topics = _topics(model, model._by_label(model._counts))
    return RankerScorer(Ranker.of_state(model.scorer_), topics)


def _topics(model: "LabeledLDA", by_label: TopicTerms) -> Topics:
    return Topics(by_label, model._cosine_scorer(by_label))
