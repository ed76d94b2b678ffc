"""Calls wait through a planned restart of a real server, and none fails."""

import concurrent.futures
import contextlib
import signal
import threading

import numpy as np
import pytest

import linalgd
from conftest import eventually, free_address, long_work, server_process, slow, stored_ids
from linalgd._storage import leases
from linalgd._transport.cancel_scope import CancelScope


class Server:
    def __init__(self, stack, *flags):
        self._stack, self._flags = stack, ("--listen", free_address(), "--drain-delay", "0s", *flags)
        self.start()

    def start(self):
        self._process, self.url = self._stack.enter_context(server_process(*self._flags))

    def stop(self):
        self._process.terminate()
        self._process.wait(60)

    def restart(self):
        self.stop()
        self.start()


@pytest.fixture
def server(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Server(stack, "--data-dir", tmp_path, "--drain-timeout", "10ms")


@pytest.fixture
def threads():
    yield (executor := concurrent.futures.ThreadPoolExecutor(8))
    executor.shutdown(wait=False)


def running_job(gpu):
    return next(iter(gpu.jobs("running")), {}).get("id")


def test_calls_and_deletions_wait_for_the_next_server(server, threads, monkeypatch):
    monkeypatch.setattr(leases, "RETRY_SECONDS", 0.05)
    a = 4 * np.eye(803)
    with linalgd.connect(server.url) as gpu, linalgd.connect(server.url) as closing:
        held, freed, closed, plan = gpu.put(a), gpu.put([1]), closing.put([1]), gpu.plan()
        job = plan.submit(plan.inv(a))
        eventually(lambda: gpu.jobs("succeeded"))
        server.stop()
        freed.free()
        closing.close()
        assert not job.done() and not job.wait(0.01)
        calls = [held.get, job.result, lambda: gpu.cholesky(a), lambda: (held + 1).get(), lambda: gpu.det([[3]])]
        waiting = [threads.submit(call) for call in calls]
        assert not concurrent.futures.wait(waiting, 0.1).done
        server.start()
        assert [each.result().max() for each in waiting] == [4, 0.25, 2, 5, 3]
        eventually(lambda: stored_ids(gpu) == {held.id})
        del closed


def test_upload_that_a_restart_cuts_short_starts_again(server, monkeypatch):
    a, first = np.arange(803.0 * 803), threading.Lock()
    with linalgd.connect(server.url, connections=2) as gpu:
        send = gpu._store._send

        def send_and_restart(*args):
            if first.acquire(blocking=False):
                server.restart()
            send(*args)

        monkeypatch.setattr(gpu._store, "_send", send_and_restart)
        assert np.array_equal(gpu.put(a, name="whole").get(), a)
        eventually(lambda: len(gpu.matrices()) == 1)


@slow
@pytest.mark.parametrize(
    "call",
    [
        lambda plan, value: plan.run(value),
        lambda plan, value: plan.run(value, store=True),
        lambda plan, value: plan.submit(value, name="late").wait(),
    ],
    ids=["arrays", "handles", "wait"],
)
def test_job_that_outlasts_the_drain_is_sent_again(server, threads, call):
    with linalgd.connect(server.url) as gpu:
        plan = gpu.plan()
        waiting = threads.submit(call, plan, long_work(plan))
        eventually(lambda: running_job(gpu))
        first = running_job(gpu)
        server.restart()
        eventually(lambda: waiting.done() or running_job(gpu) not in (None, first))
        assert not waiting.done(), waiting.result()
        # A job that somebody cancels is not sent again, even after a restart.
        gpu._store.session.json("DELETE", f"/v1/jobs/{running_job(gpu)}")
        with contextlib.suppress(linalgd.CancelledError):
            assert waiting.result(60) is True


@pytest.mark.usefixtures("ctrl_c")
def test_the_wait_ends(server, monkeypatch):
    pause = CancelScope.pause
    clients = [linalgd.connect(server.url, **each) for each in ({}, {"retries": 0}, {"restart_timeout": 0.1})]
    held = [gpu.put(np.eye(803)) for gpu in clients]
    server.stop()
    for handle in held[1:]:
        with pytest.raises(ConnectionError, match="restart_timeout"):
            handle.get()
    main = threading.main_thread().ident
    for call in (held[0].get, clients[0].info, lambda: clients[0].put([1], name="x"), lambda: (held[0] + 1).id):
        first = threading.Lock()

        def interrupted(scope, seconds, first=first):
            if first.acquire(blocking=False):
                signal.pthread_kill(main, signal.SIGINT)
            pause(scope, 60)

        monkeypatch.setattr(CancelScope, "pause", interrupted)
        with pytest.raises(KeyboardInterrupt):
            call()


@slow
def test_clients_keep_computing_through_restarts(server, threads):
    a, stop = np.random.default_rng(0).random((900, 900)) + 900 * np.eye(900), threading.Event()
    inverse = np.linalg.inv(a)
    with linalgd.connect(server.url, ttl=20) as gpu:
        held, counter, plan = gpu.put(a), gpu.put(np.zeros(3)), gpu.plan()

        def count():
            before = counter.get()
            counter[...] += 1
            return np.array_equal(counter.get(), before + 1)

        checks = [
            count,
            lambda: np.allclose(gpu.inv(a), inverse),
            lambda: np.allclose(gpu.inv(held).get(), inverse),
            lambda: np.allclose(plan.submit(plan.inv(held)).result().get(), inverse),
            lambda: np.array_equal(gpu.put(a, name="a").get(), gpu.open("a").get()),
            lambda: gpu.det([[3]]) == 3,
        ]
        turns = [0] * len(checks)

        def repeat(index):
            while not stop.is_set():
                assert checks[index]()
                turns[index] += 1

        loops = [threads.submit(repeat, index) for index in range(len(checks))]
        try:
            for restarts_left in reversed(range(5)):
                seen = turns[:]
                eventually(lambda seen=seen: any(x.done() for x in loops) or all(np.greater(turns, seen)))
                if restarts_left:
                    server.restart()
        finally:
            stop.set()
        for loop in loops:
            loop.result()
