"""Turns exceptions into responses. No error that is sent or logged quotes a request's text.

Nor does a response ever hold a file's path.
"""

import traceback

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tftm.errors import logger
from tftm.web.responses import ProblemResponse
from tftm.web.serve.batching import Overloaded
from tftm.web.serve.schemas import ProblemDetails

# What the OpenAPI description says of every route's errors.
ERROR_RESPONSES: dict[int | str, dict[str, object]] = {
    statuses: {
        "description": description,
        "content": {
            ProblemResponse.media_type: {"schema": TypeAdapter(ProblemDetails).json_schema()}
        },
    }
    for statuses, description in [("4XX", "The request is refused."), ("503", "Too many wait.")]
}


def add_error_handlers(app: FastAPI) -> None:
    app.exception_handler(HTTPException)(_on_http_error)
    app.exception_handler(RequestValidationError)(_on_invalid_request)
    app.exception_handler(Overloaded)(_on_overload)
    app.add_middleware(_FaultLoggingMiddleware)


async def _on_http_error(_: Request, error: HTTPException) -> ProblemResponse:
    problem = ProblemResponse(error.status_code, error.detail)
    problem.headers.update(error.headers or {})
    return problem


async def _on_invalid_request(_: Request, error: RequestValidationError) -> ProblemResponse:
    if isinstance(error.body, bytes):
        return ProblemResponse(400, "Send the body with Content-Type: application/json.")
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    return ProblemResponse(400, f"{place!a}: {first['msg']}")


async def _on_overload(_: Request, error: Overloaded) -> ProblemResponse:
    problem = ProblemResponse(503, "Too many requests are waiting. Try again shortly.")
    problem.headers["Retry-After"] = "1"
    return problem


class _FaultLoggingMiddleware:
    """Answers an unexpected exception with 500, and logs where it arose.

    The exception's message is not logged, as it could quote the request.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response_started = False

        async def send_and_note(message: Message) -> None:
            nonlocal response_started
            response_started = True
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except ClientDisconnect:
            pass
        except Exception as error:
            # No second response can follow a first. Starlette's body limit also raises from
            # `send`, to stop the application once it has sent 413 in its place.
            if scope["type"] != "http" or response_started:
                raise
            frames = traceback.extract_tb(error.__traceback__)[-5:]
            places = " < ".join(f"{frame.filename}:{frame.lineno}" for frame in reversed(frames))
            logger.error("A request failed with %s at %s", type(error).__name__, places)
            await ProblemResponse(500, "The server failed. Its log says where.")(
                scope, receive, send
            )
