"""Handles and clients in other processes."""

import os
import pickle
import socket
import subprocess
import sys

import joblib
import numpy as np
import pytest

import linalgd
import linalgd.array_api as xp
from conftest import ROOT, eventually, gaussian, running, serving, slow, stored_ids
from linalgd._storage import renewer

TOKEN = "q7Lw2xVd9KpR4mZs"


@pytest.mark.parametrize(
    "expression",
    ["a", "a.T", "a[1:, ::-2]", "a.imag", "a.real[0]", "a[0, 0]", "a.sum()", "a.sum()[None]", "a.sum().imag", "a[:0]",
     "(2 * a)[1]", "(2 * a).T", "a.real > 0", "a.real.astype('i1')", "np.broadcast_to(a, (2, 3, 4))"],
)  # fmt: skip
def test_round_trip(gpu, random, expression):
    a = gaussian(random, (3, 4), complex)
    want, data = eval(expression), pickle.dumps(eval(expression, {"np": np, "a": gpu.put(a)}))
    got = pickle.loads(data)
    assert got.device is gpu and (got.shape, got.dtype) == (want.shape, want.dtype)
    np.testing.assert_allclose(got.get(), want)


def test_unpickled_handle_is_a_copy_of_the_same_kind(gpu):
    held = gpu.put([1, 2])
    copy, total, fixed = pickle.loads(pickle.dumps((held[:], held.sum(), np.broadcast_to(held, (2, 2)))))
    copy[0] = 5
    same = total
    total += 1
    assert (held.tolist(), copy.tolist(), same.item(), total.item()) == ([1, 2], [5, 2], 3, 4)
    with pytest.raises(ValueError, match="read-only"):
        fixed[0] = 0
    with pytest.raises(TypeError, match="run the plan"):
        pickle.dumps(gpu.plan().input(held))
    held.free()
    with pytest.raises(ValueError, match="freed"):
        pickle.dumps(held)


def test_pickle_keeps_its_matrix_until_it_is_loaded(gpu):
    held = gpu.put(np.eye(803))
    id, first, second = held.id, pickle.dumps(held), pickle.dumps(held)
    assert len(first) < 600
    held.free()
    for data in (first, second):
        with pickle.loads(data) as loaded:
            assert loaded.get().sum() == 803
    eventually(lambda: id not in stored_ids(gpu))
    late = pickle.loads(first)
    with pytest.raises(linalgd.NotFoundError, match="came from a pickle"):
        late.get()


def test_hashing_takes_no_ticket(gpu):
    held = gpu.put([1])
    assert joblib.hash({"x": held}) == joblib.hash({"x": held}) != joblib.hash({"x": gpu.put([2])})
    held.free()
    eventually(lambda: not stored_ids(gpu))


def test_pickle_finds_its_own_client_and_its_handle_mixes_with_any(gpu):
    with linalgd.connect(gpu.url, device=gpu.devices()[0]["name"]) as newer:
        loaded, client = pickle.loads(pickle.dumps((gpu.put([1.0]), gpu)))
        assert client is loaded.device is gpu and xp.eye(1).device is newer
        plan = newer.plan()
        assert (newer.put([1]) + 2 * loaded).item() == 3 and plan.run(plan.add(loaded, alpha=4)).item() == 4


@slow
def test_other_process_needs_a_token_and_renews_its_own_lease(tmp_path):
    (tmp_path / "tokens").write_text(f"first {TOKEN}\n")
    script = f"""
import pickle, linalgd, linalgd.array_api as xp
linalgd._storage.leases.RETRY_SECONDS = linalgd._storage.lease_table.RETRY_SECONDS = 0.05
handle, gpu = pickle.loads(bytes.fromhex(input()))
try:
    handle.get()
except linalgd.Error as error:
    print(error.hint, flush=True)
assert xp.eye(1).device is gpu is handle.device
own = linalgd.connect(token="{TOKEN}")
print(own.add(handle, own.put([1])).item(), flush=True)
input()
print(handle.item(), flush=True)
del handle
input()
"""
    with (
        serving("--token-file", tmp_path / "tokens") as url,
        linalgd.connect(url, token=TOKEN, ttl=0.6) as gpu,
        running(script, url) as program,
    ):
        held = gpu.put([7])
        data = pickle.dumps((held, gpu))
        assert TOKEN.encode() not in data
        print(data.hex(), file=program.stdin, flush=True)
        assert "LINALGD_TOKEN" in program.stdout.readline() and program.stdout.readline() == "8.0\n"
        later = gpu._store.session.json("POST", "/v1/matrices?ttl=0.4", [1])["id"]
        eventually(lambda: later not in stored_ids(gpu))
        held.free()
        later = gpu._store.session.json("POST", "/v1/matrices?ttl=1", [1])["id"]
        eventually(lambda: later not in stored_ids(gpu))
        print(file=program.stdin, flush=True)
        assert program.stdout.readline() == "7\n"
        eventually(lambda: not stored_ids(gpu))


def test_unpickling_waits_only_once_for_a_server_that_says_nothing(gpu, monkeypatch):
    monkeypatch.setattr(renewer, "UNPICKLE_SECONDS", 0.15)
    restore, (settings, *rest) = gpu.put([1]).__reduce__()
    restore(settings, *rest)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        elsewhere = settings._replace(url=f"http://127.0.0.1:{silent.getsockname()[1]}", restart_timeout=0)
        handles = [restore(elsewhere, *rest) for _ in range(10)]
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    with handles[0].device, pytest.raises(ConnectionError, match="came in a pickle"):
        handles[0].get()


PROLOGUE = """
import multiprocessing, sys, time
import numpy as np
import linalgd, linalgd.array_api as xp

def work(x, k):
    return k * x + xp.eye(3), x[0], x.sum()

def connects(x):
    return linalgd.connect().inv(x)

def sends(queue, x):
    queue.put(2 * x)

def check(gpu, results):
    for k, (whole, row, total) in enumerate(results):
        assert whole.device is gpu and (whole + gpu.put(1)).get().sum() == 3 * k + 12
        assert row.tolist() == [1, 0, 0] and total == 3

def wait_until_nothing_is_stored(gpu):
    deadline = time.monotonic() + 30
    while left := gpu.matrices():
        assert time.monotonic() < deadline, left
        time.sleep(0.01)
"""


def run_program(gpu, tmp_path, main):
    (tmp_path / "program.py").write_text(PROLOGUE + main + "\nif __name__ == '__main__':\n    main(linalgd.connect())")
    environment = os.environ | {"LINALGD_URL": gpu.url, "PYTHONPATH": str(ROOT / "python" / "src")}
    subprocess.run([sys.executable, tmp_path / "program.py"], env=environment, check=True, timeout=120)


@pytest.mark.parametrize("method", ["fork", *(pytest.param(each, marks=slow) for each in ("spawn", "forkserver"))])
def test_multiprocessing(gpu, tmp_path, method):
    main = f"""
def main(gpu):
    context, x = multiprocessing.get_context("{method}"), gpu.put(np.eye(3))
    with context.Pool(2) as pool:
        assert [each.get().sum() for each in pool.map(connects, [x] * 4, 1)] == [3] * 4
    # The block's end kills the workers, just after their last results.
    with context.Pool(2) as pool:
        results = pool.starmap(work, [(1 * x, k) for k in range(6)])
    queue = context.Queue()
    process = context.Process(target=sends, args=(queue, x))
    process.start()
    process.join()
    x.free()
    check(gpu, results)
    assert queue.get().get().sum() == 6
    del results, pool
    wait_until_nothing_is_stored(gpu)
"""
    run_program(gpu, tmp_path, main)


@slow
def test_terminate_ends_a_worker_that_is_in_compiled_code(gpu, tmp_path):
    main = """
def hangs(x, connection):
    import hashlib
    x = connection.recv()
    connection.send(x.item())
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

def main(gpu):
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=hangs, args=(None, theirs))
    process.start()
    ours.send(gpu.put([5]))
    assert ours.recv() == 5
    process.terminate()
    process.join()
    assert process.exitcode == -15
    wait_until_nothing_is_stored(gpu)
"""
    run_program(gpu, tmp_path, main)


@slow
def test_joblib_with_closures_and_fitted_models(gpu, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    main = """
def compute(gpu):
    import sklearn
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import cross_validate
    from sklearn.utils.parallel import Parallel, delayed

    sklearn.set_config(array_api_dispatch=True)
    x, parallel = gpu.put(np.eye(3)), Parallel(2)
    check(gpu, parallel(delayed(work)(x, k) for k in range(6)))
    assert [each.get().max() for each in parallel(delayed(lambda k: gpu.inv(k * x))(k) for k in (1, 2))] == [1, 0.5]
    points = gpu.put(np.random.default_rng(0).standard_normal((60, 3)))
    fits = cross_validate(Ridge(1e-9, solver="svd"), points, points[:, 1], cv=2, n_jobs=2, return_estimator=True)
    for model in fits["estimator"]:
        assert isinstance(model.coef_, linalgd.Handle) and float(abs(model.predict(points) - points[:, 1]).max()) < 1e-6

def main(gpu):
    import gc
    compute(gpu)
    gc.collect()
    wait_until_nothing_is_stored(gpu)
"""
    run_program(gpu, tmp_path, main)


@slow
@pytest.mark.parametrize("scheduler", ["threads", "processes", "distributed"])
def test_dask(gpu, tmp_path, scheduler):
    pytest.importorskip("dask")
    main = f"""
def compute(gpu, scheduler):
    import dask
    x = gpu.put(np.eye(3))
    first, again, other = (dask.base.tokenize(lambda: each) for each in (x, x, x.T))
    assert first == again != other
    check(gpu, dask.compute(*(dask.delayed(work, pure=True)(x, k) for k in range(6)), scheduler=scheduler))
    inverses = [dask.delayed(lambda k: gpu.inv(k * x))(k) for k in (1, 2)]
    assert dask.delayed(sum)(inverses).compute(scheduler=scheduler).get().max() == 1.5
    if not isinstance(scheduler, str):
        check(gpu, scheduler.gather([scheduler.submit(work, scheduler.scatter(1 * x), 0)]))

def main(gpu):
    import contextlib, gc, distributed
    scheduler = contextlib.nullcontext("{scheduler}")
    if "{scheduler}" == "distributed":
        scheduler = distributed.Client(n_workers=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with scheduler as chosen:
        compute(gpu, chosen)
    gc.collect()
    wait_until_nothing_is_stored(gpu)
"""
    run_program(gpu, tmp_path, main)
