"""Compares the Python client, over loopback, with CuPy and PyTorch in this process: NumPy in, and new NumPy out."""

import argparse
import os
import pathlib
import re
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from typing import Any

import cupy as cp
import numpy as np
import torch

import bare
import chart
import linalgd
import peers
import service
from problems import checked, draw

WARM_UPS = 3
# For each function: the operation whose residual checks it, and its target speed-up over the faster of CuPy and PyTorch.
FUNCTIONS = {"cholesky": ("potrf", 3), "matmul": ("gemm", 2), "lu_factor": ("getrf", 2), "solve": ("gesv", 1.2)}
PINNED = "PyTorch, pinned"


def timed(work: Callable[..., Any], *args: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work(*args)
    return (time.perf_counter() - start) * 1e3, result


def compare(gpu: linalgd.Client, function: str, n: int, repeats: int) -> dict[str, float]:
    """Times one function in each library, prints a row of the table, and returns each library's median."""
    op, target = FUNCTIONS[function]
    resident = draw(cp, op, n)
    arrays = [array.get() for array in resident.values()]
    implementations: dict[str, peers.Implementation] = {
        "linalgd": lambda *arrays: peers.listed(getattr(gpu, function)(*arrays)),
        "CuPy": peers.with_cupy(function),
        "PyTorch": peers.with_torch(function),
        PINNED: peers.with_pinned_torch(function),
    }
    times: dict[str, list[float]] = {library: [] for library in implementations}
    # They take turns, so that all meet the same clocks and the same state of the machine's memory.
    for _ in range(WARM_UPS + repeats):
        for library, implementation in implementations.items():
            took, outputs = timed(implementation, *arrays)
            times[library].append(took)
            checked(cp, f"{library}'s", op, resident, outputs)
            del outputs
    medians = {library: statistics.median(took[WARM_UPS:]) for library, took in times.items()}
    ratio = min(medians["CuPy"], medians["PyTorch"]) / medians["linalgd"]
    cells = " | ".join(f"{median:.1f}" for median in medians.values())
    print(f"| `{function}` | {n} | {cells} | **{ratio:.2f}** | {target} | {times['linalgd'][0]:.0f} |", flush=True)
    return medians


def stored_solve(gpu: linalgd.Client, n: int) -> str:
    a = draw(cp, "potrf", n)["a"]
    libraries, ours, theirs = bare.Libraries(), [], []
    on_card = cp.asfortranarray(cp.linalg.cholesky(a))
    with gpu.put(a.get()) as stored:
        factor = gpu.cho_factor(stored)
    for seed in range(WARM_UPS + 50):
        b = np.random.default_rng(seed).standard_normal(n)
        system = {"a": a, "b": cp.asarray(b)}
        took, x = timed(lambda b: gpu.cho_solve(factor, b).get(), b)
        bare_took, bare_x = libraries.potrs(on_card, system["b"])
        ours.append(took)
        theirs.append(bare_took)
        checked(cp, "linalgd's", "gesv", system, [x])
        checked(cp, "the bare", "gesv", system, bare_x)
    took, peer = statistics.median(ours[WARM_UPS:]), statistics.median(theirs[WARM_UPS:])
    return f"{took:.2f} ms, {took / peer:.2f} times the bare call's {peer:.2f} ms"


def small_latency(gpu: linalgd.Client) -> str:
    a, times = draw(cp, "potrf", 64)["a"].get(), []
    want = np.linalg.cholesky(a)
    for _ in range(2100):
        took, factor = timed(gpu.cholesky, a)
        times.append(took)
        if not abs(factor - want).max() <= 1e-13:
            raise SystemExit("linalgd's small cholesky is wrong")
    return f"{statistics.median(times[100:]):.2f} ms at the median, {np.percentile(times[100:], 99):.2f} ms at the 99th percentile"


def output_of(*command: object) -> str:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True, env=environment
    ).stdout.strip()


def footprints(url: str, n: int) -> str:
    script = pathlib.Path(__file__).with_name("footprint.py")
    ratios = {
        function: float(output_of(sys.executable, script, url, function, n)) for function in ("cholesky", "matmul")
    }
    return ", ".join(f"{ratio:.2f} times in `{function}`" for function, ratio in ratios.items())


def go_heap(url: str) -> str:
    """The peak size of the server's Go heap: all that it has ever taken from the system."""
    with urllib.request.urlopen(f"{url}/metrics") as reply:
        (size,) = re.findall(r"^go_memstats_heap_sys_bytes (\S+)", reply.read().decode(), re.MULTILINE)
    return f"{float(size) / 2**20:.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, default=service.BIN, help="the folder of linalgd and linalgd-load")
    parser.add_argument("--sizes", type=int, nargs="+", default=[4096, 8192])
    parser.add_argument("--largest", type=int, default=16384, help="the order for the stored factor and for memory")
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--chart", type=pathlib.Path, help="where to draw the times, as SVG or PNG")
    options = parser.parse_args()

    with service.running(options.bin / "linalgd") as url, linalgd.connect(url) as gpu:
        device = gpu.devices()[0]
        versions = f"NumPy {np.__version__}, CuPy {cp.__version__}, PyTorch {torch.__version__}"
        print(f"{device['model']}, {os.cpu_count()} cores; {versions}; linalgd has {device['libraries']}")
        print(f"float64, C order, ms, medians of {options.repeats} after {WARM_UPS} warm-ups\n")
        print(f"| function | n | linalgd | CuPy | PyTorch | {PINNED} | times as fast | target | first call |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
        times = {
            n: {function: compare(gpu, function, n, options.repeats) for function in FUNCTIONS} for n in options.sizes
        }
        if options.chart:
            chart.draw(times, f"NumPy array in, new NumPy array out: float64 on an {device['model']}", options.chart)

        n = options.largest
        print("\n| work | measured | target |\n|---|---|---|")
        rows: list[tuple[str, Callable[[], str], str]] = [
            (f"`cho_solve` with a stored factor, n = {n}", lambda: stored_solve(gpu, n), "2.5 times"),
            ("64×64 `cholesky` from Python", lambda: small_latency(gpu), "1 ms"),
            ("64×64 potrf over 64 connections", lambda: output_of(options.bin / "linalgd-load", "-url", url), "5,000"),
            (f"the client's peak memory over input plus output, n = {n}", lambda: footprints(url, n), "1.2 times"),
            ("the server's Go heap at its largest, through all of this", lambda: go_heap(url), "100 MiB"),
        ]
        for work, measure, target in rows:
            print(f"| {work} | {measure()} | {target} |", flush=True)


if __name__ == "__main__":
    main()
