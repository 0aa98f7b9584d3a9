"""A search for conditions under which Eq. 7 beats Φ. Run by `experiments.paper --conditions`.

Other readings of the equations need the matrices themselves, so Eq. 6 to 9 are worked here in
NumPy from a fitted model's counts. That also checks the library's scorer.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer, normalize

from experiments.paper_setup import PRIORS, Story, draw, fit, side
from experiments.tables import spread

HEADER = ("Condition", "Φ", "Φ′ (Eq. 7)", "Φ′ − Φ", "Eq. 6 weight − Φ")
_Change = Callable[[list[Story]], list[Story]]


class Reading(NamedTuple):
    """How a fitted model is scored."""

    log_base: float = np.e
    frequency_from_labels: bool = False  # C_v counts labels whose documents hold v, as in Eq. 2
    norm: str = "all"  # a topic's length is over "all" terms, the "document"'s, or "none"
    by_label: bool = False  # average over labels, not documents


class Condition(NamedTuple):
    name: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    change: _Change = list  # of the sample
    without: frozenset[str] = frozenset()  # stories with these labels are never drawn


def _raw_tokens(stories: list[Story]) -> list[Story]:
    return [story._replace(text=re.findall(r"\w+|[^\w\s]+", story.text)) for story in stories]


def _headlines(stories: list[Story]) -> list[Story]:
    return [story._replace(text=story.text.partition("\n")[0]) for story in stories]


def _training_share(share: float) -> _Change:
    return lambda stories: [
        story._replace(for_training=row < share * len(stories)) for row, story in enumerate(stories)
    ]


def _tests_trained_on(stories: list[Story]) -> list[Story]:
    return stories + [each._replace(for_training=True) for each in stories if not each.for_training]


_AS_IN_TABLE, _LARGEST = Condition("As in the main table"), frozenset({"earn", "acq"})
READINGS = {
    "Logarithm to base 10": Reading(log_base=10),
    "C_v from the documents' labels": Reading(frequency_from_labels=True),
    "Mean over labels": Reading(by_label=True),
    "Dot product in place of cosine": Reading(norm="none"),
    "Cosine over the document's terms alone": Reading(norm="document"),
}
CONDITIONS = (
    Condition("No lemmas", {"word_forms": "none"}),
    Condition("Stop words kept", {"stop_words": "none"}),
    Condition(
        "Case, punctuation and stop words kept",
        {"stop_words": "none", "word_forms": "none"},
        _raw_tokens,
    ),
    Condition("Headlines alone", change=_headlines),
    Condition("5 sweeps", {"sweeps": 5}),
    Condition("Random split, 90% for training", change=_training_share(0.9)),
    Condition("Random split, 10% for training", change=_training_share(0.1)),
    Condition("Test documents also trained on", change=_tests_trained_on),
    Condition("Without earn and acq", without=_LARGEST),
    Condition("Without earn and acq, stop words kept", {"stop_words": "none"}, without=_LARGEST),
    Condition("β = 0.1", {"beta": 0.1}),
    Condition("β = 1", {"beta": 1.0}),
    Condition("β = 10", {"beta": 10.0}),
)


def precisions(model: Any, stories: Sequence[Story], reading: Reading) -> list[float]:
    """Against Φ, Φ′ and the Eq. 6 weight."""
    counts, phi = model.topic_term_counts_.toarray().astype(np.float64), model.components_
    n_topics, n_terms = counts.shape
    held = counts
    if reading.frequency_from_labels:
        texts, labels = side(stories, True)
        truth = MultiLabelBinarizer(classes=model.classes_).fit_transform(labels)
        held = truth.T @ model.encode(texts).counts(n_terms)
    inverse = np.log(n_topics / np.maximum((held > 0).sum(0), 1)) / np.log(reading.log_base)
    weight = PRIORS["eta"] * normalize(counts, "l1") * inverse + PRIORS["gamma"]  # Eq. 6

    texts, labels = side(stories, False)
    documents = model.encode(texts).counts(n_terms)

    def precision(matrix: np.ndarray) -> float:
        scores = documents @ matrix.T
        if reading.norm == "all":
            scores /= np.linalg.norm(matrix, axis=1)
        elif reading.norm == "document":
            scores /= np.sqrt(documents.sign() @ matrix.T**2) + np.finfo(float).tiny
        rankings = model.classes_[np.argsort(-scores, 1, kind="stable")]
        hits = defaultdict(list)
        for row, (ranking, true) in enumerate(zip(rankings, labels, strict=True)):
            for label in true:
                found = scores[row].any() and label in ranking[: len(true)]
                hits[label if reading.by_label else row].append(found)
        return float(np.mean([np.mean(each) for each in hits.values()]))  # Eq. 8 and 9

    return [precision(matrix) for matrix in (phi, weight * phi, weight)]


def condition_rows(
    stories: Sequence[Story], size: int, n_seeds: int, sweeps: int
) -> Iterator[list[str]]:
    for condition in (_AS_IN_TABLE, *CONDITIONS):
        readings = {condition.name: Reading()} | (READINGS if condition is _AS_IN_TABLE else {})
        pool = [story for story in stories if condition.without.isdisjoint(story.labels)]
        found = defaultdict(list)
        for seed in range(n_seeds):
            sample = condition.change(draw(pool, size, seed))
            model = fit(sample, **{"sweeps": sweeps, "random_state": seed} | condition.settings)
            for name, reading in readings.items():
                found[name].append(precisions(model, sample, reading))
        for name, values in found.items():
            plain, product, weight = np.transpose(values)
            gains = (spread(other - plain, "+") for other in (product, weight))
            yield [name, spread(plain), spread(product), *gains]
