import csv
import io
import json
from typing import NamedTuple

import pytest

from tftm.cli.main import main

QUICK = ("--scorer=cosine", "--sweeps=10")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return list(map(json.loads, self.out.splitlines()))

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*argv, status=0):
        capsys.readouterr()
        result = Result(main(list(map(str, argv))), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def refused(run):
    """Runs a command that must end in an error of one line, and gives that line."""

    def refused(*argv):
        result = run(*argv, status=2)
        *notices, error = result.err.splitlines()
        assert error.startswith("tftm: ") and not result.out
        assert not any(line.startswith(("tftm: ", "Traceback")) for line in notices)
        return error

    return refused


@pytest.fixture
def write(tmp_path):
    def write(rows, name="data.csv", header=("text", "labels")):
        with (tmp_path / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return name

    return write


@pytest.fixture
def train(run, write):
    """Trains a quick model, called "model" unless named, on rows of text and labels."""
    return lambda rows, *flags, model="model": run("train", write(rows), model, *QUICK, *flags)


@pytest.fixture
def best(run):
    """Each text's best label."""

    def best(*texts):
        given = (f"--text={text}" for text in texts)
        lines = run("predict", "model", *given, "--format=jsonl").lines
        return [line["labels"][0] for line in lines]

    return best


@pytest.fixture(scope="session")
def rows(sample):
    return [
        (text, ";".join(labels)) for text, labels in zip(sample.texts, sample.labels, strict=True)
    ]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The default model of the sample."""
    path = tmp_path_factory.mktemp("models") / "sample.tftm"
    assert main(["train", "sample", str(path)]) == 0
    return path


@pytest.fixture(scope="session")
def topic_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "topics.tftm"
    seeds = "--seed_words=food:meal,dinner;cost:bill"
    assert (
        main(["train", "sample", str(path), "--method=lda", "--n_topics=7", "--sweeps=20", seeds])
        == 0
    )
    return path
