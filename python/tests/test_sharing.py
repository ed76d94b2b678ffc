import gc
import os
import signal
import threading

import numpy as np
import pytest

import linalgd
from conftest import dominant, eventually, serving, stored_ids
from linalgd._transport.cancel_scope import CancelScope

ONE, TWO = "q7Lw2xVd9KpR4mZs", "Hb3nT8cYf5JgA1uE"


def test_residual_is_reported_unless_the_check_is_off(gpu, random):
    a = dominant(random, (20, 20))
    gpu.inv(a)
    assert 0 < gpu.last_job["steps"][0]["residual"] < 8
    gpu.solve(a, a, verify=False)
    assert "residual" not in gpu.last_job["steps"][0]


def test_persisted_handles_outlive_the_client_and_the_server(tmp_path, random):
    small, large = dominant(random, (5, 5)), dominant(random, (800, 800))
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        plan = gpu.plan()
        handles = [
            gpu.put(small, persist=True),
            gpu.put(gpu.put(large), persist=True),
            gpu.add(small, alpha=2, persist=True),
            plan.run(plan.add(large, alpha=2), persist=True),
        ]
        ids = [handle.id for handle in handles]
        handles[0].free()
        del handles
        gc.collect()
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        for id, want in zip(ids, (small, large, 2 * small, 2 * large), strict=True):
            with gpu.open(id) as handle:
                assert np.array_equal(handle.get(), want)
        gpu.delete(gpu.open(ids[0]))
        assert stored_ids(gpu) == set(ids[1:])
        with pytest.raises(linalgd.NotFoundError):
            gpu.open(ids[0])
        with pytest.raises(linalgd.NotFoundError):
            gpu.delete("../jobs")


def test_tokens_and_quotas(tmp_path, random):
    (tmp_path / "tokens").write_text(f"first {ONE} bytes=16MiB\nsecond {TWO}\n")
    with serving("--token-file", tmp_path / "tokens") as url, linalgd.connect(url, token=ONE) as gpu:
        with linalgd.connect(url, token="wrong") as stranger, pytest.raises(linalgd.Error, match="unauthorized"):
            stranger.info()
        a = dominant(random, (1000, 1000))
        held = gpu.put(a)
        assert gpu.info()["tenant"]["bytes"] == {"used": a.nbytes, "quota": 16 << 20}
        with pytest.raises(linalgd.Error, match="quota_exceeded"):
            gpu.add(a)
        with linalgd.connect(url, token=TWO) as other, pytest.raises(linalgd.NotFoundError):
            other.open(held.id)


def test_over_quota_fails_at_once_unless_a_matrix_is_being_deleted(tmp_path, monkeypatch):
    (tmp_path / "tokens").write_text(f"first {ONE} bytes=16MiB\n")
    a = np.eye(1000)
    with serving("--token-file", tmp_path / "tokens") as url, linalgd.connect(url, token=ONE) as gpu:
        held, plan = [gpu.put(a), gpu.put(a)], gpu.plan()
        monkeypatch.setattr(CancelScope, "pause", lambda *_: pytest.fail("the request was to be sent again"))
        for call in (
            lambda: gpu.put(a),
            lambda: gpu.put(np.eye(500)),
            lambda: gpu.inv(a),
            lambda: (2 * held[0]).id,
            lambda: plan.run(plan.inv(a)),
        ):
            with pytest.raises(linalgd.Error, match="quota_exceeded"):
                call()

        # A handle that has been collected is deleted in the background, here only once the next call has been refused.
        refused, delete = threading.Event(), gpu._store.leases._deleter.delete
        monkeypatch.setattr(gpu._store.leases._deleter, "delete", lambda lease: refused.wait(60) and delete(lease))
        monkeypatch.setattr(
            CancelScope, "pause", lambda *_: refused.set() or eventually(lambda: len(stored_ids(gpu)) == 1)
        )
        held.pop()
        assert gpu.put(a).shape == a.shape and refused.is_set()


def test_upload_that_needs_the_room_of_a_collected_handle_is_soon_sent_again(monkeypatch):
    a, pauses = np.eye(1000), []
    with serving("--host-memory", "16MiB") as url, linalgd.connect(url) as gpu:
        refused, delete = threading.Event(), gpu._store.leases._deleter.delete
        monkeypatch.setattr(gpu._store.leases._deleter, "delete", lambda leases: refused.wait(60) and delete(leases))

        def pause(_, seconds):
            pauses.append(seconds)
            refused.set()
            eventually(lambda: not stored_ids(gpu))

        monkeypatch.setattr(CancelScope, "pause", pause)
        gpu.put(a)
        assert gpu.put(a).shape == a.shape and len(pauses) == 1 and pauses[0] < 0.1


def test_persisted_views_have_ids_that_last(tmp_path, random):
    a, stack = dominant(random, (3, 3), complex), dominant(random, (2, 2, 3, 3))
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        plan = gpu.plan()
        factor, lower = plan.cholesky(a), np.linalg.cholesky(a)
        planned = [
            (factor.T, lower.T),
            (factor, lower),
            (plan.input(a).T, a.T),
            (plan.inv(stack).mT, np.linalg.inv(stack).mT),
            (plan.slogdet(np.eye(2, dtype="f4")).logabsdet, 0),
        ]
        handles = plan.run(*(value for value, _ in planned), persist=True)
        assert [(x.shape, x.dtype) for x in handles] == [(value.shape, value.dtype) for value, _ in planned]
        wants = {handle.id: want for handle, (_, want) in zip(handles, planned, strict=True)}
        assert stored_ids(gpu) == set(wants)
        np.testing.assert_allclose(handles[0].get(), lower.T)
        persisted = gpu.put(a, persist=True)
        wants |= {persisted.id: a, persisted.T.id: a.T}
        # Earlier clients gave a transpose such an id.
        wants[gpu.add(stack[0], persist=True).id + ":T"] = stack[0].mT
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        for id, want in wants.items():
            np.testing.assert_allclose(gpu.open(id).get(), want)
            assert gpu.open(id).id == id
            gpu.delete(id)
    assert not list(tmp_path.rglob("*.matrix"))


def test_persisted_result_of_a_call_that_raises_is_deleted(tmp_path):
    with serving("--data-dir", tmp_path) as url, linalgd.connect(url) as gpu:
        # The tests make every warning an error.
        with pytest.raises(linalgd.LinAlgWarning) as caught:
            gpu.getrf(np.ones((2, 2)), persist=True)
        assert caught.value.code == "singular" and not list(tmp_path.rglob("*.matrix"))


def test_large_result_is_right_after_its_worker_is_killed(random):
    a = random.standard_normal((1500, 1500))
    with serving() as url, linalgd.connect(url) as gpu:
        plan = gpu.plan()
        early = plan.add(a, alpha=2)
        late = early
        for _ in range(300 if "gpu" in os.environ.get("LINALGD_TEST_DEVICES", "") else 1):
            late = plan.solve(a + 100 * np.eye(1500), early)
        job = plan.submit(early, late)

        def kill():
            eventually(lambda: gpu.devices()[0]["busy_streams"])
            os.kill(gpu.devices()[0]["pid"], signal.SIGKILL)

        killer = threading.Thread(target=kill)
        killer.start()
        doubled, solution = job.result()
        killer.join()
        assert job.record["attempts"] == 2
        assert np.array_equal(doubled, 2 * a) and np.allclose((a + 100 * np.eye(1500)) @ solution, doubled)
