"""Times whole analyses on handles, with the client and HTTP included, against the same code on CuPy in this process."""

import argparse
import itertools
import math
import os
import pathlib
import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import cupy as cp
import cupyx.scipy.linalg
import numpy as np
import torch

import linalgd
import linalgd.array_api as xp
import relay
import service

WARM_UPS = 3


class Bench:
    def __init__(self, url: str, repeats: int) -> None:
        self.url = url
        self.gpu = linalgd.connect(url, progress=False)
        self.repeats = repeats
        self.random = np.random.default_rng(0)

    def median_ms(self, work: Callable[[], Any], wait: Callable[[], Any]) -> tuple[float, Any]:
        """The time of work, until its result exists on the card, and the last result."""
        times, result = [], None
        for _ in range(WARM_UPS + self.repeats):
            del result
            start = time.perf_counter()
            result = work()
            wait()
            times.append((time.perf_counter() - start) * 1e3)
        return statistics.median(times[WARM_UPS:]), result

    def compare(self, title: str, work: Callable[..., Any], *arrays: Any) -> None:
        """work takes an array namespace and the arrays, which are already on the card."""
        handles, resident = [self.gpu.put(a) for a in arrays], [cp.asarray(a) for a in arrays]
        ours, got = self.median_ms(lambda: work(xp, *handles), self.gpu.synchronize)
        theirs, want = self.median_ms(lambda: work(cp, *resident), cp.cuda.Device().synchronize)
        cp.testing.assert_allclose(cp.asarray(np.asarray(got)), want, rtol=1e-9, atol=1e-9 * float(cp.abs(want).max()))
        row(title, ours, theirs)


def row(title: str, ours: float, theirs: float | None = None) -> None:
    peer = f"{theirs:.2f} | {theirs / ours:.2f}" if theirs else "|"
    print(f"| {title} | {ours:.2f} | {peer} |", flush=True)


def first_use(bench: Bench) -> None:
    """Each expression is new to the server, whose cache of kernels starts empty."""
    small, large = bench.gpu.put(np.linspace(0.1, 0.9, 1000)), bench.gpu.put(np.full((8192, 8192), 0.5))
    for size, h, f in (("1000 elements", small, np.sin), ("8192×8192", large, np.cos)):
        start = time.perf_counter()
        got = float(np.max(f(h) * np.tanh(h) - h))
        row(f"the first use of an expression, {size}", (time.perf_counter() - start) * 1e3)
        values = np.asarray(h[..., :1000].reshape(-1)[:1000])
        assert math.isclose(got, np.max(f(values) * np.tanh(values) - values), rel_tol=1e-12)

    names, values = ["exp", "log1p", "sqrt", "sin", "cos", "tanh", "atan", "sinh", "expm1", "square"], small.get()
    start = time.perf_counter()
    got_all = [float(xp.sum(getattr(xp, f)(getattr(xp, g)(small)) + small)) for f in names for g in names]
    row("100 different small expressions", (time.perf_counter() - start) * 1e3)
    want = [np.sum(getattr(np, f)(getattr(np, g)(values)) + values) for f, g in itertools.product(names, names)]
    np.testing.assert_allclose(got_all, want, rtol=1e-12)


def elementwise(bench: Bench) -> None:
    h = cp.random.default_rng(0).standard_normal((16384, 16384)).get()
    bench.compare("`h + h`, 16384", lambda _, h: h + h, h)
    bench.compare("`exp(-h*h/2)*h + 1`, 16384", lambda ns, h: ns.exp(-h * h / 2) * h + 1, h)
    for axis in (0, 1):
        bench.compare(f"`sum(h, axis={axis})`, 16384", lambda ns, h, axis=axis: ns.sum(h, axis=axis), h)


def others(bench: Bench) -> None:
    v, places = bench.random.standard_normal(10**8), bench.random.integers(0, 10**8, 10**8)
    bench.compare("`sort(v)`, 10⁸", lambda ns, v: ns.sort(v), v)
    bench.compare("`v[places]`, 10⁸", lambda _, v, places: v[places], v, places)
    bench.compare("`cumsum(v)`, 10⁸", lambda _, v: v.cumsum(), v)
    bench.compare("`h + h.T`, 10000", lambda _, h: h + h.T, v.reshape(10**4, -1))


def iteration(_: Any, a: Any, v: Any) -> Any:
    for _ in range(200):
        v = (a @ v + v) / 40 - v
    return v


def loops(bench: Bench) -> None:
    n = 1000
    a, b = bench.random.standard_normal((n, n)), bench.random.standard_normal(n)
    bench.compare("200 turns of `v = (A @ v + v) / 40 - v`, n = 1000", iteration, a, b)

    turns, spd = 100, a @ a.T / n + 0.05 * np.eye(n)

    def conjugate_gradients(a: Any, b: Any) -> Any:
        x, r, p, rr = 0 * b, b, b, b @ b
        for _ in range(turns):
            ap = a @ p
            step = rr / (p @ ap)
            x, r = x + step * p, r - step * ap
            previous, rr = rr, r @ r
            if math.sqrt(float(rr)) < 1e-300:
                break
            p = r + rr / previous * p
        return x

    handles, resident = (bench.gpu.put(spd), bench.gpu.put(b)), (cp.asarray(spd), cp.asarray(b))
    ours, x = bench.median_ms(lambda: conjugate_gradients(*handles), bench.gpu.synchronize)
    theirs, _ = bench.median_ms(lambda: conjugate_gradients(*resident), cp.cuda.Device().synchronize)
    np.testing.assert_allclose(spd @ x.get(), b, atol=1e-6)
    row("a turn of conjugate gradients that reads its residual, n = 1000", ours / turns, theirs / turns)


def matern(ns: Any, points: Any, length: float, identity: Any) -> Any:
    x = points / length
    r = ns.sum(x * x, axis=1)
    d2 = r[:, None] + r[None, :] - 2 * x @ x.T
    s = ns.sqrt(5 * ns.clip(d2, 0, None))
    return (1 + s + s * s / 3) * ns.exp(-s) + 0.1 * identity


def likelihood_on(gpu: linalgd.Client, points: Any, values: Any) -> Callable[[], float]:
    x, y = gpu.put(points), gpu.put(values)

    def likelihood() -> float:
        factor = xp.linalg.cholesky(matern(xp, x, 2.0, xp.eye(len(y), device=gpu)))
        z = gpu.solve_triangular(factor, y, lower=True)
        return float(z @ z / 2 + xp.sum(xp.log(xp.linalg.diagonal(factor))))

    return likelihood


def gaussian_process(bench: Bench) -> None:
    n = 20000
    points, values = bench.random.standard_normal((n, 8)), bench.random.standard_normal(n)

    def in_cupy(x: Any = cp.asarray(points), y: Any = cp.asarray(values)) -> float:  # noqa: B008
        factor = cp.linalg.cholesky(matern(cp, x, 2.0, cp.eye(n)))
        z = cupyx.scipy.linalg.solve_triangular(factor, y, lower=True)
        return float(z @ z / 2 + cp.sum(cp.log(cp.diagonal(factor))))

    kernel = torch.compile(lambda x: matern(torch, x, 2.0, torch.eye(n, dtype=x.dtype, device=x.device)))
    x, y = torch.from_numpy(points).cuda(), torch.from_numpy(values).cuda()

    def in_torch() -> float:
        factor = torch.linalg.cholesky(kernel(x))
        z = torch.linalg.solve_triangular(factor, y[:, None], upper=False)[:, 0]
        return float(z @ z / 2 + torch.sum(torch.log(torch.diagonal(factor))))

    ours, got = bench.median_ms(likelihood_on(bench.gpu, points, values), lambda: None)
    for peer, work in (("CuPy", in_cupy), ("`torch.compile`", in_torch)):
        theirs, want = bench.median_ms(work, lambda: None)
        assert math.isclose(got, want, rel_tol=1e-9)
        row(f"a Matérn 5/2 likelihood, 20,000 points of 8, against {peer}", ours, theirs)
        cp.get_default_memory_pool().free_all_blocks()
        torch.cuda.empty_cache()
    with relay.slowed(bench.url, 0.020, 100e6) as url, linalgd.connect(url, progress=False) as remote:
        slowed, again = bench.median_ms(likelihood_on(remote, points, values), lambda: None)
    assert math.isclose(got, again, rel_tol=1e-12)
    row("the same over 100 Mbit/s, with a round trip of 20 ms", slowed)


# The shortest work comes last, when the server has finished compiling the kernels that it starts with.
PARTS = {part.__name__: part for part in (first_use, others, gaussian_process, loops, elementwise)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"], service.running(options.server) as url:
        bench = Bench(url, options.repeats)
        print(f"{bench.gpu.devices()[0]['model']}, float64, medians of {options.repeats} after {WARM_UPS} warm-ups\n")
        print("| work | linalgd, ms | peer, ms | speed-up |\n|---|--:|--:|--:|")
        for name in options.only:
            PARTS[name](bench)
            cp.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    main()
