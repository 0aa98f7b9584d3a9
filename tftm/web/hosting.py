"""Runs a web application on a port until the process is told to stop."""

import errno
import ipaddress
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tftm.errors import UserError
from tftm.web.responses import ProblemResponse

type Announce = Callable[[str], object]  # is called with the server's address

MAX_BODY_BYTES = 2_000_000
_SHUTDOWN_SECONDS = 5  # how long requests may still run after the server is stopped
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


def run(
    app: ASGIApp, host: str, port: int, announce: Announce, *, max_body_bytes: int = MAX_BODY_BYTES
) -> None:
    """Serve `app` until Ctrl-C is pressed. Port 0 stands for any free port.

    `announce` is given the address, such as http://127.0.0.1:5000, once requests are accepted.
    """
    with reserve(host, port) as listener:
        Server(app, listener, announce, max_body_bytes=max_body_bytes).run_until_stopped()


@contextmanager
def reserve(host: str, port: int) -> Iterator[socket.socket]:
    """Yield a bound socket that accepts no connections yet.

    A command can so report a port that is in use before it starts any slow work.
    """
    with _explaining_failure(host, port):
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
    with socket.socket(family, kind, protocol) as listener:
        # A restart may have the port while the last run's connections linger. Windows allows that
        # anyway, and there SO_REUSEADDR would let a second server take a port that is in use.
        option = getattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_REUSEADDR)
        listener.setsockopt(socket.SOL_SOCKET, option, 1)
        with _explaining_failure(host, port):
            listener.bind(address)
        yield listener


class Server(uvicorn.Server):
    """A Uvicorn server on a reserved socket. Another thread stops it by setting `should_exit`."""

    def __init__(
        self,
        app: ASGIApp,
        listener: socket.socket,
        announce: Announce,
        *,
        max_body_bytes: int = MAX_BODY_BYTES,
    ) -> None:
        self._listener, self._announce = listener, announce
        self._host, self._port = listener.getsockname()[:2]
        config = uvicorn.Config(
            with_request_checks(app, self._host, max_body_bytes),
            access_log=False,  # An address may hold a token or a text.
            log_config=None,
            log_level="error",
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    def run_until_stopped(self) -> None:
        with _explaining_failure(self._host, self._port):
            self._listener.listen()  # Another program may have begun to listen since `reserve`.
        with suppress(KeyboardInterrupt):
            self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._announce(f"http://{_as_url_host(self._host)}:{self._port}")


def with_request_checks(
    app: ASGIApp, bound_address: str, max_body_bytes: int = MAX_BODY_BYTES
) -> ASGIApp:
    """Wrap `app` so that it refuses large bodies and, on loopback, requests for other hosts.

    Without the check of the Host header, a web page could point its own domain name at 127.0.0.1
    and read the responses (DNS rebinding).
    """
    app = RequestBodyLimitMiddleware(app, max_body_bytes)
    if ipaddress.ip_address(bound_address).is_loopback:
        app = TrustedHostMiddleware(app, [*_LOOPBACK_HOSTS, _as_url_host(bound_address)])
    return _with_json_refusals(app, max_body_bytes)


def _with_json_refusals(app: ASGIApp, max_body_bytes: int) -> ASGIApp:
    """Resend the plain-text refusals of Starlette's middleware as JSON, like all other errors."""
    too_large = f"A request's body may have {max_body_bytes:,} bytes at most."

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        refusal_status = None

        async def send_as_json(message: Message) -> None:
            nonlocal refusal_status
            if _starts_plain_refusal(message):
                refusal_status = message["status"]
            elif refusal_status:
                detail = too_large if refusal_status == 413 else message["body"].decode()
                await ProblemResponse(refusal_status, detail)(scope, receive, send)
            else:
                await send(message)

        await app(scope, receive, send_as_json)

    return wrapped


def _starts_plain_refusal(message: Message) -> bool:
    if message.get("status") not in (400, 413):
        return False
    return Headers(raw=message["headers"]).get("content-type", "").startswith("text/plain")


def _as_url_host(address: str) -> str:
    return f"[{address}]" if ":" in address else address


@contextmanager
def _explaining_failure(host: str, port: int) -> Iterator[None]:
    """Turn a failure to use this host and port into a `UserError`."""
    if not 0 <= port <= 65535:
        raise UserError(f"--port must be from 0 to 65535, not {port}")
    try:
        yield
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            advice = "give another --port, or --port=0 for any free one"
            raise UserError(f"port {port} is in use; {advice}") from None
        raise UserError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    except UnicodeError:
        raise UserError(f"{host!r} is no host name") from None
