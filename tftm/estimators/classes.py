"""The public estimators. Each combines a class of settings, a fit function and `TopicModel`."""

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
from tftm.text.encoder.encoder import EncoderArgument
from tftm.topics.cfs_lda import find_anchors
from tftm.training.label_inputs import read_training_inputs
from tftm.training.shared_steps import FitOptions
from tftm.training.supervised import fit_supervised
from tftm.training.unsupervised import fit_cfs, fit_lda


@estimator
class LabeledLDA(ClassifierMixin, LabeledSettings, TopicModel):
    """Labeled LDA: a text classifier with a topic for each label.

    A text may have one label or several. By default, a learned ranker suggests the labels.
    """

    def fit(
        self,
        X: object,
        y: object = None,
        *,
        vocabulary: object = None,
        groups: Iterable[object] | None = None,
        held_out: object = None,
        terms: Sequence[str] | None = None,
        team: WorkerGroup = SINGLE_WORKER,
    ) -> Self:
        """Learn from texts `X` and their labels `y`, and return the estimator.

        `X` holds strings, token lists or a count matrix. `y` holds a label or a list of labels for
        each text, or is a 0/1 matrix. None marks a text that is not labelled yet, and [] one to
        which no label applies. With a vocabulary, all texts may be unlabelled.

        `vocabulary` is a file's path, a list of labels, {label: [names, keywords or descriptions]},
        or what `read_vocabulary` returned. Its labels are added to those of `y`, where a name or a
        notation may stand for its label. If `y` is a matrix, it only describes the columns.

        Texts with the same value in `groups` stay in one fold. `held_out` texts give TensorBoard's
        held-out curve. `terms` names a count matrix's columns. `team` is the group of workers that
        share a distributed fit.
        """
        self.check(team.size)
        texts, supervision = read_training_inputs(self, as_texts(X), y, vocabulary, groups, team)
        options = FitOptions(held_out=held_out, terms=terms, workers=team)
        self._fit = fit_supervised(self, texts, supervision, options)._replace(out_of_fold=None)
        return self

    def predict(
        self,
        X: object,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
    ) -> Any:
        """Return each text's labels, in the form that `y` had in `fit`. Options are `suggest`'s.

        If `y` had one label for each text, so does the answer, even where `suggest` would abstain.
        Only a text with no known word then gets "" or -1. Labels numbered from 0 get the best
        guess even there, since scikit-learn's ensembles cannot take -1.
        """
        model, documents = self.fitted_, self.fitted_.read(as_texts(X))
        excluded = model.labels.numbers_of(exclude_labels)  # An iterator can be read only once.
        exclude_labels = [model.labels.labels[number] for number in excluded]
        model.lexicon.warn_of_unknown_words(documents)
        form = model.labels.form
        if form == "names" and top_k is None and threshold is None:
            top_k = 1  # scikit-learn expects a label even where `suggest` would give none.
        ranked = model.rank(documents, 1, top_k, threshold, exclude_labels)
        wants_several = (top_k is not None and top_k > 1) or (
            threshold is not None and top_k is None
        )
        form = "lists" if form == "names" and wants_several else form
        answers = in_form(form, ranked.chosen(len(model.labels)), self.classes_)
        are_numbered = form == "names" and model.labels.labels == list(range(len(model.labels)))
        is_allowed = ~np.isin(np.arange(len(model.labels)), excluded)
        if are_numbered and threshold is None and is_allowed.any() and (blank := answers < 0).any():
            probabilities = model.scores(documents[blank], probabilities=True)
            answers[blank] = np.where(is_allowed, probabilities, -1).argmax(1)
        return answers

    def score(self, X: object, y: object) -> float:
        """Return R-precision (Eq. 8-9): the precision of a text's top R labels, if R are true.

        True labels that the model never saw count as misses.
        """
        documents = self.fitted_.read(as_texts(X))
        rows, truth, _ = read_truth(y, len(documents), self.fitted_.labels)
        return r_precision(truth, self.fitted_.rank_for(documents[rows], truth).labels)

    @property
    def figures_(self) -> LabelMetrics | None:
        """The ranker's out-of-fold metrics, overall and by label, or None if there are none."""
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
        X: object,
        y: object = None,
        *,
        held_out: object = None,
        terms: Sequence[str] | None = None,
        team: WorkerGroup = SINGLE_WORKER,
    ) -> Self:
        """Find topics in the texts `X`. `y` is ignored, and the rest is as in `LabeledLDA.fit`."""
        options = FitOptions(held_out=held_out, terms=terms, workers=team)
        fit_topics: Callable = fit_cfs if isinstance(self, CFSSettings) else fit_lda
        self._fit = fit_topics(self, X, options)
        return self

    def predict(self, X: object) -> np.ndarray:
        """Return the name of each text's main topic, or "" if the text has no known word."""
        ranked = self.fitted_.rank(self.fitted_.read(as_texts(X)), top_k=1)
        return in_form("names", ranked.chosen(len(self.classes_)), self.classes_)

    def score(self, X: object, y: object = None) -> float:
        """Return the held-out log-likelihood per token, for which higher is better."""
        return -float(np.log(self.perplexity(X)))

    @property
    def search_curve_(self) -> list[list[float]]:
        """(topics, held-out perplexity or CFS-LDA's `criterion`) for each number that was tried."""
        return self.fitted_.record.search_curve


@estimator
class CFSLDA(CFSSettings, LDA):
    """Contextual feature selection LDA: LDA over nouns, with a list of terms for each topic."""

    def assign_terms(self, texts: object) -> list[list[AssignedTerm]]:
        """Return each text's known terms in order, each with a topic.

        A term that several topics list goes to the topic under which it and its two neighbours
        score highest. Words that are not terms, such as stop words, are skipped.
        """
        return assign_terms(self.fitted_, as_texts(texts))

    @property
    def anchors_(self) -> np.ndarray:
        """Each topic's most probable term, as an index into `terms_`; -1 for an empty topic."""
        return find_anchors(self.topic_term_counts_)

    @property
    def correlations_(self) -> sparse.csr_array:
        """The topics' term lists, [topics, terms], as Pearson's r with the topic's anchor."""
        return self.fitted_.topics.term_lists


# A model file names its estimator by one of these keys.
ESTIMATORS: dict[str, type[LabeledLDA | LDA]] = {
    "LabeledLDA": LabeledLDA,
    "DependencyLDA": DependencyLDA,
    "LDA": LDA,
    "CFSLDA": CFSLDA,
}


def load(path: PathLike, encoder: EncoderArgument | None = None) -> LabeledLDA | LDA:
    """Load a model that `save` wrote, in this or any earlier release.

    Pass `encoder` only if the model was trained with an encoder object, or with a folder that has
    since moved.
    """
    model = read_model(path)
    if encoder is not None and not model.encoder_identity:
        raise UserError(f"{path} was trained without an encoder, so it cannot use one")
    return ESTIMATORS[model.kind].of_fitted(replace(model, given_encoder=encoder))
