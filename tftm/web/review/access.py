"""Keeps other web pages, and the machine's other users, from the texts."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tftm.web.guard import Problem

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def new_token() -> str:
    return secrets.token_urlsafe(24)


class Private:
    """ASGI middleware that serves `app` under /TOKEN/, and to no page of another origin.

    A cookie would not do: browsers send it to every port of the machine, whoever listens there.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        own_origin = f"http://{headers.get('host')}"
        token = scope["path"].removeprefix("/").partition("/")[0]
        responder = self._app
        if not secrets.compare_digest(token.encode(), self._token.encode()):
            responder = Problem(403, "Open the whole address that tftm review printed.")
        elif headers.get("origin", own_origin) != own_origin:
            responder = Problem(403, "Other web pages may not use this one.")
        await responder({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)
