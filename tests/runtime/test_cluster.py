"""Two real workers on this machine's loopback address."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import tftm
from tftm import cluster

SETTINGS = {"n_topics": 4, "sweeps": 100}
LABELED = """
import sys, tftm, tftm.cluster
team = tftm.cluster.join()
corpus = tftm.read_corpus(sys.argv[1], shard=(team.index, team.size))
for name, model in {
    "labeled": tftm.LabeledLDA(scorer="posterior", sweeps=30),
    "unbroken": tftm.LDA(n_topics=4, sweeps=100),
    "seeded": tftm.LDA(n_topics=5, sweeps=60, learn_priors=True, seed_words={"own": ["w5 w6"]}),
}.items():
    model.fit(corpus.texts, corpus.labels, team=team).save(f"{name}-{team.index}")
"""


@pytest.fixture
def data(tmp_path):
    rng = np.random.default_rng(0)
    with (tmp_path / "data.jsonl").open("w") as lines:
        for _ in range(1200):
            topics = rng.choice(4, rng.integers(1, 4), replace=False)
            words = rng.choice(topics, 40) * 30 + rng.integers(35, size=40)
            text = " ".join(f"w{word}" for word in words)
            print(json.dumps({"text": text, "labels": [f"t{t}" for t in topics]}), file=lines)
    return tmp_path / "data.jsonl"


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments):
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            second.bind(("127.0.0.1", 0))
            addresses = [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]
        for index in range(2):
            config = {"cluster": {"worker": addresses}, "task": {"type": "worker", "index": index}}
            environment = os.environ | {"TF_CONFIG": json.dumps(config), "no_proxy": "127.0.0.1"}
            started.append(
                subprocess.Popen(
                    [sys.executable, *arguments], env=environment, cwd=tmp_path, text=True,
                    stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                )
            )  # fmt: skip
        return started[-2:]

    yield start
    for worker in started:
        worker.kill()
        worker.communicate()


def finish(workers):
    errors = [worker.communicate(timeout=240)[1] for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], errors
    return errors[0]


@pytest.mark.slow
def test_two_workers_match_one_and_resume_after_a_kill(data, start, tmp_path):
    finish(start("-c", LABELED, data))
    corpus = tftm.read_corpus(data)
    alone = {
        "labeled": tftm.LabeledLDA(scorer="posterior", sweeps=30),
        "unbroken": tftm.LDA(**SETTINGS),
    }
    for name, model in alone.items():
        assert (tmp_path / f"{name}-0").read_bytes() == (tmp_path / f"{name}-1").read_bytes()
        shared = tftm.load(tmp_path / f"{name}-0")
        model.fit(corpus.texts, corpus.labels)
        assert shared.terms_.tolist() == model.terms_.tolist()
        assert shared.topic_term_counts_.sum() == pytest.approx(48_000)
        assert shared.perplexity(corpus.texts) == pytest.approx(
            model.perplexity(corpus.texts), rel=0.01
        )

    assert (tmp_path / "seeded-0").read_bytes() == (tmp_path / "seeded-1").read_bytes()
    assert tftm.load(tmp_path / "seeded-0").top_terms(0, 1)[0][0] in ("w5", "w6")

    command = ("-m", "tftm", "train", data, "model", "--method=lda", "--checkpoint_seconds=0")
    command += tuple(f"--{name}={value}" for name, value in SETTINGS.items())
    chief, other = start(*command)
    while not list(tmp_path.glob("model.checkpoints/*.1.chain-1.[2-9].checkpoint")) + list(
        tmp_path.glob("model.checkpoints/*.1.chain-1.??.checkpoint")
    ):
        assert other.poll() is None, other.communicate()
        time.sleep(0.005)
    other.kill()
    error = chief.communicate(timeout=60)[1]
    assert chief.returncode == 2 and "another worker stopped" in error.splitlines()[-1]
    assert "Traceback" not in error

    assert "Resuming chain-1 from sweep" in finish(start(*command))
    resumed, unbroken = (tftm.load(tmp_path / name) for name in ("model", "unbroken-0"))
    np.testing.assert_array_equal(resumed.components_, unbroken.components_)
    assert not (tmp_path / "model.checkpoints").exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{", "must be JSON"),
        (
            '{"cluster": {"worker": ["a", "b"]}, "task": {"type": "worker", "index": 2}}',
            "must be JSON",
        ),
        ('{"cluster": {"worker": ["a"], "ps": ["b"]}}', "not 'ps'"),
    ],
)
def test_a_bad_description_is_named(config, message, monkeypatch):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(tftm.UserError, match=message):
        cluster.workers()


RANKER = """
import sys, tftm, tftm.cluster
from tftm.training import distributed
team = tftm.cluster.join()
corpus = tftm.read_corpus(sys.argv[1], shard=(team.index, team.size))
groups = [f"group{row // 3}" for row in range(len(corpus.texts))]
for name in ("all", "sample"):
    model = tftm.LabeledLDA(sweeps=20, checkpoint_dir="checkpoints", checkpoint_seconds=0)
    model.fit(corpus.texts, corpus.labels, groups=groups, team=team).save(f"{name}-{team.index}")
    distributed.usable_bytes = lambda: distributed.ranker_bytes(48_000, 1200) * (1 + team.index)
"""


@pytest.mark.slow
def test_two_workers_fit_the_ranker_on_what_the_smaller_can_hold(data, start, tmp_path):
    finish(start("-c", RANKER, data))
    corpus = tftm.read_corpus(data)
    alone = tftm.LabeledLDA(sweeps=20).fit(corpus.texts, corpus.labels)
    for name, size in {"all": 1200, "sample": pytest.approx(600, abs=60)}.items():
        assert (tmp_path / f"{name}-0").read_bytes() == (tmp_path / f"{name}-1").read_bytes()
        shared = tftm.load(tmp_path / f"{name}-0")
        assert shared.topic_term_counts_.sum() == pytest.approx(48_000)
        assert shared.figures_["texts"] == size
        assert shared.figures_["micro_f1"] == pytest.approx(alone.figures_["micro_f1"], abs=0.02)
        assert shared.score(corpus.texts, corpus.labels) > 0.98
