import contextlib
import functools
import json
import os
import pathlib
import signal
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import linalgd

ROOT = pathlib.Path(__file__).parent.parent.parent

slow = pytest.mark.skipif(
    not {"LINALGD_TEST_URL", "LINALGD_TEST_SLOW"} & os.environ.keys(),
    reason="it runs with the end-to-end tests, or if LINALGD_TEST_SLOW is set",
)


@contextlib.contextmanager
def server_process(*flags):
    """Runs bin/linalgd, on the CPU unless LINALGD_TEST_DEVICES names something else, and yields it and its URL."""
    devices = os.environ.get("LINALGD_TEST_DEVICES", "cpu")
    command = [ROOT / "bin" / "linalgd", "--listen", "127.0.0.1:0", "--devices", devices, *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = []
            for line in server.stderr:
                if '"msg":"listening"' in line:
                    break
                log.append(line)
            else:
                pytest.fail(f"linalgd did not start: {''.join(log)}")
            drain = threading.Thread(target=server.stderr.read)
            drain.start()
            yield server, json.loads(line)["url"]
        finally:
            server.kill()
        drain.join()


@contextlib.contextmanager
def serving(*flags):
    with server_process(*flags) as (_, url):
        yield url


@contextlib.contextmanager
def running(script, url, **variables):
    """Runs a program that uses the client, with pipes to talk to it."""
    environment = os.environ | {"LINALGD_URL": url, "PYTHONPATH": str(ROOT / "python" / "src")} | variables
    command = [sys.executable, "-W", "ignore", "-c", script]
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as program:
        try:
            yield program
        finally:
            program.kill()


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def rest(gpu, method, target, body=None):
    return gpu._store.session.json(method, target, body)


def stored_ids(gpu):
    return {item["id"] for item in rest(gpu, "GET", "/v1/matrices")["items"]}


def metric(gpu, series):
    text = gpu._store.session.request("GET", "/metrics", lambda connection, head: connection.read(head.length)).decode()
    return sum(float(line.split()[-1]) for line in text.splitlines() if line.startswith(series))


def newest_job(gpu):
    return next(iter(rest(gpu, "GET", "/v1/jobs?limit=1")["items"]), {})


def long_work(plan):
    """A value of ones that takes minutes, in many short steps."""
    batch = plan.gemm(np.ones((1000, 1, 1, 1)), np.ones((1000, 1, 1)))
    for _ in range(1000):
        batch = plan.inv(batch)
    return batch[0, 0]


def skips_without_lapack(test):
    """For a test of complex decompositions, which the CPU computes only with OpenBLAS."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        try:
            return test(*args, **kwargs)
        except linalgd.Error as error:
            if error.code != "not_installed":
                raise
        pytest.skip("the server has no LAPACK for complex matrices")

    return run


def gaussian(random, shape, dtype=np.float64):
    values = random.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * random.standard_normal(shape)
    return np.asarray(values).astype(dtype)


def dominant(random, shape, dtype=np.float64):
    """Well conditioned and not symmetric, and either triangle stands for a positive definite matrix."""
    return (gaussian(random, shape, dtype) * (1 - np.eye(shape[-1])) + 3 * shape[-1] * np.eye(shape[-1])).astype(dtype)


@pytest.fixture(scope="session")
def url():
    """A server of the tests' own, unless LINALGD_TEST_URL names one, such as a balancer in front of replicas."""
    given = os.environ.get("LINALGD_TEST_URL")
    with contextlib.nullcontext(given) if given else serving() as url:
        yield url


@pytest.fixture
def gpu(url):
    with linalgd.connect(url) as client:
        yield client
    eventually(lambda: not stored_ids(client))
    client.close()


@pytest.fixture
def only_client():
    """A client with a server to itself, whose metrics therefore count only the test's own requests."""
    with serving() as url, linalgd.connect(url) as client:
        yield client


class Traffic:
    """What the test's own thread has sent."""

    def __init__(self, request):
        self.requests, self.plans, self.bytes = [], [], 0
        self._request, self._thread = request, threading.get_ident()

    def __call__(self, method, target, read, body=(), *args, **options):
        self.bytes += sum(map(len, body))
        if threading.get_ident() == self._thread and target != "/v1/info":
            self.requests.append(f"{method} {target}")
            if target.startswith("/v1/jobs?") and method == "POST":
                self.plans.append(json.loads(next(part for part in body if part[:1] == b"{")))
        return self._request(method, target, read, body, *args, **options)

    def ops(self, plan=-1):
        return [step["op"] for step in self.plans[plan]["steps"] if step["op"] != "view"]

    def clear(self):
        self.requests, self.plans, self.bytes = [], [], 0


@pytest.fixture
def sent(gpu, monkeypatch):
    traffic = Traffic(gpu._store.session.request)
    monkeypatch.setattr(gpu._store.session, "request", traffic)
    return traffic


@pytest.fixture
def ctrl_c():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def random():
    return np.random.default_rng(0)
