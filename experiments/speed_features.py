"""Times every feature on one corpus, through the library and the command line.

Run as a script, it is the library's side: a new process, so that its first calls are cold.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any
from urllib.parse import urlencode

import tftm
from experiments.serving import PROJECT, load, serving_tftm
from experiments.timing import run_python, run_tftm, seconds_of, shown

_REQUESTS = 100


def time_features(train: Any, test: Any, folder: Path) -> dict[str, str]:
    """A cell for each feature: cold / warm for the library, and time and memory for a command."""
    library = run_python("-m", "experiments.speed_features", train, test, folder)
    cells = json.loads((folder / "cells.json").read_text("utf-8"))
    cells["Peak memory of all the above"] = f"{library.megabytes:,.0f} MB"
    model = folder / f"{PROJECT}.tftm"
    commands = {
        "train": (train, model),
        "predict": (model, test, "--format=jsonl"),
        "predict --explain": (model, test, "--format=jsonl"),
        "evaluate": (model, test),
        "summarize": (model, test),
        "similar": (model, test, "--text=What is this about?"),
        "terms": (model,),
        "report": (model, test, folder / "command.html"),
        "export": (model, folder / "served"),
    }
    for command, arguments in commands.items():
        seconds, megabytes = run_tftm(*command.split(), *arguments)
        cells[f"`tftm {command}`"] = f"{shown(seconds)}, {megabytes:,.0f} MB"
    cells["`tftm serve`: starting / one request"] = _time_server(model, test)
    cells["The default model's file"] = f"{model.stat().st_size / 1e6:.1f} MB"
    return cells


def _time_server(model: Path, test: Any) -> str:
    bodies = [urlencode({"text": text}).encode() for text in tftm.read_corpus(test).texts if text]
    began = perf_counter()
    with serving_tftm(model) as server:
        starting = perf_counter() - began
        requests = load(server, bodies, lambda number: number < _REQUESTS, n_clients=1)
    return f"{shown(starting)} / {shown(median(requests.latencies))}"


def _time_library(train_path: str, test_path: str, folder: Path) -> dict[str, str]:
    cells = {"Import, with TensorFlow": shown(seconds_of(lambda: tftm.LabeledLDA))}

    def time(feature: str, job: Callable[[], Any]) -> None:
        cells[feature] = f"{shown(seconds_of(job))} / {shown(seconds_of(job))}"

    time("Reading", lambda: tftm.read_corpus(train_path))
    train, test = tftm.read_corpus(train_path), tftm.read_corpus(test_path)
    models = {
        "Labeled LDA, cosine": tftm.LabeledLDA(scorer="cosine"),
        "Labeled LDA, posterior": tftm.LabeledLDA(scorer="posterior"),
        "Labeled LDA, ranker": tftm.LabeledLDA(),
        "CF-weight LDA, cosine": tftm.LabeledLDA(scorer="cosine", token_weighting="cf"),
        "Dependency-LDA, posterior": tftm.DependencyLDA(scorer="posterior"),
        "LDA, 20 topics": tftm.LDA(n_topics=20),
        "CFS-LDA, 20 topics, no tagger": tftm.CFSLDA(n_topics=20, nouns_only=False),
    }
    for name, model in models.items():
        time(f"`fit`: {name}", lambda model=model: model.fit(train.texts, train.labels))  # type: ignore[misc]
    ranker, topics = models["Labeled LDA, ranker"], models["LDA, 20 topics"]
    time("Tokenising the test texts", lambda: ranker.encode(test.texts))
    for name, model in models.items():
        if not name.startswith("CF-"):
            time(f"`predict`: {name}", lambda model=model: model.predict(test.texts))  # type: ignore[misc]
    time("Explanations", lambda: ranker.suggest(test.texts, explain=True))
    time("Coherence and perplexity", lambda: tftm.evaluate(topics, test.texts, seeds=1))
    time("`similar`, reading the texts", lambda: ranker.similar(0, test.texts))
    index = ranker.index(test.texts)
    time("`similar`, from an index", lambda: index.similar(test.texts[0]))
    time("Counts, and texts that fit no label", lambda: tftm.Summary(ranker, test.texts).unmatched)
    _time_few_labels(time, train, test)
    cells['`fit`: LDA, `"auto"`, once'] = shown(
        seconds_of(lambda: tftm.LDA(n_topics="auto").fit(train.texts))
    )
    time("Saving", lambda: ranker.save(folder / "model"))
    time("Loading", lambda: tftm.load(folder / "model"))
    time(
        "The report",
        lambda: tftm.write_report(ranker, folder / "page.html", test.texts, test.labels),
    )
    return cells


def _time_few_labels(time: Callable, train: Any, test: Any) -> None:
    """On 5,000 texts at most, of which 100 are labelled; for the encoder, on 500."""
    vocabulary, texts = sorted(set().union(*train.labels)), train.texts[:5000]
    labels = train.labels[:100] + [None] * (len(texts) - 100)
    model, encoded = tftm.LabeledLDA(), tftm.LabeledLDA(encoder="english")
    time(
        "`fit`: a vocabulary, 100 labelled rows",
        lambda: model.fit(texts, labels, vocabulary=vocabulary),
    )
    time("`next_to_label`", lambda: tftm.next_to_label(model, texts, labels))
    time("`fit`: the encoder, 500 texts", lambda: encoded.fit(texts[:500], labels[:500]))
    time("`predict`: the encoder, 250 texts", lambda: encoded.predict(test.texts[:250]))


if __name__ == "__main__":
    figures = _time_library(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    Path(sys.argv[3], "cells.json").write_text(json.dumps(figures), "utf-8")
