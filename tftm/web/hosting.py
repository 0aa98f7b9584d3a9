"""Runs a web application on a port until the process is told to stop."""

import errno
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from tftm.errors import UserError
from tftm.web.guard import MAX_BODY_BYTES, Guard, is_loopback

type Announce = Callable[[str], object]

_SECONDS_TO_FINISH = 5  # for requests under way when the server is stopped


def run(
    app: ASGIApp, host: str, port: int, announce: Announce, *, max_body_bytes: int = MAX_BODY_BYTES
) -> None:
    """Serve `app` behind a `Guard`, and return after Ctrl-C. Port 0 is any free one.

    `announce` is given the address, such as http://127.0.0.1:5000, once requests are accepted.
    """
    with reserve(host, port) as listener:
        Server(app, listener, announce, max_body_bytes=max_body_bytes).run_until_stopped()


@contextmanager
def reserve(host: str, port: int) -> Iterator[socket.socket]:
    """A bound socket that takes no connections yet: a taken port is found before slow work."""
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
    """Uvicorn on a reserved socket. From another thread, set `should_exit` to stop it."""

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
            Guard(app, loopback=is_loopback(self._host), max_body_bytes=max_body_bytes),
            access_log=False,  # An address may hold a token or a text.
            log_config=None,
            log_level="error",
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        super().__init__(config)

    def run_until_stopped(self) -> None:
        with _explaining_failure(self._host, self._port):
            self._listener.listen()  # Another program may have begun to listen since `reserve`.
        with suppress(KeyboardInterrupt):
            self.run([self._listener])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        host = f"[{self._host}]" if ":" in self._host else self._host
        self._announce(f"http://{host}:{self._port}")


@contextmanager
def _explaining_failure(host: str, port: int) -> Iterator[None]:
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
