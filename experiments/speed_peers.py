"""The peers whose speed tftm's is compared with, on 2 threads and with fixed priors.

Run as a script on a training and a test file, it is tomotopy's whole job: train, then infer.
"""

import gzip
import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomotopy

from experiments.timing import seconds_of

ALPHA, BETA, SWEEPS, WORKERS = 0.1, 0.01, 200, 2
type Tokens = Sequence[Sequence[str]]


def plda(tokens: Tokens, labels: Tokens, seed: int = 1) -> Any:
    model = tomotopy.PLDAModel(alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0
    for words, names in zip(tokens, labels, strict=True):
        model.add_doc(words, labels=names)
    return model


def lda(tokens: Tokens, n_topics: int, seed: int = 1) -> Any:
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0
    for words in tokens:
        model.add_doc(words)
    return model


def sweep_seconds(model: Any, workers: int = WORKERS) -> float:
    model.train(0, workers=workers)
    return seconds_of(lambda: model.train(SWEEPS, workers=workers))


def topics_of(model: Any) -> tuple[np.ndarray, list[str]]:
    """Φ, and its columns' words."""
    rows = [model.get_topic_word_dist(topic) for topic in range(model.k)]
    return np.array(rows), list(model.used_vocabs)


def infer(model: Any, tokens: Tokens) -> np.ndarray:
    documents = [model.make_doc(words or ["-"]) for words in tokens]
    return np.nan_to_num(model.infer(documents, workers=WORKERS)[0])


class Mallet:
    def __init__(self, program: str, tokens: Tokens, folder: Path) -> None:
        self._program, self._folder = program, folder
        lines = (f"{row}\tx\t{' '.join(words)}\n" for row, words in enumerate(tokens))
        (folder / "texts").write_text("".join(lines), "utf-8")
        self._run("import-file", "--input", "texts", "--output", "corpus", "--keep-sequence",
                  "--token-regex", r"\S+")  # fmt: skip

    def sweep_seconds(self, n_topics: int, seed: int = 1) -> float:
        """Less a run of no sweeps, which holds the start-up, reading and writing."""

        def train(sweeps: int) -> None:
            self._run(
                "train-topics", "--input", "corpus", "--num-topics", n_topics,
                "--alpha", ALPHA * n_topics, "--beta", BETA, "--num-iterations", sweeps,
                "--num-threads", WORKERS, "--optimize-interval", 0, "--show-topics-interval", 0,
                "--random-seed", seed, "--word-topic-counts-file", "counts",
            )  # fmt: skip

        self._n_topics, overhead = n_topics, seconds_of(lambda: train(0))
        return seconds_of(lambda: train(SWEEPS)) - overhead

    def topics(self) -> tuple[np.ndarray, list[str]]:
        rows = [line.split() for line in (self._folder / "counts").read_text("utf-8").splitlines()]
        counts = np.full((self._n_topics, len(rows)), BETA)
        for column, row in enumerate(rows):
            for topic, count in (entry.split(":") for entry in row[2:]):
                counts[int(topic), column] += int(count)
        return counts / counts.sum(1, keepdims=True), [row[1] for row in rows]

    def _run(self, *arguments: Any) -> None:
        command = [self._program, *map(str, arguments)]
        subprocess.run(command, cwd=self._folder, check=True, capture_output=True)


def completion_perplexity(phi: np.ndarray, words: Sequence[str], tokens: Tokens) -> float:
    """One scorer for every tool's Φ: θ from every second known word, the others scored."""
    column, by_term = {word: place for place, word in enumerate(words)}, phi.T.copy()
    total = scored = 0
    for text in tokens:
        rows = by_term[[column[word] for word in text if word in column]]
        theta = np.full(len(phi), ALPHA)
        for _ in range(30):
            theta = ALPHA + theta * ((1 / (rows[::2] @ theta)) @ rows[::2])
        total += np.log(rows[1::2] @ theta / theta.sum()).sum()
        scored += len(rows[1::2])
    return float(np.exp(-total / scored))


def _whole_job(train: str, test: str) -> None:
    english = Path(__file__).parents[1] / "tftm/text/function_words.txt"
    stop = set(english.read_text("utf-8").split("\n\n")[1].split())

    def read(path: str) -> tuple[Tokens, Tokens]:
        with gzip.open(path) as lines:
            rows = list(map(json.loads, lines))
        words = (re.findall("[a-z]{2,}", row["text"].lower()) for row in rows)
        return [[w for w in text if w not in stop] for text in words], [r["labels"] for r in rows]

    model = plda(*read(train))
    model.train(SWEEPS, workers=WORKERS)
    infer(model, read(test)[0])


if __name__ == "__main__":
    _whole_job(*sys.argv[1:])
