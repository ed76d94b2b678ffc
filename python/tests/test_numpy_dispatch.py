"""NumPy's own functions, ufuncs and methods on handles, against the same calls on arrays."""

import collections

import numpy as np
import pytest
import scipy.linalg

import linalgd
import linalgd.array_api as xp
from expressions import assert_same, both, lines, make_arrays, run
from linalgd._numpy import download, ufuncs

ON_THE_SERVER = """
    z.real.ravel()[:] = m[:, 0].ravel()[:] = m[::-1].ravel()[:] = m[1:3].ravel()[:] = 0; m
    np.take(m, k.argmax(), axis=0)[:] = m[k.argmin()][:] = 0; m
    np.astype(v.sum(), int), np.max(none, initial=0), np.real(z.sum())
    len([0] * k[0]), len(k[0] * (1, 2)), "ab" * k[0]
    np.exp(f), np.sqrt(k), np.add(f, 2), np.add(f, np.float64(2)), np.power(i, 2), np.less(u, -1), np.divide(u, 300)
    np.add(m, [1, 2, 3, 4, 5]), local + v, local @ m.T, np.float32(2) * v, local < v, np.maximum(True, b)
    np.heaviside(0, v), np.heaviside(0, 0.5, out=v), np.divmod(7, k + 1), np.add(0.1, 0.2, out=f), special.expit(2, out=v)
    np.multiply(i, 1.5, dtype=int, casting="unsafe"), np.logical_and(u, 300), np.float_power(f, 0.1)
    np.add(u, u, dtype=np.int32), np.multiply(f, 0.1, dtype=float), np.add(m, 1, dtype=int, casting="unsafe")
    np.add(m, 1, out=m) is m, np.sin(v, f) is f, np.add(1, 2, out=i), np.divmod(u, 7, out=(None, u))
    np.exp(m, out=f, where=b), np.negative(v, out=w, where=local > 1), np.add(local, 1, out=v, where=w > 0.5)
    np.matmul(m, v, out=w[:4]), np.vecdot(z, m, axis=0), np.matmul(i, k, dtype=float)
    np.add.reduce(m), np.maximum.reduce(t, axis=(1, 2), keepdims=True), np.logical_or.reduce(b, axis=None)
    np.multiply.accumulate(m), np.add.accumulate(u, axis=1, dtype=np.uint8), np.subtract.outer(m, local)
    special.erf(m), special.erfc(f), special.gammaln(odd), special.gammaln(k), special.expit(m * 500), special.ndtr(m)
    np.sum(m, 0), np.sum(u, dtype=np.uint8), np.sum(m, where=b, initial=2), np.prod(i, 1, None, None, True)
    np.sum(m, axis=0, out=v) is v, np.clip(m, 0, 1, m) is m, np.cumsum(k, out=k)
    np.min(m), np.amax(m, 1, where=b, initial=-1), np.max(none, axis=0, initial=3), np.ptp(i, axis=0)
    np.argmin(m), np.argmax(m, 1), np.all(b, where=i > 7), np.any(m > 1, 0), np.count_nonzero(b, 1)
    np.mean(i), np.mean(f, 0, np.float64), np.mean(f, 1, where=b), np.cumsum(b), np.cumprod(m, 0)
    np.var(m), np.var(z, 0, ddof=1), np.std(i, correction=1), np.std(m, 1, where=b), np.var(v, ddof=5)
    np.nansum(gaps, 0), np.nansum(u), np.nanmean(gaps, 1), np.nanmean(i), np.nanstd(gaps, 1, ddof=1), np.nanvar(gaps)
    np.nanmin(gaps, 1), np.nanmax(odd), np.nanmax(i)
    np.median(i), np.median(f, 1), np.median(gaps, axis=1, keepdims=True), np.median(t, (0, 2))
    np.quantile(f, 0.3), np.quantile(i, [0, 0.5, 1], 1), np.percentile(gaps, [[10], [95]], 1, keepdims=True)
    np.average(i), np.average(m, 1, w, returned=True), np.average(i, weights=u), np.average(f, 0, returned=True)
    np.cov(m), np.cov(f, rowvar=False, bias=True), np.cov(v, w, ddof=2), np.cov(v), np.cov(z), np.corrcoef(m, local)
    np.diff(m, 2, 0), np.diff(k, prepend=0), np.trapezoid(m, w), np.trapezoid(i, dx=0.5, axis=0)
    np.histogram(m), np.histogram(i, 4, (0, 8)), np.histogram(f, [-1, 0, 2], density=True), np.histogram(s, 2)
    np.bincount(k), np.bincount(k, minlength=7)
    np.shape(t), np.ndim(t), np.size(t), np.size(t, 1), np.iscomplexobj(z), np.isrealobj(z), np.result_type(f, 1j)
    np.reshape(t, (4, -1), order="F"), np.ravel(t), np.transpose(t), np.transpose(t, (1, 0, 2)), np.swapaxes(t, 0, -1)
    np.shares_memory(m, m.T[1]), np.shares_memory(m[::2], m[1::2]), np.may_share_memory(m[::2], m[1::2])
    np.shares_memory(m, m.copy()), np.shares_memory(z.real, z.imag), np.shares_memory(z[::-1], z.imag[3])
    np.squeeze(m[None, :, :1]), np.expand_dims(v, 1), np.moveaxis(t, 0, -1), np.broadcast_to(v, (2, 5))
    np.atleast_1d(s), np.atleast_2d(v, s), np.broadcast_arrays(m, local), np.flip(m, 0), np.fliplr(m), np.flipud(v)
    np.roll(m, 2, 1), np.tile(v, 2), np.repeat(v, [1, 0, 2, 0, 1]), np.pad(m, ((1, 0), (2, 3)), constant_values=4)
    np.concatenate([v, local, [1]]), np.concatenate((m, i), 1, dtype=np.float32), np.concatenate(m), np.stack([v, k], 1)
    np.hstack([v, s]), np.hstack([m, i]), np.vstack([v, m]), np.column_stack([v, m.T]), np.append(m, 1)
    np.split(m, 2), np.split(m, [1, 3, 9], axis=1), np.array_split(v, 3)
    np.hsplit(m, [2]), np.hsplit(v, 5), np.vsplit(m, 2), np.dsplit(t, [1]), [np.rot90(t, n, (2, 0)) for n in range(-1, 4)]
    np.hsplit(m, [2])[1][0] = np.vsplit(m, 2)[1][0, 0] = np.rot90(m)[1, 2] = np.rot90(m, 4)[3, 1] = 7; m
    windows = np.lib.stride_tricks.sliding_window_view(m.T, (2, 3)); m[1] = 7; windows, windows.sum(-1), windows[1, 1]
    np.lib.stride_tricks.sliding_window_view(m, (2, 3), (1, -1)), np.lib.stride_tricks.sliding_window_view(v, 2) @ w[:2]
    x = v.copy(); x.partition(2); x[2], m.T.tobytes() == m.tobytes("F"), list(k.tobytes())
    np.zeros_like(i), np.ones_like(m, bool, shape=2), np.full_like(i, 2.5), np.empty_like(none), np.copy(m)
    np.zeros(2, like=v), np.ones((2, 1), int, like=v), np.full(2, 3, like=v), np.eye(2, k=1, like=v)
    np.arange(1, 4, like=v), np.arange(stop=3, like=v), np.identity(2, like=v), np.array([1, 2], ndmin=2, like=v)
    np.asarray(local, like=v), np.tri(2, like=v), np.linspace(v.min(), v.max(), 4), np.linspace(0, w, 3, False, True, axis=1)
    np.meshgrid(v, local), np.tril(m, -1), np.triu(v), np.diag(v), np.diag(k, 2), np.diag(k, -1), np.diag(m, 1)
    np.where(b, f, 0), np.where(i, 1, 2.5), np.where(b), np.where(local > 1, v, local)
    np.clip(i, 0.5, None), np.clip(local, v, 3), np.clip(u, min=-1, max=9), np.round(m, 2), np.round(u, -1), np.around(i)
    np.round(i.sum()), np.round(s, 1), np.nan_to_num(s), np.linspace(0, f[0], 3, retstep=True), np.einsum("i,i", v, w)
    np.real(z), np.imag(z), np.imag(v), np.angle(z, deg=True), np.astype(m, int), np.polyval([1, 0, 2], v)
    np.nan_to_num(odd), np.nan_to_num(odd, False, 1, 2, 3) is odd, np.nan_to_num(z / b), np.isposinf(odd), np.isneginf(odd)
    np.isclose(odd, odd[::-1]), np.isclose(odd, odd, equal_nan=True), np.isclose(u, 100, 0.5), np.isclose(m, 0, atol=w)
    np.allclose(m, m + 1e-9), np.allclose(m, f), np.array_equal(i, i * 1.0), np.array_equal(v, m)
    np.array_equal(odd, odd), np.array_equal(odd, odd, equal_nan=True), np.array_equal(k, [3, 0, 2, 2, 1])
    np.sort(m, None), np.sort(z, 0), np.argsort(i, kind="stable"), np.searchsorted(np.sort(v), [0, 1], "right")
    np.partition(v, 2)[2], np.argpartition(v, -1)[-1], np.nonzero(b), np.flatnonzero(i), np.argwhere(b), np.argwhere(s)
    np.unique(i), np.unique(odd, True, True, True), np.unique(odd, return_counts=True, equal_nan=False), np.unique_all(k)
    np.isin(i, [1, 2]), np.take(m, [[1], [-1]]), np.take(v, i, mode="wrap"), np.take(m, i, 0, mode="clip"), np.take(v, [])
    np.take_along_axis(m, np.argsort(m, 0), 0)
    np.dot(m, v), np.dot(t, t.mT), np.dot(f, 2), np.vdot(z, m), np.inner(m, i), np.outer(m, local), np.kron(m, k)
    np.tensordot(t, m, (2, 0)), np.cross(t, t[::-1], axis=1), np.trace(t), np.trace(m, 1), np.diagonal(t, 1, 2, 0)
    np.linalg.solve(q, local[:3]), np.linalg.solve(np.eye(5) * 2, v), np.linalg.cholesky(q), np.linalg.inv(q)
    np.linalg.det(q), np.linalg.slogdet(q).logabsdet, np.linalg.matrix_power(q, n=2), np.linalg.vector_norm(m, ord=1)
    np.linalg.norm(t), np.linalg.norm(k, inf), np.linalg.norm(m, axis=1), np.linalg.norm(m, "fro"), np.linalg.norm(s)
    np.fft.fft(i), np.fft.ifft(z, 7, 0, "ortho"), np.fft.rfft(f), np.fft.rfft(v, 4, norm="forward"), np.fft.fft(none)
    np.fft.irfft(z), np.fft.irfft(z, 5), np.fft.irfft(f, 12, 0), np.fft.hfft(z), np.fft.ihfft(m, norm="ortho")
    np.fft.fft2(t), np.fft.ifftn(t, (3, -1), (0, 2)), np.fft.rfftn(t), np.fft.irfft2(z, (3, 7)), np.fft.irfftn(z)
    np.fft.fftshift(m), np.fft.ifftshift(m, 1), np.fft.fftshift(t, axes=(0, -2))
    np.vander(k), np.vander(f[0], 3, True), np.vander(v, 0), np.polyval(k, m), np.polyval([1.5, 2], v)
    np.polyfit(k, v, 1), np.polyfit(v, m.T, 2, w=w, cov=True), np.polyfit(v, w, 1, cov="unscaled")
    np.polyfit(v, local, 1, full=True)[:4], np.linalg.solve(q[0], [v[0], v[1], s])
    np.linalg.norm(m, 1), np.linalg.norm(t, -inf, (2, 0), keepdims=True)
    np.einsum("ij,kj->ik", m, i), np.einsum("ij,ij->i", z, m), np.einsum("ji", m), np.einsum("i,j", v, local)
    np.einsum("bii->bi", q), np.einsum("...ii", q), np.einsum("ij->", u), np.einsum("ij,kj", b, b), np.einsum(",i", s, k)
    np.einsum("...ij,...jk->...ik", q[:1], t), np.einsum("bij,bjk,kl,l->ib", q, t, m, v, optimize=True)
    np.einsum("ij,ij->j", m[:1], m), np.einsum("ij,jk", m[:, :1], m), np.einsum("ij,j", u, k, dtype=float)
    np.einsum("bii->bi", q)[...] = 0; None
    np.copyto(m, v), np.copyto(f, 0, where=b), np.copyto(u, z.real**2, "unsafe"), np.copyto(w, local[None])
    np.fill_diagonal(m, 0), np.fill_diagonal(i, [1, 2, 3]), np.fill_diagonal(f.T, v)
    np.put_along_axis(m, np.argmax(m, 1, keepdims=True), 0, 1)
    m.sum(0), m.mean(), m.var(ddof=1), m.std(1), m.prod(), m.min(), m.max(axis=1), m.argmin(), m.argmax(0), b.all(), b.any()
    m.reshape(2, 10), m.reshape((-1,)), m.reshape(5, 4, order="F"), t.transpose(), t.transpose(1, 0, 2), t.transpose([2, 0, 1])
    m.astype(int), m.astype("f4", copy=False), m.astype(float, copy=False) is m, m.ravel(), m.flatten("F"), m.dot(v)
    z.conj(), m.clip(0), m.clip(max=0), m.round(1), m.cumsum(), m.cumprod(1), m.trace(), m.diagonal(), t.swapaxes(0, 1)
    m[None].squeeze(), v.argsort(), b.nonzero(), v.repeat(2), m.take(k, 1), np.sort(v).searchsorted(w)
    s.item(), i.item(7), i.item(1, 2), i.item((1, 2)), i.tolist(), m.sort(0), f.fill(2)
    m.copy()[0] = m.flatten()[1] = m.astype(float)[2] = m.ravel()[3] = m.reshape(5, 4)[4] = 7; None
    m.flat[::6] += 1; i.T.flat[[0, 1]] = 9; m.flat[3], i.flat[2:4]
"""
IN_THIS_PROCESS = """
    np.convolve(v, w)
    np.unique(i, axis=0)
    np.quantile(m, 0.3, method="nearest")
    np.cov(m, aweights=w)
    np.mean(m, dtype=int)
    np.var(m, mean=np.ones((1, 1)))
    np.block([[m, i], [i, m]])
    np.einsum(m, [0, 1], [1])
    np.gcd(i, k)
    m.compress([True, False, True], 1)
    k.choose([0, 1, 4, 9])
    np.add(i, 1, signature="dd->d")
    np.maximum.accumulate(v)
    np.add.reduceat(v, [0, 2])
    special.erf(z)
"""
WRITE_IN_THIS_PROCESS = """
    np.add.at(v, k, 1)
    np.put(m, [0, 7], v[:2])
    m.put([1, 2], 5)
    np.putmask(m, b, 0)
    np.place(m[1], b[0], [1, 2])
    np.fill_diagonal(m.T[:, :2], 0, wrap=True)
    np.gcd(i, 6, out=i) is i
    np.sum(f, 0, out=v) is v
    np.modf(m, out=(f, m))
"""


@pytest.fixture
def every_download_warns(monkeypatch):
    monkeypatch.setattr(download, "DOWNLOAD_WARNING_BYTES", 1)


@pytest.mark.parametrize("line", lines(ON_THE_SERVER))
def test_runs_on_the_server(gpu, every_download_warns, line):
    expected, actual = both(gpu, line)
    assert_same(actual, expected)


def test_every_ufunc(gpu, every_download_warns):
    calls = []
    for ufunc in ufuncs._ELEMENTWISE:
        takes_floats = any(loop.startswith("d") for loop in ufunc.types)
        operands = ["odd[:, None]", "odd"] if takes_floats else ["k[:, None]", "k"]
        calls.append(f"np.{ufunc.__name__}({', '.join(operands[: ufunc.nin])})")
    expected, actual = both(gpu, ", ".join(calls))
    assert_same(actual, expected)


@pytest.mark.parametrize("line", lines(IN_THIS_PROCESS))
def test_a_call_with_no_counterpart_downloads(gpu, every_download_warns, line):
    with pytest.warns(linalgd.DownloadWarning):
        (expected, _), (actual, _) = both(gpu, line)
    assert_same(actual, expected, np.ndarray | np.generic)


@pytest.mark.parametrize("line", lines(WRITE_IN_THIS_PROCESS))
def test_what_numpy_writes_reaches_the_handle(gpu, line):
    expected, actual = both(gpu, line)
    assert_same(actual, expected)


def test_a_write_that_cannot_reach_the_handle_is_refused(gpu):
    x = gpu.put(np.ones((2, 2)))
    with pytest.raises(ValueError, match="read-only"):
        np.rollaxis(x, 1)[0, 0] = 2
    with pytest.raises(ValueError, match="read-only"):
        np.nancumsum(np.ones((2, 2)), 0, None, x)


def test_only_a_large_download_warns_and_it_names_the_line(gpu):
    assert np.dstack(collections.deque([xp.ones(2)])).shape == (1, 2, 1)
    with pytest.warns(linalgd.DownloadWarning, match=r"numpy\.unwrap, so 2\.0 MiB") as caught:
        np.unwrap(xp.ones(2**18))
    assert [warning.filename for warning in caught] == [__file__]


def test_a_download_by_scipy_warns_but_one_that_is_asked_for_does_not(gpu):
    x = xp.ones((2**17, 1))
    with pytest.warns(linalgd.DownloadWarning, match=r"scipy .* 1\.0 MiB") as caught:
        scipy.linalg.svdvals(x)
    assert {warning.filename for warning in caught} == {__file__}
    assert np.asarray(x).shape == x.shape and scipy.linalg.svdvals(x[:4]) == 2


@pytest.mark.parametrize(
    "convert",
    [
        lambda v: np.c_[v, v],
        lambda v: np.r_[v, 1],
        lambda v: np.mean([v, v], axis=0),
        lambda v: np.ascontiguousarray(v),
        lambda v: np.float32(v),
        lambda v: np.eye(2)[v],
        lambda v: np.random.default_rng(0).permutation(v),
        lambda v: np.random.default_rng(0).choice(v, 5),
    ],
)
def test_a_conversion_that_numpy_does_not_dispatch_warns(gpu, convert):
    v = xp.ones(2**17, dtype=xp.int64)
    with pytest.warns(linalgd.DownloadWarning, match=r"converts a handle .* 1\.0 MiB") as caught:
        convert(v)
    assert {warning.filename for warning in caught} == {__file__}
    np.testing.assert_array_equal(v, 1)
    assert np.array([v, v]).shape == (2, 2**17)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("shuffler", [np.random, np.random.RandomState(0), np.random.default_rng(0)])
def test_numpys_shuffle_never_repeats_a_row(gpu, shuffler):
    x, v = gpu.put(np.eye(9)), gpu.put(np.arange(9))
    for rows in (x, x.T, x[1:]):
        with pytest.raises(TypeError, match="would repeat rows"):
            shuffler.shuffle(rows)
    assert np.array_equal(x, np.eye(9))
    shuffler.shuffle(v)
    assert sorted(v.tolist()) == list(range(9))
    x[0] = x[1]
    assert x[0].tolist() == x[1].tolist()


@pytest.mark.parametrize(
    "line",
    [
        "alias = local; local += v; alias",
        "local[1:] *= v[1:]; local",
        "local @= m.T @ m; local",
        "np.exp(v, out=local, where=w > 0.5)",
        "np.sum(m, 0, out=local)",
        "np.copyto(local, v); local",
    ],
)
def test_a_numpy_array_is_changed_in_place(gpu, line):
    (expected, _), (actual, _) = both(gpu, line)
    assert_same(actual, expected, np.ndarray)


MISTAKES = """
    np.add(m, 1, out=i)
    np.add(m, 1, out=v)
    np.add(i, 1.5, dtype=int)
    np.add(u, 300)
    np.exp(v, out=w, where=b)
    np.exp(v, out=w, where=k)
    np.bitwise_and(m, 1)
    np.matmul(m, v, out=m)
    np.sum(m, axis=2)
    np.sum(m, axes=0)
    np.sum(m, where=i)
    np.sum(m, 0, out=m)
    np.max(none)
    np.max(m, where=b)
    np.var(m, ddof=1, correction=1)
    np.quantile(m, 2)
    np.average(v, weights=v * 0)
    np.histogram(gaps)
    np.bincount(k - 1)
    np.concatenate([m, i], dtype=int)
    np.split(v, 2)
    np.vsplit(v, 5)
    np.dsplit(m, 1)
    np.rot90(v)
    np.rot90(m, 1, (0, -2))
    np.lib.stride_tricks.sliding_window_view(v, 6)
    np.lib.stride_tricks.sliding_window_view(m, 2)
    np.where(b, m)
    np.copyto(i, m)
    np.copyto(v, m)
    np.sort(v, kind="best")
    np.partition(v, 5)
    np.einsum("ij,jk", m, m)
    np.einsum("ii", m)
    np.einsum("i", m)
    np.einsum("ij->k", m)
    np.einsum("...j->j", m)
    np.linalg.norm(t, 1)
    np.linalg.inv(q * 0)
    m.astype(int, casting="safe")
    m.item()
"""


@pytest.mark.parametrize("line", lines(MISTAKES))
def test_a_mistake_raises_what_numpy_raises(gpu, line):
    arrays = {name: x for name, x in make_arrays().items() if name in compile(line, "", "eval").co_names}
    with pytest.raises(Exception) as expected:
        run(line, np, arrays)
    kinds = np.linalg.LinAlgError, IndexError, TypeError, ValueError, OverflowError, ZeroDivisionError
    with pytest.raises(next(kind for kind in kinds if isinstance(expected.value, kind))):
        run(line, xp, {name: gpu.put(x) for name, x in arrays.items()})


def test_a_string_is_refused_in_plain_words(gpu):
    with pytest.raises(TypeError, match="a str is not an array of numbers"):
        xp.ones(2) + "a"


def test_tofile(gpu, tmp_path):
    gpu.put(np.arange(4.0).reshape(2, 2)).T.tofile(tmp_path / "x")
    assert np.fromfile(tmp_path / "x").tolist() == [0, 2, 1, 3]


@pytest.mark.parametrize("key", [..., slice(None), [0, 1], np.array([True, True])])
def test_complex_values_are_made_real_before_they_are_assigned(gpu, key):
    z = np.array([1 + 2j, 3 + 4j])
    for values, expected in ((z, [1, 3]), (gpu.put(z), [1, 3]), (gpu.put(z)[1], [3, 3]), (z[1], [3, 3])):
        x = xp.zeros(3)
        with pytest.warns(np.exceptions.ComplexWarning):
            x[1:][key] = values
        assert x.tolist() == [0, *expected]


def test_a_mask_is_not_dropped(gpu):
    x, masked = xp.ones(2), np.ma.array([1.0, 2], mask=[True, False])
    for call in (np.add, np.dot, np.append, lambda a, b: np.exp(a, out=b)):
        with pytest.raises(TypeError, match="masked"):
            call(x, masked)
