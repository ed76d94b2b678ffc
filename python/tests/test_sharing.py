import gc
import os
import signal
import threading

import numpy as np
import pytest

import linalgd
from conftest import dominant, eventually, serving, stored_ids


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
    (tmp_path / "tokens").write_text("first one bytes=16MiB\nsecond two\n")
    with serving("--token-file", tmp_path / "tokens") as url, linalgd.connect(url, token="one", retries=0) as gpu:
        with linalgd.connect(url, token="wrong") as stranger, pytest.raises(linalgd.Error, match="unauthorized"):
            stranger.info()
        a = dominant(random, (1000, 1000))
        held = gpu.put(a)
        assert gpu.info()["tenant"]["bytes"] == {"used": a.nbytes, "quota": 16 << 20}
        with pytest.raises(linalgd.Error, match="quota_exceeded"):
            gpu.add(a)
        with linalgd.connect(url, token="two") as other, pytest.raises(linalgd.NotFoundError):
            other.open(held.id)


def test_large_result_is_right_after_its_worker_is_killed(random):
    a = random.standard_normal((1500, 1500))
    with serving() as url, linalgd.connect(url) as gpu:
        plan = gpu.plan()
        early = plan.add(a, alpha=2)
        late = early
        for _ in range(300 if "gpu" in os.environ.get("LINALGD_TEST_DEVICES", "") else 1):
            late = plan.solve(a + 100 * np.eye(1500), early)
        job, fetches = plan.submit(early, late), []
        get = gpu._store.get
        gpu._store.get = lambda *args, **options: fetches.append(1) or get(*args, **options)

        def kill():
            eventually(lambda: gpu.devices()[0]["busy_streams"])
            os.kill(gpu.devices()[0]["pid"], signal.SIGKILL)

        killer = threading.Thread(target=kill)
        killer.start()
        doubled, solution = job.result()
        killer.join()
        assert job.record["attempts"] == 2 and len(fetches) == 2
        assert np.array_equal(doubled, 2 * a) and np.allclose((a + 100 * np.eye(1500)) @ solution, doubled)
