"""The default `fit` beside other classifiers, from raw text. Each function gives a table's rows."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np
import omikuji
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import tftm
from experiments.generated import write_corpus
from experiments.timing import seconds_of, shown, side_by_side

HEADER = ("Corpus", "tftm", "tf-idf and `LinearSVC`", "tf-idf and Omikuji", "Omikuji / tftm")
REFIT_HEADER = ("Corpus", "Median", "Slowest, which would show a compilation")
CORPORA = ("nhs_feedback", "reuters", "goemotions", "makupalat_fi", "kirjasto_fi", "titles")
_TITLES = (200_000, 10, 30_000)  # generated: texts, words a text, labels
_MOST_SVM_LABELS = 200
_TEST_TEXTS, _THREADS = 5000, 2
type Ranking = Callable[
    [list[str], int], Sequence[Sequence[str]]
]  # each text's best so many labels


def fit_tftm(texts: list[str], labels: Any) -> Ranking:
    model = tftm.LabeledLDA().fit(texts, labels)
    return lambda new, depth: model.predict(new, top_k=depth)


def fit_svm(texts: list[str], labels: Any) -> Ranking:
    vectorizer, binarizer = TfidfVectorizer(sublinear_tf=True), MultiLabelBinarizer()
    model = OneVsRestClassifier(LinearSVC())
    model.fit(vectorizer.fit_transform(texts), binarizer.fit_transform(labels))

    def rank(new: list[str], depth: int) -> Any:
        margins = model.decision_function(vectorizer.transform(new))
        return binarizer.classes_[np.argsort(-margins, 1)[:, :depth]]

    return rank


def fit_omikuji(texts: list[str], labels: Any) -> Ranking:
    """At its defaults. It learns only from a file, so writing one is part of its time."""
    vectorizer = TfidfVectorizer(sublinear_tf=True)
    binarizer = MultiLabelBinarizer(sparse_output=True)
    values, truth = vectorizer.fit_transform(texts), binarizer.fit_transform(labels)
    cells = [f"{term}:{value:.4f}" for term, value in _entries(values)]
    numbers = list(map(str, truth.indices.tolist()))
    spans = zip(*(pairwise(each.indptr.tolist()) for each in (truth, values)), strict=True)
    lines = [
        f"{','.join(numbers[first:last])} {' '.join(cells[start:stop])}\n"
        for (first, last), (start, stop) in spans
        if first < last and start < stop
    ]
    with tempfile.NamedTemporaryFile("w") as data, _silenced():
        data.writelines([f"{len(lines)} {values.shape[1]} {truth.shape[1]}\n", *lines])
        data.flush()
        model = omikuji.Model.train_on_data(data.name, n_threads=_THREADS)

    def rank(new: list[str], depth: int) -> Any:
        found = (model.predict(_entries(row), top_k=depth) for row in vectorizer.transform(new))
        return [[binarizer.classes_[label] for label, _ in own] for own in found]

    return rank


def _entries(matrix: Any) -> list[tuple[int, float]]:
    return list(zip(matrix.indices.tolist(), matrix.data.tolist(), strict=True))


@contextmanager
def _silenced() -> Iterator[None]:
    """Omikuji's log and progress bars are written past Python."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for stream in saved:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        for stream, own in saved.items():
            os.dup2(own, stream)
            os.close(own)


def fits(corpora: Path, names: Sequence[str], repeats: int) -> Iterator[list[str]]:
    """Each tool's warm time, with its R-precision on the test split."""
    for name in names:
        if name != "titles":
            paths = (corpora / name / f"{part}.jsonl.gz" for part in ("train", "test"))
            train, test = map(tftm.read_corpus, paths)
            fit_tftm(train.texts, train.labels)  # which compiles
            yield [name, *_race(train, test, repeats)]
            continue
        with tempfile.TemporaryDirectory() as folder:
            first, second = Path(folder, "train.jsonl"), Path(folder, "test.jsonl")
            write_corpus(first, *_TITLES)
            write_corpus(second, _TEST_TEXTS, *_TITLES[1:], seed=1)
            cells = _race(tftm.read_corpus(first), tftm.read_corpus(second), 1)
            yield [f"{_TITLES[0]:,} generated titles, {_TITLES[2]:,} labels, one cold run", *cells]


def _race(train: Any, test: Any, repeats: int) -> list[str]:
    has_few_labels = len(set().union(*train.labels)) <= _MOST_SVM_LABELS
    tools = [fit_tftm, fit_svm, fit_omikuji] if has_few_labels else [fit_tftm, fit_omikuji]
    models: dict[Callable, Ranking] = {}

    def timer(tool: Callable) -> Callable[[], float]:
        return lambda: seconds_of(lambda: models.update({tool: tool(train.texts, train.labels)}))

    times = dict(zip(tools, side_by_side(repeats, *map(timer, tools)), strict=True))
    cells = (
        f"{shown(times[tool])} ({_r_precision(models[tool], test):.1f})" if tool in times else ""
        for tool in (fit_tftm, fit_svm, fit_omikuji)
    )
    return [*cells, f"{times[fit_omikuji] / times[fit_tftm]:.2f}×"]


def _r_precision(rank: Ranking, test: Any) -> float:
    pairs = zip(test.labels, rank(test.texts, max(map(len, test.labels))), strict=True)
    return 100 * mean(len({*own} & {*best[: len(own)]}) / len(own) for own, best in pairs if own)


def refits(corpora: Path) -> Iterator[list[str]]:
    """Warm fits on about 500 labelled rows, each of a size that has not been seen."""
    for name in ("nhs_themes", "banking77", "reuters"):
        corpus = tftm.read_corpus(corpora / name / "train.jsonl.gz")
        order = np.random.default_rng(0).permutation(len(corpus.texts))
        times = []
        for size in range(480, 525, 5):
            rows = [
                [column[row] for row in order[:size]] for column in (corpus.texts, corpus.labels)
            ]
            times.append(seconds_of(lambda rows=rows: fit_tftm(*rows)))  # type: ignore[misc, arg-type]
        yield [name, shown(median(times[1:])), shown(max(times[1:]))]
