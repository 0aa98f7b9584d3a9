"""What every estimator offers: scikit-learn's interface over one `FittedModel`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, fields, replace
from functools import wraps
from inspect import cleandoc
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import exceptions
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from tftm.data.documents import Documents
from tftm.data.label_space import Label
from tftm.data.rankings import DEFAULT_DEPTH, Explanation, Suggestion
from tftm.data.texts import as_texts
from tftm.data.vocabulary import Vocabulary
from tftm.errors import UserError
from tftm.inference.fitted_model import FittedModel
from tftm.inference.naming import with_names_of
from tftm.inference.similarity import Found, Index
from tftm.io.dataset import Corpus
from tftm.io.model_file import is_model, write_model
from tftm.io.options import Schema
from tftm.io.saved_model import export
from tftm.runtime.files import PathLike, check_output
from tftm.runtime.threads import using_cores
from tftm.runtime.unpublished import HidesFittedAttributes
from tftm.settings.arguments import PUBLIC_TERM_DOCUMENTS, ModelSettings
from tftm.training.shared_steps import FitResult

_ALIASES = {"texts": "X", "labels": "y"}
_TAKING_X = ("fit", "predict", "predict_proba", "decision_function", "transform", "score")
_WORKING = (*_TAKING_X, "suggest", "perplexity", "encode")


class NotFittedError(UserError, exceptions.NotFittedError):
    pass


def estimator[Estimator: type](cls: Estimator) -> Estimator:
    """Lists the settings in the docstring, lets `texts=` and `labels=` stand for X and y, and
    keeps the work within `n_jobs`."""

    def within_n_jobs(method: Callable) -> Callable:
        @wraps(method)
        def call(self: ModelSettings, *given: Any, **named: Any) -> Any:
            with using_cores(self.checked_n_jobs()):
                return method(self, *given, **named)

        return call

    def with_aliases(method: Callable) -> Callable:
        @wraps(method)
        def call(*given: Any, **named: Any) -> Any:
            return method(*given, **{_ALIASES.get(key, key): each for key, each in named.items()})

        return call

    for name in filter(vars(cls).__contains__, _WORKING):
        setattr(cls, name, within_n_jobs(vars(cls)[name]))
    for name in filter(vars(cls).__contains__, _TAKING_X):
        setattr(cls, name, with_aliases(vars(cls)[name]))
    settings = (
        f"{each.name}, default={each.default!r}\n    {each.metadata['help']}"
        for each in fields(cls)
    )
    cls.__doc__ = "\n".join([cleandoc(cls.__doc__ or ""), "\nParameters\n----------", *settings])
    return cls


def _learned(read: Callable[[FittedModel], Any], description: str) -> Any:
    return property(lambda self: read(self.fitted_), doc=description)


@estimator
class TopicModel(HidesFittedAttributes, TransformerMixin, BaseEstimator, ModelSettings):
    """X holds texts, and y their labels. Changing an argument takes effect at the next `fit`."""

    _fit: FitResult

    classes_: np.ndarray = _learned(lambda model: model.labels.array, "Labels, or topics' names.")
    topic_names_: list[str] = _learned(lambda model: model.labels.topic_names, "The topics.")
    terms_: np.ndarray = _learned(lambda model: model.lexicon.topical_terms, "Terms, as words.")
    components_: np.ndarray = _learned(lambda model: model.topics.dense_phi(), "Φ, built anew.")
    topic_term_counts_: sparse.csr_array = _learned(
        lambda model: model.topics.counts.matrix().T.tocsr(), "The paper's SN, [topics, terms]."
    )
    perplexity_curve_: list[list[float]] = _learned(
        lambda model: model.record.perplexity_curve, "(sweep, training perplexity) pairs."
    )
    n_sweeps_: int = _learned(lambda model: model.record.n_sweeps, "The sweeps that were run.")
    log_likelihood_: float = _learned(lambda model: model.record.log_likelihood, "A token's.")
    schema_: Schema = _learned(lambda model: Schema(**model.schema), "What `remember` kept.")

    @classmethod
    def of_fitted(cls, model: FittedModel) -> Self:
        given: dict[str, Any] = (
            {} if model.given_encoder is None else {"encoder": model.given_encoder}
        )
        own = cls(**model.settings | given)
        own._fit = FitResult(model)
        return own

    @property
    def fitted_(self) -> FittedModel:
        """Everything that `fit` learned, as one value."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self._fit.model

    @property
    def sweep_seconds_(self) -> float:
        """The time that `fit` spent in sweeps alone. It is not saved."""
        return self._fit.sweep_seconds

    def suggest(
        self,
        texts: Any,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
        depth: int | None = None,
        explain: bool = False,
        n_words: int = 10,
    ) -> list[Suggestion]:
        """For each text: its labels, a ranking `depth` deep, and the reason for any blank.

        `top_k` and `threshold` replace the learned choice of how many labels to give.
        """
        return self.fitted_.suggest(
            as_texts(texts), depth or top_k or DEFAULT_DEPTH, n_words if explain else None,
            top_k=top_k, threshold=threshold, exclude_labels=exclude_labels,
        )  # fmt: skip

    def explain(self, text: Any, **options: Any) -> list[Explanation]:
        """For each label suggested for one text, the words behind it. Options as for `suggest`."""
        one = text if getattr(text, "ndim", 1) == 2 else [text]
        return self.suggest(one, explain=True, **options)[0].explanations or []

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores, [texts, labels], in the order of `classes_`. If each text has one label of two,
        a vector that is positive where the second leads."""
        if self.fitted_.labels.form == "names" and len(self.fitted_.labels) == 2:
            return np.diff(self.predict_proba(X))[:, 0]
        return self.fitted_.scores(self.fitted_.read(as_texts(X)))

    def predict_proba(self, X: Any) -> np.ndarray:
        """[texts, labels], in the order of `classes_`. Rows sum to 1 if each text has one label."""
        self.fitted_.warn_if_zero_shot()
        chances = self.fitted_.scores(self.fitted_.read(as_texts(X)), probabilities=True)
        if self.fitted_.labels.form != "names":
            return chances
        # What is missing is shared evenly: scaling it up would make a poor best label look sure.
        total = chances.sum(1, np.float64, keepdims=True)
        return (chances + np.maximum(1 - total, 0) / chances.shape[1]) / np.maximum(total, 1)

    def transform(self, X: Any) -> np.ndarray:
        """Topic proportions, [texts, topics]. Rows sum to 1."""
        return self.fitted_.topics.proportions(self.fitted_.read(as_texts(X)))

    def perplexity(self, texts: Any) -> float:
        """Held-out perplexity: infer θ from every second known word, and score the others."""
        return self.fitted_.perplexity(self.encode(texts))

    def encode(self, texts: Any) -> Documents:
        """Texts as term ids. Those below `len(terms_)` are places in it, and -1 is unknown."""
        return self.fitted_.lexicon.encode(as_texts(texts))

    def top_terms(
        self,
        label: Label,
        top_k: int = 10,
        *,
        term_weighting: str | None = None,
        min_documents: int = PUBLIC_TERM_DOCUMENTS,
        phrases: bool = True,
    ) -> list[tuple[str, float]]:
        """(word or phrase, weight) for a label, or for a topic by name or number, heaviest first.

        `term_weighting="none"` gives Φ, which has no phrases.
        """
        table = self.fitted_.top_terms(top_k, term_weighting, min_documents, label, phrases)
        return table.of_topic(0, self.fitted_.lexicon.terms_and_phrases, top_k)

    def similar(self, query: Any, texts: Any, top_k: int = 10) -> Found:
        """(row number, score) for the `texts` most like `query`: a text, or a row number."""
        return self.index(texts).similar(query, top_k)

    def typical(self, label: Label, texts: Any, top_k: int = 10) -> Found:
        """(row number, score) for the `texts` that are most typical of a label or topic."""
        return self.index(texts).typical(label, top_k)

    def index(self, texts: Any) -> Index:
        """Reads `texts` once, for many calls of its own `similar` and `typical`."""
        return Index(self.fitted_, as_texts(texts))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns."""
        return np.array(self.topic_names_, object)

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Set the names under which labels are shown, or rename topics, by name or number."""
        return self._with(labels=self.fitted_.labels.renamed(names))

    def use_vocabulary(self, names: Mapping[Any, str]) -> Self:
        """Show labels under a vocabulary's names, which two labels may share."""
        labels = self.fitted_.labels
        if not labels.supervised:
            return self
        if not isinstance(names, Vocabulary):
            return self._with(labels=labels.named(names))
        languages = [labels.language or "", *self.fitted_.lexicon.languages]
        return self._with(labels=labels.described_by(names.for_texts(languages)))

    def remember(self, corpus: Corpus) -> Self:
        """Keep a corpus's names for labels, and its columns, by which later files are read."""
        if not self.fitted_.labels.vocabulary:
            self.use_vocabulary(corpus.vocabulary)
        listed = self.fitted_.labels.vocabulary.given_names
        names = corpus.label_names.items()
        self.use_vocabulary({label: name for label, name in names if label not in listed})
        return self._with(schema=asdict(corpus.schema))

    def keep_names(self, earlier: TopicModel) -> Self:
        """Take over the names of an earlier model's labels, or of topics that are found again."""
        return self._with(labels=with_names_of(self.fitted_, earlier.fitted_))

    def _with(self, **changes: Any) -> Self:
        model = replace(self.fitted_, **changes)
        self._fit = self._fit._replace(model=model)
        return self

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one file, atomically. Without `overwrite`, it replaces nothing but a model."""
        check_output(path, overwrite=overwrite, is_earlier_output=is_model)
        write_model(path, self.fitted_)

    def export(self, folder: PathLike, overwrite: bool = False) -> str:
        """Write the scoring graph as a SavedModel. Returns what its signature takes."""
        return export(self.fitted_, folder, overwrite)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
