"""Times Cholesky and LU of a matrix that is larger than --device-memory, against cuSOLVER on a card that holds it.

At the default order it needs 70 GiB of host memory, and 75 GiB on the card.
"""

import argparse
import concurrent.futures
import http.client
import io
import json
import pathlib
import statistics
import sys
import time
from typing import Any

import cupy as cp
import numpy as np

import bare
import service
from problems import PASS_MARK

CONNECTIONS, ROWS_PER_PART, REPEATS = 8, 256, 3


class Server:
    """Sends a matrix from the card in parts, so that this process never holds it in host memory."""

    def __init__(self, url: str) -> None:
        self._address = url.removeprefix("http://")

    def request(self, method: str, target: str, body: Any = None, **headers: str) -> bytes:
        connection = http.client.HTTPConnection(self._address)
        connection.request(method, target, body, {name.replace("_", "-"): value for name, value in headers.items()})
        reply = connection.getresponse()
        if reply.status >= 300:
            raise SystemExit(reply.read().decode())
        return reply.read()

    def put(self, a: Any) -> str:
        described = json.dumps({"dtype": a.dtype.name, "shape": a.shape})
        matrix = str(json.loads(self.request("POST", "/v1/uploads", described))["id"])

        def send(first: int) -> None:
            rows, start = a[first : first + ROWS_PER_PART].get(), first * a.strides[0]
            span = f"bytes {start}-{start + rows.nbytes - 1}/{a.nbytes}"
            self.request("PUT", f"/v1/matrices/{matrix}/data", rows.data.cast("B"), Content_Range=span)

        with concurrent.futures.ThreadPoolExecutor(CONNECTIONS) as threads:
            list(threads.map(send, range(0, len(a), ROWS_PER_PART)))
        return matrix


def symmetric_gaussian(n: int, dtype: str) -> Any:
    """It is indefinite, so LU swaps nearly every row. With 3√n added to its diagonal, it is positive definite."""
    a = cp.empty((n, n), dtype)
    random = cp.random.default_rng(n)
    for first in range(0, n, 4096):
        rows = random.standard_normal((min(4096, n - first), n - first), dtype)
        rows[:, : len(rows)] = cp.triu(rows[:, : len(rows)]) + cp.triu(rows[:, : len(rows)], 1).T
        a[first : first + 4096, first:], a[first:, first : first + 4096] = rows, rows.T
    return a


def run(server: Server, target: str, label: str) -> tuple[float, dict[str, Any]]:
    start = time.perf_counter()
    job = json.loads(server.request("POST", target))
    wall, step = 1e3 * (time.perf_counter() - start), job["steps"][0]
    print(f"  {label}: {wall:.0f} ms; {job['timing']}; {step['method']}; tiles {step['tiles']}", file=sys.stderr)
    return wall, job["outputs"]


def free(server: Server, outputs: dict[str, Any]) -> None:
    for output in outputs.values():
        server.request("DELETE", f"/v1/matrices/{output['id']}")


def solve(server: Server, op: str, factors: dict[str, Any], a: Any, shift: float) -> tuple[float, float]:
    """The time of a solve with the stored factors, and its ‖b − a·x‖/(√n·eps·‖a‖·‖x‖), which shows them right."""
    b, body = cp.random.default_rng(0).standard_normal(len(a), a.dtype), io.BytesIO()
    np.save(body, b.get())
    operands, start = "&".join(f"{name}={each['id']}" for name, each in factors.items()), time.perf_counter()
    reply = server.request("POST", f"/v1/{op}?{operands}", body.getvalue())
    wall, x = 1e3 * (time.perf_counter() - start), cp.asarray(np.load(io.BytesIO(reply)))
    # The 2-norm of a is 2√n.
    scale = len(a) ** 0.5 * np.finfo(a.dtype).eps * (2 * len(a) ** 0.5 + shift) * cp.linalg.norm(x)
    residual = float(cp.linalg.norm(a @ x + shift * x - b) / scale)
    if not residual <= PASS_MARK:
        raise SystemExit(f"the factors are wrong: {op} with them has a scaled residual of {residual}")
    return wall, residual


def bare_time(op: str, a: Any, shift: float) -> float:
    copy = a.copy()
    copy[cp.arange(len(a)), cp.arange(len(a))] += shift
    return bare.Libraries().factor_in_place(op, copy)[0]


def measure(server: Server, op: str, matrix: str, a: Any) -> str:
    shift = 3 * len(a) ** 0.5 if op == "potrf" else 0
    target = f"/v1/{op}?store=true&a={matrix}&shift={shift}"
    first, factors = run(server, target, "first")
    # Pinning goes on in the background, and is over once a job is no faster than the ones before.
    walls = [first]
    while len(walls) < REPEATS or walls[-REPEATS] > 1.1 * walls[-1]:
        free(server, factors)
        wall, factors = run(server, target, "again")
        walls.append(wall)
    solving, residual = solve(server, op[:-1] + "s", factors, a, shift)
    free(server, factors)
    # The smaller call loads the library's kernels.
    wall, peer = statistics.median(walls[-REPEATS:]), [bare_time(op, x, shift) for x in (a[:16384, :16384], a)][1]
    return f"| {op} | {wall:.0f} | {peer:.0f} | {wall / peer:.2f} | {first:.0f} | {solving:.0f} | {residual:.2g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--order", type=int, default=65536)
    parser.add_argument("--dtype", choices=("float32", "float64"), default="float64")
    parser.add_argument("--device-memory", default="8GiB")
    options = parser.parse_args()
    n, dtype = options.order, options.dtype
    # Stored matrices may take three quarters of host memory. What is never touched costs nothing.
    host_memory = f"{3 * n * n * np.dtype(dtype).itemsize >> 20}MiB"
    with service.running(options.server, "--device-memory", options.device_memory, "--host-memory", host_memory) as url:
        server = Server(url)
        a = symmetric_gaussian(n, dtype)
        matrix = server.put(a)
        print("pinned copies: {:.1f} GB/s in, {:.1f} GB/s out".format(*bare.pinned_rates(1 << 29)))
        print(f"{dtype}, order {n}, --device-memory {options.device_memory}, medians of {REPEATS}\n")
        print("| op | job ms | cuSOLVER ms | ratio | first job ms | a solve, ms | its residual |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for op in ("potrf", "getrf"):
            print(measure(server, op, matrix, a), flush=True)


if __name__ == "__main__":
    main()
