import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# The command line sets this as tests call it, and child processes must compute as this one does.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import settings

import tftm

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return tftm.read_corpus("sample")


@pytest.fixture(scope="session")
def corpora():
    """Finds a corpus in the folder that TFTM_CORPORA names, or skips."""

    def find(name):
        if not (folder := Path(os.environ.get("TFTM_CORPORA", "corpora"), name)).exists():
            pytest.skip(f"set TFTM_CORPORA to a folder that holds {name}")
        return folder

    return find


@pytest.fixture(scope="session")
def shared_corpus(corpora):
    def read(name, split="train"):
        with gzip.open(corpora(name) / f"{split}.jsonl.gz") as lines:
            rows = [json.loads(line) for line in lines]
        return [row["text"] for row in rows], [row["labels"] for row in rows]

    return read
