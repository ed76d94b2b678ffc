"""linalgd.array_api against NumPy, whose main namespace follows the same standard."""

import inspect
import math

import numpy as np
import pytest

import linalgd
import linalgd.array_api as xp
from expressions import assert_same, both, lines, make_arrays, run, traffic

AGREE = """
    xp.arange(5), xp.arange(2, 11, 3), xp.arange(1, 0, -0.3), xp.arange(4, 1), xp.arange(3, 4, 10**30, dtype=xp.int8)
    xp.arange(250, 0, -100, dtype=xp.uint8), xp.arange(-100, 120, 200, dtype=xp.int8), xp.arange(3, dtype=xp.float32)
    xp.arange(2**64 - 3, 2**64 - 1, dtype=xp.uint64)
    xp.linspace(0, 1, 7), xp.linspace(0, 1j, 3, endpoint=False), xp.linspace(2, 3, 1), xp.linspace(2, 3, 0)
    xp.linspace(-3, 3, 5, dtype=xp.int32), xp.linspace(0, 1, 4, dtype=xp.float32)
    xp.eye(3), xp.eye(2, 4, k=1, dtype=xp.bool), xp.eye(3, k=-7), xp.eye(0)
    xp.zeros(3), xp.ones((2, 0)), xp.full((2,), 7), xp.full((), True), xp.full(2, 1j), xp.full((2, 5), v)
    xp.zeros_like(u), xp.ones_like(m, dtype=xp.int16), xp.full_like(f, 2), xp.empty_like(none)
    xp.tril(t), xp.triu(b, k=1), xp.tril(gaps, k=-2), xp.triu(z, k=99)
    xp.meshgrid(v, k, w[:2]), xp.meshgrid(v, k[:3], indexing="ij"), xp.meshgrid(v), xp.meshgrid()
    xp.asarray([[1, 2.5]]), xp.asarray([v, w]), xp.asarray([[s, 2]]), xp.asarray(i, dtype=xp.float32), xp.asarray(True)
    xp.from_dlpack(local), xp.from_dlpack(v)
    xp.astype(m, xp.int8), xp.astype(i, xp.bool), xp.astype(m, xp.float64, copy=False) is m, xp.asarray(m) is m
    xp.result_type(f, 1.0), xp.result_type(u, xp.int8), xp.can_cast(u, xp.int16), xp.can_cast(xp.float64, xp.float32)
    xp.isdtype(u.dtype, "integral"), xp.isdtype(b.dtype, ("numeric", xp.int8)), xp.isdtype(z.dtype, z.dtype)
    float(xp.finfo(z.dtype).eps), xp.finfo(xp.complex64).dtype, xp.iinfo(xp.uint64).max, xp.iinfo(xp.int8).bits
    xp.clip(m, -0.5, w), xp.clip(i, min=0), xp.clip(u, -5, 300), xp.clip(gaps, max=0.0), xp.clip(f)
    xp.clip(s, 0, 1), xp.clip(s), xp.linalg.vector_norm(v), xp.tensordot(v, w, axes=1)
    xp.where(b, m, 0), xp.where(b, 1, u), xp.where(v > 0, f, m)
    xp.broadcast_to(v, (2, 5)), xp.broadcast_arrays(v, m, s), xp.broadcast_shapes((2, 1), (3,))
    xp.reshape(t, (-1, 4)), xp.expand_dims(m, axis=(0, -1)), xp.squeeze(m[:1], axis=0), xp.permute_dims(t, (1, -1, 0))
    xp.moveaxis(t, (0, 1), (-1, 0)), xp.matrix_transpose(t), xp.flip(t), xp.flip(t, axis=(0, -1)), xp.flip(s)
    xp.concat([m, i]), xp.concat((m, v, s), axis=None), xp.stack([v, w], axis=-1), xp.unstack(t, axis=1)
    xp.stack([s] * 70), xp.concat([none, t[0, :, 1:]])
    xp.roll(m, 7), xp.roll(t, (1, -5), axis=(0, 2)), xp.roll(m, 1, axis=(0, 1)), xp.roll(none, 1, axis=0)
    xp.tile(v, (2, 3)), xp.tile(t, (2,)), xp.tile(m, (0, 1)), xp.tile(s, ())
    xp.repeat(m, 2), xp.repeat(m, 3, axis=0), xp.repeat(m, k, axis=1), xp.repeat(v, k[:1]), xp.repeat(v, k * 0)
    xp.take(v, k), xp.take(m, -k, axis=1), xp.take_along_axis(t, xp.argsort(t, axis=1)[:1, :2], axis=1)
    xp.sum(u), xp.sum(m, axis=0, keepdims=True), xp.sum(f, dtype=xp.float64), xp.sum(m, axis=()), xp.sum(none, axis=0)
    xp.prod(i, axis=1), xp.min(t, axis=(0, -1)), xp.max(gaps, axis=1), xp.argmin(t), xp.argmax(m, axis=0, keepdims=True)
    xp.all(b, axis=0), xp.any(none), xp.count_nonzero(odd), xp.count_nonzero(i, axis=1, keepdims=True)
    xp.mean(z, axis=0), xp.mean(i), xp.var(m, correction=1.5), xp.std(f, axis=-1, correction=1)
    xp.cumulative_sum(u, axis=0), xp.cumulative_sum(v, include_initial=True), xp.cumulative_sum(s)
    xp.cumulative_prod(m, axis=-1, include_initial=True, dtype=xp.complex128)
    xp.diff(m), xp.diff(i, axis=0, n=2), xp.diff(b), xp.diff(v, prepend=w, append=s), xp.diff(v, n=9)
    xp.sort(odd), xp.sort(t, axis=0), xp.argsort(i, stable=True), xp.nonzero(i), xp.nonzero(none)
    xp.searchsorted(xp.sort(k), i, side="right"), xp.searchsorted(v, 0.1, sorter=xp.argsort(v))
    xp.unique_all(i), xp.unique_counts(odd), xp.unique_inverse(b), xp.unique_all(none), xp.unique_inverse(s)
    xp.sort(xp.unique_values(u))
    xp.isin(i, k), xp.isin(i, 2, invert=True), xp.isin(3, k), xp.isin(odd, odd[1:]), xp.isin(m, none), xp.isin(i, u)
    xp.matmul(i, k), xp.tensordot(t, m, axes=1), xp.tensordot(t, t, axes=([0, 2], [0, -1])), xp.tensordot(v, k, axes=0)
    xp.vecdot(z, z), xp.vecdot(u, u, axis=-2), xp.vecdot(m, v)
    xp.linalg.cholesky(q), xp.linalg.cholesky(q, upper=True), xp.linalg.inv(q), xp.linalg.det(q), xp.linalg.slogdet(q)
    xp.linalg.solve(q, v[:3]), xp.linalg.solve(q, t), xp.linalg.solve(q[0], local[:3])
    xp.linalg.matrix_power(q, 0), xp.linalg.matrix_power(q, -3), xp.linalg.matrix_power(i[:, :4], 11)
    xp.linalg.cross(t, t[0, ::-1], axis=-2), xp.linalg.cross(i[:, :3], k[:3]), xp.linalg.outer(v, k)
    xp.linalg.diagonal(t, offset=1), xp.linalg.trace(t, offset=-1), xp.linalg.trace(u), xp.linalg.trace(m, offset=9)
    xp.linalg.vector_norm(z), xp.linalg.vector_norm(i, axis=0, ord=1), xp.linalg.vector_norm(f, axis=1, ord=3)
    xp.linalg.vector_norm(t, axis=(0, 2), keepdims=True, ord=-1.5), xp.linalg.vector_norm(none, axis=0)
    xp.linalg.vector_norm(i, ord=0), xp.linalg.vector_norm(m, ord=inf), xp.linalg.vector_norm(m, ord=-inf)
    xp.linalg.vector_norm(odd[:, None], axis=1), xp.linalg.vector_norm(odd[:, None], axis=1, ord=3)
    xp.linalg.matrix_norm(t), xp.linalg.matrix_norm(t, ord=1), xp.linalg.matrix_norm(t, ord=-1, keepdims=True)
    xp.linalg.matrix_norm(z, ord=inf), xp.linalg.matrix_norm(z, ord=-inf), xp.linalg.matrix_norm(t, ord="nuc")
    xp.linalg.qr(m), xp.linalg.svdvals(t), xp.linalg.svd(m).S, xp.linalg.eigh(q).eigenvalues, xp.linalg.eigvalsh(q)
    xp.linalg.pinv(t), xp.linalg.pinv(t, rtol=w[:2]), xp.linalg.matrix_rank(i), xp.linalg.matrix_rank(t, rtol=0.5)
    xp.sort(abs(xp.linalg.eigvals(q))), xp.sort(abs(xp.linalg.eig(q).eigenvalues))
    xp.fft.fftfreq(5, d=0.1), xp.fft.fftfreq(4), xp.fft.rfftfreq(7, d=2)
"""
# Assignment shows which results are views, since the operands are compared too.
VIEWS = "reshape(m, (20,))", "expand_dims(m, axis=0)", "flip(m)", "moveaxis(m, 0, 1)", "unstack(m)[1]", "asarray(m)"
COPIES = """
    astype(m, m.dtype)
    asarray(m, copy=True)
    reshape(m, (20,), copy=True)
    concat([m])
    roll(m, 0)
    tile(m, (1,))
    repeat(m, 1)
    meshgrid(v)[0]
    clip(m)
    sum(m, axis=())
    full((5,), v)
"""


@pytest.mark.parametrize("line", lines(AGREE) + [f"xp.{call}[...] = 7; None" for call in [*VIEWS, *lines(COPIES)]])
def test_agrees_with_numpy(gpu, line):
    expected, actual = both(gpu, line)
    assert_same(actual, expected)


def test_every_elementwise_function(gpu):
    arrays = make_arrays()
    calls = []
    for name in xp.__all__:
        function = getattr(xp, name)
        if getattr(function, "__module__", "").endswith("_elementwise") and name not in ("clip", "where"):
            operands = ["k", "k[::-1]"] if name.startswith(("bitwise", "logical")) else ["v", "w"]
            calls.append(f"xp.{name}({', '.join(operands[: len(inspect.signature(function).parameters)])})")
    assert len(calls) == 66 and arrays["v"].min() < 0
    expected, actual = both(gpu, ", ".join(calls))
    assert_same(actual, expected)


@pytest.mark.parametrize(
    ("line", "exception", "message"),
    [
        ("xp.arange(0, 5, 0)", ValueError, "step"),
        ("xp.linspace(0, 1, -1)", ValueError, "negative"),
        ("xp.zeros((2, -1))", ValueError, "negative"),
        ("xp.asarray(local, copy=False)", ValueError, "copy"),
        ("xp.asarray([v, m])", ValueError, "shapes"),
        ("xp.meshgrid(v, indexing='yx')", ValueError, "indexing"),
        ("xp.isdtype(xp.int8, 'integer')", ValueError, "integral"),
        ("xp.squeeze(m, 0)", ValueError, "length 1"),
        ("xp.expand_dims(m, 3)", IndexError, "out of bounds"),
        ("xp.sum(m, axis=(0, -2))", ValueError, "repeated"),
        ("xp.cumulative_sum(m)", ValueError, "needs an axis"),
        ("xp.take(m, k)", ValueError, "needs an axis"),
        ("xp.take(v, v > 0)", TypeError, "integers"),
        ("xp.take_along_axis(m, k)", ValueError, "as many axes"),
        ("xp.repeat(v, k - 1)", ValueError, "negative"),
        ("xp.tile(v, (-1,))", ValueError, "negative"),
        ("xp.tensordot(m, m, axes=([0, 1], [1, 0]))", ValueError, "do not match"),
        ("xp.vecdot(m, v[:1])", ValueError, "one length"),
        ("xp.linalg.cholesky(-q)", linalgd.LinAlgError, "positive definite"),
        ("xp.linalg.matrix_power(m, 2)", np.linalg.LinAlgError, "square"),
        ("xp.linalg.matrix_norm(m, ord=3)", ValueError, "order"),
        ("xp.fft.rfft(v * 1j)", TypeError, "real"),
        ("xp.fft.fft(v, n=0)", ValueError, "data points"),
        ("xp.fft.fft(v, norm='none')", ValueError, "norm"),
        ("xp.fft.fftn(m, s=[2], axes=[0, 1])", ValueError, "lengths"),
        ("xp.random.default_rng(-1)", ValueError, "negative"),
        ("xp.random.default_rng(0).normal(0, -1)", ValueError, "scale"),
        ("xp.random.default_rng(0).uniform(v, 9, size=1)", ValueError, "broadcast"),
        ("xp.random.default_rng(0).integers(3, 3)", ValueError, "high"),
    ],
)
def test_mistakes_are_raised_at_once(gpu, line, exception, message):
    handles = {name: gpu.put(make_arrays()[name]) for name in compile(line, "", "eval").co_names if name in "vmkq"}
    with pytest.raises(exception, match=message):
        run(line, xp, handles)


@pytest.mark.parametrize(
    ("scale", "dtype"),
    [(2.0**1000, np.float64), (2.0**-1060, np.float64), (2.0**120, np.float32), (2.0**-120, np.float32)],
)
def test_a_norm_overflows_only_if_its_result_does(gpu, scale, dtype):
    x = gpu.put(np.array([5, 12], dtype) * scale)
    assert float(xp.linalg.vector_norm(x)) == 13 * scale
    assert float(xp.linalg.vector_norm(x, ord=2000)) == 12 * scale


def test_isin_tells_large_neighbours_apart(gpu):
    table = gpu.put(np.array([2**62, 2**62 + 1, 2**62 + 2, 2**64 - 1], np.uint64))
    assert xp.isin(gpu.put([2**62 + 1, 2**62 + 3, -1]), table).tolist() == [True, False, False]


def test_a_descending_sort_is_stable(gpu):
    assert xp.argsort(gpu.put([1, 2, 1, 2]), descending=True).tolist() == [1, 3, 0, 2]


def test_inspection(gpu):
    info, x = xp.__array_namespace_info__(), xp.ones(2)
    assert x.__array_namespace__() is xp and x.device is gpu is info.default_device() and info.devices() == (gpu,)
    assert info.dtypes() == np.__array_namespace_info__().dtypes()
    assert list(info.dtypes(kind=("bool", "real floating"))) == ["bool", "float32", "float64"]
    assert info.default_dtypes() == np.__array_namespace_info__().default_dtypes()
    assert xp.sum(xp.ones((1,) * info.capabilities()["max dimensions"])) == 1


def test_what_a_function_makes_is_on_the_device_of_its_operand(gpu, url):
    x = gpu.put([[2, 1], [0, 2]])
    with linalgd.connect(url) as default:
        assert xp.ones(1).device is default
        results = [
            xp.tril(x),
            xp.zeros_like(x),
            xp.linalg.matrix_power(x, 0),
            xp.repeat(x, x[0], axis=0),
            np.diag(x[0]),
        ]
        results += [*xp.unique_all(x), xp.isin(1, x), xp.take_along_axis(x, x % 2), np.ones(2, like=x), np.median(x)]
        assert all(result.device is gpu for result in results)


def test_the_namespace_and_numpy_take_the_values_of_a_plan(gpu):
    a, plan = gpu.put([[2.0, 0], [0, 4]]), gpu.plan()
    b = plan.input([[1.0, 2], [3, 4]])
    x, norm = plan.run(xp.linalg.solve(a, xp.tril(b)), np.linalg.norm(np.diag(b) - [-2, 0]))
    assert x.tolist() == [[0.5, 0], [0.75, 1]] and float(norm) == 5


def test_only_counts_come_down(only_client):
    with traffic(only_client) as moved:
        x = xp.random.default_rng(0).integers(0, 50_000, 200_000)
        values, counts = xp.unique_counts(x)
        assert xp.all(xp.repeat(values, counts) == xp.sort(x)) and xp.all(xp.isin(x, values))
    assert 0 < moved["sent"] + moved["received"] < x.nbytes / 20


def test_a_seed_repeats_its_draws_and_each_draw_is_new(gpu):
    def draws(seed):
        generator = xp.random.default_rng(seed)
        return [generator.random(4).tolist() for _ in range(2)]

    first, second = draws(7)
    assert first != second and draws(np.uint8(7)) == [first, second] != draws(8)
    assert draws([1, 2]) == draws(np.random.SeedSequence([1, 2])) and draws(None) != draws(None)


@pytest.mark.parametrize(
    ("call", "dtype", "low", "high", "mean", "deviation"),
    [
        ("random(n, xp.float32)", np.float32, 0, 1, 0.5, 12**-0.5),
        ("standard_normal(n)", np.float64, -7, 7, 0, 1),
        ("normal(xp.full(n, 5), 0.5)", np.float64, 1, 9, 5, 0.5),
        ("uniform(-2, 4, n)", np.float64, -2, 4, 1, 6 * 12**-0.5),
        ("integers(4, size=n)", np.int64, 0, 3, 1.5, 1.25**0.5),
        ("integers(254, 255, n, xp.uint8, endpoint=True)", np.uint8, 254, 255, 254.5, 0.5),
    ],
)
def test_distributions(gpu, call, dtype, low, high, mean, deviation):
    n = 20_000
    x = run("xp.random.default_rng(1)." + call, xp, {"n": n}).get()
    assert x.shape == (n,) and x.dtype == dtype and low <= x.min() and x.max() <= high
    np.testing.assert_allclose([x.mean(), x.std()], [mean, deviation], atol=5 * deviation / math.sqrt(n))
