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
from tftm.inference.naming import carry_over_names
from tftm.inference.similarity import Index, ScoredRows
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
_METHODS_WITH_X = ("fit", "predict", "predict_proba", "decision_function", "transform", "score")
_METHODS_USING_CORES = (*_METHODS_WITH_X, "suggest", "perplexity", "encode")


class NotFittedError(UserError, exceptions.NotFittedError):
    """A method that needs a fitted model was called before `fit`."""


def estimator[Estimator: type](cls: Estimator) -> Estimator:
    """Add three conveniences to an estimator class.

    1. Its methods use no more cores than `n_jobs` allows.
    2. `fit(texts=..., labels=...)` means `fit(X=..., y=...)`, and likewise for `predict` etc.
    3. Its docstring ends with a list of its settings, for `help()`.

    Inherited methods are left alone, because their own class has wrapped them already.
    """
    for name in _METHODS_USING_CORES:
        if name in vars(cls):
            setattr(cls, name, _limit_cores(vars(cls)[name]))
    for name in _METHODS_WITH_X:
        if name in vars(cls):
            setattr(cls, name, _accept_aliases(vars(cls)[name]))
    settings = (
        f"{setting.name}, default={setting.default!r}\n    {setting.metadata['help']}"
        for setting in fields(cls)
    )
    cls.__doc__ = "\n".join([cleandoc(cls.__doc__ or ""), "\nParameters\n----------", *settings])
    return cls


def _limit_cores(method: Callable) -> Callable:
    @wraps(method)
    def call(self: ModelSettings, *args: object, **kwargs: object) -> object:
        with using_cores(self.checked_n_jobs()):
            return method(self, *args, **kwargs)

    return call


def _accept_aliases(method: Callable) -> Callable:
    @wraps(method)
    def call(*args: object, **kwargs: object) -> object:
        return method(*args, **{_ALIASES.get(key, key): value for key, value in kwargs.items()})

    return call


def _fitted_attribute(read: Callable[[FittedModel], object], description: str) -> Any:
    """Make a read-only property, such as `classes_`, that is read from the fitted model."""
    return property(lambda self: read(self.fitted_), doc=description)


@estimator
class TopicModel(HidesFittedAttributes, TransformerMixin, BaseEstimator, ModelSettings):
    """The base class of all estimators.

    `X` holds texts: strings, token lists or a count matrix. `y` holds their labels. Changing an
    argument takes effect at the next `fit`.
    """

    _fit: FitResult

    classes_: np.ndarray = _fitted_attribute(
        lambda model: model.labels.array, "The labels, or the topics' names."
    )
    topic_names_: list[str] = _fitted_attribute(
        lambda model: model.labels.topic_names, "Each topic's name."
    )
    terms_: np.ndarray = _fitted_attribute(
        lambda model: model.lexicon.topical_terms, "The word for each term."
    )
    components_: np.ndarray = _fitted_attribute(
        lambda model: model.topics.dense_phi(), "Φ, [topics, terms], computed at each access."
    )
    topic_term_counts_: sparse.csr_array = _fitted_attribute(
        lambda model: model.topics.counts.matrix().T.tocsr(),
        "Tokens counted as [topics, terms] (SN).",
    )
    perplexity_curve_: list[list[float]] = _fitted_attribute(
        lambda model: model.record.perplexity_curve, "(sweep, training perplexity) pairs."
    )
    n_sweeps_: int = _fitted_attribute(
        lambda model: model.record.n_sweeps, "The sweeps that were run."
    )
    log_likelihood_: float = _fitted_attribute(
        lambda model: model.record.log_likelihood, "The training log-likelihood per token."
    )
    schema_: Schema = _fitted_attribute(
        lambda model: Schema(**model.schema), "The file layout that `remember` kept."
    )

    @classmethod
    def of_fitted(cls, model: FittedModel) -> Self:
        """Wrap a fitted model in an estimator that has the same settings."""
        given: dict[str, Any] = (
            {} if model.given_encoder is None else {"encoder": model.given_encoder}
        )
        instance = cls(**model.settings | given)
        instance._fit = FitResult(model)
        return instance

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
        texts: object,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Label] = (),
        depth: int | None = None,
        explain: bool = False,
        n_words: int = 10,
    ) -> list[Suggestion]:
        """Return a `Suggestion` for each text: its labels, a ranking, and why any is blank.

        `top_k` (a number of labels) and `threshold` (a lowest score) replace the learned choice of
        how many labels to give. `exclude_labels` are never suggested. `depth` is the length of the
        ranking. With `explain`, each label comes with up to `n_words` words that support it.
        """
        return self.fitted_.suggest(
            as_texts(texts), depth or top_k or DEFAULT_DEPTH, n_words if explain else None,
            top_k=top_k, threshold=threshold, exclude_labels=exclude_labels,
        )  # fmt: skip

    def explain(self, text: object, **options: Any) -> list[Explanation]:
        """Return the words behind each label suggested for one text. Options are `suggest`'s."""
        texts = text if getattr(text, "ndim", 1) == 2 else [text]
        return self.suggest(texts, explain=True, **options)[0].explanations or []

    def decision_function(self, X: object) -> np.ndarray:
        """Return [texts, labels] scores, in the order of `classes_`.

        For binary classification, return one score for each text, positive for the second class.
        """
        if self.fitted_.labels.form == "names" and len(self.fitted_.labels) == 2:
            return np.diff(self.predict_proba(X))[:, 0]
        return self.fitted_.scores(self.fitted_.read(as_texts(X)))

    def predict_proba(self, X: object) -> np.ndarray:
        """Return [texts, labels] probabilities, in the order of `classes_`.

        Rows sum to 1 if the model was fitted with a single label for each text.
        """
        self.fitted_.warn_if_zero_shot()
        probabilities = self.fitted_.scores(self.fitted_.read(as_texts(X)), probabilities=True)
        if self.fitted_.labels.form != "names":
            return probabilities
        # What is missing is shared evenly: scaling it up would make a poor best label look sure.
        total = probabilities.sum(1, np.float64, keepdims=True)
        return (probabilities + np.maximum(1 - total, 0) / probabilities.shape[1]) / np.maximum(
            total, 1
        )

    def transform(self, X: object) -> np.ndarray:
        """Return each text's topic proportions, [texts, topics]. Rows sum to 1."""
        return self.fitted_.topics.proportions(self.fitted_.read(as_texts(X)))

    def perplexity(self, texts: object) -> float:
        """Return held-out perplexity, for which lower is better.

        Topic proportions are inferred from every second known word, and the others are scored.
        """
        return self.fitted_.perplexity(self.encode(texts))

    def encode(self, texts: object) -> Documents:
        """Return texts as term ids. Ids below `len(terms_)` index `terms_`, and -1 is unknown."""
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
        """Return (word or phrase, weight) pairs for a label or topic, heaviest first.

        A topic is given by name or number. Terms in fewer than `min_documents` training texts are
        hidden, as they may be private. `term_weighting="none"` gives Φ, which has no phrases.
        """
        table = self.fitted_.top_terms(top_k, term_weighting, min_documents, label, phrases)
        return table.of_topic(0, self.fitted_.lexicon.terms_and_phrases, top_k)

    def similar(self, query: object, texts: object, top_k: int = 10) -> ScoredRows:
        """Return (row number, score) for the `texts` most like `query`, a text or a row number."""
        return self.index(texts).similar(query, top_k)

    def typical(self, label: Label, texts: object, top_k: int = 10) -> ScoredRows:
        """Return (row number, score) for the `texts` most typical of a label or topic."""
        return self.index(texts).typical(label, top_k)

    def index(self, texts: object) -> Index:
        """Read `texts` once, and return an index with fast `similar` and `typical` methods."""
        return Index(self.fitted_, as_texts(texts))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the names of `transform`'s columns, which are the topics' names."""
        return np.array(self.topic_names_, object)

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Set the names under which labels are shown, or rename topics, by name or number."""
        return self._update_model(labels=self.fitted_.labels.renamed(names))

    def use_vocabulary(self, names: Mapping[Any, str]) -> Self:
        """Show labels under a vocabulary's names, which two labels may share."""
        labels = self.fitted_.labels
        if not labels.supervised:
            return self
        if not isinstance(names, Vocabulary):
            return self._update_model(labels=labels.named(names))
        languages = [labels.language or "", *self.fitted_.lexicon.languages]
        return self._update_model(labels=labels.described_by(names.for_texts(languages)))

    def remember(self, corpus: Corpus) -> Self:
        """Keep a corpus's names for labels, and its columns, by which later files are read."""
        if not self.fitted_.labels.vocabulary:
            self.use_vocabulary(corpus.vocabulary)
        listed = self.fitted_.labels.vocabulary.given_names
        names = corpus.label_names.items()
        self.use_vocabulary({label: name for label, name in names if label not in listed})
        return self._update_model(schema=asdict(corpus.schema))

    def keep_names(self, earlier: TopicModel) -> Self:
        """Take over the names of an earlier model's labels, or of topics that are found again."""
        return self._update_model(labels=carry_over_names(self.fitted_, earlier.fitted_))

    def _update_model(self, **changes: Any) -> Self:
        model = replace(self.fitted_, **changes)
        self._fit = self._fit._replace(model=model)
        return self

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write one file, atomically. Without `overwrite`, it replaces nothing but a model."""
        check_output(path, overwrite=overwrite, is_earlier_output=is_model)
        write_model(path, self.fitted_)

    def export(self, folder: PathLike, overwrite: bool = False) -> str:
        """Write a TensorFlow SavedModel, and return a sentence that describes its input."""
        return export(self.fitted_, folder, overwrite)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags
