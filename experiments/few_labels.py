"""Accuracy from few labelled rows or none, beside a sentence encoder with logistic regression.

See docs/results.md. Each corpus is a folder that holds a `train.*` and a `test.*` file.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import tftm
from experiments.accuracy import read_split
from experiments.tables import print_table
from experiments.vectors import encoder_for

FLAGS = flags.FLAGS
ALL, UNLABELLED, SEEDS = 10**9, 5000, (0, 1)
PEER_COSTS = (10, 100)
SIZES = {
    "banking77": (0, 100, 300, 1000, ALL),
    "clinc150": (0, 100, 300),
    "nhs_feedback": (100, 300, ALL),
    "restaurant_en": (100,),
    "hotel_de": (100,),
    "reuters": (100,),
    "goemotions": (300,),
}


class Draw:
    """Some rows of a training file with their labels, and `UNLABELLED` more without."""

    def __init__(self, corpus: str, rows: int, seed: int) -> None:
        self.corpus, self.folder = corpus, Path(FLAGS.corpora, corpus)
        texts, labels = read_split(self.folder, "train")
        self.test, self.test_labels = read_split(self.folder, "test")
        order = np.random.default_rng(seed).permutation(len(texts))[: rows + UNLABELLED]
        self.labelled = [texts[row] for row in order[:rows]]
        self.labels: list[Any] = [labels[row] for row in order[:rows]]
        self.unlabelled = [texts[row] for row in order[rows:]]
        self.all_labels = sorted({label for own in labels for label in own})

    def fit(self, vocabulary: Any, encoder: bool = False, unlabelled: bool = True) -> Any:
        texts = self.labelled + self.unlabelled * unlabelled
        labels = self.labels + [None] * (len(texts) - len(self.labelled))
        model = tftm.LabeledLDA(encoder=encoder_for(self.corpus) if encoder else None)
        return model.fit(texts, labels, vocabulary=vocabulary)

    def r_precision(self, scores: np.ndarray, columns: Sequence[str]) -> float:
        """Of [test texts, columns] scores. A true label with no column is a miss."""
        pairs = zip(np.argsort(-scores, 1, kind="stable"), self.test_labels, strict=True)
        shares = [
            np.mean([columns[column] in true for column in best[: len(true)]])
            for best, true in pairs
            if true
        ]
        return 100 * float(np.mean(shares))

    def ours(self, **options: bool) -> float:
        model = self.fit(self.all_labels, **options)
        return self.r_precision(model.decision_function(self.test), model.classes_)

    def peer(self) -> float:
        """A text is an example of each of its labels. The test set chooses the cost."""
        encode = encoder_for(self.corpus).encode
        repeats = list(map(len, self.labels))
        vectors, test = np.repeat(encode(self.labelled), repeats, 0), encode(self.test)
        labels = [label for own in self.labels for label in own]
        fits = (
            LogisticRegression(alpha=1 / cost, max_iter=1000).fit(vectors, labels)
            for cost in PEER_COSTS
        )
        return max(self.r_precision(fit.predict_proba(test), fit.classes_) for fit in fits)

    def f1(self, suggested: Sequence[Sequence[str]]) -> list[float]:
        """Micro and macro."""
        table = MultiLabelBinarizer(classes=self.all_labels).fit_transform
        truth, given = table(self.test_labels), table(suggested)
        return [100 * f1_score(truth, given, average=kind) for kind in ("micro", "macro")]


METHODS: dict[str, Callable[[Draw], float]] = {
    "peer": Draw.peer,
    "tftm": Draw.ours,
    "tftm-labelled-only": partial(Draw.ours, unlabelled=False),
    "encoder": partial(Draw.ours, encoder=True),
    "encoder-labelled-only": partial(Draw.ours, encoder=True, unlabelled=False),
}


def mean(figures: Sequence[Any]) -> list[str]:
    return [f"{value:.1f}" for value in np.atleast_1d(np.mean(figures, 0))]


def size_rows() -> Iterator[list[str]]:
    for corpus in FLAGS.only or SIZES:
        for rows in SIZES.get(corpus, ()):
            draws = [Draw(corpus, rows, seed) for seed in SEEDS]
            cells = [corpus, "all" if rows == ALL else f"{rows:,}"]
            for method in FLAGS.methods:
                # Some methods need labelled rows, or differ only where there are unlabelled ones.
                applies = (rows or method in ("tftm", "encoder")) and (
                    rows < ALL or "only" not in method
                )
                cells += mean(list(map(METHODS[method], draws))) if applies else [""]
            yield cells


def keyword_rows() -> Iterator[list[str]]:
    draw = Draw("nhs_themes", 0, 0)
    path = draw.folder / "vocabulary.csv"
    patterns = {}
    for line in path.read_text("utf-8").splitlines()[1:]:
        label, keywords = line.split(",")
        beginnings = "|".join(map(re.escape, keywords.split("; ")))
        patterns[label] = re.compile(rf"\b({beginnings})", re.IGNORECASE)
    found = [[label for label in patterns if patterns[label].search(text)] for text in draw.test]
    yield ["Keyword search", "0", *mean([draw.f1(found)])]
    for title, encoder in (("tftm", False), ("tftm, encoder", True)):
        for rows in (0, 200):
            draws = [Draw("nhs_themes", rows, seed) for seed in SEEDS]
            figures = [each.f1(each.fit(path, encoder).predict(each.test)) for each in draws]
            yield [title, str(rows), *mean(figures)]


def subject_rows() -> Iterator[list[str]]:
    for corpus, rows in (("kirjasto_fi", ALL), ("makupalat_fi", ALL), ("makupalat_fi", 3000)):
        if FLAGS.only and corpus not in FLAGS.only:
            continue
        draws = [Draw(corpus, rows, seed) for seed in SEEDS]
        cells = [corpus, f"{len(draws[0].labelled):,}"]
        for vocabulary in (None, next(draws[0].folder.glob("vocabulary.*"))):
            cells += mean(
                [_top_five(draw, draw.fit(vocabulary, unlabelled=False)) for draw in draws]
            )
        yield cells


def _top_five(draw: Draw, model: Any) -> list[float]:
    """Precision at 1, and F1 at 5 as a mean over texts."""
    aliases, figures = model.fitted_.labels.aliases, []
    for best, names in zip(model.predict(draw.test, top_k=5), draw.test_labels, strict=True):
        true = {aliases.find(name) or name for name in names}
        figures.append(
            [bool(best) and best[0] in true, 2 * len(true & set(best)) / (len(true) + 5)]
        )
    return list(100 * np.mean(figures, 0))


def off_topic_rows() -> Iterator[list[str]]:
    draws = [Draw("clinc150", ALL, seed) for seed in SEEDS]
    off_topic = tftm.read_corpus(draws[0].folder / "off_topic.jsonl.gz", need_labels=False).texts
    for title, encoder in (("tftm", False), ("tftm, encoder", True)):
        figures = []
        for draw in draws:
            model = draw.fit(None, encoder)
            answers = (model.suggest(texts) for texts in (draw.test, off_topic))
            figures.append([100 * np.mean([bool(each.labels) for each in own]) for own in answers])
        yield [title, *mean(figures)]


PARTS = {
    "sizes": ("R-precision, %", ["Corpus", "Rows"], size_rows),
    "keywords": ("nhs_themes, %", ["Method", "Rows", "Micro-F1", "Macro-F1"], keyword_rows),
    "subjects": (
        "Subject indexing, %",
        ["Corpus", "Rows", "P@1", "F1@5", "P@1, vocabulary", "F1@5, vocabulary"],
        subject_rows,
    ),
    "off_topic": ("clinc150, % labelled", ["Method", "Test texts", "Off-topic"], off_topic_rows),
}


def main(_: Sequence[str]) -> None:
    for title, header, rows in map(PARTS.__getitem__, FLAGS.parts):
        print_table(title, header + FLAGS.methods * (rows is size_rows), rows())


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "A folder of corpora.", required=True)
    flags.DEFINE_list("parts", list(PARTS), f"Some of {', '.join(PARTS)}.")
    flags.DEFINE_list("only", [], "The corpora of `sizes` and `subjects`; by default, all.")
    flags.DEFINE_list("methods", list(METHODS), f"For `sizes`, some of {', '.join(METHODS)}.")
    flags.register_validator("methods", set(METHODS).issuperset, "names an unknown method")
    flags.register_validator("parts", set(PARTS).issuperset, "names an unknown part")
    app.run(main)
