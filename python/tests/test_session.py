"""What comes between the client and the service: proxies, refusals and lost connections."""

import contextlib
import http.client
import http.server
import json
import pickle
import threading

import numpy as np
import pytest

import linalgd
from conftest import free_address, serving
from linalgd._transport.cancel_scope import CancelScope


@contextlib.contextmanager
def proxy(url, refusals=(), hang_up=False):
    """Serves url under /prefix in chunks, after answering with each (status, retryable) of refusals. Yields its URL and
    the requests that it has seen."""
    seen, refusals = [], list(refusals)

    class Relay(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def relay(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append(self.headers)
            if refusals:
                status, retryable = refusals.pop(0)
                problem = {"status": status, "code": "busy", "detail": "not now", "retryable": retryable}
                headers, data = [("Retry-After", "2")], b"<html>" if retryable is None else json.dumps(problem).encode()
            else:
                with contextlib.closing(http.client.HTTPConnection(url.removeprefix("http://"))) as upstream:
                    upstream.request(self.command, self.path.removeprefix("/prefix"), body, dict(self.headers))
                    reply = upstream.getresponse()
                    status, headers, data = reply.status, reply.getheaders(), reply.read()
            self.send_response_only(status)
            for name, value in headers:
                if name not in ("Content-Length", "Transfer-Encoding"):
                    self.send_header(name, value)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            for chunk in filter(None, (data[:7], data[7:])):
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            self.wfile.write(b"0\r\n\r\n")
            self.close_connection = hang_up

        do_GET = do_PATCH = do_POST = do_PUT = do_DELETE = relay

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay, bind_and_activate=False) as server:
        server.request_queue_size = 64
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/prefix/", seen
        finally:
            server.shutdown()


@pytest.fixture
def pauses(monkeypatch):
    """Back-off is recorded, not waited out."""
    taken = []
    monkeypatch.setattr(CancelScope, "pause", lambda _, seconds: taken.append(seconds))
    return taken


@pytest.mark.parametrize("hang_up", [False, True])
def test_through_a_proxy(url, hang_up):
    with proxy(url, hang_up=hang_up) as (address, seen), linalgd.connect(address, token="secret") as gpu:
        assert gpu.solve([[2]], [4]) == 2
        assert len(seen) == 1
        assert gpu.lu_factor([[2]])[0] == 2
        np.testing.assert_array_equal(gpu.cholesky(4 * np.eye(803)), 2 * np.eye(803))
    assert {headers["Authorization"] for headers in seen} == {"Bearer secret"}


def test_429_and_503_are_retried_with_back_off(url, pauses):
    with proxy(url, [(429, True)] + [(503, True)] * 7) as (address, _), linalgd.connect(address) as gpu:
        assert gpu.det([[3]]) == 3
    assert len(pauses) == 8 and min(pauses) >= 2 and pauses[-1] > 4 * pauses[0]


@pytest.mark.parametrize(
    ("refusal", "requests"), [((503, True), 3), ((503, False), 1), ((500, True), 1), ((500, None), 1)]
)
def test_retries_end(url, pauses, refusal, requests):
    with (
        proxy(url, [refusal] * 9) as (address, seen),
        linalgd.connect(address, retries=2) as gpu,
        pytest.raises(linalgd.Error) as caught,
    ):
        gpu.det([[3]])
    assert (caught.value.status, len(seen), len(pauses)) == (refusal[0], requests, requests - 1)


@pytest.mark.parametrize("status", [502, 503, 504])
def test_a_proxys_own_page_is_waited_through_by_time(url, pauses, status):
    with proxy(url, [(status, None)] * 20) as (address, seen):
        for impatient in ({"retries": 0}, {"restart_timeout": 1e-9}):
            with linalgd.connect(address, **impatient) as gpu, pytest.raises(linalgd.Error, match=f"HTTP {status}"):
                gpu.det([[3]])
        assert len(seen) == 2
        with linalgd.connect(address, retries=1) as gpu:
            assert gpu.det([[3]]) == 3 and len(pauses) == 18


def test_errors_carry_the_problem(gpu):
    with pytest.raises(gpu.LinAlgError) as caught:
        gpu.cholesky([[[1]], [[-1]]])
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, linalgd.Error) and error.problem == caught.value.problem
    assert (error.code, error.batch_index, error.info, hasattr(error, "row")) == ("not_positive_definite", 1, 1, False)
    first, hint, facts = str(error).splitlines()
    assert first.startswith("Matrix is not positive definite: potrf: member 1:")
    assert hint == "  hint: Try a small shift, or use gesv." and f"job={error.job}" in facts


def test_default_url(monkeypatch):
    monkeypatch.delenv("LINALGD_URL", raising=False)
    assert linalgd.connect().url == "http://localhost:8080"
    monkeypatch.setenv("LINALGD_URL", "gpu-node:9000")
    assert linalgd.connect().url == "http://gpu-node:9000"
    for url, token in (("ftp://gpu-node", None), ("http://gpu-node", "a\r\nHost: b")):
        with pytest.raises(ValueError):
            linalgd.connect(url, token=token)


def test_server_that_is_away_and_comes_back():
    address = free_address()
    with linalgd.connect(address) as gpu:
        with pytest.raises(ConnectionError, match=f"cannot be reached at http://{address}"):
            gpu.info()
        with serving("--listen", address):
            handle = gpu.put([[4]])
        with serving("--listen", address):
            assert gpu.cholesky([[4]]) == 2
            with pytest.raises(linalgd.NotFoundError, match="restart"):
                handle.get()


def test_version_is_the_servers(gpu):
    assert linalgd.__version__ == gpu.info()["version"]
