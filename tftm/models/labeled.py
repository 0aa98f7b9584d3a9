"""Labeled LDA, with CF token weights and the partially labeled variant."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from tftm.errors import UserError
from tftm.evaluation.labels import r_precision
from tftm.models import scorers
from tftm.models.base import label_array, number_of
from tftm.models.fitting import SampledModel
from tftm.models.run import Run
from tftm.models.suggestions import Suggester, chosen_matrix
from tftm.models.targets import Targets, in_form, read_targets, sorted_labels
from tftm.sampling.chain import lay_out
from tftm.sampling.problem import Problem, TopicTerms
from tftm.sampling.schedule import Schedule
from tftm.scoring.cosine import CosineScorer
from tftm.scoring.scorer import Ranked
from tftm.settings import LabeledSettings
from tftm.team import ALONE, Team
from tftm.text.documents import Documents, as_texts, n_texts, select

logger = logging.getLogger("tftm")

_USUAL_ALPHA_TOTAL, _USUAL_LABEL_PRIOR = 50.0, 10.0
_REFIT = Schedule(first_sample=10, n_samples=5, interval=2)


@dataclass(kw_only=True, eq=False, repr=False)
class LabeledLDA(LabeledSettings, SampledModel):
    """One topic for each label. The arguments are described in `tftm.settings`."""

    _SAVED: ClassVar[tuple[str, ...]] = (
        *SampledModel._SAVED, "label_form_", "label_counts_", "label_names_", "scorer_",
        "figures_", "errors_", "column_order_",
    )  # fmt: skip
    # label_form_: how `fit` was given labels, and so how `predict` returns them
    # column_order_: a label matrix's columns as places in classes_, if they were not sorted
    # label_counts_: training texts for each label; label_names_: the names that are shown
    # scorer_: what the scorer learned; figures_, errors_: the ranker's out-of-fold results
    # out_of_fold_: the ranker's `Ranked` for each labelled training text; not saved

    def fit(
        self,
        texts: Any,
        labels: Any = None,
        *,
        groups: Iterable[Any] | None = None,
        held_out: Any = None,
        terms: Sequence[str] | None = None,
        team: Team = ALONE,
    ) -> Self:
        """Learn from strings, token lists or a count matrix. Texts labelled None are left out.

        Texts that share one of `groups` stay in one fold. `held_out` texts give TensorBoard's
        held-out curve, and `terms` name a count matrix's columns.
        """
        self.check()
        if team.size > 1 and (self.scorer == "ranker" or type(self) is not LabeledLDA):
            raise UserError(
                "several workers can train LDA, or Labeled LDA with scorer cosine or posterior"
            )
        texts = as_texts(texts)
        targets = read_targets(labels, n_texts(texts))
        rows = targets.labelled
        used = {label for theirs in team.gather(list(targets.used())) for label in theirs}
        if not len(rows):
            raise UserError("no text has a label; for unlabelled texts use LDA (--method=lda)")
        if len(used) + any(team.gather([] in targets.lists)) < 2 and len(rows) > 1:
            raise UserError(
                f"training needs at least 2 different labels, but there are {len(used)}"
            )
        classes = sorted_labels(used.union(targets.columns))
        truth = targets.matrix(classes)
        group_numbers = scorers.number_groups(groups, len(targets.lists))[rows]
        labelled = texts if len(rows) == n_texts(texts) else select(texts, rows)

        with self._fitting(labelled, terms, team, truth, classes, group_numbers) as (
            run,
            documents,
        ):
            self.classes_, self.label_form_ = label_array(classes), targets.form
            self.column_order_ = [
                classes.index(label) for label in targets.columns if classes != targets.columns
            ]
            self.label_counts_ = team.sum(np.asarray(truth.sum(0), np.int64))
            self._set_names(list(map(str, classes)))
            self._learn(run, documents, truth, group_numbers, held_out)
        return self

    def predict(
        self,
        texts: Any,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Any] = (),
    ) -> Any:
        """Labels in the form that `fit` was given. Options as for `suggest`."""
        documents, excluded = self.encode(texts), self._label_numbers(exclude_labels)
        self._suggester.notice_unknown_words(documents)
        ranked = self._suggester.rank(
            documents, top_k=top_k, threshold=threshold, excluded=excluded
        )
        several = (top_k is not None and top_k > 1) or (threshold is not None and top_k is None)
        form = "lists" if self.label_form_ == "names" and several else self.label_form_
        answers = in_form(form, chosen_matrix(ranked, len(self.classes_)), self.classes_)
        return answers[:, self.column_order_] if self.column_order_ else answers

    def score(self, texts: Any, labels: Any) -> float:
        """R-precision (Eq. 8-9). True labels that the model never saw count as misses."""
        documents = self.encode(texts)
        targets, truth, _ = self.read_truth(labels, len(documents))
        return r_precision(truth, self.rank_for(documents[targets.labelled], truth).labels)

    def read_truth(self, labels: Any, size: int) -> tuple[Targets, sparse.csr_array, list[Any]]:
        """True labels as a 0/1 matrix of the labelled texts, and the labels of its columns: the
        model's, then any that it never saw."""
        known = self._fitted.classes_.tolist()
        targets = read_targets(labels, size, [known[at] for at in self.column_order_] or known)
        if not len(targets.labelled):
            raise UserError("no text has a label to compare with")
        names = known + sorted_labels(targets.used().difference(known))
        return targets, targets.matrix(names), names

    def rank_for(self, documents: Documents, truth: sparse.csr_array) -> Ranked:
        """A ranking deep enough to be measured against `truth`."""
        return self._suggester.rank(documents, int(np.diff(truth.indptr).max(initial=1)))

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Set the names under which labels, such as URIs, are shown. Other keys are ignored."""
        shown = zip(self._fitted.classes_.tolist(), self.label_names_, strict=True)
        self._set_names([str(names.get(label, name)) for label, name in shown])
        return self

    def _learn(
        self,
        run: Run,
        documents: Documents,
        truth: sparse.csr_array,
        groups: np.ndarray,
        held_out: Any,
    ) -> None:
        candidates = self._candidates(truth)
        priors = self._training_priors(run, truth, candidates)
        self.alpha_ = self._new_text_prior(None)

        def problem_of(rows: Any) -> Problem:
            own, allowed = documents[rows].counts(self.vocabulary_.n_topical), priors[rows]
            uniform = self.alpha is not None and np.all(priors.data == self.alpha)
            alpha = float(self.alpha or 0) if uniform else allowed.data
            weights = (
                self._cf_weights(own, truth[rows], run.team)
                if self.token_weighting == "cf"
                else None
            )
            return Problem(own, priors.shape[1], allowed, alpha, float(self.beta), weights)

        identifiable = self.topics_per_label == 1 and self.background_topics <= 1
        sizes, _ = self._sample(run, documents, problem_of, held_out, identifiable)

        def refit(rows: np.ndarray, name: str) -> TopicTerms:
            short = _REFIT if self.n_sweeps_ >= (_REFIT.sweeps or 0) else self.schedule()
            smaller = lay_out(problem_of(rows), like=sizes)
            return self._by_label(run.chain(name, smaller, short, readings=False).counts)

        scorers.fit_scorer(self, scorers.Training(run, documents, truth, groups, refit))

    def _candidates(self, truth: sparse.csr_array) -> sparse.csr_array:
        """0/1 [texts, topics]: each label's topics in turn, then the background topics."""
        own = sparse.kron(truth, np.ones((1, self.topics_per_label)), format="csr")
        background = sparse.csr_array(np.ones((truth.shape[0], self.background_topics)))
        return sparse.csr_array(sparse.hstack([own, background], format="csr")).sorted_indices()

    def _training_priors(
        self, run: Run, truth: sparse.csr_array, candidates: sparse.csr_array
    ) -> sparse.csr_array:
        """α_dc for each candidate."""
        priors, widths = candidates.astype(np.float64), np.diff(candidates.indptr)
        shared = (self.alpha_total or _USUAL_ALPHA_TOTAL) / np.repeat(widths, widths)
        priors.data[:] = self.alpha or shared
        return priors

    def _new_text_prior(self, training_alpha: Any) -> float:
        return (self.label_prior or _USUAL_LABEL_PRIOR) / len(self.topic_names_)

    def _cf_weights(
        self, counts: sparse.csr_array, truth: sparse.csr_array, team: Team
    ) -> np.ndarray:
        if team.size > 1:
            raise UserError("token_weighting='cf' is not supported with several workers")
        class_frequency = np.bincount((truth.T.tocsr() @ counts).indices, minlength=counts.shape[1])
        return (
            self.eta * np.log(truth.shape[1] / np.maximum(class_frequency, 1)) + self.gamma
        )  # Eq. 2

    def _by_label(self, counts: TopicTerms) -> TopicTerms:
        """Counts with each label's topics added together, and no background."""
        n_labels, each = len(self.classes_), self.settings_["topics_per_label"]
        if counts.n_topics == n_labels:
            return counts
        merging = sparse.kron(sparse.eye_array(n_labels), np.ones((each, 1)), format="csr")
        return TopicTerms.of_matrix(counts.matrix()[:, : n_labels * each] @ merging)

    def _cosine_scorer(self, by_label: TopicTerms) -> CosineScorer:
        return CosineScorer(by_label, self._phi_prime(by_label))

    def _set_names(self, names: list[str]) -> None:
        each, extra = self.settings_["topics_per_label"], self.settings_["background_topics"]
        self.label_names_ = names
        self.topic_names_ = [
            name if each == 1 else f"{name} #{part + 1}" for name in names for part in range(each)
        ] + [f"(background {number + 1})" for number in range(extra)]

    def _label_numbers(self, labels: Iterable[Any]) -> list[int]:
        names = self.classes_.tolist() + self.label_names_
        given = [labels] if isinstance(labels, str) else labels
        return [number_of(label, names, "label") % len(self.classes_) for label in given]

    def _weights_of(self, label: Any, term_weighting: str | None) -> Any:
        if label in self._fitted.topic_names_ and label not in self.label_names_:
            return super()._weights_of(label, term_weighting)
        weights = self._term_weights(self._by_label(self._counts), term_weighting)
        return weights[:, self._label_numbers([label])]

    @cached_property
    def _suggester(self) -> Suggester:
        scorer = scorers.build_scorer(self._fitted)
        return Suggester(scorer, self.vocabulary_, self.label_counts_ > 0)
