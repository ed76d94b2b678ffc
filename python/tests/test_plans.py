import os
import signal
import threading

import numpy as np
import pytest

import linalgd
from conftest import dominant, eventually, free_address, gaussian, newest_job, rest, running, serving, stored_ids
from linalgd._graph import job as job_module


def slow_plan(gpu):
    """A job of hours that needs little memory."""
    plan = gpu.plan()
    batch = plan.gemm(np.ones((200_000, 1, 1)), [[1.0]])
    for _ in range(1000):
        batch = plan.inv(batch)
    return plan, batch


def test_steps_run_as_one_job(gpu, random):
    k, y = dominant(random, (5, 5)), gaussian(random, 5)
    k += k.T
    plan = gpu.plan()
    kernel = plan.input(k)
    weights = plan.cho_solve(plan.cho_factor(kernel + 2 * np.eye(5)), y)
    fit, logdet = y - kernel @ weights, plan.slogdet(k).logabsdet
    assert (fit.shape, fit.dtype, gpu.last_job) == ((5,), np.float64, None)

    got = plan.run(fit, logdet, (kernel @ y[:, None]).T)
    np.testing.assert_allclose(got[0], y - k @ np.linalg.solve(k + 2 * np.eye(5), y))
    assert got[1] == pytest.approx(np.linalg.slogdet(k).logabsdet)
    np.testing.assert_allclose(got[2], (k @ y)[None])
    ops = [step["op"] for step in gpu.last_job["steps"] if step["op"] != "view"]
    assert ops == ["map", "potrf", "potrs", "matmul", "map", "getrf", "matmul"]
    assert not stored_ids(gpu)


def test_handles_in_handles_out(gpu):
    handle, plan = gpu.put([[4.0, 0], [2, 16]]), gpu.plan()
    factor = plan.cholesky(handle.T, upper=True)
    product = handle @ factor
    handle.free()
    results = plan.run(factor.T, product)
    assert [type(result) for result in results] == [linalgd.Handle] * 2
    np.testing.assert_allclose(results[0].get(), np.linalg.cholesky([[4, 2], [2, 16]]))
    assert isinstance(plan.run(product, store=False), np.ndarray)


def test_a_large_input_is_sent_once_and_whole_if_any_step_needs_that(gpu, random):
    a, plan = dominant(random, (803, 803)), gpu.plan()
    logdets = [plan.potrf(a, uplo=uplo, outputs="logdet") for uplo in ("lower", "upper")]
    want = [2 * np.log(np.linalg.cholesky(a, upper=upper).diagonal()).sum() for upper in (False, True)]
    job = plan.submit(*logdets)
    np.testing.assert_allclose(job.result(), want, rtol=1e-13)
    assert (len(job._definition.inputs), job._definition.triangles) == (1, {})


def test_failure_names_the_step(gpu):
    plan = gpu.plan()
    job = plan.submit(plan.cholesky(-plan.inv(np.eye(2))))
    with pytest.raises(np.linalg.LinAlgError) as caught:
        job.result()
    assert (caught.value.step, caught.value.op, job.state, job.cancel()) == (2, "potrf", "failed", False)


def test_misuse(gpu):
    plan = gpu.plan()
    value = plan.inv(np.eye(2))
    for kind, misuse in [
        (TypeError, lambda: gpu.inv(value)),
        (TypeError, lambda: plan.run(np.eye(2))),
        (ValueError, lambda: gpu.plan().inv(value)),
        (ValueError, lambda: np.asarray(value)),
        (ValueError, lambda: value.id),
        (ValueError, lambda: gpu.put(np.eye(2)).__setitem__(..., value)),
        (ValueError, lambda: plan.run(plan.gemm(value, np.eye(3)))),
    ]:
        with pytest.raises(kind):
            misuse()


def test_submit_does_not_wait(gpu):
    plan, batch = slow_plan(gpu)
    job = plan.submit(batch)
    assert not job.done() and not job.wait(0.01)
    with pytest.raises(TimeoutError):
        job.result(timeout=0.01)
    assert job.cancel()
    with pytest.raises(linalgd.CancelledError):
        job.result()
    with pytest.raises(linalgd.TimeLimitError):
        plan.run(batch, timeout=0.01)


@pytest.mark.parametrize("how", ["one request", "a large output", "a plan"])
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_cancels_the_job(gpu, how):
    def interrupt():
        eventually(lambda: newest_job(gpu).get("state") == "running")
        os.kill(os.getpid(), signal.SIGINT)

    plan, batch = slow_plan(gpu)
    sides = np.ones((400_000 if how == "one request" else 600_000, 1, 1))
    interrupter = threading.Thread(target=interrupt)
    interrupter.start()
    with pytest.raises(KeyboardInterrupt):
        plan.run(batch) if how == "a plan" else gpu.posv([[1.0]], sides)
    interrupter.join()
    eventually(lambda: newest_job(gpu)["state"] != "running")
    assert newest_job(gpu)["state"] == "cancelled"
    eventually(lambda: not stored_ids(gpu))
    assert gpu.det([[2]]) == 2


@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_before_the_jobs_id_has_come(gpu, monkeypatch):
    read_json = job_module.read_json
    plan, batch = slow_plan(gpu)
    monkeypatch.setattr(job_module, "read_json", lambda *reply: signal.raise_signal(signal.SIGINT) or read_json(*reply))
    with pytest.raises(KeyboardInterrupt):
        plan.submit(batch)
    assert newest_job(gpu)["state"] == "cancelled"


# The server gives a caller 10 s to begin waiting for its job. Each of these jobs runs for longer than that.
# The product does so even on a GPU, because the Ozaki method takes a batch one matrix at a time.
@pytest.mark.parametrize("call", ["plan.run(batch)", "plan.run(large)", "gpu.gemm(rows, columns, method='ozaki')"])
def test_killing_the_caller_cancels_the_job(call):
    script = f"""
import numpy as np, linalgd
gpu = linalgd.connect()
plan = gpu.plan()
batch = plan.gemm(np.ones((200_000, 1, 1)), [[1.0]])
for _ in range(1000):
    batch = plan.inv(batch)
large = plan.matmul(batch, np.ones((1, 3)))
rows, columns = np.ones((4000, 1, 1, 2000)), np.ones((4000, 2000, 1))
{call}
"""
    with serving() as url, linalgd.connect(url) as gpu, running(script, url) as caller:
        eventually(lambda: newest_job(gpu).get("state") == "running")
        caller.kill()
        eventually(lambda: newest_job(gpu)["state"] != "running")
        assert newest_job(gpu)["state"] == "cancelled"


def test_submitted_job_gives_its_result_or_its_error_long_after_its_end():
    with serving("--job-ttl", "50ms") as url, linalgd.connect(url) as gpu:
        good, bad = gpu.plan(), gpu.plan()
        succeeded, failed = good.submit(good.solve(np.diag([1, 1e-20]), [1, 1])), bad.submit(bad.cholesky([[-1]]))
        later = rest(gpu, "POST", "/v1/matrices?ttl=1", [1])["id"]
        eventually(lambda: later not in stored_ids(gpu))
        with pytest.warns(linalgd.LinAlgWarning, match="ill_conditioned"):
            assert succeeded.result().tolist() == [1, 1e20]
        with pytest.raises(linalgd.LinAlgError):
            failed.result()
    assert (succeeded.state, failed.state, succeeded.result()[0]) == ("succeeded", "failed", 1)


def test_persisted_result_survives_the_loss_of_its_record(tmp_path):
    flags = "--listen", free_address(), "--data-dir", tmp_path
    with serving(*flags) as url:
        gpu = linalgd.connect(url)
        plan = gpu.plan()
        job = plan.submit(plan.inv(np.eye(500)), persist=True)
        eventually(lambda: newest_job(gpu)["state"] == "succeeded")
    with serving(*flags), gpu, pytest.warns(linalgd.LinAlgWarning, match="record_lost"):
        assert np.array_equal(job.result().get(), np.eye(500))
