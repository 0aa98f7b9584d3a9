"""tftm beside its peers, job by job. Each function gives rows of the same table."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

import tftm
from experiments import speed_peers as peers
from experiments.speed_peers import ALPHA, BETA, SWEEPS
from experiments.timing import run_python, run_tftm, seconds_of, shown, side_by_side

HEADER = ("Job", "Peer", "tftm", "Peer's time", "Ratio", "Quality, tftm / peer")
SAME: dict[str, Any] = {"alpha": ALPHA, "beta": BETA, "sweeps": SWEEPS}
LIKELIHOOD_SEEDS = 8  # seeds differ by about as much as blocks could matter
type Rows = Iterator[list[str]]


class Split(NamedTuple):
    texts: list[str]
    tokens: list[list[str]]  # words less stop words, the same for every tool
    labels: Any


@cache
def read(folder: Path) -> tuple[Split, Split]:
    """The training texts that hold a word, and the test texts."""
    train, test = (tftm.read_corpus(folder / f"{part}.jsonl.gz") for part in ("train", "test"))
    reader = tftm.LDA(n_topics=1, sweeps=0, word_forms="none", match_prefixes=False)
    words = reader.fit(train.texts).terms_

    def split(corpus: Any, keep_empty: bool) -> Split:
        documents = reader.encode(corpus.texts).below(len(words))
        tokens = [
            part.tolist() for part in np.split(words[documents.terms], documents.offsets[1:-1])
        ]
        rows = [row for row, own in enumerate(tokens) if own or keep_empty]
        return Split(
            *([column[row] for row in rows] for column in (corpus.texts, tokens, corpus.labels))
        )

    return split(train, False), split(test, True)


def _row(job: str, peer: str, ours: float, theirs: float, quality: str = "") -> list[str]:
    return [job, peer, shown(ours), shown(theirs), f"{theirs / ours:.1f}×", quality]


def _perplexities(test: Split, *topics: list[tuple[np.ndarray, Any]]) -> str:
    """Each tool's mean over its seeds."""
    means = (mean(peers.completion_perplexity(*one, test.tokens) for one in own) for own in topics)
    return "perplexity " + " / ".join(f"{value:.0f}" for value in means)


def _precision(scores: np.ndarray, names: Any, labels: Any) -> str:
    """R-precision."""
    rankings = np.array(list(names))[np.argsort(-scores, 1)]
    shares = (
        np.isin(own, best[: len(own)]).mean() for own, best in zip(labels, rankings, strict=True)
    )
    return f"{100 * mean(shares):.1f}"


def labeled_sweeps(corpora: Path, repeats: int) -> Rows:
    for name in ("reuters", "bibtex", "codiesp_es"):
        yield from _labeled_sweeps(name, *read(corpora / name), repeats)


def _labeled_sweeps(name: str, train: Split, test: Split, repeats: int) -> Rows:
    model = tftm.LabeledLDA(scorer="cosine", **SAME).fit(train.tokens, train.labels)
    rounds = []
    for _ in range(repeats):
        fit = seconds_of(lambda: model.fit(train.tokens, train.labels))
        made: list[Any] = []
        adding = seconds_of(lambda into=made: into.append(peers.plda(train.tokens, train.labels)))  # type: ignore[misc]
        adding += seconds_of(lambda peer=made[0]: peer.train(0, workers=peers.WORKERS))  # type: ignore[misc]
        sweeps = peers.sweep_seconds(made[0])
        rounds.append((model.sweep_seconds_, sweeps, fit, adding + sweeps))
    times = [median(column) for column in zip(*rounds, strict=True)]
    quality = _perplexities(test, [(model.components_, model.terms_)], [peers.topics_of(made[0])])
    yield _row(f"Labeled LDA's sweeps, {name}", "tomotopy", times[0], times[1], quality)
    if name == "reuters":
        yield _row("A warm `fit` from token lists, cosine", "tomotopy", times[2], times[3], quality)


def lda_sweeps(corpora: Path, repeats: int, mallet: str | None) -> Rows:
    train, test = read(corpora / "reuters")
    with tempfile.TemporaryDirectory() as folder:
        java = peers.Mallet(mallet, train.tokens, Path(folder)) if mallet else None
        for n_topics in (20, 100, 500):
            compiling = tftm.LDA(n_topics=n_topics, **SAME).set_params(sweeps=0)
            compiling.fit(train.tokens)
            runs: dict[str, list[Any]] = {"tftm": [], "tomotopy": [], "MALLET": []}
            for seed in range(1, repeats + 1):
                model = tftm.LDA(n_topics=n_topics, n_samples=1, random_state=seed, **SAME)
                model.fit(train.tokens)
                runs["tftm"].append((model.sweep_seconds_, (model.components_, model.terms_)))
                peer = peers.lda(train.tokens, n_topics, seed)
                runs["tomotopy"].append((peers.sweep_seconds(peer), peers.topics_of(peer)))
                if java:
                    runs["MALLET"].append((java.sweep_seconds(n_topics, seed), java.topics()))
            results = {name: tuple(zip(*own, strict=True)) for name, own in runs.items() if own}
            our_times, our_topics = results.pop("tftm")
            for name, (times, topics) in results.items():
                quality = _perplexities(test, list(our_topics), list(topics))
                yield _row(
                    f"LDA's sweeps, {n_topics} topics",
                    name,
                    median(our_times),
                    median(times),
                    quality,
                )


def prediction(corpora: Path, repeats: int) -> Rows:
    train, test = read(corpora / "reuters")
    vectorizer, binarizer = TfidfVectorizer(sublinear_tf=True), MultiLabelBinarizer()
    svm = OneVsRestClassifier(LinearSVC())
    svm.fit(vectorizer.fit_transform(train.texts), binarizer.fit_transform(train.labels))
    for scorer in ("cosine", "ranker"):
        model = tftm.LabeledLDA(scorer=scorer).fit(train.texts, train.labels)
        margins = svm.decision_function(vectorizer.transform(test.texts))
        theirs = _precision(margins, binarizer.classes_, test.labels)
        quality = f"R-precision {100 * model.score(test.texts, test.labels):.1f} / {theirs}"
        times = side_by_side(
            3 * repeats,
            lambda model=model: seconds_of(lambda: model.predict(test.texts)),  # type: ignore[misc]
            lambda: seconds_of(lambda: svm.predict(vectorizer.transform(test.texts))),
        )
        yield _row(
            f"`predict` from raw text, {scorer}",
            "tf-idf and `LinearSVC`",
            times[0],
            times[1],
            quality,
        )

    by_length = {len(text): text for text in test.texts[:300]}
    single = [seconds_of(lambda text=text: model.predict([text])) for text in by_length.values()]  # type: ignore[misc]
    yield ["One `predict` of one text of a new length, ranker", "", shown(median(single)), "", "",
           f"slowest of {len(single)}: {shown(max(single))}"]  # fmt: skip

    model = tftm.LabeledLDA(scorer="posterior").fit(train.tokens, train.labels)
    peer = peers.plda(train.tokens, train.labels)
    peers.sweep_seconds(peer)
    ours = 100 * model.score(test.tokens, test.labels)
    scores: list[np.ndarray] = []
    inferring = seconds_of(lambda: scores.append(peers.infer(peer, test.tokens)))
    theirs = _precision(scores[0], peer.topic_label_dict, test.labels)
    quality = f"R-precision {ours:.1f} / {theirs}"
    own = seconds_of(lambda: model.predict(test.tokens))
    yield _row("The posterior scorer", "tomotopy's `infer`", own, inferring, quality)


def whole_process(corpora: Path, repeats: int) -> Rows:
    train, test = (corpora / "reuters" / f"{part}.jsonl.gz" for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = side_by_side(
            repeats,
            lambda: run_tftm("train", train, Path(folder, "model")).seconds,
            lambda: run_python("-m", "experiments.speed_peers", train, test).seconds,
        )
    yield _row("Whole-process `tftm train`, defaults", "tomotopy, train and infer", ours, theirs)


def likelihoods(corpora: Path) -> Rows:
    """Blocks against a sequential chain, which tomotopy on one worker is."""
    for name in ("reuters", "bibtex"):
        train, ours, theirs = read(corpora / name)[0], [], []
        for seed in range(1, LIKELIHOOD_SEEDS + 1):
            model = tftm.LabeledLDA(scorer="cosine", random_state=seed, **SAME)
            ours.append(model.fit(train.tokens, train.labels).log_likelihood_)
            peer = peers.plda(train.tokens, train.labels, seed)
            peers.sweep_seconds(peer, workers=1)
            theirs.append(_joint_log_likelihood(peer, train.labels))
        cells = (f"{mean(own):.4f} ({min(own):.4f} to {max(own):.4f})" for own in (ours, theirs))
        yield [name, *cells, f"{mean(ours) - mean(theirs):+.4f}"]


def _joint_log_likelihood(peer: Any, labels: Any) -> float:
    by_term, total = np.zeros((peer.k, len(peer.used_vocabs))), 0.0
    for document, own in zip(peer.docs, labels, strict=True):
        np.add.at(by_term, (document.topics, document.words), 1)
        total += (gammaln(np.bincount(document.topics) + ALPHA) - gammaln(ALPHA)).sum()
        total += gammaln(len(own) * ALPHA) - gammaln(len(document.words) + len(own) * ALPHA)
    total += (gammaln(by_term + BETA) - gammaln(BETA)).sum()
    total -= (gammaln((by_term + BETA).sum(1)) - gammaln(by_term.shape[1] * BETA)).sum()
    return total / by_term.sum()
