"""Fitting and building whichever scorer a supervised model was asked for."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.errors import UserError
from tftm.evaluation.labels import label_figures
from tftm.evaluation.prevalence import error_aggregates
from tftm.models.run import Run
from tftm.models.suggestions import chosen_matrix
from tftm.sampling.problem import TopicTerms
from tftm.scoring.bags import Tokens
from tftm.scoring.inference import PosteriorScorer
from tftm.scoring.relative import RelativeScorer, fit_logistic
from tftm.scoring.scorer import Choice, Ranked, Scorer, in_batches
from tftm.text.documents import Documents, is_missing

if TYPE_CHECKING:
    from tftm.models.labeled import LabeledLDA

_CALIBRATION_TEXTS, _CALIBRATION_DEPTH = 300, 30
_LIKELY_LABELS = 20


class Training(NamedTuple):
    run: Run  # its seed, its team, and `remember` for checkpointing a long step
    documents: Documents  # the labelled texts
    truth: sparse.csr_array  # 0/1 [texts, labels]; an empty row means that no label applies
    groups: np.ndarray  # [texts] numbers, equal where the user put texts in one group
    # A short chain on some rows alone, under a name of its own. Gives counts by label.
    refit: Callable[[np.ndarray, str], TopicTerms]


def number_groups(groups: Iterable[Any] | None, size: int) -> np.ndarray:
    """A text with no group is a group of its own."""
    if groups is None:
        return np.arange(size)
    given = list(groups)
    if len(given) != size:
        raise UserError(f"there are {size:,} texts, but groups for {len(given):,}")
    keys = (
        (row,) if is_missing(group) or group == "" else str(group)
        for row, group in enumerate(given)
    )
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def fit_scorer(model: "LabeledLDA", training: Training) -> None:
    """Set the model's `scorer_`, `figures_`, `errors_` and `out_of_fold_`."""
    # The scorers read the counts through properties that refuse an unfitted model.
    model._counts = TopicTerms.of_matrix(model.topic_term_counts_.T, model.topic_frequency_)
    model.figures_ = model.errors_ = model.out_of_fold_ = None
    if model.scorer == "ranker":
        from tftm.models import ranked

        model.scorer_, answers, n_folds = ranked.fit_ranker(model, training)
        model.out_of_fold_, truth = answers, training.truth
        model.figures_ = ranked_figures(answers, truth, model.classes_, model.label_counts_)
        model.figures_["folds"] = n_folds
        model.errors_ = error_aggregates(truth, likely_labels(answers, truth.shape[1]), n_folds)
    else:
        model.scorer_ = _fit_relative(_relative_scorer(model), training)


def ranked_figures(
    answers: Ranked, truth: sparse.csr_array, names: Any, training_counts: np.ndarray
) -> dict[str, Any]:
    chosen = chosen_matrix(answers, len(training_counts))
    return label_figures(
        truth, answers.labels, chosen, names, training_counts, answers.probabilities
    )


def likely_labels(answers: Ranked, n_labels: int) -> sparse.csr_array:
    """[texts, labels] probabilities of each text's best labels, as `estimate_counts` takes them."""
    labels = answers.labels[:, :_LIKELY_LABELS]
    text, place = np.nonzero(labels >= 0)
    entries = (answers.probabilities[text, place], (text, labels[text, place]))
    return sparse.csr_array(entries, shape=(len(labels), n_labels))


def build_scorer(model: "LabeledLDA") -> Scorer:
    if model.settings_["scorer"] == "ranker":
        from tftm.models import ranked

        return ranked.build_ranker(model)
    scorer = _relative_scorer(model)
    scorer.logistic, scorer.choice = model.scorer_["logistic"], Choice(*model.scorer_["choice"])
    return scorer


def _relative_scorer(model: "LabeledLDA") -> RelativeScorer:
    if model.settings_["scorer"] == "cosine":
        return model._cosine_scorer(model._by_label(model._counts))
    each = model.settings_["topics_per_label"]
    return PosteriorScorer(model._inference, len(model.classes_), each)


def _fit_relative(scorer: RelativeScorer, training: Training) -> dict[str, Any]:
    """Two numbers fitted on a few training texts: cheap, and rougher than the ranker's."""
    run, documents, truth = training[:3]
    rows = np.random.default_rng([run.seed, 2]).permutation(len(documents))[:_CALIBRATION_TEXTS]

    def best(batch: Documents, _: slice) -> Any:
        scores = scorer.scores(Tokens.of_offsets(batch.terms, batch.offsets)).numpy()
        labels = np.argsort(-scores, 1, kind="stable")[:, :_CALIBRATION_DEPTH]
        return np.take_along_axis(scores, labels, 1), labels

    scores, labels = in_batches(best, documents[rows], scorer.n_labels, scorer.floats_a_token)
    right = truth[rows[:, None], labels].toarray()
    most = max(run.team.gather(int(np.diff(truth.indptr).max())))
    return {
        "logistic": run.team.gather(fit_logistic(scores, right))[0],
        "choice": Choice(0.5, 1, most),
    }
