"""Compares linalgd's compute_ms with the bare library call, and its copies with the pinned rate, in one run."""

import argparse
import pathlib
import statistics
from typing import Any

import cupy as cp
import numpy as np

import bare
import service

WARM_UPS = 2
PASS_MARK = 30


def draw(op: str, n: int) -> dict[str, Any]:
    random = cp.random.default_rng(n)
    a = random.standard_normal((n, n))
    if op == "gemm":
        return {"a": a, "b": random.standard_normal((n, n))}
    if op == "potrf":
        gram = a @ a.T / n
        a = (gram + gram.T) / 2 + cp.eye(n)
    return {"a": cp.ascontiguousarray(a)}


def residual(op: str, operands: dict[str, Any], outputs: list[Any]) -> float:
    """LAPACK's scaled residual: the 1-norm of the error, over n, eps and the 1-norm of what was to be matched."""
    a, result = operands["a"], cp.asarray(outputs[0])
    n = len(a)
    if op == "gemm":
        want, got = a @ operands["b"], result
    elif op == "potrf":
        want, got = a, result @ result.T
    else:
        order = np.arange(n)
        for row, other in enumerate(cp.asnumpy(outputs[1])):
            order[[row, other]] = order[[other, row]]
        want, got = a[cp.asarray(order)], (cp.tril(result, -1) + cp.eye(n)) @ cp.triu(result)
    return float(abs(got - want).sum(0).max() / (abs(want).sum(0).max() * n * np.finfo(float).eps))


def checked(who: str, op: str, operands: dict[str, Any], outputs: list[Any]) -> float:
    value = residual(op, operands, outputs)
    if not value <= PASS_MARK:
        raise SystemExit(f"{who} {op} is wrong: its scaled residual is {value}")
    return value


def measure(linalgd: service.Service, libraries: bare.Libraries, op: str, n: int, repeats: int) -> str:
    resident = draw(op, n)
    on_host = {name: array.get() for name, array in resident.items()}
    ours, theirs, worst = [], [], 0.0
    # The two take turns, so that both meet the same clocks and temperature.
    for _ in range(WARM_UPS + repeats):
        outputs, timing = linalgd.run(op, on_host)
        took, bare_outputs = getattr(libraries, op)(*resident.values())
        ours.append(timing)
        theirs.append(took)
        worst = max(worst, checked("linalgd's", op, resident, outputs))
        checked("the bare", op, resident, bare_outputs)

    def median(phase: str) -> float:
        return statistics.median(timing[phase] for timing in ours[WARM_UPS:])

    compute, peer = median("compute_ms"), statistics.median(theirs[WARM_UPS:])
    up = sum(array.nbytes for array in on_host.values()) / median("to_device_ms") / 1e6
    down = outputs[0].nbytes / median("to_host_ms") / 1e6
    pinned_up, pinned_down = bare.pinned_rates(outputs[0].nbytes)
    return (
        f"| {op} | {n} | {compute:.2f} | {peer:.2f} | {compute / peer:.2f} "
        f"| {up:.1f} ({up / pinned_up:.0%}) | {down:.1f} ({down / pinned_down:.0%}) | {worst:.2g} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", default=str(pathlib.Path(__file__).parent.parent / "bin" / "linalgd"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[8192, 16384])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    with service.running(options.server) as linalgd:
        libraries, device = bare.Libraries(), linalgd.device()
        print(f"{device['model']}; linalgd has {device['libraries']}, the bare calls {libraries.versions()}")
        print(f"float64, C order, medians of {options.repeats} after {WARM_UPS} warm-ups\n")
        print("| op | n | compute_ms | bare ms | ratio | GB/s in (of pinned) | GB/s out (of pinned) | residual |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        for n in options.sizes:
            for op in ("gemm", "potrf", "getrf"):
                print(measure(linalgd, libraries, op, n, options.repeats), flush=True)


if __name__ == "__main__":
    main()
