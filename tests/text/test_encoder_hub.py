"""Downloading an encoder, with the real client and a mock of the Hub in place of the network."""

import hashlib

import httpx2
import huggingface_hub
import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from tests.text.tiny_bert import build, edit_json
from tftm import Encoder, UserError

NAME = "sentence-transformers/all-MiniLM-L6-v2"
FIRST, SECOND = "a" * 40, "b" * 40


class MockHub:
    """Serves one model, from a folder for each revision."""

    def __init__(self, folder):
        self.revisions = {FIRST: folder}
        self.main = FIRST
        self.asked = []
        self.is_reachable = True

    def answer(self, request):
        name, _, rest = request.url.path[1:].partition("/resolve/")
        revision, _, filename = rest.partition("/")
        if filename:
            self.asked.append(filename)
        if not self.is_reachable:
            raise httpx2.ConnectError("Network is unreachable")
        revision = self.main if revision == "main" else revision
        if name != NAME:
            return httpx2.Response(404, headers={"X-Error-Code": "RepoNotFound"})
        if revision not in self.revisions:
            return httpx2.Response(404, headers={"X-Error-Code": "RevisionNotFound"})
        if not (path := self.revisions[revision] / filename).exists():
            return httpx2.Response(404, headers={"X-Error-Code": "EntryNotFound"})
        content = path.read_bytes()
        headers = {"X-Repo-Commit": revision, "ETag": hashlib.sha256(content).hexdigest()}
        return httpx2.Response(200, headers=headers, content=content)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    hub = MockHub(build(tmp_path / "first", ["red"]))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    transport = httpx2.MockTransport(hub.answer)
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=transport))
    yield hub
    huggingface_hub.set_client_factory(_http.default_client_factory)


def test_only_the_needed_files_are_fetched_and_only_once(hub):
    identity = Encoder.open("english").identity
    assert (identity["name"], identity["revision"]) == (NAME, FIRST)
    assert set(hub.asked) == {
        "modules.json",
        "config.json",
        "sentence_bert_config.json",
        "1_Pooling/config.json",
        "tokenizer.json",
        "model.safetensors",
    }
    hub.asked.clear()
    for name in (NAME, "all-MiniLM-L6-v2"):
        assert Encoder.open(name).identity == identity
    assert Encoder.reopen(identity).identity == identity
    assert hub.asked == []


def test_another_machine_gets_the_recorded_revision(hub, tmp_path, monkeypatch):
    identity = Encoder.open("english").identity
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "other cache"))
    hub.revisions[SECOND] = build(tmp_path / "second", ["red"], seed=1)
    hub.main = SECOND
    assert Encoder.open("english").identity["revision"] == SECOND
    assert Encoder.reopen(identity).identity == identity
    assert Encoder.reopen(identity, "english").identity == identity
    assert Encoder.reopen(identity, hub.revisions[FIRST]).identity["digest"] == identity["digest"]
    with pytest.raises(UserError, match="has no revision ccc"):
        Encoder.reopen(identity | {"revision": "c" * 40})


def test_a_missing_network_is_reported_without_retries(hub):
    hub.is_reachable = False
    with pytest.raises(UserError, match=r"cannot download .*unreachable.*check the network"):
        Encoder.open("english")
    assert len(hub.asked) == 1


@pytest.mark.parametrize("name", ["englsh", "someone/something", "not--valid"])
def test_an_unknown_name_is_reported(hub, name):
    with pytest.raises(UserError, match=f"no encoder called .*{name}.*english, multilingual"):
        Encoder.open(name)


def test_a_path_is_never_looked_up_on_the_hub(hub):
    with pytest.raises(UserError, match=r"folder .*absent does not exist"):
        Encoder.open("./absent")
    assert hub.asked == []


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub):
    edit_json(hub.revisions[FIRST] / "config.json", model_type="mpnet")
    with pytest.raises(UserError, match="architecture mpnet"):
        Encoder.open("english")
    assert "model.safetensors" not in hub.asked


def test_pickled_weights_are_not_fetched(hub):
    folder = hub.revisions[FIRST]
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(UserError, match=r"has no model\.safetensors"):
        Encoder.open("english")
    assert "pytorch_model.bin" not in hub.asked
