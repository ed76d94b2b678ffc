"""Products in integers, and factorizations that no device can hold."""

import numpy as np
import pytest

import linalgd
import linalgd.array_api as xp
from conftest import serving


def test_a_product_can_be_asked_for_by_method(gpu):
    a = np.random.default_rng(0).standard_normal((40, 3000)).astype(np.float32)
    exact, scale = a.astype(float) @ a.T.astype(float), abs(a) @ abs(a.T) * np.finfo(np.float32).eps
    h = gpu.put(a)
    for product in (lambda: gpu.matmul(a, a.T, method="ozaki"), lambda: gpu.matmul(h, h.T, method="ozaki").get()):
        assert (abs(product() - exact) <= scale).all()
        assert gpu.last_job["steps"][-1]["method"] == "ozaki"
    gpu.gemm(a, a, transb="t", method="native")
    assert gpu.last_job["steps"][0]["method"] == "native"
    with pytest.raises(ValueError, match="auto, native"):
        gpu.gemm(a, a, transb="t", method="fast")


def test_a_matrix_that_no_device_holds_is_factored_and_solved_with():
    random, n = np.random.default_rng(0), 500
    a, b = random.standard_normal((n, n)), random.standard_normal((n, 3))
    gram = a @ a.T + n * np.eye(n)
    with serving("--device-memory", "1MiB") as url, linalgd.connect(url) as gpu:
        for on in (np.asarray, np.asfortranarray, gpu.put):
            for got, want in (
                (gpu.cholesky(on(gram)), np.linalg.cholesky(gram)),
                (gpu.cho_solve(gpu.cho_factor(on(gram)), b), np.linalg.solve(gram, b)),
                (gpu.lu_solve(gpu.lu_factor(on(a)), b, trans=1), np.linalg.solve(a.T, b)),
                (gpu.solve(on(a), b), np.linalg.solve(a, b)),
                (gpu.slogdet(on(a))[1], np.linalg.slogdet(a)[1]),
            ):
                np.testing.assert_allclose(got.get() if isinstance(got, linalgd.Handle) else got, want, atol=1e-9)
        with pytest.raises(np.linalg.LinAlgError, match="order 1 "):
            gpu.cholesky(-gram)


@pytest.fixture(scope="module")
def small_device():
    with serving("--device-memory", "2MiB") as url, linalgd.connect(url) as gpu:
        yield gpu


@pytest.mark.parametrize("call", ["potrf", "cholesky", "getrf", "potrs", "posv", "gesv", "gemm"])
def test_a_plan_of_one_step_is_streamed(small_device, call):
    a = 4 * np.eye(750)
    operands = [small_device.put(a)] * (1 if call in ("potrf", "cholesky", "getrf") else 2)
    plan = small_device.plan()
    result = getattr(plan, call)(*operands)
    got = plan.submit(result[0] if call == "getrf" else result, store=True).result()
    diagonal = {"potrf": 2, "cholesky": 2, "getrf": 4, "potrs": 0.25, "posv": 1, "gesv": 1, "gemm": 16}[call]
    np.testing.assert_array_equal(got.get(), diagonal * np.eye(750))


@pytest.mark.parametrize("column", [np.s_[:, 0], np.s_[::-1, 0], np.s_[:, :1], np.s_[:, ::2]])
def test_a_right_side_may_be_a_view(small_device, column):
    gpu, b = small_device, np.arange(2400.0).reshape(600, 4)
    a, view = gpu.put(4 * np.eye(600)), gpu.put(b)[column]
    for x in (gpu.solve(a, view), gpu.lu_solve(gpu.lu_factor(a), view), gpu.cho_solve(gpu.cho_factor(a), view)):
        np.testing.assert_array_equal(x.get(), b[column] / 4)
    np.testing.assert_array_equal((a @ view).get(), 4 * b[column])

    plan = gpu.plan()
    with pytest.raises(MemoryError, match="no view"):
        plan.run(plan.solve(a, view))


def test_a_right_side_may_be_generated(small_device):
    a, b = small_device.put(4 * np.eye(600)), xp.arange(600.0, device=small_device)
    np.testing.assert_array_equal(small_device.solve(a, b).get(), np.arange(600) / 4)


def test_a_view_that_no_device_holds_is_refused(small_device):
    a = small_device.put(4 * np.eye(600))
    with pytest.raises(MemoryError, match="no view"):
        small_device.solve(a[::-1], np.ones(600))


def test_a_part_of_a_matrix_that_no_device_holds_must_be_downloaded(small_device):
    a = small_device.put(4 * np.eye(600))
    for call in (lambda: small_device.solve(a, a[:, 0]), lambda: small_device.potrf(a, shift=a[0, 0] * 3)):
        with pytest.raises(MemoryError, match="download that part"):
            call().get()
    np.testing.assert_array_equal(small_device.solve(a, a[:, 0].get()).get(), np.eye(600)[0])
    np.testing.assert_array_equal(small_device.potrf(a, shift=float(a[0, 0]) * 3).get(), 4 * np.eye(600))


def test_a_step_that_no_device_holds_names_the_limit(small_device):
    with pytest.raises(MemoryError, match="raise --device-memory"):
        small_device.lu(np.eye(1000))
