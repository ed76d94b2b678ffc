"""Compares the Go client with the Python client, over loopback and on one server: arrays in, and new arrays out."""

import argparse
import os
import pathlib
import statistics
import subprocess
import time
from collections.abc import Callable
from typing import Any

# After a check, a BLAS's threads would spin for a while, and slow the other client's next call by a tenth.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import linalgd
import service

WARM_UPS = 2
# For the relative error of a product with a random vector, as in bench/goclient.
TOLERANCE = 1e-8
# The functions of a group follow each other within one turn.
GROUPS = [["cholesky"], ["matmul"], ["lu_factor"], ["solve"], ["put", "get"]]


class Python:
    """Makes the calls that bench/goclient makes, on matrices of the same kind, and checks them in the same way."""

    def __init__(self, gpu: linalgd.Client, n: int) -> None:
        random = np.random.default_rng(n)
        self.gpu = gpu
        self.a, self.b, self.v = (random.uniform(-0.5, 0.5, shape) for shape in ((n, n), (n, n), (n,)))
        self.definite = self.a.copy()
        np.fill_diagonal(self.definite, n)
        lower = np.tril(self.definite, -1)
        self.definite_times_v = lower @ self.v + self.v @ lower + n * self.v
        self.stored: Any = None

    def measure(self, function: str) -> float:
        calls: dict[str, Callable[[], Any]] = {
            "cholesky": lambda: self.gpu.cholesky(self.definite),
            "matmul": lambda: self.gpu.matmul(self.a, self.b),
            "lu_factor": lambda: self.gpu.lu_factor(self.a),
            "solve": lambda: self.gpu.solve(self.a, self.v),
            "put": lambda: self.gpu.put(self.a),
            "get": lambda: self.stored.get(),
        }
        start = time.perf_counter()
        result = calls[function]()
        took = (time.perf_counter() - start) * 1e3
        if function == "put":
            self.stored = result
            return took
        got, want = self.probe(function, result)
        if not (error := np.linalg.norm(got - want) / np.linalg.norm(want)) <= TOLERANCE:
            raise SystemExit(f"the Python client's {function} is wrong: its relative error is {error}")
        if function == "get":
            self.stored.free()
        return took

    def probe(self, function: str, result: Any) -> tuple[Any, Any]:
        """Two vectors that must agree."""
        a, v = self.a, self.v
        if function == "cholesky":
            return result @ (v @ result), self.definite_times_v
        if function == "matmul":
            return result @ v, a @ (self.b @ v)
        if function == "solve":
            return a @ result, v
        if function == "get":
            return result @ v, a @ v
        (lu, pivots), want = result, a @ v
        for row, other in enumerate(pivots.tolist()):
            want[row], want[other] = want[other], want[row]
        half = np.array([row[i:] @ v[i:] for i, row in enumerate(lu)])
        return half + [row[:i] @ half[:i] for i, row in enumerate(lu)], want


def ask(go: "subprocess.Popen[str]", function: str) -> float:
    assert go.stdin is not None and go.stdout is not None
    print(function, file=go.stdin, flush=True)
    if not (line := go.stdout.readline()):
        raise SystemExit("the Go program has stopped")
    return float(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=pathlib.Path, default=service.BIN, help="has linalgd and linalgd-goclient")
    parser.add_argument("--device", default="gpu0")
    parser.add_argument("--size", type=int, default=8192)
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--only", choices=[group[0] for group in GROUPS], help="one function; put includes get")
    options = parser.parse_args()

    with service.running(options.bin / "linalgd", device=options.device) as url, linalgd.connect(url) as gpu:
        command = [str(options.bin / "linalgd-goclient"), "-url", url, "-n", str(options.size)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as go:
            clients = {"Go": lambda function: ask(go, function), "Python": Python(gpu, options.size).measure}
            print(f"{gpu.devices()[0]['model']}, {os.cpu_count()} cores; NumPy {np.__version__}")
            print(f"float64, n = {options.size}, ms, medians of {options.repeats} after {WARM_UPS} warm-ups\n")
            print("| function | Go | Python | times as fast | Go's range | Python's range |\n|---|--:|--:|--:|--:|--:|")
            for group in (each for each in GROUPS if options.only in (None, each[0])):
                times: dict[str, dict[str, list[float]]] = {each: {name: [] for name in clients} for each in group}
                # They take turns, so that both meet the same clocks and the same state of the machine's memory.
                for _ in range(WARM_UPS + options.repeats):
                    for name, measure in clients.items():
                        for function in group:
                            # The last call's deletions and garbage collection end meanwhile.
                            time.sleep(0.1)
                            times[function][name].append(measure(function))
                for function in group:
                    kept = [took[WARM_UPS:] for took in times[function].values()]
                    ours, theirs = map(statistics.median, kept)
                    ranges = " | ".join(f"{min(took):.0f} to {max(took):.0f}" for took in kept)
                    print(
                        f"| `{function}` | {ours:.1f} | {theirs:.1f} | **{theirs / ours:.2f}** | {ranges} |", flush=True
                    )


if __name__ == "__main__":
    main()
