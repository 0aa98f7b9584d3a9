"""Answers and errors as JSON. An error, sent or logged, never holds a text or a file's path."""

import json
import traceback
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from tftm.errors import logger
from tftm.web.guard import Problem
from tftm.web.serve.batching import Overloaded
from tftm.web.serve.shapes import ProblemDetails

PROBLEMS: dict[int | str, dict[str, Any]] = {
    statuses: {
        "description": description,
        "content": {Problem.media_type: {"schema": TypeAdapter(ProblemDetails).json_schema()}},
    }
    for statuses, description in [("4XX", "The request is refused."), ("503", "Too many wait.")]
}


class Json(JSONResponse):
    """All in ASCII, since JSON can bring half a surrogate pair, which UTF-8 cannot send back."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


def answer_errors(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_refused)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(Overloaded)(_overloaded)
    app.add_middleware(_CatchingFaults)


async def _refused(_: Request, error: HTTPException) -> Problem:
    problem = Problem(error.status_code, error.detail)
    problem.headers.update(error.headers or {})
    return problem


async def _invalid(_: Request, error: RequestValidationError) -> Problem:
    if isinstance(error.body, bytes):
        return Problem(400, "Send the body with Content-Type: application/json.")
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return Problem(400, f"{place!a}: {first['msg']}")


async def _overloaded(_: Request, error: Overloaded) -> Problem:
    problem = Problem(503, "Too many requests are waiting. Try again shortly.")
    problem.headers["Retry-After"] = "1"
    return problem


class _CatchingFaults:
    """Logs where a fault arose, but not its message, which could quote the request."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except Exception as error:
            if scope["type"] != "http":
                raise
            frames = traceback.extract_tb(error.__traceback__)[-5:]
            places = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
            logger.error("A request failed with %s at %s", type(error).__name__, places)
            await Problem(500, "The server failed. Its log says where.")(scope, receive, send)
