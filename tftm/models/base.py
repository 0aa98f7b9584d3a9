"""What every fitted model offers, whichever way its topics were learned."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import exceptions
from sklearn.base import BaseEstimator, TransformerMixin

import tftm
from tftm.corpus.labels import spelling_key
from tftm.errors import UserError
from tftm.files import PathLike
from tftm.models.suggestions import USUAL_DEPTH, Explanation, Suggester, Suggestion
from tftm.models.top_terms import TopTerms
from tftm.sampling.problem import TopicTerms
from tftm.scoring.inference import Inference
from tftm.scoring.scorer import graph_of, in_batches
from tftm.scoring.weighting import TopicMatrix, phi, phi_prime
from tftm.settings import PUBLIC_TERM_DOCUMENTS, RUN_SETTINGS, TERM_WEIGHTINGS, ModelSettings
from tftm.storage import write_model
from tftm.text.documents import Documents, as_texts
from tftm.text.vocabulary import Vocabulary

_STORED_TERMS, _STORED_TERMS_IN_ALL = 100, 600_000


class NotFittedError(UserError, exceptions.NotFittedError):
    pass


class TopicModel(TransformerMixin, BaseEstimator, ModelSettings):
    """Learned values end in `_`. Changing an argument takes effect at the next `fit`."""

    _SAVED: ClassVar[tuple[str, ...]] = (
        "settings_", "classes_", "topic_names_", "topic_term_counts_", "topic_frequency_",
        "alpha_", "beta_", "perplexity_curve_", "n_sweeps_", "n_documents_", "fingerprints_",
        "log_likelihood_",
    )  # fmt: skip

    settings_: dict[str, Any]  # the arguments as they were at `fit`, with the seed settled
    vocabulary_: Vocabulary
    classes_: np.ndarray  # the labels, sorted; for an unsupervised model, its topics' names
    topic_names_: list[str]
    topic_term_counts_: Any  # SN, a sparse [topics, terms] matrix
    topic_frequency_: np.ndarray  # C_v
    alpha_: Any  # a new text's prior for one topic, or for each
    beta_: float
    perplexity_curve_: list[list[float]]  # (sweep, training perplexity)
    log_likelihood_: float  # log p(w, z) a token, at the last sweep
    n_sweeps_: int
    sweep_seconds_: float  # spent in sweeps alone; not saved
    n_documents_: int
    fingerprints_: np.ndarray  # 32-bit hashes, which tell training texts from new ones

    def suggest(
        self,
        texts: Any,
        *,
        top_k: int | None = None,
        threshold: float | None = None,
        exclude_labels: Iterable[Any] = (),
        depth: int | None = None,
        explain: bool = False,
        n_words: int = 10,
    ) -> list[Suggestion]:
        """For each text: its labels, a ranking `depth` deep, and the reason for any blank.

        `top_k` and `threshold` replace the learned choice of how many labels to give.
        """
        return self._suggester.suggest(
            as_texts(texts), self.classes_.tolist(), depth or top_k or USUAL_DEPTH,
            n_words if explain else None,
            top_k=top_k, threshold=threshold, excluded=self._label_numbers(exclude_labels),
        )  # fmt: skip

    def explain(self, text: Any, **options: Any) -> list[Explanation]:
        """For each label suggested for one text, the words behind it. Options as for `suggest`."""
        one = text if getattr(text, "ndim", 1) == 2 else [text]
        return self.suggest(one, explain=True, **options)[0].explanations or []

    def decision_function(self, texts: Any) -> np.ndarray:
        """Scores, [texts, labels], with columns in the order of `classes_`."""
        return self._suggester.scores(self.encode(texts))

    def predict_proba(self, texts: Any) -> np.ndarray:
        """A probability for each label, [texts, labels]. Rows need not sum to 1."""
        return self._suggester.scores(self.encode(texts), probabilities=True)

    def transform(self, texts: Any) -> np.ndarray:
        """Topic proportions, [texts, topics]. Rows sum to 1."""
        documents, size = self.encode(texts), len(self.topic_names_)
        proportions = in_batches(
            lambda batch, _: self._proportions(batch), documents, size, 4 * size
        )
        return proportions / proportions.sum(1, np.float64, keepdims=True)

    def perplexity(self, texts: Any) -> float:
        """Held-out perplexity: infer θ from every second known word, and score the others."""
        value = completion_perplexity(self._completion, self.encode(texts), len(self.topic_names_))
        if np.isnan(value):
            raise UserError("perplexity needs a text with at least two words that the model knows")
        return value

    def encode(self, texts: Any) -> Documents:
        """Texts as ids into `vocabulary_.terms`."""
        return self._fitted.vocabulary_.encode(as_texts(texts))

    def top_terms(
        self,
        label: Any,
        top_k: int = 10,
        *,
        term_weighting: str | None = None,
        min_documents: int = PUBLIC_TERM_DOCUMENTS,
    ) -> list[tuple[str, float]]:
        """(word, weight) for a label, or for a topic by name or number, heaviest first."""
        weights = self._weights_of(label, term_weighting)
        shown = self.vocabulary_.document_counts >= min_documents
        return TopTerms.of(weights, shown, top_k).of_topic(0, self.vocabulary_.terms, top_k)

    def top_term_table(
        self,
        top_k: int = 10,
        *,
        term_weighting: str | None = None,
        min_documents: int = PUBLIC_TERM_DOCUMENTS,
    ) -> TopTerms:
        """Every topic's top terms at once, as ids into `terms_`."""
        weights = self._term_weights(self._counts, term_weighting)
        return TopTerms.of(weights, self.vocabulary_.document_counts >= min_documents, top_k)

    @property
    def terms_(self) -> np.ndarray:
        vocabulary = self._fitted.vocabulary_
        return np.array(vocabulary.terms[: vocabulary.n_topical], object)

    @property
    def components_(self) -> np.ndarray:
        """Dense Φ, [topics, terms], with columns in the order of `terms_`. Built on request."""
        counts = self._counts
        matrix = phi(counts, self.beta_)
        dense = np.repeat(matrix.base.numpy().astype(np.float64)[:, None], counts.n_terms, 1)
        dense[counts.topic.numpy(), counts.term.numpy()] = matrix.value.numpy()
        return dense

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of `transform`'s columns."""
        return np.array(self._fitted.topic_names_, object)

    def rename(self, names: Mapping[Any, str]) -> Self:
        """Set the names under which labels or topics are shown."""
        raise NotImplementedError

    def save(self, path: PathLike) -> None:
        """Write one file, atomically. `tftm.load` reads it."""
        n_topics = len(self._fitted.topic_names_)
        top_k = min(_STORED_TERMS, max(_STORED_TERMS_IN_ALL // n_topics, 20))
        table = self.top_term_table(top_k)
        used = np.unique(table.terms[table.terms >= 0])
        summary = {
            "model": next(
                kind.__name__ for kind in type(self).__mro__ if kind.__name__ in tftm.__all__
            ),
            "written_by": tftm.__version__,
            "topic_names": self.topic_names_,
            "top_k": top_k,
            "words": self.terms_[used].tolist(),
            "terms": np.where(table.terms < 0, -1, np.searchsorted(used, table.terms)).astype(
                np.int32
            ),
            "weights": table.weights,
        }
        state = {name: getattr(self, name) for name in self._SAVED}
        state |= {
            "classes_": self.classes_.tolist(),
            "vocabulary_": self.vocabulary_.__getstate__(),
        }
        write_model(path, summary, state)

    def export(self, folder: PathLike) -> str:
        """Write the scoring graph as a SavedModel. Returns what its signature takes."""
        from tftm.export import export

        return export(self._fitted, folder)

    @classmethod
    def _of_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state["settings_"])
        for name in cls._SAVED:
            setattr(model, name, state[name])
        model.classes_ = label_array(state["classes_"])
        model.vocabulary_ = Vocabulary(**state["vocabulary_"])
        return model

    def __getstate__(self) -> dict[str, Any]:
        """Graphs are left out, and built again on first use."""
        return {name: value for name, value in vars(self).items() if not self._is_cached(name)}

    def __sklearn_is_fitted__(self) -> bool:
        return "n_documents_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _forget(self) -> None:
        for name in list(vars(self)):
            if name.endswith("_") or self._is_cached(name):
                delattr(self, name)

    def _is_cached(self, name: str) -> bool:
        return isinstance(getattr(type(self), name, None), cached_property)

    def _plain_settings(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {str(key): plain(item) for key, item in value.items()}
            if isinstance(value, set | frozenset):
                return sorted(value)
            if isinstance(value, Iterable) and not isinstance(value, str):
                return list(map(plain, value))
            return value.item() if isinstance(value, np.generic) else value

        names = (setting.name for setting in fields(self) if setting.name not in RUN_SETTINGS)
        return {name: plain(getattr(self, name)) for name in names}

    @property
    def _fitted(self) -> Self:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self

    @cached_property
    def _counts(self) -> TopicTerms:
        return TopicTerms.of_matrix(self._fitted.topic_term_counts_.T, self.topic_frequency_)

    def _phi_prime(self, counts: TopicTerms, term_weighting: str | None = None) -> TopicMatrix:
        settings = self.settings_
        if term_weighting not in (None, *TERM_WEIGHTINGS):
            raise UserError(f"term_weighting must be one of {', '.join(TERM_WEIGHTINGS)}")
        weighting = term_weighting or settings["term_weighting"]
        return phi_prime(counts, weighting, self.beta_, settings["eta"], settings["gamma"])

    def _term_weights(self, counts: TopicTerms, term_weighting: str | None) -> Any:
        """Sparse [terms, topics]: what orders each topic's terms."""
        return counts.matrix(self._phi_prime(counts, term_weighting).value)

    def _weights_of(self, topic: Any, term_weighting: str | None) -> Any:
        weights = self._term_weights(self._counts, term_weighting)
        return weights[:, [number_of(topic, self.topic_names_, "topic", by_number=True)]]

    def _label_numbers(self, labels: Iterable[Any]) -> list[int]:
        given = [labels] if isinstance(labels, str) else labels
        return [
            number_of(label, self.classes_.tolist(), "topic", by_number=True) for label in given
        ]

    @cached_property
    def _inference(self) -> Inference:
        return Inference(self._counts, self.beta_, self.alpha_)

    @cached_property
    def _proportions(self) -> Any:
        return graph_of(self._inference.proportions)

    @cached_property
    def _completion(self) -> Any:
        return graph_of(self._inference.completion)

    @cached_property
    def _suggester(self) -> Suggester:
        raise NotImplementedError


def completion_perplexity(completion: Any, documents: Documents, n_topics: int) -> float:
    """Eq. 5 by document completion; NaN if no document has two known words."""
    sums, tokens = in_batches(lambda batch, _: completion(batch), documents, n_topics, 2 * n_topics)
    if not tokens.any():
        return np.nan
    return float(np.exp(-sums.sum(dtype=np.float64) / tokens.sum(dtype=np.float64)))


def label_array(labels: list[Any]) -> np.ndarray:
    # Objects, since a fixed-width string array would pad every label to the longest.
    return np.array(labels, object if isinstance(labels[0], str) else None)


def number_of(wanted: Any, names: list[Any], noun: str, by_number: bool = False) -> int:
    """The place of a name, in any spelling, or failing that the number that was given."""
    if wanted in names:
        return names.index(wanted)
    if by_number and str(wanted).isdecimal() and int(wanted) < len(names):
        return int(wanted)
    keys = [spelling_key(str(name)) for name in names]
    if spelling_key(str(wanted)) in keys:
        return keys.index(spelling_key(str(wanted)))
    shown = list(dict.fromkeys(map(str, names)))
    listed = ", ".join(shown[:10]) + (", ..." if len(shown) > 10 else "")
    raise UserError(f"the model has no {noun} {wanted!r}; it has {listed}")
