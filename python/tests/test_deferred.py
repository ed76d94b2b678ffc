"""Work on handles is recorded, and sent in few requests and few steps when a value is needed."""

import copy
import gc
import inspect
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import linalgd
from conftest import dominant, eventually, gaussian, metric, rest, serving, stored_ids
from linalgd._array import primitives
from linalgd._graph import client_graph, flush
from linalgd._transport import session

# The order of a float64 matrix that counts as large.
LARGE = 750
SENT_BYTES = 'linalgd_http_body_bytes_total{direction="sent"}'


def here(lines_down=0):
    return f"{__file__}:{inspect.currentframe().f_back.f_lineno + lines_down}"


def exp(x):
    return primitives.elementwise("exp", x)


def total(x, *axes):
    return primitives.reduce("sum", x, axes or None)


def eye(n):
    return primitives.index((n, n), 0) == primitives.index((n, n), 1)


def test_a_chain_is_one_step_and_only_named_values_are_stored(gpu, random, sent):
    a = gaussian(random, (4, 4))
    h = gpu.put(a)
    sent.clear()
    result = exp(-h * h / 2) * h + 1
    assert not sent.requests
    np.testing.assert_allclose(result.get(), np.exp(-a * a / 2) * a + 1)
    assert (len(sent.requests), sent.ops(), len(sent.plans[0]["outputs"])) == (1, ["map"], 1)
    # Not within the assert statement, where pytest would keep each intermediate handle alive.
    result = total(h * h - 1)
    assert float(result) == pytest.approx((a * a - 1).sum()) and sent.ops() == ["reduce"]


def test_shared_terms_do_not_multiply_an_expression(gpu, sent):
    x = gpu.put([1, -1])
    for _ in range(60):
        x = x + x
    assert x.tolist() == [2**60, -(2**60)] and sent.ops() == ["map"]


@pytest.mark.parametrize("term", ["1", "-1.2345678901234567e-300", "np.complex64(-1e-30 - 1e-30j)", "next(many)"])
def test_a_long_chain_is_split_at_the_servers_limits(gpu, sent, term):
    want = np.zeros(2)
    got = gpu.put(want)
    names = {"np": np, "many": (np.full(2, k // 2) for k in range(800))}
    for _ in range(400):
        want, got = eval(term, names) - want, eval(term, names) - got
    np.testing.assert_array_equal(got.get(), want, strict=True)
    assert 1 < len(sent.ops(0)) <= 27


def test_an_expensive_term_is_not_repeated_across_a_broadcast(gpu, sent):
    matrix, row = gpu.put(np.ones((100, 100))), gpu.put(np.zeros(100))
    for term, ops in ((exp, ["map", "reduce"]), (lambda x: x + 1, ["reduce"])):
        result = total(matrix * term(row))
        assert float(result) == 1e4 and sent.ops() == ops


def test_an_identity_is_never_made_in_memory(gpu, sent):
    a, identity = gpu.put(np.ones((3, 3))), primitives.astype(eye(3), float)
    shifted, trace = a + identity, total(a * identity)
    del identity
    assert float(trace) == 3 and sent.ops() == ["map", "reduce"]
    np.testing.assert_array_equal(shifted.get(), np.eye(3) + 1)


def test_a_turn_of_conjugate_gradients_is_one_request(gpu, random, sent):
    a, b = dominant(random, (30, 30)), gaussian(random, 30)
    a += a.T
    matrix, r = gpu.put(a), gpu.put(b)
    x, p, size = 0 * r, copy.copy(r), r @ r
    sent.clear()
    for turn in range(1, 21):
        product = matrix @ p
        step = size / (p @ product)
        x += step * p
        r -= step * product
        size, before = r @ r, size
        p = r + size / before * p
        assert float(size) >= 0 and len(sent.requests) == turn
    assert any(plan.get("free") for plan in sent.plans)
    np.testing.assert_allclose(a @ x.get(), b)


def test_a_likelihood_is_three_requests_and_stores_no_kernel_matrix(gpu, random, sent):
    points, values = gaussian(random, (LARGE, 3)), gaussian(random, LARGE)
    x, y = gpu.put(points), gpu.put(values)
    sent.clear()
    r = total(x * x, 1)
    d2 = r[:, None] + r[None, :] - 2 * x @ x.T
    r = primitives.elementwise("sqrt", primitives.elementwise("maximum", d2, 0))
    kernel = (1 + r + d2 / 3) * exp(-r)
    factor = gpu.cholesky(kernel + 0.1 * eye(LARGE))
    z = gpu.solve_triangular(factor, y, lower=True)
    loss = float(z @ z / 2 + total(primitives.elementwise("log", primitives.diagonal(factor))))
    gpu.synchronize()
    assert len(sent.requests) == 3 and [len(plan["outputs"]) for plan in sent.plans] == [1, 1, 1]
    assert sent.ops(0) == ["reduce", "map", "matmul", "map", "potrf"]

    distances = np.linalg.norm(points[:, None] - points, axis=2)
    want = (1 + distances + distances**2 / 3) * np.exp(-distances)
    shifted = want + 0.1 * np.eye(LARGE)
    assert loss == pytest.approx((values @ np.linalg.solve(shifted, values) + np.linalg.slogdet(shifted)[1]) / 2)
    # A value that is needed for a second time is stored.
    assert float(total(kernel)) == pytest.approx(want.sum()) and len(sent.plans[-1]["outputs"]) == 2
    assert float(total(kernel)) == pytest.approx(want.sum()) and sent.ops() == ["reduce"]


def test_a_solve_with_a_stored_factor_is_a_single_call_whose_error_names_its_line(gpu, sent):
    factor = gpu.cho_factor(gpu.put(4 * np.eye(3)))
    sent.clear()
    assert gpu.cho_solve(factor, np.ones(3)).get().tolist() == [0.25] * 3 and not sent.plans
    with pytest.raises(linalgd.Error, match="NaN") as caught:
        line = inspect.currentframe().f_lineno + 1
        gpu.cho_solve(factor, np.full(3, np.nan))
    assert caught.value.recorded_at == f"{__file__}:{line}"


def test_a_loop_of_solves_keeps_few_matrices_stored():
    with serving("--max-matrices", "12") as url, linalgd.connect(url) as gpu:
        factor, sum_of_solutions = gpu.cho_factor(gpu.put(4 * np.eye(3))), gpu.put(np.zeros(3))
        for _ in range(100):
            sum_of_solutions += gpu.cho_solve(factor, np.ones(3))
        assert sum_of_solutions.get().tolist() == [25] * 3
        for _ in range(100):
            solution = gpu.cho_solve(factor, np.ones(3))
        assert solution.get().tolist() == [0.25] * 3


def test_a_loop_on_a_large_value_does_not_repeat_its_earlier_turns(gpu, sent):
    x = a = gpu.put(np.full((LARGE, LARGE), 4.0))
    for _ in range(6):
        x = (x + a / x) / 2
        mean = float(total(x)) / x.size
    assert mean == 2 and sent.plans[-1]["steps"][0]["params"]["expr"].count("add") == 1


def test_a_large_constant_is_stored_only_if_it_cannot_be_fused(gpu, sent):
    ones, v = primitives.full((LARGE, LARGE), 1, float), gpu.put(np.ones(LARGE))
    for _ in range(3):
        assert float(total(ones)) == LARGE**2 and not sent.plans[-1]["inputs"]
    for _ in range(3):
        assert (ones @ v).get().sum() == LARGE**2
    assert sent.ops() == ["matmul"]


def test_an_expensive_value_is_computed_once(gpu, sent):
    a = gpu.put(np.eye(LARGE))
    square = a @ a + 1
    assert float(total(square)) == float(total(square)) == LARGE * (LARGE + 1)
    assert sent.ops() == ["reduce"]


def test_only_a_version_that_nothing_needs_is_donated(gpu, sent):
    a = gpu.put(np.zeros((LARGE, LARGE)))
    before = copy.copy(a)
    for turn in range(2):
        a[turn] = 1
        gpu.synchronize()
        assert len(sent.plans[-1].get("donate", [])) == turn
    assert (a.get().sum(), before.get().sum()) == (2 * LARGE, 0)


@pytest.mark.parametrize("n", [2, LARGE])
def test_an_array_is_read_when_the_operation_is_written(gpu, sent, n):
    h, buffer = gpu.put(np.zeros((n, n))), np.ones((n, n))
    sent.clear()
    early, repeated = h + buffer, h + np.broadcast_to(buffer[0], (n, n))
    buffer[:] = -1
    assert [float(total(x)) for x in (early, early, repeated)] == [n * n] * 3
    assert sent.bytes < buffer.nbytes + 3 * buffer[0].nbytes + 4000


def test_a_resident_scalar_is_not_fetched(gpu, sent):
    a = gpu.put(np.eye(2, dtype=np.float32))
    sent.clear()
    factor = gpu.cholesky(a, shift=primitives.astype(total(a), float) + 1)
    assert len(sent.requests) == 1
    np.testing.assert_array_equal(factor.get(), 2 * np.eye(2, dtype=np.float32), strict=True)
    assert gpu.gemm(a, a, alpha=total(a) * 1j).tolist() == [[2j, 0], [0, 2j]]


def test_a_mask_is_counted_only_if_its_count_matters(gpu, sent):
    x = gpu.put([1.0, -2, 3])
    sent.clear()
    x[x < 0] = 0
    assert not sent.requests
    chosen = x[x > 0]
    assert len(sent.requests) == 1 and chosen.tolist() == [1, 3]


def test_a_long_loop_takes_bounded_memory(gpu, sent):
    def loop(turns):
        nonlocal v
        for _ in range(turns):
            v = (a @ v + v) - v + 1
        sent.clear()

    a, v = gpu.put(np.eye(3)), gpu.put(np.zeros(3))
    tracemalloc.start()
    try:
        loop(256)
        early, _ = tracemalloc.get_traced_memory()
        loop(1280)
        late, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert late < early + 200_000 and len(stored_ids(gpu)) < 10
    assert v.tolist() == [1536] * 3


@pytest.mark.parametrize("reads", [False, True])
def test_a_list_of_scalars_does_not_fill_the_server(gpu, sent, reads):
    v, totals = gpu.put(np.zeros(2)), []
    for _ in range(60 if reads else 600):
        v += 1
        totals.append(total(v))
        assert not reads or v[0] > 0
    gpu.synchronize()
    eventually(lambda: len(stored_ids(gpu)) <= flush.MAX_STORED_SCALARS + 1)
    want = 2.0 * np.arange(1, len(totals) + 1)
    sent.clear()
    assert np.array(totals).tolist() == want.tolist() and len(sent.requests) <= flush.MAX_STORED_SCALARS
    # Such a scalar is still an operand, and still has an id.
    assert primitives.asarray(totals).tolist() == want.tolist()
    assert gpu.open(totals[40].id).item() == 82 and gpu.gemm(v, v, alpha=totals[41]).item() == 84 * want[-1] ** 2 / 2


def test_a_swap_copies_its_elements_and_not_their_base(gpu, sent):
    a = gpu.put(np.diag(np.arange(float(LARGE))))
    a[1], a[2] = a[2].copy(), a[1].copy()
    a[3, 3], a[4, 4] = a[4, 4], a[3, 3]
    assert a[1:5, 1:5].tolist() == [[0, 2, 0, 0], [1, 0, 0, 0], [0, 0, 4, 0], [0, 0, 0, 3]]
    assert sent.ops(0) == ["map", "map", "scatter", "scatter"] * 2


def test_a_loop_does_not_hold_all_that_it_uploads(gpu, monkeypatch):
    monkeypatch.setattr(client_graph, "MAX_HELD_BYTES", 20_000)
    running = gpu.put(np.zeros(1000))
    for _ in range(30):
        running += gpu.put(np.ones(1000))
        assert len(stored_ids(gpu)) < 10
    assert running.tolist() == [30] * 1000


def test_a_plan_of_any_length(gpu):
    plan = gpu.plan()
    first = value = plan.input(np.zeros((2, 2))) + 1
    for _ in range(1500):
        value = value.T @ np.eye(2) + first
    assert [x.tolist() for x in plan.run(first, value)] == [[[1] * 2] * 2, [[1501] * 2] * 2]


def test_work_that_is_too_large_for_one_job_is_split():
    with serving("--device-memory", "64MiB") as url, linalgd.connect(url) as gpu:
        parts = [gpu.put(np.full(1 << 20, k, float)) for k in range(10)]
        assert float(total(sum(parts))) == 45 << 20
        with pytest.raises(MemoryError, match=r"\(1048576, 1048576\)"):
            parts[0][:, None] + parts[1]
        wide = gpu.put(np.ones((8, 1 << 20)))
        gram = wide @ wide.T + 1
        assert gram.tolist() == [[2**20 + 1] * 8] * 8
        del wide, gram
        parts.clear()
        eventually(lambda: metric(gpu, "linalgd_stored_matrices") == 0)


# With the smaller device the work is first refused as too large for one job, and then sent in parts.
@pytest.mark.parametrize("device_memory", ["32MiB", "256MiB"])
def test_a_value_does_not_wait_for_room_for_other_work(monkeypatch, device_memory):
    monkeypatch.setattr(session.CancelScope, "pause", lambda *_: pytest.fail("it waited for room"))
    with serving("--host-memory", "64MiB", "--device-memory", device_memory) as url, linalgd.connect(url) as gpu:
        v, a = gpu.put(np.arange(3.0)), gpu.put(np.zeros((1024, 1024)))
        too_many = [np.cumsum(a + i, axis=0) for i in range(9)]
        assert float(too_many[2][1, 0]) == 4
        assert float((v * 2).sum()) == 6


def test_printing_says_why_a_value_cannot_be_computed():
    with serving("--device-memory", "16MiB") as url, linalgd.connect(url) as gpu:
        value = gpu.put(np.zeros((2048, 2048))).sum()
        for text in (repr(value), str(value), value._repr_html_()):
            assert "too_large: " in text


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_view_of_a_matrix_that_no_device_holds_is_downloaded_in_ranges(order):
    a = np.asarray(np.arange(1 << 23, dtype=float).reshape(2048, 4096), order=order)
    with serving("--device-memory", "64MiB") as url, linalgd.connect(url) as gpu:
        h = gpu.put(a)
        for view in ("x[3]", "x[5, 7]", "x[::-500, 9:2:-3]", "x.T[:2]", "x.diagonal()[:50]", "x[:0]", "x[9:99]"):
            np.testing.assert_array_equal(eval(view, {"x": h}).get(), eval(view, {"x": a}), strict=True)
        before = metric(gpu, SENT_BYTES)
        assert str(h) == str(a)
        assert 0 < metric(gpu, SENT_BYTES) - before < a.nbytes / 100


@pytest.mark.parametrize(
    ("kind", "misuse"),
    [
        (ValueError, "x + x[:, :2]"),
        (ValueError, "x @ x"),
        (TypeError, "x & 1.5"),
        (TypeError, "-(x > 0)"),
        (OverflowError, "x + 300"),
        (ValueError, "x ** -1"),
        (TypeError, "x /= 2"),
        (ValueError, "x[0] += x"),
        (OverflowError, "x[0] = 300"),
        (TypeError, "x[0] = 1j"),
        (IndexError, "x[2]"),
        (IndexError, "x[:, [3]]"),
        (IndexError, "x[1.0]"),
        (IndexError, "x[[0, 1], [0, 1, 2]]"),
        (IndexError, "x[np.ones(3, bool)]"),
        (ValueError, "x.imag[0] = 1"),
    ],
)
def test_errors_are_numpys_and_need_no_request(gpu, sent, kind, misuse):
    array = np.ones((2, 3), np.int8)
    for x in (array, gpu.put(array)):
        sent.clear()
        with pytest.raises(kind):
            exec(misuse, {"x": x, "np": np})  # noqa: S102
        assert not sent.requests and x.tolist() == [[1] * 3] * 2


def test_an_index_on_the_server_fails_on_its_own_line(gpu):
    x, indices = gpu.put([1, 2, 3]), gpu.put([0, 3])
    with pytest.raises(IndexError, match=here(1)):
        x[indices]
    with pytest.raises(IndexError):
        x[indices] = 0
    assert x.tolist() == [1, 2, 3]


def test_a_failed_factorization_loses_no_work(gpu):
    negative, other = -gpu.put(np.eye(2)), gpu.put([1]) + 1
    with pytest.raises(np.linalg.LinAlgError):
        gpu.cholesky(negative)
    assert gpu.cholesky(negative, shift=5).tolist() == [[2, 0], [0, 2]] and other.tolist() == [2]


def test_a_failure_names_its_line_and_spares_other_handles(gpu):
    lost, kept = gpu.put([1.0]), gpu.put([2.0])
    bad, line = lost * 2, here()
    good, later = kept * 2, kept * 3
    rest(gpu, "DELETE", f"/v1/matrices/{lost.id}")
    assert good.tolist() == [4]
    with pytest.raises(linalgd.NotFoundError, match=line):
        gpu.synchronize()
    gpu.synchronize()
    with pytest.raises(linalgd.NotFoundError, match=line):
        bad.get()
    assert later.tolist() == [6]
    # A loop on a value that cannot be computed would otherwise gather work for ever.
    with pytest.raises(linalgd.NotFoundError):
        for _ in range(3 * client_graph.MAX_RECORDED):
            bad = bad + 1


def test_freeing_or_deleting_an_operand_runs_its_readers_first(gpu):
    with gpu.put([1]) as freed:
        doubled, gone = 2 * freed, freed.id
    assert gone not in stored_ids(gpu)
    tripled = 3 * gpu.open(doubled.id)
    gpu.delete(doubled.id)
    assert tripled.tolist() == [6]


def test_assignment_leaves_a_stored_matrix_intact(gpu):
    original = gpu.put([1, 2])
    opened = gpu.open(original.id)
    opened[0] = 5
    assert opened.id != original.id and (opened.tolist(), original.tolist()) == ([5, 2], [1, 2])


def test_an_element_or_a_sum_behaves_as_numpys_scalar(gpu):
    x = gpu.put([1, 2])
    x[0], x[1] = x[1], x[0]
    first = mean = total(x)
    mean /= 2
    assert (x.tolist(), first.item(), mean.item()) == ([2, 1], 3, 1.5)


@pytest.mark.parametrize(
    "derived", ["s.copy()", "copy.copy(s)", "s.astype(int)", "s.real", "s.imag", "s.T", "s.squeeze()", "s.reshape(())"]
)
def test_what_is_derived_from_a_scalar_is_a_scalar(gpu, derived):
    first = second = eval(derived, {"s": total(gpu.put([1.0, 2])), "copy": copy})
    before = first.item()
    second += 0.5
    assert (first.item(), second.item()) == (before, before + 0.5)


def test_a_scalar_changes_only_by_assignment_to_itself(gpu):
    s = total(gpu.put([1, 2]))
    for view in (s[None], s.reshape(1), np.atleast_2d(s), s.ravel()):
        view += 1
        assert (s.item(), view.item()) == (3, 4)
    s[...] = 7
    assert s.item() == 7 and {s, 7} == {7}


def test_threads_lose_no_write_and_share_one_computation(gpu):
    shared, counts = gpu.put(np.ones((200, 200))), gpu.put(np.zeros(4))
    product = shared @ shared

    def work(thread):
        for _ in range(50):
            counts[thread] += 1
        return product.id

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(work, range(4)))) == 1
    assert counts.tolist() == [50] * 4


def test_handles_of_two_clients_do_not_mix(gpu, url):
    with linalgd.connect(url) as other:
        ours, theirs = gpu.put(np.eye(2)), other.put(np.eye(2))
        for misuse in (lambda: ours + theirs, lambda: gpu.inv(theirs), lambda: gpu.plan().input(theirs)):
            with pytest.raises(ValueError, match="different clients"):
                misuse()
        assert (ours + theirs.to_device(gpu)).device is gpu and primitives.default_device() is other


def test_the_default_device_outlasts_a_client_that_is_not_kept(url):
    linalgd.connect(url)
    gc.collect()
    with primitives.default_device() as gpu:
        assert gpu.url == url and primitives.full((1,), 2, int).device is gpu


@pytest.mark.parametrize("assume_a", ["sym", "her", "diagonal", "tridiagonal"])
@pytest.mark.parametrize("lower", [False, True])
def test_a_structured_solve_is_one_request(gpu, random, sent, assume_a, lower):
    a, b = dominant(random, (2, 5, 5), complex), gaussian(random, (2, 5, 1))
    want, h, plan = gpu.solve(a, b, lower, assume_a=assume_a), gpu.put(a), gpu.plan()
    sent.clear()
    x = gpu.solve(h, b, lower, assume_a=assume_a)
    assert len(sent.requests) == 1
    np.testing.assert_allclose(x.get(), want)
    np.testing.assert_allclose(plan.run(plan.solve(plan.input(a) * 1, b, lower, assume_a=assume_a)), want)


def test_mixed_factors_and_a_handle_as_out_are_not_downloaded(gpu, random, sent):
    a, b = gaussian(random, (3, 3), complex), gaussian(random, (2, 3, 1))
    a = a @ a.conj().T
    factor = np.linalg.cholesky(a)
    factors, out = gpu.put([factor, factor.conj().T]), gpu.put(np.zeros((2, 3, 1), complex))
    sent.clear()
    x = gpu.cho_solve((factors, [True, False]), b)
    assert gpu.matmul(a, x, out=out) is out and len(sent.requests) == 1
    np.testing.assert_allclose(out.get(), b, atol=1e-12)
    with pytest.raises(TypeError, match="same_kind"):
        gpu.matmul(a, x, out=out.real)
    assert gpu.matmul(np.eye(3), b, out=out).tolist() == b.tolist()
