"""Ctrl-C at any moment of a call hangs nothing, and leaves nothing on the server."""

import gc
import itertools
import os
import signal
import socket
import sys
import threading

import numpy as np
import pytest

import linalgd
from conftest import eventually, metric, serving, slow
from linalgd._storage import leases
from linalgd._transport import connection

pytestmark = pytest.mark.usefixtures("ctrl_c")

# How many moments of each call are tried. A number in the thousands tries them all.
MOMENTS = int(os.environ.get("LINALGD_TEST_INTERRUPTS", "60"))
SMALL, LARGE = np.eye(2), np.eye(725)


@pytest.fixture(autouse=True)
def dropped_interrupts(monkeypatch):
    """Python itself drops a Ctrl-C that lands in a finalizer. pytest would keep it, and the handles in its frames."""
    monkeypatch.setattr(sys, "unraisablehook", lambda _: None)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    with serving("--data-dir", folder) as url:
        yield url, folder


def interrupted_at(moment, call, number=signal.SIGINT):
    """Sends a signal at one of the places where Python looks for signals: entering a function, or leaving a built-in one.
    Gives the result or the handler's exception, and how many such places were passed."""
    passed = itertools.count()

    def profile(frame, event, _):
        if event in ("call", "c_return") and next(passed) == moment:
            signal.raise_signal(number)

    sys.setprofile(profile)
    try:
        outcome = call()
    except (KeyboardInterrupt, TimeoutError) as interrupt:
        outcome = interrupt
    finally:
        sys.setprofile(None)
    return outcome, next(passed)


@pytest.mark.parametrize(
    "source",
    [
        "gpu.put(SMALL)",
        "gpu.put(LARGE)",
        "gpu.put(SMALL, persist=True)",
        "gpu.put(LARGE, persist=True)",
        "gpu.put(np.zeros((0, 0)), persist=True)",
        "gpu.add(SMALL, persist=True)",
        "gpu.add(LARGE, persist=True)",
        "gpu.add(SMALL, store=True)",
        "gpu.add(LARGE, store=True)",
        "gpu.add(LARGE)",
        "plan.run(value.T, persist=True)",
        "plan.run(value)",
        "held.get()",
        "gpu.inv(2 * held[:2, :2])",
        "float(held[0] @ held[0])",
    ],
)
def test_ctrl_c_at_any_moment(server, source, monkeypatch):
    # Polling for a reply, as a client with many cores does, would pass another number of places each time.
    monkeypatch.setattr(connection, "_HAS_CORES_TO_SPIN", True)
    monkeypatch.setattr(connection, "POLL_SECONDS", 0)
    monkeypatch.setattr(leases, "TICK_SECONDS", 0.002)
    url, folder = server
    with linalgd.connect(url, connections=3) as gpu:
        plan, held = gpu.plan(), gpu.put(LARGE)
        call = eval(f"lambda: {source}", globals() | {"gpu": gpu, "plan": plan, "value": plan.inv(SMALL), "held": held})

        def leaves_nothing(moment):
            outcome, passed = interrupted_at(moment, call)
            if isinstance(outcome, linalgd.Handle):
                gpu.delete(outcome)
            if isinstance(outcome, KeyboardInterrupt) and "persist" not in source:
                # A handle that was on its way to the caller is freed as any other is.
                outcome.__traceback__ = None
            eventually(lambda: metric(gpu, "linalgd_stored_matrices") == 1)
            assert not list(folder.rglob("*.matrix"))
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
            return isinstance(outcome, KeyboardInterrupt), passed

        leaves_nothing(-1)
        _, places = leaves_nothing(-1)
        moments = sorted({*range(0, places, max(1, places // MOMENTS)), *range(places - 20, places)})
        assert sum(leaves_nothing(moment)[0] for moment in moments) > len(moments) / 2
        np.testing.assert_array_equal(held.get(), LARGE)


def test_ctrl_c_at_any_moment_leaves_every_handle_valid(server, monkeypatch):
    def turn():
        counts[1:] += 1
        return float(counts @ counts)

    monkeypatch.setattr(connection, "POLL_SECONDS", 0)
    with linalgd.connect(server[0]) as gpu:
        counts = gpu.put([0, 0, 0])
        turn()
        _, places = interrupted_at(-1, turn)
        for moment in range(0, places, max(1, places // (3 * MOMENTS))):
            before = counts.get()
            doubled = 2 * counts
            interrupted_at(moment, turn)
            assert (counts.get() - before).tolist() in ([0, 0, 0], [0, 1, 1])
            np.testing.assert_array_equal(doubled.get(), 2 * before)
        eventually(lambda: gc.collect() >= 0 and metric(gpu, "linalgd_stored_matrices") == 2)


@slow
@pytest.mark.parametrize("persist", [False, True])
def test_ctrl_c_at_any_moment_moves_all_names_or_none(persist, tmp_path, monkeypatch):
    def call():
        return gpu.eigh(SMALL, name=["w", "v"], persist=persist)

    monkeypatch.setattr(connection, "POLL_SECONDS", 0)
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        places = interrupted_at(-1, call)[1]
        for moment in range(0, places, max(1, places // (3 * MOMENTS))):
            before = {gpu.open(name).id for name in "wv"}
            interrupted_at(moment, call)
            assert len(before & {gpu.open(name).id for name in "wv"}) in (0, 2)
        eventually(lambda: gc.collect() >= 0 and len(gpu.matrices()) == 2)


@pytest.mark.parametrize("source", ["gpu.put(SMALL, persist=True)", "gpu.put(LARGE, persist=True)", "held.get()"])
def test_a_programs_own_time_limit_at_any_moment(server, source, monkeypatch, request):
    def time_is_up(*_):
        raise TimeoutError

    monkeypatch.setattr(connection, "POLL_SECONDS", 0)
    before = signal.signal(signal.SIGALRM, time_is_up)
    request.addfinalizer(lambda: signal.signal(signal.SIGALRM, before))
    with linalgd.connect(server[0], connections=3) as gpu:
        call = eval(f"lambda: {source}", globals() | {"gpu": gpu, "held": gpu.put(LARGE)})

        def leaves_nothing(moment):
            outcome, passed = interrupted_at(moment, call, signal.SIGALRM)
            if isinstance(outcome, linalgd.Handle):
                gpu.delete(outcome)
            eventually(lambda: metric(gpu, "linalgd_stored_matrices") == 1)
            assert signal.getsignal(signal.SIGALRM) is time_is_up
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
            return isinstance(outcome, TimeoutError), passed

        leaves_nothing(-1)
        _, places = leaves_nothing(-1)
        moments = range(0, places, max(1, places // MOMENTS))
        assert sum(leaves_nothing(moment)[0] for moment in moments) > len(moments) / 2


def test_ctrl_c_ends_the_wait_for_a_server_that_says_nothing():
    def listen():
        with listener.accept()[0] as peer:
            peer.recv(1000)
            os.kill(os.getpid(), signal.SIGINT)
            raised.wait(60)

    raised = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listening = threading.Thread(target=listen)
        listening.start()
        with pytest.raises(KeyboardInterrupt), linalgd.connect(f"127.0.0.1:{listener.getsockname()[1]}") as gpu:
            gpu.put(SMALL)
        assert listening.is_alive()
        raised.set()
        listening.join()


def test_programs_own_handler_is_called_and_kept(gpu):
    calls = []
    signal.signal(signal.SIGINT, handler := lambda *_: calls.append(1))
    for moment in range(0, 100, 5):
        handle, _ = interrupted_at(moment, lambda: gpu.put(SMALL))
        np.testing.assert_array_equal(handle.get(), SMALL)
    assert len(calls) == 20 and signal.getsignal(signal.SIGINT) is handler
