"""Compares eigh with bare calls of cuSOLVER's Xsyevd and Xsyevdx on resident data: its speed, and its errors on hard spectra.

linalgd's time is the job's compute_ms, which includes its checks. Every result is verified here too.
"""

import argparse
import itertools
import math
import pathlib
from collections.abc import Iterator
from typing import Any

import cupy as cp
import numpy as np

import bare
import linalgd
import service
from lu import in_turns, last_step

DTYPES = ("float32", "float64", "complex64", "complex128")
# The dtype, the order and the number of vectors.
LARGE = [
    *(("float64", n, vectors) for n in (8192, 16384) for vectors in (0, n // 100, n)),
    *((dtype, 16384, 16384) for dtype in ("float32", "complex128")),
]
# An error may be this many times cuSOLVER's.
MAX_ERROR_RATIO = 10


def gaussian(n: int, dtype: str) -> Any:
    random, real = cp.random.default_rng(n), np.finfo(dtype).dtype
    a = random.standard_normal((n, n), real)
    return a + 1j * random.standard_normal((n, n), real) if np.dtype(dtype).kind == "c" else a


def hermitian(a: Any, dtype: str) -> Any:
    return ((a + a.conj().T) / 2).astype(dtype, order="C")


def hard_matrices(n: int, dtype: str) -> Iterator[tuple[str, Any]]:
    eps, i = float(np.finfo(dtype).eps), cp.arange(n)
    g = gaussian(n, np.result_type(dtype, np.float64).name)
    q = cp.linalg.qr(g)[0]
    glue = cp.diag(cp.where(i[1:] % 21 == 0, math.sqrt(eps), 1), 1)
    wilkinson = cp.diag(abs(i % 21 - 10.0)) + glue + glue.T
    yield "Gaussian", g
    yield "clustered", q * (1 + i * eps) @ q.conj().T
    yield "graded", q * eps ** (i / (n - 1)) @ q.conj().T
    yield "graded entries", g * eps ** ((i[:, None] + i) / (2 * n))
    yield "repeated", q * (1 + i % 2) @ q.conj().T
    yield "rank 1", q[:, :1] @ q[:, :1].conj().T
    yield "glued Wilkinson", wilkinson
    yield "the same, rotated", q @ wilkinson @ q.conj().T
    yield "RBF kernel", cp.exp(-50 * ((i[:, None] - i) / n) ** 2)


def product(a: Any, b: Any) -> Any:
    """a·b, in stretches. A library's sum of thousands of equal terms would have more error than there is to measure."""
    return sum(a[:, k : k + 64] @ b[k : k + 64] for k in range(0, len(b), 64))


def errors(a: Any, w: Any, v: Any) -> tuple[float, float]:
    """‖a·v − v·w‖/‖a‖ and ‖vᴴ·v − I‖/√k, in the Frobenius norm and in eps."""
    eps, wide = np.finfo(a.dtype).eps, np.result_type(a.dtype, np.float64)
    a, v = a.astype(wide, copy=False), v.astype(wide, copy=False)
    residual = cp.linalg.norm(product(a, v) - v * w) / cp.linalg.norm(a)
    loss = cp.linalg.norm(product(v.conj().T, v) - cp.eye(len(w))) / math.sqrt(len(w))
    return float(residual / eps), float(loss / eps)


def solve(gpu: linalgd.Client, a: Any, vectors: int) -> tuple[dict[str, Any], list[Any]]:
    """The job's step, and its outputs as handles."""
    subset = [0, vectors - 1] if vectors else None
    result = gpu.eigh(a, eigvals_only=not vectors, subset_by_index=subset)
    gpu.synchronize()
    return last_step(gpu), list(result) if vectors else [result]


def compare_speed(
    gpu: linalgd.Client, libraries: bare.Libraries, dtype: str, n: int, vectors: int
) -> tuple[float, float]:
    """linalgd's and cuSOLVER's ms."""
    a = hermitian(gaussian(n, dtype), dtype)
    handle = gpu.put(a.get())
    ours, theirs = in_turns(
        1 if n > 8192 else 3 if n > 2048 else 7,
        lambda: solve(gpu, handle, vectors)[0]["compute_ms"],
        lambda: libraries.syevd(a, vectors)[0],
    )
    (step, outputs), (_, expected) = solve(gpu, handle, vectors), libraries.syevd(a, vectors)
    found = [cp.asarray(x.get()) for x in outputs]
    worst = float(abs(found[0] - expected[0]).max() / abs(expected[0]).max() / np.finfo(dtype).eps)
    if vectors:
        worst = max(worst, *errors(a, *found))
    if not worst <= 30 + 3 * math.sqrt(n) or "fallbacks" in step:
        raise SystemExit(f"{dtype}, order {n}, {vectors} vectors: an error is {worst:.3g} eps, and the step is {step}")
    return ours, theirs


def large(gpu: linalgd.Client, libraries: bare.Libraries, _: list[int]) -> None:
    print("| dtype | order | vectors | linalgd, ms | cuSOLVER, ms | speed-up |\n|---|--:|--:|--:|--:|--:|")
    for dtype, n, vectors in LARGE:
        ours, theirs = compare_speed(gpu, libraries, dtype, n, vectors)
        print(f"| {dtype} | {n} | {vectors} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f} |", flush=True)
        cp.get_default_memory_pool().free_all_blocks()


def orders(gpu: linalgd.Client, libraries: bare.Libraries, chosen: list[int]) -> None:
    print("Speed-ups without vectors, and with all\n\n| order |", " | ".join(DTYPES), "|\n|--:|--:|--:|--:|--:|")
    for n in chosen or (16, 64, 128, 256, 512, 1024, 2048, 4096):
        times = [[compare_speed(gpu, libraries, dtype, n, vectors) for vectors in (0, n)] for dtype in DTYPES]
        cells = [", ".join(f"{theirs / ours:.2f}" for ours, theirs in pair) for pair in times]
        print(f"| {n} |", " | ".join(cells), "|", flush=True)


def accuracy(gpu: linalgd.Client, libraries: bare.Libraries, chosen: list[int]) -> None:
    """The default orders lie on both sides of a multiple of each of the two-stage solver's block sizes."""
    ratios: dict[str, dict[str, Any]] = {}
    speed_ups: dict[str, float] = {}
    for dtype in DTYPES:
        compare_speed(gpu, libraries, dtype, 3072, 3072)  # The first calls compile and load kernels.
        for n in chosen or (4095, 4096, 4097, 4129):
            for name, entries in hard_matrices(n, dtype):
                a = hermitian(entries, dtype)
                step, outputs = solve(gpu, gpu.put(a.get()), n)
                ours = errors(a, *(cp.asarray(x.get()) for x in outputs))
                took, expected = libraries.syevd(a, n)
                theirs = errors(a, *expected)
                speed_ups[name] = min(speed_ups.get(name, math.inf), took / step["compute_ms"])
                if "fallbacks" in step:
                    raise SystemExit(f"{name}, {dtype}, order {n}: {step['fallbacks']}")
                row = ratios.setdefault(name, {})
                row[dtype] = np.maximum(row.get(dtype, 0), np.divide(ours, theirs))
    print("The largest residual and loss of orthogonality, over cuSOLVER's\n\n| matrix |", " | ".join(DTYPES), end="")
    print(" | least speed-up |\n|---|--:|--:|--:|--:|--:|")
    for name, row in ratios.items():
        cells = [f"{residual:.1f}, {loss:.1f}" for residual, loss in row.values()]
        print(f"| {name} |", " | ".join(cells), f"| {speed_ups[name]:.1f} |")
    if not all((pair <= MAX_ERROR_RATIO).all() for row in ratios.values() for pair in row.values()):
        raise SystemExit(f"an error is over {MAX_ERROR_RATIO} times cuSOLVER's")


def matrices_of_ones(n: int) -> Iterator[tuple[str, Any]]:
    """On these the rounding errors of equal terms add up, or vanish, so a ratio of errors would say little."""
    block = cp.arange(n) * 3 // n
    yield "ones", cp.ones((n, n))
    yield "ones plus I", 1 + cp.eye(n)
    yield "three blocks of ones", (block[:, None] == block) * 1.0


def ones(gpu: linalgd.Client, libraries: bare.Libraries, chosen: list[int]) -> None:
    print("| matrix | dtype | order | linalgd's errors, eps | cuSOLVER's | gave way |\n|---|---|--:|--:|--:|---|")
    for dtype, n in itertools.product(DTYPES, chosen or (4096, 4097)):
        for name, entries in matrices_of_ones(n):
            a = hermitian(entries, dtype)
            step, outputs = solve(gpu, gpu.put(a.get()), n)
            both = [cp.asarray(x.get()) for x in outputs], libraries.syevd(a, n)[1]
            cells = ["{:.0f}, {:.0f}".format(*errors(a, *pairs)) for pairs in both]
            methods = ", ".join(f["method"] for f in step.get("fallbacks", ()))
            print(f"| {name} | {dtype} | {n} |", " | ".join(cells), f"| {methods} |")


PARTS = {"large": large, "orders": orders, "accuracy": accuracy, "ones": ones}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--orders", type=int, nargs="+", default=[], help="for every part but large")
    options = parser.parse_args()

    with service.running(options.server) as url, linalgd.connect(url, progress=False) as gpu:
        libraries = bare.Libraries()
        print(gpu.devices()[0]["model"], libraries.versions())
        for name in options.only:
            print()
            PARTS[name](gpu, libraries, options.orders)


if __name__ == "__main__":
    main()
