"""The HTTP routes of the review page: its static files, and one route for each session method."""

from importlib import resources
from typing import Annotated

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.responses import Response
from starlette.types import ASGIApp

from tftm.errors import UserError
from tftm.web.responses import AsciiJSONResponse, ProblemResponse
from tftm.web.review.access import TokenMiddleware
from tftm.web.review.journal import NotSaved
from tftm.web.review.queues import QueueName, QueueView
from tftm.web.review.session import AnswerConflict, Session

_SHARED_WITH_REPORT = ("page.css", "elements.js", "charts.js")
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}

ShortText = Annotated[str, Field(max_length=500)]


class QueueRequest(BaseModel):
    queue: QueueName = "useful"
    search: ShortText = ""
    since: int = 0

    def view(self) -> QueueView:
        return QueueView(self.queue, self.search, self.since)


class TextRequest(BaseModel):
    text: str
    at_random: bool = False


class AnswerRequest(QueueRequest, TextRequest):
    labels: list[str] | None  # null skips the text
    revision: int = 0


class UndoRequest(BaseModel):
    event: int | None = None


class AddLabelRequest(BaseModel):
    name: ShortText
    keywords: list[Annotated[str, Field(max_length=10_000)]] = []


class EditLabelRequest(AddLabelRequest):
    key: str


class MergeRequest(BaseModel):
    key: str
    into: str


class ThemeRequest(BaseModel):
    anew: bool = False


def create_app(session: Session, token: str) -> ASGIApp:
    """Build the application, which answers only under /`token`/."""
    app = FastAPI(openapi_url=None)
    files = _page_files()

    def reply(**content: object) -> Response:
        return AsciiJSONResponse(content | {"status": session.status()})

    @app.post("/api/status")
    def status() -> Response:
        return reply()

    @app.post("/api/next")
    def next_question(body: QueueRequest) -> Response:
        return reply(**session.next_question(body.view()))

    @app.post("/api/question")
    def question(body: TextRequest) -> Response:
        return reply(question=session.question_about(body.text, body.at_random))

    @app.post("/api/answer")
    def answer(body: AnswerRequest) -> Response:
        event = session.answer(body.text, body.labels, body.queue, body.at_random, body.revision)
        return reply(event=event, **session.next_question(body.view()))

    @app.post("/api/undo")
    def undo(body: UndoRequest) -> Response:
        return reply(**session.undo(body.event))

    @app.post("/api/labels")
    def labels() -> Response:
        return AsciiJSONResponse(session.labels())

    @app.post("/api/labels/add")
    def add_label(label: AddLabelRequest) -> Response:
        return reply(**session.add_label(label.name, label.keywords))

    @app.post("/api/labels/edit")
    def edit_label(label: EditLabelRequest) -> Response:
        return reply(event=session.edit_label(label.key, label.name, label.keywords))

    @app.post("/api/labels/merge")
    def merge_labels(merge: MergeRequest) -> Response:
        return reply(event=session.merge_labels(merge.key, merge.into))

    @app.post("/api/themes")
    def themes(body: ThemeRequest) -> Response:
        with session.lock:  # The status must be from the same moment as the themes.
            return reply(themes=session.themes(body.anew))

    @app.post("/api/handover")
    def hand_over() -> Response:
        session.hand_over()
        return reply()

    @app.get("/")
    @app.get("/{name}")
    def page_file(name: str = "index.html") -> Response:
        if name not in files:
            return ProblemResponse(404, "There is no such file.")
        return Response(files[name], media_type=_MEDIA_TYPES[name.rpartition(".")[2]])

    for kind in (AnswerConflict, NotSaved, UserError, RequestValidationError):
        app.add_exception_handler(kind, _error_response)
    return TokenMiddleware(app, token)


def _error_response(request: Request, error: Exception) -> Response:
    match error:
        case AnswerConflict():
            return AsciiJSONResponse({"detail": str(error), "question": error.question}, 409)
        case NotSaved():
            return ProblemResponse(507, f"not saved: {error}")
        case RequestValidationError():
            return ProblemResponse(422, error.errors()[0]["msg"])
    return ProblemResponse(400, str(error))


def _page_files() -> dict[str, bytes]:
    """Return the contents of the page's files by name."""
    review_files = resources.files("tftm.web.review").joinpath("static").iterdir()
    # The path starts at "tftm", since importing tftm.report would load TensorFlow.
    shared = [resources.files("tftm").joinpath("report", name) for name in _SHARED_WITH_REPORT]
    return {file.name: file.read_bytes() for file in [*review_files, *shared]}
