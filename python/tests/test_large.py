"""Products in integers, and factorizations that no device can hold."""

import numpy as np
import pytest

import linalgd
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
