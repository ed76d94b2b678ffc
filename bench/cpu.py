"""Compares the CPU back end's compute_ms with SciPy's time for the same call, in one run. It needs no GPU."""

import argparse
import dataclasses
import pathlib
import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy
import scipy.linalg

import service
from problems import checked, draw

OPS = ("gemm", "potrf", "getrf")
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


def compare(linalgd: service.Service, op: str, n: int, repeats: int) -> Comparison:
    """Times a server's CPU device and SciPy in turns, after one warm-up, and checks every result."""
    operands, ours, theirs, worst = draw(np, op, n), [], [], 0.0
    for _ in range(1 + repeats):
        time.sleep(REST_SECONDS)
        outputs, job = linalgd.run(op, operands)
        time.sleep(REST_SECONDS)
        scipy_ms, scipy_outputs = with_scipy(op, operands)
        ours.append(job["timing"]["compute_ms"])
        theirs.append(scipy_ms)
        worst = max(worst, checked(np, "linalgd's", op, operands, outputs))
        checked(np, "SciPy's", op, operands, scipy_outputs)
    return Comparison(op, n, ours[1:], theirs[1:], worst)


def report(program: pathlib.Path, n: int = 2048, repeats: int = 9) -> Iterator[str]:
    """Starts a server, and yields the lines of a Markdown table as they are measured."""
    with service.running(program, device="cpu") as url:
        linalgd = service.Service(url)
        device = linalgd.device()
        yield f"{device['model']}; linalgd has {device['libraries']}, against SciPy {scipy.__version__}"
        yield f"float64, C order, the best of {repeats} after a warm-up\n"
        yield "| op | n | compute_ms | SciPy ms | ratio | ratio of medians | residual |"
        yield "|---|--:|--:|--:|--:|--:|--:|"
        for op in OPS:
            c = compare(linalgd, op, n, repeats)
            yield (
                f"| {op} | {n} | {min(c.compute_ms):.1f} | {min(c.scipy_ms):.1f} "
                f"| {c.best_ratio:.2f} | {c.median_ratio:.2f} | {c.residual:.2g} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--size", type=int, default=2048)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    for line in report(options.server, options.size, options.repeats):
        print(line, flush=True)


if __name__ == "__main__":
    main()
