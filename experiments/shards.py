"""What more shards cost on this machine's cores, and an estimate of what more cores would gain.

--corpora names a folder of corpora, as for `experiments.speed`. Run nothing beside it.
"""

import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import tensorflow as tf
from absl import app, flags
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

import tftm
from experiments.tables import print_table
from experiments.timing import shown
from tftm.runtime.threads import n_cores
from tftm.sampling.chain import lay_out
from tftm.sampling.layout import Layout
from tftm.sampling.problem import Problem

FLAGS = flags.FLAGS
ALPHA, BETA = 0.1, 0.01
CORES = (2, 4, 8, 16)
_SWEEPS_A_CALL = 3
_KEY = np.array([1, 2], np.uint32)


def problem_of(job: str) -> Problem:
    """A job is corpus[*copies][:topics]. Without a number of topics, it is Labeled LDA."""
    source, _, n_topics = job.partition(":")
    name, _, copies = source.partition("*")
    corpus = tftm.read_corpus(Path(FLAGS.corpora, name, "train.jsonl.gz"))
    counts = CountVectorizer(stop_words="english", dtype=np.int32).fit_transform(corpus.texts)
    labels = MultiLabelBinarizer(sparse_output=True).fit_transform(corpus.labels)
    counts, labels = (
        sparse.csr_array(sparse.vstack([table] * int(copies or 1))).sorted_indices()
        for table in (counts, labels)
    )
    if n_topics:
        return Problem(counts, int(n_topics), None, ALPHA, BETA)
    return Problem(counts, labels.shape[1], labels, ALPHA, BETA)


def cpu_seconds(job: partial) -> float:
    began = time.process_time()
    job()
    return time.process_time() - began


def sweep_times(layouts: list[Layout]) -> np.ndarray:
    """[repeats, layouts] CPU seconds of a sweep. The layouts take turns."""
    key = tf.constant(_KEY)
    jobs = [
        partial(layout.sweep, layout.start(key), ALPHA, BETA, key, 1, _SWEEPS_A_CALL)
        for layout in layouts
    ]
    return np.array([list(map(cpu_seconds, jobs)) for _ in range(FLAGS.repeats)]) / _SWEEPS_A_CALL


def parallel_seconds(layout: Layout, sweep_seconds: float) -> np.ndarray:
    """A sweep's time with a core for each band. A round lasts as long as its fullest band.

    Starting the calls is timed as a sweep of no blocks. The first figure takes it that the cores
    do not share that work, and the second that they do. Neither knows of limits on memory's speed.
    """
    blocks = np.diff([band.round_starts for band in layout.bands])
    drawing = sweep_seconds * blocks.max(0).sum() / blocks.sum()
    layout.bands = tuple(
        band._replace(round_starts=tf.zeros_like(band.round_starts)) for band in layout.bands
    )
    starting = sweep_times([layout]).min()
    return drawing + starting / np.array([1, layout.n_bands])


def row(job: str) -> list[str]:
    problem = problem_of(job)
    usual = lay_out(problem)
    two, own = sweep_times([lay_out(problem, like={"shards": 2}), usual]).T
    layouts = (lay_out(problem, like={"bands": n}) for n in CORES if n <= usual.n_shards)
    on_two, *on_more = (parallel_seconds(layout, median(own)) for layout in layouts)
    gains = ["{:.1f} to {:.1f}×".format(*on_two / seconds) for seconds in on_more]
    gains += [""] * (len(CORES) - 1 - len(gains))
    return [job, str(usual.n_shards), shown(median(own)), f"{median(own / two) - 1:+.0%}", *gains]


def main(_: list[str]) -> None:
    measured = ("Job", "Shards", "A sweep's CPU time", "Against 2 shards")
    print_table(
        f"Measured on {n_cores()} cores; then speed against 2 cores, estimated from cells' times",
        (*measured, *(f"{cores} cores" for cores in CORES[1:])),
        map(row, FLAGS.jobs),
    )


if __name__ == "__main__":
    flags.DEFINE_string("corpora", None, "The folder of corpora.", required=True)
    flags.DEFINE_list(
        "jobs",
        ["reuters:20", "reuters:100", "reuters*4:100", "codiesp_es", "bibtex*8", "bibtex*32"],
        "Each is corpus[*copies][:topics]; without topics, Labeled LDA.",
    )
    flags.DEFINE_integer("repeats", 9, "Rounds of each comparison.", lower_bound=1)
    app.run(main)
