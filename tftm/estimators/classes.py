"""The public estimators. Each is its settings, a function that fits, and `TopicModel`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from tftm.data.label_space import Label
from tftm.data.targets import in_form, read_truth
from tftm.data.texts import as_texts
from tftm.errors import UserError
from tftm.estimators.base import TopicModel, estimator
from tftm.inference.term_assignment import AssignedTerm, assign_terms
from tftm.io.model_file import read_model
from tftm.metrics.label_metrics import LabelMetrics, r_precision
from tftm.runtime.files import PathLike
from tftm.runtime.workers import SINGLE_WORKER, WorkerGroup
from tftm.settings.arguments import CFSSettings, DependencySettings, LabeledSettings, LDASettings
from tftm.topics.cfs_lda import find_anchors
from tftm.training.label_inputs import read_training_inputs
from tftm.training.shared_steps import FitOptions
from tftm.training.supervised import fit_supervised
from tftm.training.unsupervised import fit_cfs, fit_lda


@estimator
class LabeledLDA(ClassifierMixin, LabeledSettings, TopicModel):
    """Labeled LDA: a topic for each label, and by default a learned ranker to suggest labels."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        vocabulary: Any = None,
        groups: Iterable[Any] | None = None,
        held_out: Any = None,
        terms: Sequence[str] | None = None,
        team: WorkerGroup = SINGLE_WORKER,
    ) -> Self:
        """Learn from strings, token lists or a count matrix. A text's label may be None, for one
        that is not labelled yet; with a vocabulary, all may be.

        `vocabulary` is a file's path, a list of labels, {label: [names, keywords or descriptions]},
        or what `read_vocabulary` returned. Its labels join those of `y`, in which a name or a
        notation stands for its label; of a label matrix, it only describes the columns.

        Texts that share one of `groups` stay in one fold. `held_out` texts give TensorBoard's
        held-out curve, and `terms` name a count matrix's columns.
        """
        self.check(team.size)
        texts, supervision = read_training_inputs(self, as_texts(X), y, vocabulary, groups, team)
        options = FitOptions(held_out=held_out, terms=terms, workers=team)
        self._fit = fit_supervised(self, texts, supervision, options)._replace(out_of_fold=None)
        return self

    def predict(
        self,
        X: Any,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
    ) -> Any:
        """Labels in the form that `fit` was given. Options as for `suggest`."""
        model, documents = self.fitted_, self.fitted_.read(as_texts(X))
        model.lexicon.warn_of_unknown_words(documents)
        form = model.labels.form
        if form == "names" and top_k is None and threshold is None:
            top_k = 1  # as scikit-learn expects, also of a text that `suggest` leaves blank
        ranked = model.rank(documents, 1, top_k, threshold, exclude_labels)
        several = (top_k is not None and top_k > 1) or (threshold is not None and top_k is None)
        form = "lists" if form == "names" and several else form
        answers = in_form(form, ranked.chosen(len(model.labels)), self.classes_)
        # scikit-learn's ensembles number the labels from 0, and cannot take -1 for no answer.
        numbered = form == "names" and model.labels.labels == list(range(len(model.labels)))
        if numbered and threshold is None and (blank := answers < 0).any():
            allowed = ~np.isin(self.classes_, model.labels.numbers_of(exclude_labels))
            answers[blank] = (model.scores(documents[blank], probabilities=True) * allowed).argmax(
                1
            )
        return answers

    def score(self, X: Any, y: Any) -> float:
        """R-precision (Eq. 8-9). True labels that the model never saw count as misses."""
        documents = self.fitted_.read(as_texts(X))
        rows, truth, _ = read_truth(y, len(documents), self.fitted_.labels)
        return r_precision(truth, self.fitted_.rank_for(documents[rows], truth).labels)

    @property
    def figures_(self) -> LabelMetrics | None:
        """The ranker's out-of-fold figures, overall and by label."""
        return self.fitted_.record.metrics

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@estimator
class DependencyLDA(DependencySettings, LabeledLDA):
    """Dependency-LDA and Prior-LDA (Rubin et al. 2012): Labeled LDA with topics over labels."""


@estimator
class LDA(LDASettings, TopicModel):
    """Latent Dirichlet allocation, for texts without labels."""

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        held_out: Any = None,
        terms: Sequence[str] | None = None,
        team: WorkerGroup = SINGLE_WORKER,
    ) -> Self:
        """`y` is ignored. The other arguments are as for `LabeledLDA.fit`."""
        options = FitOptions(held_out=held_out, terms=terms, workers=team)
        fit_topics: Callable = fit_cfs if isinstance(self, CFSSettings) else fit_lda
        self._fit = fit_topics(self, X, options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The name of each text's main topic, or "" if it has no known word."""
        ranked = self.fitted_.rank(self.fitted_.read(as_texts(X)), top_k=1)
        return in_form("names", ranked.chosen(len(self.classes_)), self.classes_)

    def score(self, X: Any, y: Any = None) -> float:
        """Held-out log-likelihood a token."""
        return -float(np.log(self.perplexity(X)))

    @property
    def search_curve_(self) -> list[list[float]]:
        """(topics, held-out perplexity or CFS-LDA's `criterion`) for each number that was tried."""
        return self.fitted_.record.search_curve


@estimator
class CFSLDA(CFSSettings, LDA):
    """Contextual feature selection LDA: LDA over nouns, with a list of terms for each topic."""

    def assign_terms(self, texts: Any) -> list[list[AssignedTerm]]:
        """For each text, its known terms in order, each with a topic.

        A term on several lists goes to the topic that it and the terms on either side score
        highest. Words that are not terms, such as stop words, are stepped over.
        """
        return assign_terms(self.fitted_, as_texts(texts))

    @property
    def anchors_(self) -> np.ndarray:
        """Each topic's most probable term, as a place in `terms_`; -1 for an empty topic."""
        return find_anchors(self.topic_term_counts_)

    @property
    def correlations_(self) -> sparse.csr_array:
        """The lists, [topics, terms], as Pearson's r with the anchor."""
        return self.fitted_.topics.term_lists


# A model file names its estimator by one of these keys.
ESTIMATORS: dict[str, type[LabeledLDA | LDA]] = {
    "LabeledLDA": LabeledLDA,
    "DependencyLDA": DependencyLDA,
    "LDA": LDA,
    "CFSLDA": CFSLDA,
}


def load(path: PathLike, encoder: Any = None) -> LabeledLDA | LDA:
    """The model that `save` wrote, in this or any earlier release.

    `encoder` is needed only if the model's own was an object, or a folder that has moved.
    """
    model = read_model(path)
    if encoder is not None and not model.encoder_identity:
        raise UserError(f"{path} was trained without an encoder, so it cannot use one")
    return ESTIMATORS[model.kind].of_fitted(replace(model, given_encoder=encoder))
