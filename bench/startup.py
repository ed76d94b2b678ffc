"""Times a server's start on a GPU, with an empty and a full kernel cache, and its first large call against later ones."""

import argparse
import os
import pathlib
import statistics
import tempfile
import time

import numpy as np
from numpy.typing import NDArray

import linalgd
import service

LATER_CALLS = 7
# NumPy's threads spin for a moment after a large check, and would slow the next call.
SETTLE_SECONDS = 0.3


def checked_matmul_ms(gpu: linalgd.Client, a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    """Times a @ b, and checks the result by multiplying both sides with a random vector."""
    start = time.perf_counter()
    product = np.asarray(gpu.matmul(a, b))
    elapsed = time.perf_counter() - start
    x = np.random.default_rng().standard_normal(len(a))
    want = a @ (b @ x)
    if not np.linalg.norm(product @ x - want) <= 1e-12 * np.linalg.norm(want):
        raise SystemExit(f"a product of order {len(a)} is wrong")
    return elapsed * 1e3


def small_call_times(gpu: linalgd.Client, seconds: float) -> str:
    a = np.random.default_rng(0).standard_normal((16, 16))
    times = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.append(checked_matmul_ms(gpu, a, a))
    median, tail, worst = np.percentile(times, [50, 99, 100])
    return f"{median:.2f} ms at the median, {tail:.2f} at the 99th percentile, {worst:.0f} at worst"


def measure(options: argparse.Namespace, cache_state: str) -> None:
    random = np.random.default_rng(1)
    a, b = random.standard_normal((2, options.order, options.order))

    def report(what: str, figure: str) -> None:
        print(f"| {cache_state} | {what} | {figure} |", flush=True)

    start = time.perf_counter()
    with service.running(options.bin / "linalgd", device=options.device) as url, linalgd.connect(url) as gpu:
        ready = time.perf_counter()
        report("ready after", f"{ready - start:.2f} s")
        # The worker is still compiling kernels and pinning memory.
        report("16×16 `matmul` in the first 5 s", small_call_times(gpu, min(5, options.wait)))
        time.sleep(max(0, ready + options.wait - time.perf_counter()))
        first = checked_matmul_ms(gpu, a, b)
        times = []
        for _ in range(LATER_CALLS):
            time.sleep(SETTLE_SECONDS)
            times.append(checked_matmul_ms(gpu, a, b))
        later = statistics.median(times)
        report(
            f"first `matmul` at {options.order}, after {options.wait:g} s",
            f"{first:.0f} ms, {first / later:.2f} times the later {later:.0f} ms",
        )
        time.sleep(SETTLE_SECONDS)
        report("16×16 `matmul` later", small_call_times(gpu, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, default=service.BIN, help="the folder of linalgd and linalgd-cuda")
    parser.add_argument("--device", default="gpu0")
    parser.add_argument("--order", type=int, default=8192)
    parser.add_argument("--wait", type=float, default=60, help="seconds between the start and the first large call")
    options = parser.parse_args()

    print("| kernel cache | what | measured |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as cache:
        # The worker keeps its compiled kernels under this folder.
        os.environ["XDG_CACHE_HOME"] = cache
        measure(options, "empty")
        measure(options, "full")


if __name__ == "__main__":
    main()
