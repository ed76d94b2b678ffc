"""Compares the decompositions, and the functions composed of several operations, with NumPy's and SciPy's.

The signs of eigenvectors and singular vectors depend on the device, so only what they cannot change is compared.
"""

import functools
import inspect
import types

import numpy as np
import pytest
import scipy.linalg

import linalgd
import linalgd.array_api as xp
from conftest import dominant, gaussian, skips_without_lapack, stored_ids
from expressions import lines, traffic
from linalgd._numpy import download

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
REFERENCE = types.SimpleNamespace(
    **{name: getattr(np.linalg, name) for name in np.linalg.__all__}, lu=scipy.linalg.lu, expm=scipy.linalg.expm
)


@functools.cache
def make_arrays():
    random = np.random.default_rng(0)
    low = random.integers(-4, 5, (6, 2)) @ random.integers(-4, 5, (2, 4))
    return {
        "v": gaussian(random, 4),
        "y": gaussian(random, 6),
        "tall": gaussian(random, (6, 4)),
        "wide": gaussian(random, (4, 6)),
        "f": gaussian(random, (6, 4), np.float32),
        "z": gaussian(random, (4, 4), np.complex128),
        "t": gaussian(random, (2, 3, 4)),
        "q": gaussian(random, (2, 1, 4, 4)),
        "i": random.integers(-4, 9, (4, 4)),
        "tensor": gaussian(random, (6, 2, 3)),
        "low": low,
        "low32": low.astype(np.float32),
        "mixed": np.array(
            [np.eye(2), np.zeros((2, 2)), [[1, np.nan], [0, 1]], [[1, np.inf], [0, 1]], [[3, 0], [0, 0]]]
        ),
        "nan": np.array([[1, 0], [np.nan, 1]]),
        "none": np.empty((0, 3)),
    }


SAME_AS_THE_REFERENCE = """
    la.qr(tall), la.qr(wide, "complete"), la.qr(t, mode="r"), la.qr(f), la.qr(i), la.qr(none), la.qr(none.T, "complete")
    la.svdvals(t), la.svd(i, compute_uv=False), la.svd(f).S, la.svd(none), la.svd(none.T, False), la.svd(q, hermitian=True).S
    la.eigvalsh(q), la.eigvalsh(i, "u"), la.eigh(q, UPLO="U").eigenvalues, la.eigh(none[:, :0]), la.svd(i, 1, 0, 1)
    la.lstsq(tall, y), la.lstsq(tall, f), la.lstsq(wide, v), la.lstsq(i, v), la.lstsq(f, f[::-1, :1]), la.lstsq(f, y, -1)
    la.lstsq(none, y[:0]), la.lstsq(tall, tall[:, :0]), la.lstsq(none.T, y[:3]), la.lstsq(tall, y, rcond=2)
    la.pinv(tall), la.pinv(t), la.pinv(f), la.pinv(low, 1e-10), la.pinv(none), la.pinv(t, [0.1, 0.9]), la.pinv(0 * i)
    la.pinv(low32), la.pinv(low32, rtol=None), la.pinv(wide, rtol=0.5), la.pinv(q, hermitian=True)
    la.matrix_rank(low), la.matrix_rank(low32), la.matrix_rank(t, 1.0), la.matrix_rank(t, rtol=[0.1, 0.9])
    la.matrix_rank(q, hermitian=True), la.matrix_rank(v), la.matrix_rank(0 * v), la.matrix_rank(0 * i)
    la.cond(tall), la.cond(f, -2), la.cond(q, 1), la.cond(i, "fro"), la.cond(i, "nuc"), la.cond(f[:4], -inf)
    la.cond(mixed[:2]), la.cond(mixed, 1), la.cond(0 * i, inf), la.cond(0 * i, -2)
    la.norm(t), la.norm(i, 2), la.norm(f, -2), la.norm(t, "nuc", (2, 0), True), la.norm(v, 3), la.norm(none, 2)
    la.norm(t, 1, 1), la.norm(i, "f"), la.vector_norm(t, axis=(0, 1)), la.matrix_norm(t, ord=2, keepdims=True)
    la.matrix_power(i, 5), la.matrix_power(q, -2), la.matrix_power(q, 0), la.matrix_power(i, 1)
    la.multi_dot([v, wide, tall, i]), la.multi_dot([tall, wide, y]), la.multi_dot((v, i, v)), la.multi_dot([t, v])
    la.tensorinv(tensor, 1), la.tensorsolve(tensor, y), la.tensorsolve(tensor.T, y, axes=(1, 0))
    la.cross(t, t[::-1], axis=1), la.outer(v, y), la.tensordot(t, wide, axes=1), la.vecdot(z, v), la.matmul(t, v)
    la.trace(t, offset=1), la.trace(i, dtype="f4"), la.diagonal(t, offset=-1), la.matrix_transpose(t)
    la.pinv(z), la.pinv(z, hermitian=True), la.cond(z), la.matrix_rank(z), la.lstsq(z, v), la.qr(z), la.eigvalsh(z)
"""
ONLY_IN_SCIPY = """
    la.lu(tall), la.lu(wide), la.lu(f, True), la.lu(q, p_indices=True), la.lu(t, permute_l=True), la.lu(z), la.lu(0 * i)
    la.lu(none), la.lu(none.T, True), la.lu(none.T, p_indices=True), la.lu(v[:1, None])
    la.expm(q), la.expm(z), la.expm(i), la.expm(f[:4]), la.expm(0 * i), la.expm(v[:1]), la.expm(none[:, :0])
"""


def evaluate(line, la, convert=np.copy):
    names = compile(line, "line", "eval").co_names
    arrays = {name: convert(array) for name, array in make_arrays().items() if name in names}
    return eval(line, {"la": la, "inf": np.inf, **arrays})


def leaves(result):
    return [leaf for item in result for leaf in leaves(item)] if isinstance(result, tuple) else [result]


def assert_close(actual, expected, kind=np.ndarray | np.generic):
    for ours, theirs in zip(leaves(actual), map(np.asarray, leaves(expected)), strict=True):
        assert isinstance(ours, kind) and (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        tolerance = 1000 * np.finfo(theirs.dtype).eps if theirs.dtype.kind in "fc" else 0
        scale = abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(np.asarray(ours), theirs, rtol=0, atol=tolerance * scale)


def adjoint(a):
    return a.mT.conj()


@pytest.mark.parametrize("line", lines(SAME_AS_THE_REFERENCE + ONLY_IN_SCIPY))
@skips_without_lapack
def test_on_arrays_on_handles_and_in_a_plan(gpu, line):
    expected, actual = evaluate(line, REFERENCE), evaluate(line, gpu)
    assert_close(actual, expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert getattr(ours, "_fields", None) == getattr(theirs, "_fields", None)
    assert_close(evaluate(line, gpu, gpu.put), expected, linalgd.Handle)
    plan = gpu.plan()
    assert_close(plan.run(*leaves(evaluate(line, plan))), expected)


@pytest.mark.parametrize("line", lines(SAME_AS_THE_REFERENCE))
@skips_without_lapack
def test_numpys_own_functions_stay_on_the_server(gpu, monkeypatch, line):
    monkeypatch.setattr(download, "DOWNLOAD_WARNING_BYTES", 1)
    assert_close(evaluate(line, np.linalg, gpu.put), evaluate(line, np.linalg), linalgd.Handle)


@pytest.mark.parametrize("name", sorted(set(np.linalg.__all__) - {"LinAlgError"}))
def test_has_numpys_function_and_its_arguments(name):
    for owner in (linalgd.Client, linalgd.Plan):
        ours = inspect.signature(getattr(owner, name))
        theirs = inspect.signature(getattr(np.linalg, name)).parameters.values()
        ours.bind(None, *(None for each in theirs if each.kind is not each.KEYWORD_ONLY))
        positional = [None for each in theirs if each.kind is each.POSITIONAL_ONLY]
        ours.bind(None, *positional, **{each.name: None for each in theirs if each.kind is not each.POSITIONAL_ONLY})


@pytest.mark.parametrize(
    "line",
    lines("""
        la.qr(v); la.qr(i, "thin"); la.svd(v); la.svd(tall, hermitian=True); la.svd(i.astype("f2")); la.svd(nan)
        la.eig(tall); la.eig(nan); la.eigvals(nan); la.eigh(tall); la.eigh(i, "X"); la.eigvalsh(v)
        la.lstsq(tall, v); la.lstsq(t, y); la.lstsq(i, q); la.lstsq(nan, v[:2])
        la.pinv(v); la.pinv(nan); la.pinv(i, 0.1, rtol=0.1); la.matrix_rank(nan); la.matrix_rank(i, 1, rtol=1)
        la.cond(none); la.cond(tall, 1); la.cond(i, 3); la.norm(nan, 2); la.norm(t, 2); la.norm(i, axis=(0, 0))
        la.matrix_power(tall, 2); la.matrix_power(i, 0.5); la.matrix_power(0 * i, -1)
        la.multi_dot([i]); la.multi_dot([i, t, i]); la.multi_dot([i, tall, i]); la.tensorinv(t); la.tensorsolve(t, v)
        la.lu(v); la.lu(nan); la.expm(tall); la.expm(v)
    """),
)
def test_errors(gpu, line):
    def kind(call, la):
        with pytest.raises(Exception) as caught:
            evaluate(call, la)
        return next(kind for kind in (np.linalg.LinAlgError, ValueError, TypeError) if isinstance(caught.value, kind))

    for call in line.split("; "):
        assert kind(call, gpu) is kind(call, REFERENCE), call


@pytest.mark.parametrize("dtype", DTYPES)
@skips_without_lapack
def test_vectors(gpu, random, dtype):
    for shape, full in (((2, 7, 4), True), ((4, 7), True), ((7, 4), False)):
        a = gaussian(random, shape, dtype)
        u, s, vh = gpu.svd(a) if full else gpu.svd(a, False)
        assert [(x.shape, x.dtype) for x in (u, s, vh)] == [(x.shape, x.dtype) for x in np.linalg.svd(a, full)]
        assert_close((u[..., :4] * s[..., None, :]) @ vh[..., :4, :], a)
    a = gaussian(random, (2, 5, 5), dtype)
    w, v = gpu.eig(a)
    assert_close(v * w[:, None], a @ v)
    assert_close(np.linalg.norm(v, axis=1), np.ones((2, 5), np.finfo(dtype).dtype))
    assert_close(np.sort(abs(gpu.eigvals(a))), np.sort(abs(np.linalg.eigvals(a))))
    hermitian = a + adjoint(a)
    w, v = gpu.eigh(np.triu(hermitian), "U")
    assert_close((v * w[:, None]) @ adjoint(v), hermitian)
    u, s, vh = gpu.svd(np.tril(hermitian), hermitian=True)
    assert_close((u * s[:, None]) @ vh, hermitian)


def test_eig_is_complex_even_if_every_eigenvalue_is_real(gpu):
    w, v = gpu.eig(np.diag(np.float32([1, 2])))
    assert w.dtype == v.dtype == np.complex64 and sorted(w.real) == [1, 2]


def test_scipys_arguments_to_eigh(gpu, random):
    a, b = gaussian(random, (6, 6)), dominant(random, (6, 6))
    for options in ({}, {"lower": False}, {"subset_by_index": [1, 3]}):
        (w, v), expected = gpu.eigh(a, b, **options), scipy.linalg.eigh(a, b, **options)
        assert_close((w, abs(v)), (expected[0], abs(expected[1])))
        assert_close((gpu.eigh(a, b, eigvals_only=True, **options), gpu.eigvalsh(a, b=b, **options)), (w, w))
    with pytest.raises(np.linalg.LinAlgError):
        gpu.eigh(a, -b)
    with pytest.raises(ValueError, match="subset_by_index"):
        gpu.eigh(a, subset_by_index=[2, 6])
    with pytest.raises(TypeError, match="twice"):
        gpu.eigh(a, "L", lower=False)


def test_outputs_selects_the_servers_operation(gpu, random):
    a = gaussian(random, (2, 6, 4))
    assert gpu.svd(a, outputs="u").shape == (2, 6, 4)
    assert gpu.lstsq(a, a, outputs=["x", "rank"])[1].tolist() == [4, 4]
    with pytest.raises(linalgd.LinAlgError, match="not_symmetric"):
        gpu.eigh(a[:, :4], outputs="w")


def test_only_numpy_gives_raw_reflectors(gpu):
    with pytest.raises(NotImplementedError, match="reflectors"):
        gpu.qr(np.eye(2), "raw")
    assert_close(np.linalg.qr(gpu.put(np.eye(2)), "raw"), np.linalg.qr(np.eye(2), "raw"))


def test_fits_a_polynomial_of_degree_10(gpu, random):
    x, coefficients = np.linspace(-0.2, 1, 1000), gaussian(random, 11)
    y = np.polyval(coefficients, x)
    assert abs(gpu.lstsq(np.vander(x, 11), y)[0] - coefficients).max() < 1e-9
    assert abs(np.polyfit(gpu.put(x), y, 10).get() - coefficients).max() < 1e-9


def test_least_squares_of_low_rank(gpu):
    low, y = make_arrays()["low"], make_arrays()["y"]
    expected = np.linalg.lstsq(low, y)
    assert_close(gpu.lstsq(low, y), expected)
    assert_close(gpu.lstsq(gpu.put(low), y), expected, linalgd.Handle)
    plan = gpu.plan()
    assert_close(plan.run(plan.lstsq(low, y)[1]), np.sum((low @ expected[0] - y) ** 2, keepdims=True))
    graded = np.diag([1, 1e-10, 1e-20])
    assert [gpu.lstsq(graded, y[:3], rcond)[2] for rcond in (-1, 0, 1, 1e-5, 1e-30)] == [2, 2, 2, 1, 3]


@pytest.mark.parametrize("shape", [(70, 70), (3, 33, 20), (20, 33)])
def test_lu_has_scipys_permutation(gpu, random, shape):
    a = gaussian(random, shape)
    # The largest entries are below the diagonal, so that each swap moves the same row on again.
    for matrix in (a, a + 100 * np.eye(*shape[-2:], k=-1)):
        assert_close(gpu.lu(matrix, p_indices=True), scipy.linalg.lu(matrix, p_indices=True))


def test_expm_does_not_overscale(gpu):
    # Scaling by the norm would lose 8 digits. The permutation hides the triangle.
    b, order = 1e9, [1, 0, 2]
    a = np.array([[1, b, b], [0, -1, 0], [0, 0, -1]])[order][:, order]
    exact = np.array([[np.e, b * np.sinh(1), b * np.sinh(1)], [0, 1 / np.e, 0], [0, 0, 1 / np.e]])[order][:, order]
    np.testing.assert_allclose(gpu.expm(a), exact, rtol=1e-14, atol=1e-14)


def test_expm_of_a_triangle_has_exact_diagonals(gpu):
    a = np.array([[-1e9, 1], [0, -1e-3]])
    exact = np.array([[0, np.exp(-1e-3) / (1e9 - 1e-3)], [0, np.exp(-1e-3)]])
    np.testing.assert_allclose(gpu.expm(np.array([a, a.T])), [exact, exact.T], rtol=1e-14)
    np.testing.assert_allclose(gpu.expm(np.diag([-1e60, 1])), np.diag([0, np.e]), rtol=1e-15)


def test_expm_scales_each_matrix_by_itself(gpu, random):
    a = gaussian(random, (4, 6, 6))
    a = (a - a.mT) * np.array([1e-9, 0.1, 3, 20])[:, None, None]
    assert_close(gpu.expm(a), scipy.linalg.expm(a))


def test_expm_refuses_what_it_cannot_compute(gpu):
    plan = gpu.plan()
    with pytest.raises(ValueError, match="non_finite"):
        plan.run(plan.expm(-1e12 * np.ones((2, 2))))
    with pytest.raises(ValueError, match="must not contain infs or NaNs"):
        gpu.expm([[1, np.inf], [1, 1]])


def test_a_composition_uploads_once_and_downloads_only_its_result(only_client, random):
    gpu, a = only_client, gaussian(random, (200, 200)) / 10
    for call in (
        gpu.pinv, gpu.cond, gpu.matrix_rank, gpu.lu, gpu.expm, lambda a: gpu.cond(a, 1), lambda a: gpu.norm(a, "nuc"),
        lambda a: gpu.matrix_power(a, -5), lambda a: gpu.multi_dot([a[:100], a[:, :50], a[:50, 0]]),
    ):  # fmt: skip
        with traffic(gpu) as moved:
            result = call(a)
        assert moved["received"] < 1.2 * a.nbytes
        assert moved["sent"] < sum(x.nbytes for x in leaves(result)) + 0.3 * a.nbytes


def test_a_decomposition_of_handles_is_one_request(gpu, sent, random):
    a, b = gpu.put(gaussian(random, (50, 8))), gpu.put(gaussian(random, 50))
    square, kept = gpu.put(np.eye(8)), []
    for name, operands in (("lstsq", (a, b)), ("qr", (a,)), ("svd", (a, False)), ("eigh", (square,))):
        gpu.synchronize()
        sent.clear()
        kept.append(getattr(gpu, name)(*operands))
        assert len(sent.requests) == 1 and (not sent.plans or sent.ops() == [name])


def test_options_of_a_composition(gpu, sent, random):
    a = gaussian(random, (4, 4))
    assert_close(gpu.pinv(gpu.put(a), store=False), np.linalg.pinv(a))
    sent.clear()
    result = gpu.expm(a, store=True, timeout=50, verify=False)
    jobs = [request for request in sent.requests if request.startswith("POST /v1/jobs")]
    assert jobs and all("timeout=50" in job and "verify=false" in job for job in jobs)
    assert result.id in stored_ids(gpu)
    assert_close(result, scipy.linalg.expm(a), linalgd.Handle)
    with pytest.raises(TypeError, match="shift"):
        gpu.pinv(a, shift=1)
    for out in (np.empty((4, 4)), xp.empty((4, 4), device=gpu)):
        assert gpu.multi_dot([a, a, a], out=out) is out
        assert_close(np.asarray(out), a @ a @ a)
