"""Every scorer beside tomotopy and a linear SVM, on a folder of corpora. See docs/ranker.md.

Each corpus is a folder that holds a `train.*` and a `test.*` file, in any format that tftm reads.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

import tftm
from experiments.accuracy_peers import LinearSvm, tomotopy_scores
from experiments.tables import print_table, spread
from experiments.vectors import encoder_for

FLAGS = flags.FLAGS
SVM_COSTS = (0.1, 0.3, 1.0, 3.0)
MOST_TOMOTOPY_LABELS = 200  # its inference takes time in proportion to the labels
DELETED_WORDS = 3
CALIBRATION_DEPTH = 5


MODELS: dict[str, Callable[..., Any]] = {
    "ranker": tftm.LabeledLDA,
    "ranker-encoder": tftm.LabeledLDA,
    "ranker-no-topics": partial(tftm.LabeledLDA, omit_signals=["topic_cosine", "topic_ratio"]),
    "cosine": partial(tftm.LabeledLDA, scorer="cosine"),
    "posterior": partial(tftm.LabeledLDA, scorer="posterior"),
}
METHODS = (*MODELS, "svm", "tomotopy")


class Trial:
    """One corpus and seed. With a `size`, the seed also draws that many training rows."""

    def __init__(self, folder: Path, size: int, seed: int) -> None:
        (texts, labels), (self.test, test_labels) = (
            read_split(folder, "train"),
            read_split(folder, "test"),
        )
        rows = np.sort(np.random.default_rng(seed).permutation(len(texts))[: size or None])
        self.train, self.labels = [texts[row] for row in rows], [labels[row] for row in rows]
        self.corpus, self.seed, self._models = folder.name, seed, dict[str, Any]()
        known = {label for own in self.labels for label in own}
        unseen = {label for own in test_labels for label in own} - known
        self.names = sorted(known) + sorted(unseen)
        binarizer = MultiLabelBinarizer(classes=self.names, sparse_output=True)
        self.train_truth = sparse.csr_array(binarizer.fit_transform(self.labels))[:, : len(known)]
        self.truth = sparse.csr_array(binarizer.transform(test_labels))

    def model(self, method: str) -> Any:
        if method not in self._models:
            encoder = encoder_for(self.corpus) if method == "ranker-encoder" else None
            model = MODELS[method](random_state=self.seed, encoder=encoder)
            self._models[method] = model.fit(self.train, self.labels)
        return self._models[method]

    def figures(self, method: str) -> dict[str, Any] | None:
        if method == "svm":
            return self.best_svm[1]
        if method == "tomotopy":
            if self.train_truth.shape[1] > MOST_TOMOTOPY_LABELS:
                return None
            scores = tomotopy_scores(self.train, self.train_truth, self.test, self.seed)
            return self._judge(scores, scores >= scores.max(1, keepdims=True) / 2)
        model = self.model(method)
        binarizer = MultiLabelBinarizer(classes=model.classes_)
        chosen = binarizer.fit_transform(model.predict(self.test))
        return self._judge(model.decision_function(self.test), chosen)

    @cached_property
    def svm(self) -> LinearSvm:
        return LinearSvm(self.train, self.train_truth, self.test)

    @cached_property
    def best_svm(self) -> tuple[float, dict[str, Any]]:
        """Its cost is chosen on the test set, which flatters it. It always gives a label."""

        def judge(cost: float) -> tuple[float, dict[str, Any]]:
            margins = self.svm.margins(cost)
            return cost, self._judge(margins, margins >= margins.max(1, keepdims=True).clip(max=0))

        return max(map(judge, SVM_COSTS), key=lambda pair: pair[1]["r_precision"])

    def calibration(self, probabilities: np.ndarray) -> list[float]:
        """Calibration error and Brier score of the top five, and a text's Brier sum over labels."""
        top = self._judge(probabilities, probabilities > 0.5)
        errors = probabilities - self.truth[:, : probabilities.shape[1]].toarray()
        return [top["expected_calibration_error"], top["brier_score"], (errors**2).sum(1).mean()]

    def faithfulness(self) -> float:
        """The share of suggestions whose score falls further without their top words than without
        the remaining words of highest tf-idf."""
        model, vectorizer = self.model("ranker"), TfidfVectorizer().fit(self.train)
        rarity = dict(zip(vectorizer.get_feature_names_out(), vectorizer.idf_, strict=True))
        answers = model.suggest(self.test, explain=True, n_words=DELETED_WORDS)
        labels, explained, control = [], [], []
        for text, answer in zip(self.test, answers, strict=True):
            for explanation in answer.explanations:
                spans = [span for word in explanation.words for span in word.spans]
                labels.append(self.names.index(explanation.label))
                explained.append(_without(text, spans))
                control.append(_without(text, _heaviest_words(explained[-1], rarity)))
        own = (np.arange(len(labels)), labels)
        return np.mean(model.predict_proba(explained)[own] < model.predict_proba(control)[own])

    def _judge(self, scores: np.ndarray, chosen: np.ndarray) -> Any:
        ranking = _ranking(scores, max(np.diff(self.truth.indptr).max(), CALIBRATION_DEPTH))
        examples, best = self.train_truth.sum(0), np.take_along_axis(scores, ranking, 1)
        return tftm.label_figures(
            self.truth, ranking, sparse.csr_array(chosen), self.names, examples, best
        )


def accuracy_rows(trials: list[Trial], methods: Sequence[str]) -> Iterator[list[str]]:
    for method in methods:
        results = [trial.figures(method) for trial in _differing(trials, method)]
        if figures := [each for each in results if each]:
            keys = ("r_precision", "micro_f1", "macro_f1")
            yield [method, *(spread([each[key] for each in figures]) for key in keys)]


def calibration_rows(trials: list[Trial]) -> Iterator[list[str]]:
    methods = {
        "ranker": lambda trial: trial.model("ranker").predict_proba(trial.test),
        "svm": lambda trial: trial.svm.probabilities(trial.best_svm[0]),
    }
    for method, probabilities in methods.items():
        figures = [trial.calibration(probabilities(trial)) for trial in _differing(trials, method)]
        yield [method, *map("{:.4f}".format, np.mean(figures, 0))]


def _differing(trials: list[Trial], method: str) -> list[Trial]:
    """The SVM changes with the seed only where the seed draws its rows."""
    return trials[:1] if method == "svm" and trials[0].train == trials[-1].train else trials


def read_split(folder: Path, split: str) -> tuple[list[str], list[list[str]]]:
    corpus = tftm.read_corpus(next(folder.glob(f"{split}.*")))
    rows = [row for row, labels in enumerate(corpus.labels) if labels is not None]
    return [corpus.texts[row] for row in rows], [corpus.labels[row] or [] for row in rows]


def _ranking(scores: np.ndarray, depth: int) -> np.ndarray:
    return np.argsort(-scores, 1, kind="stable")[:, :depth]


def _heaviest_words(text: str, rarity: dict[str, float]) -> list[tuple[int, int]]:
    """The spans of every use of the words of highest tf-idf."""
    uses: dict[str, list[tuple[int, int]]] = {}
    for match in re.finditer(r"\w\w+", text):
        uses.setdefault(match[0].lower(), []).append(match.span())
    words = sorted(uses, key=lambda word: -len(uses[word]) * rarity.get(word, 0))
    return [span for word in words[:DELETED_WORDS] for span in uses[word]]


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    """Spaces take the words' places, so that other spans stay true."""
    characters = list(text)
    for start, stop in spans:
        characters[start:stop] = " " * (stop - start)
    return "".join(characters)


def main(_: Sequence[str]) -> None:
    root = Path(FLAGS.corpora)
    names = FLAGS.only or sorted({file.parent.name for file in root.glob("*/train.*")})
    if not names or not all(any((root / name).glob("train.*")) for name in names):
        raise app.UsageError(f"each corpus must be a folder in {root} that holds a train file")
    for name in names:
        for size in map(int, FLAGS.sizes):
            title = f"{name}, {size:,} training rows" if size else name
            trials = [Trial(root / name, size, seed) for seed in range(FLAGS.seeds)]
            header = ["Method", "R-precision", "Micro-F1", "Macro-F1"]
            print_table(title, header, accuracy_rows(trials, FLAGS.methods))
            if name in FLAGS.check:
                header = ["Method", "Calibration error", "Brier, top five", "Brier, all labels"]
                print_table(f"{title}: probabilities", header, calibration_rows(trials))
                faithful = spread([trial.faithfulness() for trial in trials])
                print(f"\n{title}: faithful explanations, %: {faithful}")


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("only", [], "The corpora to use; by default, all.")
    flags.DEFINE_list("methods", list(METHODS), f"Some of {', '.join(METHODS)}.")
    flags.DEFINE_list("sizes", ["0"], "Numbers of training rows to draw; 0 is all.")
    flags.DEFINE_list("check", [], "Corpora on which to measure calibration and faithfulness.")
    flags.DEFINE_integer("seeds", 3, "How many seeds.", lower_bound=1)
    flags.register_validator("methods", set(METHODS).issuperset, "names an unknown method")
    app.run(main)
