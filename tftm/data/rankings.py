"""What a model answers: rankings of many texts as arrays, and one text's suggestion."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from tftm.data.label_space import Label

USUAL_DEPTH = 5  # of the ranking that a suggestion shows
LIKELY_DEPTH = 20  # of the rankings that figures and counts rest on


class Choice(NamedTuple):
    """The one rule for how many labels a text gets."""

    cut: Any  # on the probability
    least: Any
    most: Any
    least_score: Any = 0.0
    floor: Any = 0.0  # `least` does not hold for a text whose best probability is lower

    def chosen(self, scores: Any, probabilities: Any, place: Any) -> Any:
        """A mask over [texts, depth] rankings, in NumPy or TensorFlow. `place` counts from 0."""
        wanted = (probabilities >= self.cut) | (
            (place < self.least) & (probabilities[:, :1] >= self.floor)
        )
        return wanted & (place < self.most) & (scores >= self.least_score) & (scores > 0)


class Rankings(NamedTuple):
    """Each text's best labels, best first. The first `n_chosen` are the suggestions."""

    labels: np.ndarray  # [texts, depth] int32; -1 where there is no entry
    scores: np.ndarray  # [texts, depth]
    probabilities: np.ndarray  # [texts, depth]
    n_chosen: np.ndarray  # [texts]
    has_words: np.ndarray  # [texts] whether the text holds a word that the scorer knows

    @classmethod
    def merge(cls, parts: Sequence[tuple[np.ndarray, Rankings]]) -> Rankings:
        """Pairs of rows and their rankings, of any depths, as one in the rows' order."""
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        depth = max(own.labels.shape[1] for _, own in parts)

        def deepened(own: Rankings) -> tuple[np.ndarray, ...]:
            room = [(0, 0), (0, depth - own.labels.shape[1])]
            labels = np.pad(own.labels, room, constant_values=-1)
            return labels, np.pad(own.scores, room), np.pad(own.probabilities, room), *own[3:]

        columns = zip(*(deepened(own) for _, own in parts), strict=True)
        return cls(*(np.concatenate(column)[order] for column in columns))

    def at(self, rows: slice | np.ndarray) -> Rankings:
        return Rankings(*(part[rows] for part in self))

    def chosen(self, n_labels: int) -> sparse.csr_array:
        """0/1 [texts, labels]. Each row stores its best label first."""
        labels = self.labels[np.arange(self.labels.shape[1]) < self.n_chosen[:, None]]
        stored = (np.ones(len(labels), np.int64), labels, np.append(0, np.cumsum(self.n_chosen)))
        return sparse.csr_array(stored, (len(self.labels), n_labels))

    def likely(self, n_labels: int) -> sparse.csr_array:
        """[texts, labels] probabilities of each text's best labels."""
        text, place = np.nonzero(self.labels[:, :LIKELY_DEPTH] >= 0)
        entries = (self.probabilities[text, place], (text, self.labels[text, place]))
        return sparse.csr_array(entries, shape=(len(self.labels), n_labels))

    def given(self, n_labels: int) -> sparse.csr_array:
        """`likely`, as it is counted: a text that gets no label has none."""
        return sparse.csr_array(self.likely(n_labels).multiply(self.n_chosen[:, None] > 0))


class WordEvidence(NamedTuple):
    word: str  # as the text first spells it
    weight: float  # what all its forms in the text add to the score
    spans: list[tuple[int, int]]  # [start, stop) characters, or for a token list, tokens
    stood_for: str | None = None  # the known word that a new one was taken for a form of

    def as_json(self) -> dict[str, Any]:
        guess = {"stood_for": self.stood_for} if self.stood_for else {}
        return {"word": self.word, "weight": round(self.weight, 6), "spans": self.spans, **guess}


class Explanation(NamedTuple):
    label: Label
    score: float
    words: list[WordEvidence]  # heaviest first


class Suggestion(NamedTuple):
    labels: list[Label]  # the chosen ones
    ranking: list[tuple[Label, float]]  # (label, score), best first
    reason: str | None  # why there are no labels
    explanations: list[Explanation] | None = None  # one for each chosen label, if asked for

    def as_json(
        self, names: Mapping[Label, str] | None = None, notations: Mapping[Label, str] | None = None
    ) -> dict[str, Any]:
        """Plain values, as `tftm predict --format=jsonl` writes them."""

        def scored(label: Label, score: float) -> dict[str, Any]:
            name = {"name": names[label]} if names and label in names else {}
            notation = {"notation": notations[label]} if notations and label in notations else {}
            return {"label": label, **name, **notation, "score": round(score, 6)}

        answer: dict[str, Any] = {"labels": self.labels}
        answer["ranking"] = [scored(*pair) for pair in self.ranking]
        if self.reason:
            answer["reason"] = self.reason
        if self.explanations is not None:
            answer["explanations"] = [
                scored(label, score) | {"words": [word.as_json() for word in words]}
                for label, score, words in self.explanations
            ]
        return answer
