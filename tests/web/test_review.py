"""The review page's requests, with no worker process."""

import csv
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import openpyxl
import pytest
from starlette.testclient import TestClient

import tftm
from tests.text import tiny_bert
from tftm.cli.main import main
from tftm.corpus import ReadOptions
from tftm.web.hosting import with_request_checks
from tftm.web.review import assistant
from tftm.web.review.learner import Learner
from tftm.web.review.learner_process import LearnerProcess
from tftm.web.review.messages import Candidate
from tftm.web.review.routes import create_app
from tftm.web.review.session import Session
from tftm.web.review.sheet import Sheet

TOKEN, ORIGIN = "secret-token", "http://127.0.0.1:8000"
ROWS = [
    ("text", "ward"),
    ("The soup was cold", "east"),
    ("Parking costs too much", "west"),
    ("The  soup was cold ", "west"),
    ("", "east"),
    ("No comment", "east"),
    ("A long wait", "west"),
]


class Tab:
    def __init__(self, session):
        self.session = session
        app = with_request_checks(create_app(session, TOKEN), "127.0.0.1")
        self.client = TestClient(app, base_url=ORIGIN)

    def call(self, path, status=200, **body):
        response = self.client.post(f"/{TOKEN}/api/{path}", json=body)
        assert response.status_code == status, response.text
        return response.json()

    def find(self, words):
        return self.call("next", queue="search", search=words, since=10**9)["question"]

    def answer(self, question, labels, status=200, **more):
        if isinstance(question, str):
            question = self.find(question)
        shown = {name: question[name] for name in ("text", "at_random", "revision")}
        return self.call("answer", status, labels=labels, **shown | more)

    def names(self):
        return [label["name"] for label in self.call("labels")["labels"]]

    def hand_over(self):
        return Path(self.call("handover")["status"]["handover"]["sheet"])


def write(rows, name="data.csv"):
    with open(name, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a review in place of the last one. Its background jobs are dropped."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(assistant.Assistant, "_start", lambda *_: None)
    write(ROWS)
    Path("labels.txt").write_text("food\ncost\nwaiting\n")
    with ExitStack() as running:

        def start(data="data.csv", ignore_labels=False, **options):
            running.close()
            sheet = Sheet(
                data, ReadOptions(**{"vocabulary": "labels.txt"} | options), ignore_labels
            )
            return Tab(running.enter_context(Session(sheet)))

        yield start


def test_equal_texts_are_asked_once_and_blank_ones_never(start):
    tab, asked = start(), {}
    question = tab.call("next")["question"]
    while question:
        asked[question["content"]] = (question["copies"], question["cells"])
        question = tab.answer(question, ["food"])["question"]
    assert len(asked) == 4
    assert asked["The soup was cold"] == (2, [["ward", "east"]])


def test_the_sheet_tells_unlabelled_from_none_and_keeps_its_columns(start):
    before = Path("data.csv").read_bytes()
    tab = start()
    tab.answer("soup", ["food", "cost"], at_random=True)
    tab.answer("comment", [])
    tab.answer("wait", None)
    path = tab.hand_over()
    assert read(path) == [
        ["text", "ward", "labels", "labelled_in", "drawn_at_random"],
        ["The soup was cold", "east", "food; cost", "review", "drawn"],
        ["Parking costs too much", "west", "", "", ""],
        ["The  soup was cold ", "west", "food; cost", "review", ""],
        ["", "east", "", "", ""],
        ["No comment", "east", "[]", "review", ""],
        ["A long wait", "west", "", "", ""],
    ]
    both = ["food", "cost"]
    assert tftm.read_corpus(path).labels == [both, None, both, None, [], None]
    assert Path("data.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["Health, public", "a;b", "C#|F#", "=1+1", "null", "[x]"])
def test_awkward_names_are_read_back_as_they_were(start, name):
    tab = start()
    tab.answer("parking", [tab.call("labels/add", name=name)["key"]])
    tab.answer("wait", ["waiting"])
    assert tftm.read_corpus(tab.hand_over()).labels == [None, [name], None, None, None, ["waiting"]]


@pytest.mark.parametrize("column", ["labels", "Themes"])
def test_answers_go_before_the_labels_in_data(start, column):
    write([("text", column), ("Cold soup", "cost"), ("Long wait", "waiting"), ("Hello", "")])
    tab = start()
    assert tab.find("soup")["ticked"] == ["cost"]
    assert tab.call("next")["question"]["content"] == "Hello"
    tab.answer("soup", ["food"])
    path = tab.hand_over()
    assert tftm.read_corpus(path).labels == [["food"], ["waiting"], None]
    assert [row[1] for row in read(path)[1:]] == ["cost", "waiting", ""]


@pytest.mark.parametrize("options", [{}, {"vocabulary": None, "ignore_labels": True}])
def test_a_column_about_something_else_is_only_shown(start, options):
    write([("text", "category"), ("Cold soup", "inpatient"), ("Long wait", "outpatient")])
    question = start(**options).find("soup")
    assert (question["labels"], question["cells"]) == (None, [["category", "inpatient"]])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "The soup was cold\nA long wait\n"),
        ("marks.csv", "text,food,cost\nThe soup was cold,0,1\nA long wait,,\n"),
        ("semicolons.csv", "title;body;ward\nThe soup;It was cold;3\nA wait;It was long;4\n"),
        ("records.jsonl", '{"text": "The soup \\ud83d"}\n{"text": "A long wait", "ward": [1]}\n'),
    ],
)
def test_other_formats_give_a_sheet_that_is_read_without_flags(start, name, content):
    Path(name).write_text(content)
    tab = start(name)
    tab.answer("soup", ["food", "waiting"])
    corpus = tftm.read_corpus(tab.hand_over())
    assert corpus.labels == [["food", "waiting"], None] and "wait" in corpus.texts[1]
    files = tab.session._handover
    assert tftm.read_corpus(files.sheet, files.options).texts == corpus.texts


def test_a_workbook_is_handed_over_as_one(start):
    book = openpyxl.Workbook()
    for row in [("Comment", "age"), ("-- the soup was cold", 70), ("A long wait", 8)]:
        book.active.append(row)
    book.save("data.xlsx")
    tab = start("data.xlsx")
    tab.answer("soup", ["food"])
    rows = list(openpyxl.load_workbook(tab.hand_over()).active.values)
    assert rows[1] == ("-- the soup was cold", 70, "food", "review", None)


def test_a_restart_resumes_after_rows_are_added_removed_and_reordered(start):
    tab = start()
    tab.answer("soup", [tab.call("labels/add", name="Meals")["key"]])
    tab.answer("parking", ["cost"])
    tab.answer("wait", None)
    write([ROWS[0], ("Brand new", "east"), *reversed(ROWS[3:])])
    tab = start(vocabulary=None)
    status = tab.call("status")["status"]
    assert (status["texts"], status["labelled"], status["skipped"]) == (4, 1, 1)
    assert tab.find("soup")["labels"] == ["Meals"]
    write(ROWS)
    assert start(vocabulary=None).find("parking")["labels"] == ["cost"]


def test_undo_brings_a_text_back_with_its_labels_and_its_draw(start):
    tab = start()
    tab.answer("soup", ["food"], at_random=True)
    tab.answer("soup", ["cost"])
    assert tab.call("undo")["question"]["labels"] == ["food"]
    tab = start()
    question = tab.call("undo")["question"]
    assert (question["labels"], question["ticked"], question["at_random"]) == (None, ["food"], True)
    assert "nothing to undo" in tab.call("undo", 400)["detail"]


def test_labels_are_renamed_and_merged_in_every_answer_and_that_is_undone(start):
    tab = start()
    tab.answer("soup", ["food", "cost"])
    tab.answer("parking", ["cost"])
    tab.call("labels/edit", key="food", name="Meals")
    assert "merge" in tab.call("labels/edit", 400, key="cost", name="meals")["detail"]
    assert tab.call("labels/merge", key="cost", into="food")["status"]["uses"] == [["food", 2]]
    tab = start()
    assert tftm.read_corpus(tab.hand_over()).labels[:2] == [["Meals"], ["Meals"]]
    tab.call("undo")
    assert tftm.read_corpus(tab.hand_over()).labels[:2] == [["Meals", "cost"], ["cost"]]


def test_a_name_that_was_given_up_makes_a_new_label(start):
    tab = start()
    tab.call("labels/edit", key="food", name="Meals")
    assert tab.call("labels/add", name="MEALS")["key"] == "food"
    tab.answer("soup", [tab.call("labels/add", name="food")["key"]])
    assert tab.names() == ["Meals", "cost", "waiting", "food"]
    assert tftm.read_corpus(tab.hand_over()).labels[0] == ["food"]


def test_a_renamed_subject_keeps_its_uri(start):
    Path("subjects.tsv").write_text("<http://x.org/1>\tfood\n<http://x.org/2>\tcost\n")
    tab = start(vocabulary="subjects.tsv")
    tab.answer("soup", ["http://x.org/1"])
    tab.call("labels/edit", key="http://x.org/1", name="meals")
    assert read(tab.hand_over())[1][2:4] == ["http://x.org/1", "meals"]


def test_skipped_texts_and_a_search_are_each_gone_through_once(start):
    tab = start()
    tab.answer("soup", None)
    since = tab.answer("wait", None)["event"]
    for view, expected in [({"queue": "skipped"}, 2), ({"queue": "search", "search": "CO"}, 3)]:
        reply = tab.call("next", since=since, **view)
        for left in range(expected, 0, -1):
            assert reply["left"] == left
            reply = tab.answer(reply["question"], None, since=since, **view)
        assert reply["question"] is None
        since = reply["event"]


def test_a_second_tab_cannot_replace_an_answer_unseen(start):
    tab = start()
    question = tab.find("soup")
    first = tab.answer(question, ["food"])["event"]
    standing = tab.answer(question, ["cost"], status=409)["question"]
    assert standing["labels"] == ["food"]
    tab.answer(standing, ["cost"])
    assert "another tab" in tab.call("undo", 400, event=first)["detail"]
    assert tab.find("soup")["labels"] == ["cost"]


def test_a_second_review_of_the_file_is_refused(start, capsys):
    tab = start()
    assert main(["review", "data.csv"]) == 2
    assert "another tftm review has" in capsys.readouterr().err
    assert tab.answer("soup", ["food"])["status"]["labelled"] == 1


def test_an_answer_that_the_disk_refuses_is_not_taken(start):
    tab = start()
    database = tab.session.journal._database
    tab.answer("soup", ["food"])
    many = [tab.call("labels/add", name=letter * 400)["key"] for letter in "abcdefghijklmnop"]
    database.execute("PRAGMA max_page_count = 1")
    assert "disk is full" in tab.answer("wait", many, status=507)["detail"]
    assert tab.find("wait")["labels"] is None
    database.execute("PRAGMA max_page_count = 1000")
    tab.answer("wait", many)
    assert start().call("status")["status"]["labelled"] == 2


def test_answers_are_not_written_into_a_deleted_journal(start):
    tab = start()
    tab.session.journal.path.unlink()
    assert "was moved" in tab.answer("soup", ["food"], status=507)["detail"]


def test_a_damaged_or_newer_journal_is_left_alone(start):
    journal = Path("data.csv.review.sqlite")
    database = sqlite3.connect(journal)
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(tftm.UserError, match="newer tftm"):
        start()
    journal.write_text("my notes " * 100)
    with pytest.raises(tftm.UserError, match="cannot keep the answers"):
        start()
    assert journal.read_text() == "my notes " * 100


def test_a_hand_over_replaces_only_its_own_untouched_files(start):
    tab = start()
    first = tab.hand_over()
    assert start().hand_over() == first == Path("data.labelled.csv")
    first.write_text("my corrections")
    assert start().hand_over() == Path("data.labelled-2.csv")
    assert first.read_text() == "my corrections"
    Path("data.csv.review.sqlite").unlink()
    assert start().hand_over() == Path("data.labelled-3.csv")


def test_only_their_owner_can_read_the_files(start):
    start().hand_over()
    written = [*Path().glob("data.csv.review*"), Path("data.labelled.csv")]
    assert {os.stat(path).st_mode & 0o777 for path in written} == {0o600}


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        (f"/{TOKEN}/api/next", {"origin": ORIGIN}, 200),
        ("/api/next", {}, 403),
        (f"/{TOKEN}x/api/next", {}, 403),
        ("/tökén/api/next", {}, 403),
        (f"/{TOKEN}/api/next", {"origin": "http://127.0.0.1:8001"}, 403),
        (f"/{TOKEN}/api/next", {"origin": "null"}, 403),
        (f"/{TOKEN}/api/next", {"host": "other.example"}, 400),
    ],
)
def test_texts_need_the_token_the_host_and_the_origin(start, path, headers, status):
    response = start().client.post(path, json={}, headers=headers)
    assert response.status_code == status
    assert ("content" in response.json().get("question", {})) == (status == 200)


def test_the_page_may_load_nothing_else_and_tells_nobody_its_address(start):
    client = start().client
    page = client.get(f"/{TOKEN}")
    assert page.url.path == f"/{TOKEN}/"
    assert page.headers["content-security-policy"].startswith("default-src 'none';")
    assert page.headers["referrer-policy"] == "no-referrer"
    assert client.get("/").status_code == 403
    assert client.get(f"/{TOKEN}/session.py").status_code == 404


def test_a_search_does_not_show_what_an_old_model_suggested(start):
    tab = start()
    helper, soup = tab.session._assistant, tab.session.sheet.search("soup")[0]
    key = next(iter(tab.session.work.codebook.entries))

    def suggested():
        return tab.call("next", queue="search", search="soup")["question"]["candidates"]

    helper.candidates[soup], helper.n_fits = [Candidate(key, True, None, [])], 5
    assert suggested() == []
    helper.candidates[soup], helper.n_fits = [Candidate(key, True, 0.9, [])], 6
    assert [each["probability"] for each in suggested()] == [0.9]  # until the new ones are ready


def test_bad_requests_are_refused(start):
    tab = start()
    assert "no longer there" in tab.answer("soup", ["unheard of"], status=400)["detail"]
    assert "needs a name" in tab.call("labels/add", 400, name=" ")["detail"]
    assert "500 characters" in tab.call("labels/add", 422, name="x" * 501)["detail"]
    assert "at most" in tab.call("labels/add", 413, name="x" * 3_000_000)["detail"]
    chunked = tab.client.post(f"/{TOKEN}/api/labels/add", content=iter([b" " * 3_000_000]))
    assert chunked.status_code == 413 and chunked.json()["detail"]


@pytest.mark.slow
def test_the_model_fills_the_queues_and_the_curve(tmp_path, monkeypatch, sample):
    class Immediate(ThreadPoolExecutor):
        def submit(self, job, *arguments):
            job(*arguments)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(assistant, "ThreadPoolExecutor", Immediate)
    monkeypatch.setattr(assistant, "_MIN_CHANGES_TO_REFIT", 30)
    wrong = "The food was cold, and the meals and the menu were tasteless food."
    odd = "Zebras juggle xylophones"
    rows = [
        (text, ";".join(labels) if row % 5 else "")
        for row, (text, labels) in enumerate(zip(sample.texts, sample.labels, strict=True))
    ]
    write([("text", "labels"), *rows, (wrong, "cost"), (odd, "")])
    truth = dict(zip(sample.texts, sample.labels, strict=True))
    monkeypatch.setattr(
        LearnerProcess, "learner", cache(lambda process: Learner(*process._arguments))
    )
    with Session(Sheet("data.csv", ReadOptions())) as session:
        tab = Tab(session)
        assert tab.call("next", queue="unfitting")["question"]["content"] == odd
        tab.call("next", queue="mistakes")  # which has them looked for
        doubted = tab.call("next", queue="mistakes")["question"]
        assert (doubted["content"], doubted["ticked"]) == (wrong, ["cost"])
        best = doubted["candidates"][0]
        assert best["key"] == "food" and 0.5 < best["probability"] <= 1
        assert "food" in [wrong[start:stop] for start, stop in best["spans"]]

        reply, n_random = tab.call("next"), 0
        for _ in range(30):
            question = reply["question"]
            assert question["candidates"] and question["labels"] is None
            n_random += question["at_random"]
            reply = tab.answer(question, list(truth.get(question["content"], [])))
        (point,) = reply["status"]["curve"]
        assert point["n_rows"] == n_random and 5 <= n_random < 15
        assert point["low"] < point["high"] and reply["status"]["problems"] == {}


@pytest.mark.slow
def test_a_model_with_an_encoder_opens_without_the_review(start, sample):
    tiny_bert.build("encoder", " ".join(sample.texts).split())
    labels = [";".join(own) for own in sample.labels[:60]]
    write([("text", "labels"), *zip(sample.texts[:60], labels, strict=True)])
    session = start(vocabulary=None).session
    session.hand_over()
    files = session._handover
    vocabulary = session.work.codebook.vocabulary()
    Learner([], [], "encoder").hand_over(
        files.sheet, files.options, vocabulary, files.model, files.report
    )
    model = tftm.load(files.model)
    assert model.encoder == "encoder" and "folder" in model.fitted_.encoder_identity
    assert model.suggest(["The food was cold"])[0].ranking
