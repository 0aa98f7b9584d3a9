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


@pytest.fixture(scope="session", autouse=True)
def temporary_state_folder(tmp_path_factory):
    """Keep the digests of the tests' outputs out of the user's own state folder."""
    folder = str(tmp_path_factory.mktemp("state"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", folder)
        patch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", folder)  # platformdirs reads this on Windows.
        yield


@pytest.fixture(scope="session")
def sample():
    return tftm.read_corpus("sample")


@pytest.fixture(scope="session")
def corpora():
    """Return a function that finds a corpus in the folder TFTM_CORPORA, or skips the test."""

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
