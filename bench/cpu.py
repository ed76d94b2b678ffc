"""Compares the CPU back end's compute_ms with SciPy's time for the same call, in one run. It needs no GPU."""

import argparse
import contextlib
import dataclasses
import io
import json
import pathlib
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy
import scipy.linalg

SERVER = pathlib.Path(__file__).parent.parent / "bin" / "linalgd"
OPS = ("gemm", "potrf", "getrf")
PASS_MARK = 30
# OpenBLAS's threads spin for a while after a call, and would take cores from the other side's turn.
REST_SECONDS = 0.2


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The times of one operation, in milliseconds, and the worst scaled residual of linalgd's results."""

    op: str
    n: int
    compute_ms: list[float]
    scipy_ms: list[float]
    residual: float

    @property
    def best_ratio(self) -> float:
        return min(self.compute_ms) / min(self.scipy_ms)

    @property
    def median_ratio(self) -> float:
        return statistics.median(self.compute_ms) / statistics.median(self.scipy_ms)


@contextlib.contextmanager
def serving(program: pathlib.Path) -> Iterator[str]:
    """Runs linalgd on the CPU, with its default settings, and yields its URL."""
    command = [str(program), "--listen", "127.0.0.1:0", "--devices", "cpu"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr is not None
        complaints = (line for line in server.stderr if '"level":"INFO"' not in line)
        try:
            for line in server.stderr:
                if '"msg":"listening"' in line:
                    break
                if '"level":"INFO"' not in line:
                    sys.stderr.write(line)
            else:
                raise SystemExit("linalgd did not start")
            threading.Thread(target=sys.stderr.writelines, args=(complaints,), daemon=True).start()
            yield json.loads(line)["url"]
        finally:
            server.terminate()
            server.wait()


def draw(op: str, n: int) -> dict[str, Any]:
    random = np.random.default_rng(n)
    a = random.standard_normal((n, n))
    if op == "gemm":
        return {"a": a, "b": random.standard_normal((n, n))}
    if op == "potrf":
        gram = a @ a.T / n
        a = np.ascontiguousarray((gram + gram.T) / 2 + np.eye(n))
    return {"a": a}


def with_linalgd(url: str, op: str, operands: dict[str, Any]) -> tuple[float, list[Any]]:
    body = io.BytesIO()
    np.savez(body, **operands)
    request = urllib.request.Request(f"{url}/v1/{op}", body.getvalue(), {"Content-Type": "application/x-npz"})
    with urllib.request.urlopen(request) as reply:
        loaded, job = np.load(io.BytesIO(reply.read())), json.loads(reply.headers["Linalgd-Job"])
    outputs = [loaded] if isinstance(loaded, np.ndarray) else [loaded[name] for name in loaded.files]
    return job["timing"]["compute_ms"], outputs


def with_scipy(op: str, operands: dict[str, Any]) -> tuple[float, list[Any]]:
    a, start = operands["a"], time.perf_counter()
    if op == "gemm":
        # The transposes are in Fortran order, so SciPy copies nothing.
        outputs = [scipy.linalg.blas.dgemm(1, operands["b"].T, a.T).T]
    elif op == "potrf":
        outputs = [scipy.linalg.cholesky(a, lower=True)]
    else:
        outputs = list(scipy.linalg.lu_factor(a))
    return (time.perf_counter() - start) * 1e3, outputs


def checked(who: str, op: str, operands: dict[str, Any], outputs: list[Any]) -> float:
    """LAPACK's scaled residual: the 1-norm of the error, over n, eps and the 1-norm of what was to be matched."""
    a, result = operands["a"], outputs[0]
    n = len(a)
    if op == "gemm":
        want, got = a @ operands["b"], result
    elif op == "potrf":
        want, got = a, result @ result.T
    else:
        order = np.arange(n)
        for row, other in enumerate(outputs[1]):
            order[[row, other]] = order[[other, row]]
        want, got = a[order], (np.tril(result, -1) + np.eye(n)) @ np.triu(result)
    residual = float(abs(got - want).sum(0).max() / (abs(want).sum(0).max() * n * np.finfo(float).eps))
    if not residual <= PASS_MARK:
        raise SystemExit(f"{who} {op} is wrong: its scaled residual is {residual}")
    return residual


def compare(url: str, op: str, n: int, repeats: int) -> Comparison:
    """Times a server's CPU device and SciPy in turns, after one warm-up, and checks every result."""
    operands, ours, theirs, worst = draw(op, n), [], [], 0.0
    for _ in range(1 + repeats):
        time.sleep(REST_SECONDS)
        compute_ms, outputs = with_linalgd(url, f"{op}?device=cpu", operands)
        time.sleep(REST_SECONDS)
        scipy_ms, scipy_outputs = with_scipy(op, operands)
        ours.append(compute_ms)
        theirs.append(scipy_ms)
        worst = max(worst, checked("linalgd's", op, operands, outputs))
        checked("SciPy's", op, operands, scipy_outputs)
    return Comparison(op, n, ours[1:], theirs[1:], worst)


def report(program: pathlib.Path = SERVER, n: int = 2048, repeats: int = 9) -> Iterator[str]:
    """Starts a server, and yields the lines of a Markdown table as they are measured."""
    with serving(program) as url:
        with urllib.request.urlopen(f"{url}/v1/devices") as reply:
            device = json.load(reply)["devices"][0]
        yield f"{device['model']}; linalgd has {device['libraries']}, against SciPy {scipy.__version__}"
        yield f"float64, C order, the best of {repeats} after a warm-up\n"
        yield "| op | n | compute_ms | SciPy ms | ratio | ratio of medians | residual |"
        yield "|---|--:|--:|--:|--:|--:|--:|"
        for op in OPS:
            c = compare(url, op, n, repeats)
            yield (
                f"| {op} | {n} | {min(c.compute_ms):.1f} | {min(c.scipy_ms):.1f} "
                f"| {c.best_ratio:.2f} | {c.median_ratio:.2f} | {c.residual:.2g} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=SERVER)
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    for line in report(options.server, options.size, options.repeats):
        print(line, flush=True)


if __name__ == "__main__":
    main()
