"""Keeps the texts from other web pages and other users, by a secret token in the page's address."""

import html
import os
import secrets
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tftm.web.responses import ProblemResponse

_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_SECURITY_HEADERS = {
    "Content-Security-Policy": _CONTENT_SECURITY_POLICY,
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def new_token() -> str:
    return secrets.token_urlsafe(24)


class TokenMiddleware:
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
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        own_origin = f"http://{headers.get('host')}"
        token = scope["path"].removeprefix("/").partition("/")[0]
        responder = self._app
        if not secrets.compare_digest(token.encode(), self._token.encode()):
            responder = ProblemResponse(403, "Open the whole address that tftm review printed.")
        elif headers.get("origin", own_origin) != own_origin:
            responder = ProblemResponse(403, "Other web pages may not use this one.")
        await responder({**scope, "root_path": f"/{self._token}"}, receive, send_with_headers)


def has_desktop() -> bool:
    """Return whether there is a desktop. Without one, `webbrowser` starts a text browser here."""
    return sys.platform in ("darwin", "win32") or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )


@contextmanager
def open_in_browser(address: str) -> Iterator[None]:
    """Open the address by way of a private file, which is removed when the block ends.

    The address holds the secret token, and other users can read a browser's command line.
    """
    # Ubuntu's snap browsers can read neither the temporary folder nor hidden ones in the home.
    in_home = sys.platform == "linux" and os.access(Path.home(), os.W_OK)
    with TemporaryDirectory(prefix="tftm-review-", dir=Path.home() if in_home else None) as folder:
        page = Path(folder, "review.html")
        redirect = f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">'
        page.write_text(redirect, "utf-8")
        threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        yield
