"""Compares emulated products, and the factorizations that use them, with cuBLAS's and cuSOLVER's: time and error."""

import argparse
import functools
import itertools
import pathlib
from collections.abc import Callable, Iterator
from typing import Any

import cupy as cp
import numpy as np

import bare
import linalgd
import lu
import service
from problems import PASS_MARK

DTYPES = ("float32", "float64", "complex64", "complex128")
ORDER, FACTOR_ORDER, REPEATS = 16384, 32768, 3

# Each thread sums one entry of a·b in twice double precision, and the magnitudes of its terms.
_EXACT = cp.ElementwiseKernel(
    "raw float64 a, raw float64 b, int64 n, int64 k",
    "float64 high, float64 low, float64 magnitudes",
    """
    high = low = magnitudes = 0;
    for (long long l = 0; l < k; l++) {
        double x = a[i / n * k + l], y = b[l * n + i % n];
        double term = __dmul_rn(x, y), sum = __dadd_rn(high, term), part = sum - high;
        low += (high - (sum - part)) + (term - part) + fma(x, y, -term);
        high = sum, magnitudes += fabs(term);
    }
    """,
    "exact_product",
)


def errors(a: Any, b: Any, *products: Any) -> list[tuple[float, float]]:
    """The largest and the root mean square error of the real numbers in each product, in units of eps·|a|·|b|."""
    eps = float(np.finfo(a.dtype).eps)
    if a.dtype.kind == "c":
        a, b = cp.hstack([a.real, a.imag]), cp.vstack([cp.hstack([b.real, b.imag]), cp.hstack([-b.imag, b.real])])
        products = tuple(cp.hstack([c.real, c.imag]) for c in products)
    high, low, magnitudes = cp.empty((3, len(a), b.shape[1]))
    _EXACT(a.astype(float, "C"), b.astype(float, "C"), b.shape[1], len(b), high, low, magnitudes)
    scaled = [abs(c - high - low) / cp.maximum(magnitudes, 1e-300) / eps for c in products]
    return [(float(each.max()), float(cp.sqrt((each**2).mean()))) for each in scaled]


def job(gpu: linalgd.Client, call: Callable[[], Any]) -> float:
    outputs = call()
    for output in outputs if isinstance(outputs, tuple) else (outputs,):
        output.free()
    return float(lu.last_step(gpu)["compute_ms"])


def against_native(gpu: linalgd.Client, call: Callable[..., Any], *peers: Callable[[], float]) -> list[float]:
    """The times of the peers, of the call with method=native, and of the call as it is, which is the last job."""
    native = functools.partial(call, method="native")
    return lu.in_turns(REPEATS, *peers, lambda: job(gpu, native), lambda: job(gpu, call))


def _product(gpu: linalgd.Client, dtype: str, n: int) -> str:
    a, b, c = lu.gaussian(dtype, n, n), lu.gaussian(dtype, n + 1, n)[:n], cp.empty((n, n), dtype)
    with gpu.put(a.get()) as left, gpu.put(b.get()) as right:
        peer, native, auto = against_native(
            gpu, functools.partial(gpu.gemm, left, right), lambda: bare.milliseconds(lambda: cp.matmul(a, b, out=c))
        )
        method = lu.last_step(gpu)["method"]
        with gpu.gemm(left, right) as result:
            ours, theirs = errors(a[-16:], b, cp.asarray(result[-16:].get()), c[-16:])
    if not ours[0] <= (1 if method == "ozaki" else n):
        raise SystemExit(f"the {dtype} product of order {n} is off by {ours[0]:.3g} eps")
    times = f"{auto:.2f} | {native:.2f} | {peer:.2f} | {peer / auto:.2f}"
    return f"| {dtype} | {n} | {method} | {times} | {ours[0]:.2g} | {theirs[0]:.2g} |"


def products(gpu: linalgd.Client, _: bare.Libraries) -> Iterator[str]:
    yield "| dtype | order | method | ms | method=native | cuBLAS | speed-up | largest error | cuBLAS's |"
    yield "|---|--:|---|--:|--:|--:|--:|--:|--:|"
    for n, dtype in itertools.product((2048, 4096, 8192, ORDER), DTYPES):
        yield _product(gpu, dtype, n)


def _factorization(gpu: linalgd.Client, libraries: bare.Libraries, op: str, dtype: str, n: int) -> str:
    a = lu.gaussian(dtype, n, n)
    if op == "potrf":
        a += a.conj().T.copy()
        a[cp.arange(n), cp.arange(n)] += 5 * n**0.5
    with gpu.put(a.get()) as stored:
        call = functools.partial(getattr(gpu, op), stored)
        peer, native, auto = against_native(gpu, call, lambda: getattr(libraries, op)(a)[0])
        method, outputs = lu.last_step(gpu)["method"], call()
        ours = [cp.asarray(each.get()) for each in (outputs if op == "getrf" else [outputs])]
    residual = lu.factor_residual if op == "getrf" else _cholesky_residual
    ratio = residual(a, *ours) / residual(a, *getattr(libraries, op)(a)[1])
    return f"| {op} | {dtype} | {n} | {method} | {auto:.1f} | {native:.1f} | {peer:.1f} | {peer / auto:.2f} | {ratio:.2f} |"


def _cholesky_residual(a: Any, factor: Any) -> float:
    """‖a − L·Lᴴ‖/(eps·‖a‖) in the last rows, which have had the most updates. It is computed in double precision."""
    rows, wide = slice(len(a) - 256, None), np.result_type(a.dtype, float)
    difference = a[rows] - factor[rows].astype(wide) @ factor.astype(wide).conj().T
    residual = float(cp.linalg.norm(difference) / cp.linalg.norm(a[rows]) / np.finfo(a.dtype).eps)
    if not residual <= PASS_MARK * len(a):
        raise SystemExit(f"a Cholesky factor of order {len(a)} is off by {residual:.3g} eps")
    return residual


def factorizations(gpu: linalgd.Client, libraries: bare.Libraries) -> Iterator[str]:
    yield "| op | dtype | order | method | ms | method=native | cuSOLVER | speed-up | residual over cuSOLVER's |"
    yield "|---|---|--:|---|--:|--:|--:|--:|--:|"
    cases = [("float32", FACTOR_ORDER), ("float32", ORDER), ("complex64", ORDER), ("complex128", ORDER)]
    for (dtype, n), op in itertools.product(cases, ("potrf", "getrf")):
        yield _factorization(gpu, libraries, op, dtype, n)


def fallbacks(gpu: linalgd.Client, _: bare.Libraries) -> Iterator[str]:
    yield "| op | dtype | order | operand | ms | method=native | ratio |\n|---|---|--:|---|--:|--:|--:|"
    # A NaN is found only in the proof's last tile. The entries of a kernel matrix span many powers of ten in each row.
    # The smaller orders are about the least at which an H200 tries emulation.
    products = [("float32", 6500), ("complex64", 3301), ("float64", 10000), ("float32", ORDER), ("float64", ORDER)]
    factored = [("complex64", 10240), ("complex128", 11000), ("float32", ORDER), ("float64", 26624)]
    cases = [("gemm", dtype, n, "NaN in the last row") for dtype, n in products]
    cases += [(op, dtype, n, "a kernel matrix") for dtype, n in factored for op in ("potrf", "getrf")]
    for op, dtype, n, kind in cases:
        if op == "gemm":
            a = lu.gaussian(dtype, n, n)
            operands = [gpu.put(a.get())]
            a[-1, -1] = np.nan
        else:
            points = cp.linspace(0, 3000, n, dtype=np.finfo(dtype).dtype)
            a, operands = cp.exp(-abs(points[:, None] - points)).astype(dtype), []
        operands.insert(0, gpu.put(a.get()))
        native, auto = against_native(gpu, functools.partial(getattr(gpu, op), *operands))
        if "fallbacks" not in lu.last_step(gpu):
            kind += ", no fallback"
        for operand in operands:
            operand.free()
        yield f"| {op} | {dtype} | {n} | {kind} | {auto:.1f} | {native:.1f} | {auto / native:.2f} |"


def _hard_factors(dtype: str, m: int, k: int) -> Iterator[tuple[str, Any, Any]]:
    a, b, random = lu.gaussian(dtype, m, k), lu.gaussian(dtype, k, m), cp.random.default_rng(1)
    real, noise = a.real.dtype, 1e-4 * b[::-1]
    grades, inner_grades = cp.logspace(-5, 5, m, dtype=real), cp.logspace(-1, 1, k, dtype=real)
    yield "Gaussian", a, b
    yield "positive", abs(a.view(real)).view(dtype), abs(b.view(real)).view(dtype)
    yield "graded rows and columns", a * grades[:, None], b * grades
    yield "graded along the sums", a * inner_grades, b / inner_grades[:, None]
    yield "sparse, 10%", a * (random.random(a.shape) < 0.1), b * (random.random(b.shape) < 0.1)
    yield "halves cancel", cp.tile(a[:, : k // 2], 2), cp.vstack([b[: k // 2], -b[: k // 2]]) + noise
    signs = (1 - cp.arange(k) % 2 * 2).astype(real)
    yield "pairs cancel", cp.repeat(a[:, : k // 2], 2, 1), cp.repeat(b[: k // 2], 2, 0) * signs[:, None] + noise


def accuracy(gpu: linalgd.Client, _: bare.Libraries) -> Iterator[str]:
    yield "| dtype | factors | method | largest error | cuBLAS's | root mean square | cuBLAS's |\n|---|---|---|--:|--:|--:|--:|"
    for dtype in DTYPES:
        for kind, a, b in _hard_factors(dtype, 512, ORDER):
            ours, theirs = errors(a, b, cp.asarray(gpu.gemm(a.get(), b.get(), method="ozaki")), a @ b)
            figures = " | ".join(f"{x:.2g}" for pair in zip(ours, theirs, strict=True) for x in pair)
            yield f"| {dtype} | {kind} | {lu.last_step(gpu)['method']} | {figures} |"


PARTS = {"products": products, "factorizations": factorizations, "fallbacks": fallbacks, "accuracy": accuracy}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    options = parser.parse_args()
    with service.running(options.server) as url, linalgd.connect(url, progress=False) as gpu:
        libraries = bare.Libraries()
        print(gpu.devices()[0]["model"], libraries.versions())
        for name in options.only:
            print()
            for line in PARTS[name](gpu, libraries):
                print(line, flush=True)
                cp.get_default_memory_pool().free_all_blocks()


if __name__ == "__main__":
    main()
