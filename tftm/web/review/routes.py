"""The page's files and its requests, each of which is one call on the session."""

import json
from importlib import resources
from typing import Annotated, Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp

from tftm.errors import UserError
from tftm.web.guard import Problem
from tftm.web.review.access import Private
from tftm.web.review.journal import NotSaved
from tftm.web.review.queues import QueueName, View
from tftm.web.review.session import Conflict, Session

_SHARED_WITH_REPORT = ("page.css", "elements.js", "charts.js")
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}

Wording = Annotated[str, Field(max_length=500)]


class InQueue(BaseModel):
    queue: QueueName = "useful"
    search: Wording = ""
    since: int = 0

    def view(self) -> View:
        return View(self.queue, self.search, self.since)


class AboutText(BaseModel):
    text: str
    at_random: bool = False


class Answer(InQueue, AboutText):
    labels: list[str] | None  # null skips the text
    revision: int = 0


class Undo(BaseModel):
    event: int | None = None


class NewLabel(BaseModel):
    name: Wording
    keywords: list[Annotated[str, Field(max_length=10_000)]] = []


class LabelEdit(NewLabel):
    key: str


class Merge(BaseModel):
    key: str
    into: str


class ThemeRequest(BaseModel):
    anew: bool = False


class _Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        """In ASCII, which can also hold a text with half of an emoji."""
        return json.dumps(content, separators=(",", ":")).encode()


def create_app(session: Session, token: str) -> ASGIApp:
    app = FastAPI(openapi_url=None)
    files = _page_files()

    def reply(**content: Any) -> Response:
        return _Reply(content | {"status": session.status()})

    @app.post("/api/status")
    def status() -> Response:
        return reply()

    @app.post("/api/next")
    def next_question(asked: InQueue) -> Response:
        return reply(**session.next_question(asked.view()))

    @app.post("/api/question")
    def question(asked: AboutText) -> Response:
        return reply(question=session.question_about(asked.text, asked.at_random))

    @app.post("/api/answer")
    def answer(given: Answer) -> Response:
        event = session.answer(
            given.text, given.labels, given.queue, given.at_random, given.revision
        )
        return reply(event=event, **session.next_question(given.view()))

    @app.post("/api/undo")
    def undo(asked: Undo) -> Response:
        return reply(**session.undo(asked.event))

    @app.post("/api/labels")
    def labels() -> Response:
        return _Reply(session.labels())

    @app.post("/api/labels/add")
    def add_label(label: NewLabel) -> Response:
        return reply(**session.add_label(label.name, label.keywords))

    @app.post("/api/labels/edit")
    def edit_label(label: LabelEdit) -> Response:
        return reply(event=session.edit_label(label.key, label.name, label.keywords))

    @app.post("/api/labels/merge")
    def merge_labels(merge: Merge) -> Response:
        return reply(event=session.merge_labels(merge.key, merge.into))

    @app.post("/api/themes")
    def themes(asked: ThemeRequest) -> Response:
        with session.lock:  # so that the status is that of these themes
            return reply(themes=session.themes(asked.anew))

    @app.post("/api/handover")
    def hand_over() -> Response:
        session.hand_over()
        return reply()

    @app.get("/")
    @app.get("/{name}")
    def page_file(name: str = "index.html") -> Response:
        if name not in files:
            return Problem(404, "There is no such file.")
        return Response(files[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])

    for kind in (Conflict, NotSaved, UserError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    return Private(app, token)


def _refusal(request: Request, error: Exception) -> Response:
    match error:
        case Conflict():
            return _Reply({"detail": str(error), "question": error.question}, 409)
        case NotSaved():
            return Problem(507, f"not saved: {error}")
        case RequestValidationError():
            return Problem(422, error.errors()[0]["msg"])
    return Problem(400, str(error))


def _page_files() -> dict[str, bytes]:
    own = resources.files("tftm.web.review").joinpath("static").iterdir()
    # Named from the top, as importing tftm.report would load TensorFlow.
    shared = [resources.files("tftm").joinpath("report", name) for name in _SHARED_WITH_REPORT]
    return {file.name: file.read_bytes() for file in [*own, *shared]}
