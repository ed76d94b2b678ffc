"""Times Cholesky and LU of a matrix that is larger than --device-memory, against cuSOLVER on a card that holds it.

At the default order it needs 70 GiB of host memory, and 75 GiB on the card.
"""

import argparse
import concurrent.futures
import http.client
import json
import pathlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy as cp
import numpy as np

import bare
import service
from problems import PASS_MARK

CONNECTIONS, ROWS_PER_PART, REPEATS = 8, 256, 3


class Server:
    """Moves a matrix between the card and the server in parts, so that this process never holds it in host memory."""

    def __init__(self, url: str) -> None:
        self._address = url.removeprefix("http://")

    def request(self, method: str, target: str, body: Any = None, **headers: str) -> bytes:
        connection = http.client.HTTPConnection(self._address)
        connection.request(method, target, body, {name.replace("_", "-"): value for name, value in headers.items()})
        reply = connection.getresponse()
        if reply.status >= 300:
            raise SystemExit(reply.read().decode())
        return reply.read()

    @staticmethod
    def _in_parts(a: Any, move: Callable[[Any, str], object]) -> None:
        def part(first: int) -> None:
            rows, start = a[first : first + ROWS_PER_PART], first * a.strides[0]
            move(rows, f"{start}-{start + rows.nbytes - 1}")

        with concurrent.futures.ThreadPoolExecutor(CONNECTIONS) as threads:
            list(threads.map(part, range(0, len(a), ROWS_PER_PART)))

    def put(self, a: Any) -> str:
        described = json.dumps({"dtype": a.dtype.name, "shape": a.shape})
        matrix = str(json.loads(self.request("POST", "/v1/uploads", described))["id"])
        self._in_parts(
            a,
            lambda rows, span: self.request(
                "PUT",
                f"/v1/matrices/{matrix}/data",
                rows.get().data.cast("B"),
                Content_Range=f"bytes {span}/{a.nbytes}",
            ),
        )
        return matrix

    def get(self, matrix: str, into: Any) -> None:
        def fetch(rows: Any, span: str) -> None:
            data = self.request("GET", f"/v1/matrices/{matrix}/data?format=raw", Range=f"bytes={span}")
            rows.set(np.frombuffer(data, rows.dtype).reshape(rows.shape))

        self._in_parts(into, fetch)


def symmetric_gaussian(n: int, dtype: str) -> Any:
    """It is indefinite, so LU swaps nearly every row. With shift_for(n) on its diagonal, it is positive definite."""
    a = cp.empty((n, n), dtype)
    random = cp.random.default_rng(n)
    for first in range(0, n, 4096):
        rows = random.standard_normal((min(4096, n - first), n - first), dtype)
        rows[:, : len(rows)] = cp.triu(rows[:, : len(rows)]) + cp.triu(rows[:, : len(rows)], 1).T
        a[first : first + 4096, first:], a[first:, first : first + 4096] = rows, rows.T
    return a


def shift_for(n: int) -> float:
    return float(3 * n**0.5)


def triangle_times(matrix: Any, x: Any, keep: Callable[[Any, int], Any]) -> Any:
    return cp.concatenate([keep(matrix[first : first + 2048], first) @ x for first in range(0, len(x), 2048)])


def residual(op: str, factor: Any, pivots: Any, x: Any, ax: Any) -> float:
    """‖(the factors)·x − a·x‖/(n·eps·‖a·x‖). All of a Cholesky factor is read, so its zeros count too."""
    if op == "potrf":
        want = ax + shift_for(len(x)) * x
        got = triangle_times(factor, x @ factor, cp.tril)
    else:
        order = np.arange(len(x))
        for row, other in enumerate(pivots.get()):
            order[row], order[other] = order[other], order[row]
        want, ux = ax[cp.asarray(order)], triangle_times(factor, x, cp.triu)
        got = triangle_times(factor, ux, lambda rows, first: cp.tril(rows, first - 1)) + ux
    value = float(cp.linalg.norm(got - want) / cp.linalg.norm(want) / len(x) / np.finfo(x.dtype).eps)
    if not value <= PASS_MARK:
        raise SystemExit(f"the streamed {op} is wrong: its scaled residual is {value}")
    return value


def run(server: Server, target: str, label: str) -> tuple[float, dict[str, Any]]:
    start = time.perf_counter()
    job = json.loads(server.request("POST", target))
    wall, step = 1e3 * (time.perf_counter() - start), job["steps"][0]
    print(f"  {label}: {wall:.0f} ms; {job['timing']}; {step['method']}; tiles {step['tiles']}", flush=True)
    return wall, job["outputs"]


def free(server: Server, outputs: dict[str, Any]) -> None:
    for output in outputs.values():
        server.request("DELETE", f"/v1/matrices/{output['id']}")


def measure(server: Server, op: str, matrix: str, n: int, dtype: str) -> str:
    target = f"/v1/{op}?store=true&a={matrix}" + (f"&shift={shift_for(n)}" if op == "potrf" else "")
    first, outputs = run(server, target, "first")
    # Pinning goes on in the background, and is over once a job is no faster than the one before.
    walls = [first]
    while len(walls) <= REPEATS or walls[-REPEATS] > 1.1 * walls[-1]:
        free(server, outputs)
        wall, outputs = run(server, target, "again")
        walls.append(wall)

    a, x = symmetric_gaussian(n, dtype), cp.random.default_rng(0).standard_normal(n, dtype)
    ax, pivots = a @ x, cp.empty(n, np.int32)
    if op == "potrf":
        a[cp.arange(n), cp.arange(n)] += shift_for(n)
    libraries = bare.Libraries()
    peer = min(libraries.factor_in_place(op, a.copy())[0] for _ in range(2))
    server.get(outputs["factor" if op == "potrf" else "lu"]["id"], a)
    if op == "getrf":
        server.get(outputs["piv"]["id"], pivots)
    free(server, outputs)
    wall, error = statistics.median(walls[-REPEATS:]), residual(op, a, pivots, x, ax)
    return f"| {op} | {wall:.0f} | {peer:.0f} | {wall / peer:.2f} | {first:.0f} | {error:.2g} |"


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
        matrix = server.put(symmetric_gaussian(n, dtype))
        rows = [measure(server, op, matrix, n, dtype) for op in ("potrf", "getrf")]
    print("\npinned copies: {:.1f} GB/s in, {:.1f} GB/s out".format(*bare.pinned_rates(1 << 29)))
    print(f"{dtype}, order {n}, --device-memory {options.device_memory}, medians of {REPEATS}\n")
    print("| op | job ms | cuSOLVER ms | ratio | first job ms | residual |\n|---|--:|--:|--:|--:|--:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
