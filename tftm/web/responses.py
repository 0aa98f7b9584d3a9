"""The two kinds of JSON response that both web applications send."""

import json
from http import HTTPStatus

from starlette.responses import JSONResponse


class AsciiJSONResponse(JSONResponse):
    """JSON in which every character beyond ASCII is escaped.

    A text may hold half of a surrogate pair, such as a broken emoji, which UTF-8 cannot encode.
    """

    def render(self, content: object) -> bytes:
        return json.dumps(content, separators=(",", ":")).encode()


class ProblemResponse(JSONResponse):
    """An error in the "problem details" form of RFC 9457."""

    media_type = "application/problem+json"

    def __init__(self, status: int, detail: str) -> None:
        title = HTTPStatus(status).phrase
        body = {"type": "about:blank", "title": title, "status": status, "detail": detail}
        super().__init__(body, status)
