"""Refuses requests that are too large, or meant for another host, before an app sees them."""

import ipaddress
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2_000_000


class Problem(JSONResponse):
    """An error in the form of RFC 9457."""

    media_type = "application/problem+json"

    def __init__(self, status: int, detail: str) -> None:
        title = HTTPStatus(status).phrase
        body = {"type": "about:blank", "title": title, "status": status, "detail": detail}
        super().__init__(body, status)


class Guard:
    """ASGI middleware. With `loopback`, the Host header must name this machine.

    Otherwise a web page could point its own name at 127.0.0.1, and read the answers.
    """

    def __init__(
        self, app: ASGIApp, *, loopback: bool, max_body_bytes: int = MAX_BODY_BYTES
    ) -> None:
        self._app = app
        self._loopback = loopback
        self._max_body_bytes = max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        if self._loopback and not is_loopback(_without_port(headers.get("host", ""))):
            refusal = Problem(421, "The Host header must be localhost or a loopback address.")
            await refusal(scope, receive, send)
        elif "transfer-encoding" in headers:
            await self._pass_chunked(scope, receive, send)
        elif int(headers.get("content-length", 0)) > self._max_body_bytes:
            await self._too_large()(scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _pass_chunked(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A body of unstated size is gathered here, so that the app never starts on half of it."""
        body = bytearray()
        more_body = True
        while more_body:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message.get("body", b"")
            more_body = message.get("more_body", False)
            if len(body) > self._max_body_bytes:
                await self._too_large()(scope, receive, send)
                return
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replay, send)

    def _too_large(self) -> Problem:
        return Problem(413, f"A request's body may have {self._max_body_bytes:,} bytes at most.")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _without_port(host_header: str) -> str:
    if host_header.startswith("["):  # an IPv6 address
        return host_header[1:].partition("]")[0]
    return host_header.partition(":")[0]
