import copy
import gc
import inspect
import threading
import weakref

import numpy as np
import pytest

import linalgd
from conftest import dominant, eventually, gaussian, rest, stored_ids
from linalgd._operations import Operations

EXPRESSIONS = [
    "A @ B", "a @ B", "A @ b", "A.T @ B", "A @ B.T", "A.T.T", "A.T", "A @ V", "V @ A", "V @ V", "V.T", "(V @ V) * 2",
    "A + B", "A - B.T", "a + B", "a - B", "A - b", "A + V", "V - A", "A + v", "A + 1", "2.5 - A", "A + S", "S - a",
    "2 * A", "A * -0.5", "A * 1j", "np.float32(2) * A", "A / 4", "A * np.float64(2)", "A * (2 + 0j)",
    "A * np.array(2.0)", "0 * A.T", "-A.T", "sum([A, B, A])",
    "S @ A", "S.mT @ S", "S.mT", "S @ V", "2 * (S @ V)", "(S @ V) + (S @ V)", "(S @ V) @ A", "(S @ V).mT",
    "S + S.mT", "S @ a[None, None]", "S + V", "1 - S", "C + A.T", "A - R", "C - R", "R + C", "C + 1", "O - S",
    "O + R", "v - C", "C + a", "V + 1", "2 - V", "(V @ V) + V", "(V @ V) - A", "(V @ V) - (V @ V)",
    "(S @ C) - R", "S - s[:, :1, :1, :1]",
]  # fmt: skip


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_operators(gpu, random, expression, dtype):
    shapes = {"a": (3, 3), "b": (3, 3), "v": 3, "s": (2, 4, 3, 3), "c": (3, 1), "r": (1, 3), "o": (1, 1)}
    arrays = {name: gaussian(random, shape, dtype) for name, shape in shapes.items()}
    want = eval(expression, {"np": np} | arrays | {name.upper(): x for name, x in arrays.items()})
    got = eval(expression, {"np": np} | arrays | {name.upper(): gpu.put(x) for name, x in arrays.items()})
    assert isinstance(got, linalgd.Handle)
    assert (got.shape, got.dtype, got.ndim, got.nbytes) == (want.shape, want.dtype, want.ndim, want.nbytes)
    np.testing.assert_allclose(np.asarray(got), want, atol=100 * np.finfo(dtype).eps, strict=True)


def test_conversions(gpu):
    values = np.array([-0.0, np.nan, -np.inf, 1e300, 2.0**53 + 2, 5e-324])
    for array in (values, values.astype(complex) + [0, 1j, 0, 0, 0, 0], np.array([2**64 - 1], np.uint64), values > 0):
        assert gpu.put(array)[::-1].get().tobytes() == array[::-1].tobytes()
    x = gpu.put([[1, 2], [3, 4]])
    corner = x[1, 1] + 0
    assert (bool(corner), int(corner), float(corner), complex(corner), "abcde"[corner]) == (True, 4, 4, 4, "e")
    assert (f"{corner / 3:.2f}", f"{corner}", x.item(2), x.item(0, 1), round(corner / 3)) == ("1.33", "4", 3, 2, 1)
    assert [row.tolist() for row in x] == x.tolist() and 3 in x and 5 not in x and x != "auto"
    np.testing.assert_array_equal(np.from_dlpack(x.T), [[1, 3], [2, 4]])
    corner.get()[...] = 0
    assert corner.item() == 4
    for kind, misuse in [(ValueError, bool), (TypeError, float), (TypeError, range)]:
        with pytest.raises(kind):
            misuse(x)


def test_zero_times_nan_is_nan(gpu):
    np.testing.assert_array_equal((0 * gpu.put([np.nan, np.inf, 1])).get(), [np.nan, np.nan, 0])


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_infinity_in_a_row_that_is_repeated(gpu, dtype):
    a, row = np.ones((2, 2), dtype), np.array([[np.inf, 1]])
    for repeated in (row, gpu.put(row)):
        np.testing.assert_array_equal((gpu.put(a) + repeated).get().real, (a + row).real)


def test_options_that_would_change_a_functions_meaning_are_refused(gpu):
    a = np.eye(2)
    for function, args in {
        **dict.fromkeys(("cholesky", "det", "slogdet", "inv", "cho_factor", "lu_factor"), (a,)),
        **dict.fromkeys(("solve", "matmul", "solve_triangular"), (a, a)),
        "cho_solve": ((a, True), a),
        "lu_solve": ((a, [0, 1]), a),
    }.items():
        with pytest.raises(TypeError, match="uplo"):
            getattr(gpu, function)(*args, uplo="lower")
    with pytest.raises(TypeError, match="format"):
        gpu.potrf(a, format="json")


def test_threads_are_reused_and_end(url):
    def ours():
        return {thread for thread in threading.enumerate() if thread.name.startswith("linalgd")} - others

    others = set(threading.enumerate())
    with linalgd.connect(url, connections=3) as gpu:
        for _ in range(20):
            gpu.add(np.eye(800))
        assert 1 <= len(ours()) <= 3 + 1
    eventually(lambda: not ours())

    dropped = linalgd.connect(url)
    dropped.put(np.eye(800)).get()
    session = weakref.ref(dropped._store.session)
    del dropped
    eventually(lambda: not ours() and gc.collect() >= 0 and session() is None)


def test_transposes_as_operands(gpu, random):
    a, b = dominant(random, (3, 3), complex), gaussian(random, (2, 3))
    handle = gpu.put(a)
    turned = handle.T
    assert gpu.last_job is None
    np.testing.assert_allclose(gpu.solve(turned, gpu.put(b).T).get(), np.linalg.solve(a.T, b.T))
    np.testing.assert_allclose(gpu.gemm(turned, a, turned, transa="c").get(), a.conj() @ a + a.T)
    assert turned.id != handle.id
    np.testing.assert_array_equal(turned.get(), a.T)
    assert float(gpu.det(gpu.put(2 * np.eye(2)))) == 4


def test_operations_with_their_own_parameters(gpu):
    a = np.array([[3.0, 2], [2, 9]])
    factor, logdet = gpu.potrf(a, shift=1, uplo="upper", outputs=["factor", "logdet"], timeout=60)
    assert factor.tolist() == [[2, 1], [0, 3]] and logdet == pytest.approx(np.log(36))
    assert gpu.potrs(factor, [6, 12]).tolist() == gpu.posv(a, [6, 12], shift=np.float32(1)).tolist() == [1, 1]
    assert gpu.getrs(*gpu.getrf(a, shift=1), [6, 12], trans="t").tolist() == [1, 1]
    assert gpu.gesv([[4]], [4], outputs="rcond") == gpu.inv([[4]], outputs="rcond") == 1
    assert gpu.trsm(factor, [2, 1], unit_diagonal=True).tolist() == [1, 1]
    assert gpu.gemm(a, a, [1, 1], alpha=1 + 1j, beta=2, diagonal=True).tolist() == [15 + 13j, 87 + 85j]
    assert gpu.add(a, factor, alpha=0, beta=2, transb="t").tolist() == [[4, 0], [2, 6]]
    assert isinstance(gpu.add(a, store=True), linalgd.Handle)
    assert isinstance(gpu.inv(gpu.put(a), store=False), np.ndarray)
    with pytest.warns(linalgd.LinAlgWarning, match="member 1"):
        assert gpu.potrf([[[1]], [[-1]]], on_error="continue", outputs="info").tolist() == [0, 1]
    with pytest.raises(ValueError, match="uplo, shift"):
        gpu.potrf(a, upper=True)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_refine(gpu, random, dtype):
    a, b = dominant(random, (60, 60), dtype), gaussian(random, (60, 2), dtype)
    x = gpu.gesv(a, b, refine=True)
    assert gpu.last_job["steps"][0]["iterations"] >= 1
    np.testing.assert_allclose(a @ x, b, rtol=0, atol=1e-14)
    with pytest.warns(linalgd.LinAlgWarning, match="not_refined.*too large"):
        x = gpu.gesv(a * 2.0**200, b, refine=True)
    np.testing.assert_allclose(a @ x * 2.0**200, b, rtol=0, atol=1e-14)


def test_every_parameter_of_an_operations_method_is_reachable(gpu):
    common = {"on_error", "verify", "outputs", "store", "ttl", "soft_ttl", "persist", "name", "device", "timeout"}
    common |= {"format", "sep", "decimal", "header", "index"}  # The client sends and asks for npy.
    for op, signature in gpu.info()["signatures"].items():
        if not hasattr(Operations, op):
            continue  # It is reached through handles.
        named = set(inspect.signature(getattr(Operations, op)).parameters)
        assert named >= {*signature["operands"], *signature["optional_operands"], *signature["parameters"]} - common


@pytest.mark.parametrize("shape", [(), (0, 2), (3, 2), (2000,), (40, 1, 5, 7), (600, 600)], ids=str)
def test_printing_is_numpys_and_downloads_only_what_it_shows(gpu, random, shape):
    a = gaussian(random, shape)
    handle = gpu.put(a)
    assert str(handle) == str(a) and str(handle.T) == str(a.T)
    entries = np.array2string(a, separator=", ", prefix="Handle(")
    assert repr(handle).startswith(f"Handle({entries}, ") and repr(handle).endswith("dtype=float64)")
    assert f"linalgd.Handle {shape} float64" in handle._repr_html_()
    if a.size > 1000:
        assert f"shape={shape}" in repr(handle)
        assert sum(output["bytes"] for output in gpu.last_job["outputs"].values()) <= 180 * 8
    handle.free()
    assert "freed" in repr(handle)


def test_free_and_collection(gpu):
    freed, dropped, shared = (gpu.put(np.eye(2)) for _ in range(3))
    twin, kept = copy.deepcopy(shared).T, shared.id
    assert freed.devices == [] and (2 * freed).devices == freed.devices != []
    gone = freed.id
    for handle in (freed, freed, shared):
        handle.free()
    assert gone not in stored_ids(gpu)
    with pytest.raises(ValueError, match="freed"):
        gpu.inv(freed)

    cycle = [dropped]
    cycle.append(cycle)
    del dropped, cycle
    gc.collect()
    eventually(lambda: stored_ids(gpu) == {kept})
    assert twin.get().tolist() == [[1, 0], [0, 1]]
    rest(gpu, "DELETE", f"/v1/matrices/{kept}")
    with pytest.raises(linalgd.NotFoundError):
        twin.get()


def test_the_id_of_a_transpose_lasts_as_long_as_its_matrix(gpu):
    a = np.arange(6.0).reshape(2, 3)
    held = gpu.put(a)
    transposed = held.T.id
    gc.collect()
    assert held.T.id == transposed
    np.testing.assert_array_equal(gpu.open(transposed).get(), a.T)
    held.free()
    with pytest.raises(linalgd.NotFoundError):
        gpu.open(transposed)
