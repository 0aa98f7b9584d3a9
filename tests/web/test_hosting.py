import http.client
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from starlette.requests import Request
from starlette.responses import Response
from starlette.testclient import TestClient

import tftm
from tests.web.running import running
from tftm.errors import UserError
from tftm.web.hosting import reserve, run, with_request_checks
from tftm.web.review.access import open_in_browser

LIMIT = 1000


async def echo(scope, receive, send):
    if scope["type"] == "http":
        await Response(await Request(scope, receive).body())(scope, receive, send)


@pytest.fixture(scope="module")
def url():
    with running(echo, max_body_bytes=LIMIT) as url:
        yield url


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_at_the_limit_arrives_whole(url, chunked):
    parts = [b"a" * (LIMIT - 1), b"b"]
    response = httpx.post(url, content=iter(parts) if chunked else b"".join(parts))
    assert response.content == b"".join(parts)


@pytest.mark.parametrize(
    ("header", "start"),
    [
        (("Content-Length", LIMIT + 1), b""),
        (("Transfer-Encoding", "chunked"), b"%x\r\n%s\r\n" % (LIMIT + 1, b"a" * (LIMIT + 1))),
    ],
    ids=["stated", "chunked"],
)
def test_a_large_body_is_refused_before_it_ends(url, header, start):
    with closing(http.client.HTTPConnection(url.removeprefix("http://"), timeout=30)) as connection:
        connection.putrequest("POST", "/")
        connection.putheader(*header)
        connection.endheaders(start)
        response = connection.getresponse()
        assert response.status == 413
        assert b"1,000 bytes" in response.read()


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("LOCALHOST", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:8000", 200),
        ("example.org", 400),
        ("localhost.example.org", 400),
        ("127.0.0.1.example.org:8000", 400),
        ("", 400),
    ],
)
def test_on_loopback_the_host_header_must_name_this_machine(url, host, status):
    assert httpx.get(url, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("bound_address", "host", "status"),
    [
        ("127.0.0.2", "127.0.0.2:5000", 200),
        ("127.0.0.2", "localhost", 200),
        ("::1", "[::1]:5000", 200),
        ("::1", "example.org", 400),
        ("0.0.0.0", "example.org", 200),
    ],
)
def test_the_accepted_hosts_follow_from_the_bound_address(bound_address, host, status):
    response = TestClient(with_request_checks(echo, bound_address)).get("/", headers={"Host": host})
    assert response.status_code == status
    if status == 400:
        assert response.headers["content-type"] == "application/problem+json"
        assert "host" in response.json()["detail"]


def test_a_taken_port_is_named(url):
    port = httpx.URL(url).port
    with pytest.raises(UserError, match=f"port {port} is in use"):
        run(echo, "127.0.0.1", port, pytest.fail)


def test_a_port_out_of_range_is_refused():
    with pytest.raises(UserError, match="from 0 to 65535"):
        run(echo, "127.0.0.1", 70_000, pytest.fail)


def test_a_reserved_port_takes_no_connections():
    with reserve("127.0.0.1", 0) as listener, pytest.raises(ConnectionRefusedError):
        socket.create_connection(listener.getsockname())


def test_ctrl_c_ends_the_server_quietly():
    script = """if True:
        import signal
        from starlette.applications import Starlette
        from tftm.web.hosting import run
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        run(Starlette(), "127.0.0.1", 0, lambda url: print(url, flush=True))
    """
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    root = Path(tftm.__file__).parents[1]
    with subprocess.Popen([sys.executable, "-c", script], cwd=root, **pipes) as process:
        try:
            assert httpx.get(process.stdout.readline().strip()).status_code == 404
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert process.returncode == 0


def test_on_windows_the_port_is_not_shared(monkeypatch):
    # Another harmless option stands in for the one that only Windows has.
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", socket.SO_KEEPALIVE, raising=False)
    with reserve("127.0.0.1", 0) as listener:
        assert listener.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert not listener.getsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has snap browsers")
def test_the_launch_file_is_private_and_where_a_snap_browser_can_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("webbrowser.open", lambda _: None)
    with open_in_browser("http://127.0.0.1:1/token/"):
        [folder] = tmp_path.iterdir()
        assert not folder.name.startswith(".") and folder.stat().st_mode & 0o077 == 0
        assert "/token/" in (folder / "review.html").read_text()
    assert not folder.exists()
