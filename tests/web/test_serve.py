import json
import logging
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
import pytest
from annif_client import AnnifClient
from starlette.testclient import TestClient

import tftm
from tests.text.tiny_bert import build
from tests.web.running import running
from tftm.cli.main import main
from tftm.web.serve import batching
from tftm.web.serve.app import create_app
from tftm.web.serve.projects import ProjectRegistry

ROOT = Path(__file__).parents[2]
TEXT = "The soup was cold, and the meals came late."
FOOD, COST = "http://example.org/food", "http://example.org/cost"
VOCABULARY = f"""uri,notation,label_en,label_fi
{FOOD},64,food,ruoka
{COST},,cost,hinta
"""
SUGGEST, BATCH, PREDICT = (
    f"projects/wards/{end}" for end in ("suggest", "suggest-batch", "predict")
)
QUICK = {"scorer": "cosine", "sweeps": 10, "progress": False}


@pytest.fixture(scope="module")
def path(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "vocabulary.csv").write_text(VOCABULARY)
    model = tftm.LabeledLDA(**QUICK)
    model.fit(sample.texts, sample.labels, vocabulary=folder / "vocabulary.csv")
    model.save(folder / "wards.tftm")
    return folder / "wards.tftm"


@pytest.fixture(scope="module")
def projects(path):
    return ProjectRegistry([path])


@pytest.fixture(scope="module")
def base(projects):
    with running(create_app(projects)) as url:
        yield f"{url}/v1/"


@pytest.fixture(scope="module")
def client(base):
    with httpx.Client(base_url=base, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def annif(base):
    return AnnifClient(api_base=base)


def hits(client, **fields):
    return client.post(SUGGEST, data={"text": TEXT} | fields).raise_for_status().json()["results"]


def served(model, folder):
    model.save(folder / "wards.tftm")
    return TestClient(create_app(ProjectRegistry([folder / "wards.tftm"])), "http://localhost/v1/")


def test_annifs_client_reads_the_projects(annif, client, path):
    assert annif.api_info["title"] == "Annif REST API"
    [project] = annif.projects
    assert project == annif.get_project("wards")
    assert (project["language"], project["vocab_language"]) == ("en", "en")
    assert project["vocab"]["languages"] == ["en", "fi"]
    assert client.get("vocabs").json() == {"vocabs": [project["vocab"]]}
    modified = datetime.fromisoformat(project["modification_time"])
    assert modified.timestamp() == pytest.approx(path.stat().st_mtime, abs=0.01)
    with pytest.raises(ValueError, match="'other' not found"):
        annif.suggest("other", TEXT)


def test_annifs_client_gets_the_models_ranking(annif, projects):
    [expected] = projects["wards"].model.suggest([TEXT], top_k=3)
    results = annif.suggest("wards", TEXT, limit=3)
    assert [(hit["uri"], hit["score"]) for hit in results] == expected.ranking
    assert results[0] | {"score": 1} == {"uri": FOOD, "label": "food", "notation": "64", "score": 1}


def test_annifs_client_gets_a_batch_in_order(annif):
    documents = [{"text": "A huge bill", "document_id": "\ud83d"}, {"text": ""}, {"text": TEXT}]
    answers = annif.suggest_batch("wards", documents, limit=1)
    assert [answer["document_id"] for answer in answers] == ["\ud83d", None, None]
    assert [[hit["uri"] for hit in answer["results"]] for answer in answers] == [[COST], [], [FOOD]]
    assert annif.suggest_batch("wards", []) == []


def test_annifs_client_detects_a_language(annif):
    results = annif.detect_language(TEXT, ["sv", "en"])["results"]
    assert results[0] == {"language": "en", "score": 1.0}
    assert {result["language"] for result in results} == {"en", "sv", None}


def test_limit_threshold_and_language(client):
    best = hits(client)
    assert hits(client, limit=0) == hits(client, text="") == []
    assert hits(client, limit=10**30) == best
    assert hits(client, threshold=best[1]["score"]) == best[:2]
    assert hits(client, language="fi")[0]["label"] == "ruoka"
    assert hits(client, project="x", metadata_title="A bill") == best


def test_concurrent_requests_get_their_own_answers(client, sample):
    texts = sample.texts[:24]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda text: hits(client, text=text), texts))
    assert together == [hits(client, text=text) for text in texts]


def test_the_native_answer_is_that_of_predict(client, path, capsys):
    texts = [TEXT, "zzz", ""]
    flags = ["--format=jsonl", "--explain", "--exclude_labels=hinta", "--top_k=2"]
    assert main(["predict", str(path), *flags, *(f"--text={text}" for text in texts)]) == 0
    printed = list(map(json.loads, capsys.readouterr().out.splitlines()))
    answer = client.post(PREDICT, json={"texts": texts, "exclude_labels": ["hinta"], "top_k": 2})
    assert answer.json() == {"scores_are_probabilities": False, "predictions": printed}
    assert printed[0]["explanations"][0]["words"]


@pytest.mark.parametrize(
    ("route", "request_", "status", "cause"),
    [
        (SUGGEST, {"data": {"limit": 1}}, 400, "text"),
        (SUGGEST, {"data": {"text": "secret", "limit": -1}}, 400, "limit"),
        (SUGGEST, {"data": {"text": "secret", "threshold": "nan"}}, 400, "threshold"),
        (SUGGEST, {"data": {"text": "secret", "language": "sv"}}, 400, "en, fi"),
        (SUGGEST, {"data": dict.fromkeys(map(str, range(1001)), "secret")}, 400, "1,000 fields"),
        (SUGGEST, {"data": {"text": "secret" * 400_000}}, 413, "2,000,000 bytes"),
        (SUGGEST, {"json": {"text": "secret"}}, 415, "urlencoded"),
        (BATCH, {"json": {"documents": [{"text": "secret"}] * 33}}, 400, "32"),
        (BATCH, {"json": {"documents": [{"text": ["secret"]}]}}, 400, "documents.0.text"),
        (BATCH, {"content": b'{"secret\xff'}, 400, "Content-Type: application/json"),
        (PREDICT, {"json": {"texts": ["secret"], "top_k": 101}}, 400, "top_k"),
        (PREDICT, {"json": {"texts": ["secret"], "topk": 1}}, 400, "topk"),
        (PREDICT, {"json": {"texts": [], "exclude_labels": ["secret"]}}, 400, "exclude_labels"),
        (PREDICT, {"json": {"texts": ["secret" * 20_000]}}, 413, "100,000 characters"),
        ("projects/wards/learn", {"json": [{"text": "secret"}]}, 403, "Train again"),
        ("projects/other/learn", {"json": []}, 404, "other"),
        ("detect-language", {"json": {"text": "secret", "languages": ["xx"]}}, 400, "unsupported"),
        ("detect-language", {"json": {"text": "secret", "languages": []}}, 400, "languages"),
        ("projects", {}, 405, "Not Allowed"),
    ],
)
def test_a_refusal_names_its_cause_and_no_text(client, route, request_, status, cause):
    response = client.post(route, **request_)
    assert response.status_code == response.json()["status"] == status
    assert response.headers["content-type"] == "application/problem+json"
    assert cause in response.json()["detail"]
    assert "secret" not in response.text


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("route", "media_type"),
    [(SUGGEST, "application/x-www-form-urlencoded"), (PREDICT, "application/json")],
)
def test_a_large_body_gets_413_and_is_no_fault(client, route, media_type, chunked, caplog):
    body = b" " * 2_000_001
    content = iter([body]) if chunked else body
    response = client.post(route, content=content, headers={"Content-Type": media_type})
    assert response.status_code == response.json()["status"] == 413
    assert response.headers["content-type"] == "application/problem+json"
    assert client.get("health").status_code == 200
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_a_fault_is_logged_without_the_text(client, projects, monkeypatch, caplog):
    def fail(texts, **_):
        raise RuntimeError(texts)

    monkeypatch.setattr(projects["wards"].model, "suggest", fail)
    with caplog.at_level(logging.DEBUG):
        response = client.post(SUGGEST, data={"text": "secret"})
    assert response.status_code == 500
    assert "RuntimeError" in caplog.text
    assert "secret" not in caplog.text + response.text
    assert ".py" not in response.text


def test_an_overloaded_server_says_to_try_again(client, monkeypatch):
    monkeypatch.setattr(batching, "MAX_WAITING_REQUESTS", 0)
    response = client.post(SUGGEST, data={"text": TEXT})
    assert (response.status_code, response.headers["retry-after"]) == (503, "1")


def test_only_pages_that_were_named_may_read_answers(client, projects):
    def allowed(client, origin):
        response = client.get("projects", headers={"Origin": origin})
        return response.headers.get("access-control-allow-origin")

    friend = "https://example.org"
    assert allowed(client, friend) is None
    opened = TestClient(create_app(projects, [friend]), "http://localhost/v1/")
    assert (allowed(opened, friend), allowed(opened, "https://example.com")) == (friend, None)


def test_a_replaced_file_is_picked_up_and_a_damaged_one_is_not(path, tmp_path, monkeypatch):
    monkeypatch.setattr("tftm.web.serve.projects._POLL_SECONDS", 0.02)
    own = Path(shutil.copy(path, tmp_path))
    seen, stopped = [], threading.Event()

    def keep_asking():
        while not stopped.wait(0.01):
            seen.append(hits(client)[0]["label"])

    def wait_until(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def stale():
        return client.get("health").json()["stale_projects"]

    with (
        running(create_app(ProjectRegistry([own]))) as url,
        httpx.Client(base_url=f"{url}/v1/", timeout=60) as client,
        ThreadPoolExecutor(1) as pool,
    ):
        asking = pool.submit(keep_asking)
        try:
            own.write_bytes(path.read_bytes()[:-100])
            wait_until(lambda: stale() == ["wards"])
            assert hits(client)[0]["label"] == "food"
            own.unlink()
            tftm.load(path).rename({FOOD: "meals"}).save(own)
            wait_until(lambda: "meals" in seen and not stale())
        finally:
            stopped.set()
        asking.result()  # Raises if any request failed.
    assert list(dict.fromkeys(seen)) == ["food", "meals"]


def test_mistakes_in_the_command_are_named(path, base, tmp_path, capsys):
    for arguments, cause in [
        ([tmp_path / "typo", "--port=0"], "cannot read the model"),
        ([path, shutil.copy(path, tmp_path), "--port=0"], "both be the project 'wards'"),
        ([path, f"--port={httpx.URL(base).port}"], "is in use"),
    ]:
        assert main(["serve", *map(str, arguments)]) == 2
        assert cause in capsys.readouterr().err


@pytest.mark.slow
def test_a_model_of_counts_is_refused(tmp_path):
    model = tftm.LabeledLDA(**QUICK).fit(np.eye(4, dtype=int), ["a", "b", "a", "b"])
    with pytest.raises(tftm.UserError, match=r"wards\.tftm was fitted on a count matrix"):
        served(model, tmp_path)


@pytest.mark.slow
def test_topics_are_served_as_subjects(sample, tmp_path):
    model = tftm.LDA(n_topics=7, sweeps=10, progress=False).fit(sample.texts)
    with served(model, tmp_path) as client:
        assert hits(client)[0]["uri"] == model.predict([TEXT])[0]
        [answer] = client.post(PREDICT, json={"texts": [TEXT]}).json()["predictions"]
        assert len(answer["ranking"]) == 7


@pytest.mark.slow
@pytest.mark.parametrize("labelled", [True, False])
def test_a_ranker_with_an_encoder_is_warm_and_says_what_its_scores_are(sample, tmp_path, labelled):
    encoder = build(tmp_path / "encoder", " ".join(sample.texts).split())
    labels = sample.labels if labelled else [None] * len(sample.texts)
    model = tftm.LabeledLDA(encoder=str(encoder), sweeps=10, progress=False)
    model.fit(sample.texts, labels, vocabulary={"food": ["soup", "meals"], "cost": ["bill"]})
    with served(model, tmp_path) as client:
        fitted = client.app.state.registry["wards"].model.fitted_
        assert {"encoder", "_rank_graph", "_evidence_graph"} <= set(vars(fitted))
        answer = client.post(PREDICT, json={"texts": [TEXT]}).json()
    assert answer["scores_are_probabilities"] is labelled
    assert answer["predictions"][0]["labels"][0] == "food"


@pytest.mark.slow
def test_the_command_serves_until_ctrl_c_and_logs_no_text(path):
    command = [sys.executable, "-m", "tftm", "serve", path, "--port=0", "--max_megabytes=3"]
    with subprocess.Popen(
        command, cwd=ROOT, text=True,
        stdout=subprocess.PIPE, stderr=subprocess.PIPE,
    ) as process:  # fmt: skip
        try:
            annif = AnnifClient(api_base=process.stdout.readline().strip())
            assert annif.suggest("wards", "soup " * 500_000)[0]["uri"] == FOOD
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "Serving wards. Ctrl-C stops.\n")
    assert process.returncode == 0


@pytest.mark.slow
def test_the_manuals_walk_through(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "server.md").read_text("utf-8")
    blocks = dict(re.findall(r"^```(turtle|json)\n(.*?)^```", page, re.S | re.M))
    monkeypatch.chdir(tmp_path)
    Path("themes.ttl").write_text(blocks["turtle"])
    assert main(shlex.split(re.search(r"^tftm (train .*)", page, re.M)[1])) == 0
    address, *words = shlex.split(re.search(r"^curl (.*)", page, re.M)[1])
    form = dict(field.split("=") for field in words[1::2])
    with running(create_app(ProjectRegistry(["themes.tftm"]))) as url:
        [hit] = httpx.post(url + httpx.URL(address).path, data=form).json()["results"]
    [shown] = json.loads(blocks["json"])["results"]
    assert hit == shown | {"score": pytest.approx(shown["score"], abs=0.3)}


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(base, tmp_path):
    (tmp_path / "schemathesis.toml").write_text('[parameters]\nproject_id = "wards"\n')
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"), "run", f"{base}openapi.json", "--seed=1",
        f"--checks={checks},status_code_conformance", "--max-examples=50",
        "--suppress-health-check=all",
    ]  # fmt: skip
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
