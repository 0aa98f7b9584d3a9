"""A model's predictions: the rankings of many texts as arrays, and one text's suggestion."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.label_space import Label

DEFAULT_DEPTH = 5  # how many ranked labels a suggestion shows by default
SCORED_DEPTH = 20  # how many ranked labels of each text go into metrics and counts


class Rankings(NamedTuple):
    """Each text's best labels, best first. The first `n_chosen` are the suggestions."""

    labels: np.ndarray  # [texts, depth] int32; -1 where there is no entry
    scores: np.ndarray  # [texts, depth]
    probabilities: np.ndarray  # [texts, depth]
    n_chosen: np.ndarray  # [texts]
    has_words: np.ndarray  # [texts] whether the text holds a word that the scorer knows

    @classmethod
    def merge(cls, parts: Sequence[tuple[np.ndarray, Rankings]]) -> Rankings:
        """Join (rows, rankings) pairs, which may differ in depth, into one ordered by row."""
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        depth = max(part.labels.shape[1] for _, part in parts)

        def padded(part: Rankings) -> Rankings:
            padding = [(0, 0), (0, depth - part.labels.shape[1])]
            return part._replace(
                labels=np.pad(part.labels, padding, constant_values=-1),
                scores=np.pad(part.scores, padding),
                probabilities=np.pad(part.probabilities, padding),
            )

        columns = zip(*(padded(part) for _, part in parts), strict=True)
        return cls(*(np.concatenate(column)[order] for column in columns))

    def at(self, rows: slice | np.ndarray) -> Rankings:
        return Rankings(*(part[rows] for part in self))

    def chosen(self, n_labels: int) -> sparse.csr_array:
        """Return the suggestions as 0/1 [texts, labels]. Each row stores its best label first."""
        labels = self.labels[np.arange(self.labels.shape[1]) < self.n_chosen[:, None]]
        stored = (np.ones(len(labels), np.int64), labels, np.append(0, np.cumsum(self.n_chosen)))
        return sparse.csr_array(stored, (len(self.labels), n_labels))

    def likely(self, n_labels: int) -> sparse.csr_array:
        """Return the probabilities of each text's best labels as sparse [texts, labels]."""
        text, rank = np.nonzero(self.labels[:, :SCORED_DEPTH] >= 0)
        entries = (self.probabilities[text, rank], (text, self.labels[text, rank]))
        return sparse.csr_array(entries, shape=(len(self.labels), n_labels))

    def given(self, n_labels: int) -> sparse.csr_array:
        """Return the same probabilities for counting: zero for a text with no suggestion."""
        return sparse.csr_array(self.likely(n_labels).multiply(self.n_chosen[:, None] > 0))


class OutOfFold(NamedTuple):
    """Predictions for labelled texts, each by a model that was fitted without the text's fold."""

    rankings: Rankings  # for the held-out texts in their order, and then for any queries
    truth: sparse.csr_array  # 0/1 [held-out texts, labels]
    counted: np.ndarray  # the rows that metrics count: one of each set of duplicates
    n_folds: int


class WordEvidence(NamedTuple):
    """One word's contribution to a label's score."""

    word: str  # as the text first spells it
    weight: float  # what all its forms in the text add to the score
    spans: list[tuple[int, int]]  # [start, stop) characters, or for a token list, tokens
    stood_for: str | None = None  # the known word, if this is an out-of-vocabulary match

    def as_json(self) -> dict[str, object]:
        match = {"stood_for": self.stood_for} if self.stood_for else {}
        return {"word": self.word, "weight": round(self.weight, 6), "spans": self.spans, **match}


class Explanation(NamedTuple):
    """The words of a text that speak for one label."""

    label: Label
    score: float
    words: list[WordEvidence]  # heaviest first


class Suggestion(NamedTuple):
    """The prediction for one text."""

    labels: list[Label]  # the chosen ones
    ranking: list[tuple[Label, float]]  # (label, score), best first
    reason: str | None  # why there are no labels
    explanations: list[Explanation] | None = None  # one for each chosen label, if asked for

    def as_json(
        self, names: Mapping[Label, str] | None = None, notations: Mapping[Label, str] | None = None
    ) -> dict[str, Any]:
        """Return plain values, as `tftm predict --format=jsonl` writes them."""

        def scored(label: Label, score: float) -> dict[str, object]:
            name = {"name": names[label]} if names and label in names else {}
            notation = {"notation": notations[label]} if notations and label in notations else {}
            return {"label": label, **name, **notation, "score": round(score, 6)}

        answer: dict[str, object] = {"labels": self.labels}
        answer["ranking"] = [scored(*pair) for pair in self.ranking]
        if self.reason:
            answer["reason"] = self.reason
        if self.explanations is not None:
            answer["explanations"] = [
                scored(label, score) | {"words": [word.as_json() for word in words]}
                for label, score, words in self.explanations
            ]
        return answer
