"""`tftm serve` beside Annif serving Omikuji, both trained on kirjasto_fi. Run nothing beside it.

--corpora names a folder that holds kirjasto_fi, with train.jsonl.gz, test.jsonl.gz and
vocabulary.tsv.gz. --annif names Annif's executable, in an environment of its own made with
`pip install "annif[omikuji]" gunicorn "uvicorn[standard]"`, and with NLTK's `punkt_tab`. Models are
kept in --work: delete one to have it trained again. Everything listens on loopback.
"""

import gzip
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil
from absl import app, flags

import tftm
from experiments.tables import print_table
from experiments.timing import run_tftm

FLAGS = flags.FLAGS
HOST, PROJECT = "127.0.0.1", "kirjasto"
SECONDS_TO_START, SECONDS_TO_WARM = 180, 3
ANNIF_PROJECT = f"""[{PROJECT}]
name=Omikuji Parabel
language=fi
backend=omikuji
analyzer=snowball(finnish)
vocab=yso
"""


class Server(NamedTuple):
    name: str
    port: int
    process: psutil.Process

    def processes(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self) -> float:
        return sum(each.cpu_times().user + each.cpu_times().system for each in self.processes())

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in self.processes()) / 1e6


class Round(NamedTuple):
    latencies: list[float]
    seconds: float
    cpu_seconds: float  # the server's


def train_tftm(corpus: Path, work: Path) -> Path:
    model = work / f"{PROJECT}.tftm"
    if not model.exists():
        vocabulary = corpus / "vocabulary.tsv.gz"
        run_tftm("train", corpus / "train.jsonl.gz", model, f"--vocabulary={vocabulary}")
    return model


def train_annif(corpus: Path, work: Path, annif: Path) -> Path:
    """Returns the folder to run Annif in. It can learn only the labels that YSO has."""
    folder = work / "annif"
    if (folder / "data" / "projects" / PROJECT / "omikuji-model").exists():
        return folder
    folder.mkdir(exist_ok=True)
    vocabulary = corpus / "vocabulary.tsv.gz"
    (folder / "projects.cfg").write_text(ANNIF_PROJECT)
    (folder / "yso.tsv").write_bytes(gzip.decompress(vocabulary.read_bytes()))
    options = tftm.ReadOptions(vocabulary=str(vocabulary))
    training = tftm.read_corpus(corpus / "train.jsonl.gz", options)
    with (folder / "train.tsv").open("w", encoding="utf-8") as file:
        for text, labels in zip(training.texts, training.labels, strict=True):
            uris = [f"<{label}>" for label in labels or () if label in training.vocabulary]
            print(" ".join(text.split()), " ".join(uris), sep="\t", file=file)
    for command in (
        ["load-vocab", "yso", "yso.tsv", "--language=fi"],
        ["train", PROJECT, "train.tsv"],
    ):
        subprocess.run([annif, *command], cwd=folder, check=True, stdout=sys.stderr)
    return folder


@contextmanager
def serving_tftm(model: Path) -> Iterator[Server]:
    port = _free_port()
    command = [sys.executable, "-m", "tftm", "serve", str(model), f"--port={port}"]
    with _running("tftm serve", command, port) as server:
        yield server


@contextmanager
def serving_annif(folder: Path, annif: Path, n_workers: int) -> Iterator[Server]:
    """As Annif's tutorial advises for production, but with more workers than one."""
    port = _free_port()
    command = [
        str(annif.with_name("gunicorn")), "annif:create_app()", f"--chdir={folder}",
        f"--bind={HOST}:{port}", "--timeout=600", "--worker-class=uvicorn.workers.UvicornWorker",
        f"--workers={n_workers}", "--preload", "--log-level=error", "--no-control-socket",
    ]  # fmt: skip
    # The workers fill the cores, so threads within them would only contend.
    with _running(f"Annif, {n_workers} workers", command, port, OMP_NUM_THREADS="1") as server:
        yield server


def load(
    server: Server, bodies: Sequence[bytes], go_on: Callable[[int], bool], n_clients: int
) -> Round:
    """Each client keeps a connection, and asks again at once while `go_on(requests so far)`."""
    numbers = count()
    headers = {"Content-Type": "application/x-www-form-urlencoded"}

    def client() -> list[float]:
        latencies = []
        with closing(http.client.HTTPConnection(HOST, server.port, timeout=60)) as connection:
            while go_on(number := next(numbers)):
                began = time.perf_counter()
                body = bodies[number % len(bodies)]
                connection.request("POST", f"/v1/projects/{PROJECT}/suggest", body, headers)
                response = connection.getresponse()
                answer = response.read()
                latencies.append(time.perf_counter() - began)
                if response.status != 200 or not json.loads(answer)["results"]:
                    raise RuntimeError(f"{server.name} answered {response.status}: {answer!r}")
        return latencies

    began, cpu_before = time.perf_counter(), server.cpu_seconds()
    with ThreadPoolExecutor(n_clients) as pool:
        clients = [pool.submit(client) for _ in range(n_clients)]
        latencies = [latency for each in clients for latency in each.result()]
    return Round(latencies, time.perf_counter() - began, server.cpu_seconds() - cpu_before)


def load_for(server: Server, bodies: Sequence[bytes], seconds: float) -> Round:
    end = time.perf_counter() + seconds
    return load(server, bodies, lambda _: time.perf_counter() < end, FLAGS.clients)


def race(servers: Sequence[Server], bodies: Sequence[bytes]) -> Iterator[tuple[str, ...]]:
    """The servers take turns, so that a slow spell of the machine hits all alike."""
    for server in servers:
        load_for(server, bodies, SECONDS_TO_WARM)
    turns = [
        [load_for(server, bodies, FLAGS.seconds) for server in servers] for _ in range(FLAGS.rounds)
    ]
    for server, rounds in zip(servers, zip(*turns, strict=True), strict=True):
        rates = [len(each.latencies) / each.seconds for each in rounds]
        milliseconds = 1000 * np.concatenate([each.latencies for each in rounds])
        cpu_milliseconds = 1000 * sum(each.cpu_seconds for each in rounds)
        yield (
            server.name,
            f"{np.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})",
            f"{np.median(milliseconds):.1f} ms",
            f"{np.percentile(milliseconds, 99):.1f} ms",
            f"{cpu_milliseconds / len(milliseconds):.2f} ms",
        )


def memory(server: Server, bodies: Sequence[bytes]) -> Iterator[tuple[str, str]]:
    step = FLAGS.requests // 10
    yield "0", f"{server.megabytes():,.0f} MB"
    for done in range(step, FLAGS.requests + 1, step):
        load(server, bodies, lambda number: number < step, FLAGS.clients)
        yield f"{done:,}", f"{server.megabytes():,.0f} MB"


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def _running(name: str, command: list[str], port: int, **environment: str) -> Iterator[Server]:
    with subprocess.Popen(command, env=os.environ | environment, stdout=sys.stderr) as process:
        try:
            deadline = time.monotonic() + SECONDS_TO_START
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{name} did not start")
                time.sleep(0.2)
            yield Server(name, port, psutil.Process(process.pid))
        finally:
            process.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def main(_: list[str]) -> None:
    if FLAGS.part == "race" and not FLAGS.annif:
        raise app.UsageError("the race needs --annif")
    corpus, work = Path(FLAGS.corpora, "kirjasto_fi"), Path(FLAGS.work).absolute()
    work.mkdir(parents=True, exist_ok=True)
    texts = tftm.read_corpus(corpus / "test.jsonl.gz").texts
    bodies = [urlencode({"text": text, "limit": 10}).encode() for text in texts]
    with ExitStack() as stack:
        servers = [stack.enter_context(serving_tftm(train_tftm(corpus, work)))]
        if FLAGS.part == "memory":
            print_table("tftm serve", ("Requests", "Resident memory"), memory(servers[0], bodies))
            return
        annif = Path(FLAGS.annif).absolute()
        folder = train_annif(corpus, work, annif)
        for n_workers in FLAGS.annif_workers:
            servers.append(stack.enter_context(serving_annif(folder, annif, n_workers)))
        header = ("Server", "Requests a second", "Median", "99th percentile", "CPU a request")
        print_table(f"{FLAGS.clients} clients", header, race(servers, bodies))


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "The folder of corpora.", required=True)
    flags.DEFINE_string("work", None, "A folder to keep the trained models in.", required=True)
    flags.DEFINE_string("annif", None, "Annif's executable, with gunicorn beside it.")
    flags.DEFINE_enum("part", "race", ["race", "memory"], "What to measure.")
    flags.DEFINE_multi_integer("annif_workers", [2, 4], "Each number is raced.", lower_bound=1)
    flags.DEFINE_integer("clients", 8, "How many ask at once.", lower_bound=1)
    flags.DEFINE_integer("rounds", 5, "Turns for each server.", lower_bound=1)
    flags.DEFINE_float("seconds", 5, "The length of a turn.", lower_bound=0.1)
    flags.DEFINE_integer("requests", 100_000, "For the memory part.", lower_bound=10)
    app.run(main)
