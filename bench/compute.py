"""Compares linalgd's compute_ms with the bare library call, and its copies with the pinned rate, in one run."""

import argparse
import pathlib
import statistics

import cupy as cp

import bare
import service
from problems import checked, draw

WARM_UPS = 2


def measure(linalgd: service.Service, libraries: bare.Libraries, op: str, n: int, repeats: int) -> str:
    resident = draw(cp, op, n)
    on_host = {name: array.get() for name, array in resident.items()}
    ours, copies, unchecked, theirs, worst = [], [], [], [], 0.0
    # The two take turns, so that both meet the same clocks and temperature.
    for _ in range(WARM_UPS + repeats):
        outputs, job = linalgd.run(op, on_host)
        took, bare_outputs = getattr(libraries, op)(*resident.values())
        ours.append(job["timing"])
        theirs.append(took)
        unchecked.append(linalgd.run(f"{op}?verify=false", on_host)[1]["timing"]["compute_ms"])
        # A tiled product overlaps its copies with arithmetic, so the copies are timed on a sum of the same operands.
        copies.append((linalgd.run("add", on_host)[1] if "tiles" in job["steps"][0] else job)["timing"])
        worst = max(worst, checked(cp, "linalgd's", op, resident, outputs))
        checked(cp, "the bare", op, resident, bare_outputs)

    def median(timings: list[dict[str, float]], phase: str) -> float:
        return statistics.median(timing[phase] for timing in timings[WARM_UPS:])

    compute, peer = median(ours, "compute_ms"), statistics.median(theirs[WARM_UPS:])
    check = compute / statistics.median(unchecked[WARM_UPS:]) - 1
    up = sum(array.nbytes for array in on_host.values()) / median(copies, "to_device_ms") / 1e6
    down = outputs[0].nbytes / median(copies, "to_host_ms") / 1e6
    pinned_up, pinned_down = bare.pinned_rates(outputs[0].nbytes)
    return (
        f"| {op} | {n} | {compute:.2f} | {peer:.2f} | {compute / peer:.2f} | {check:.1%} "
        f"| {up:.1f} ({up / pinned_up:.0%}) | {down:.1f} ({down / pinned_down:.0%}) | {worst:.2g} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--sizes", type=int, nargs="+", default=[8192, 16384])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    with service.running(options.server) as url:
        linalgd = service.Service(url)
        libraries, device = bare.Libraries(), linalgd.device()
        print(f"{device['model']}; linalgd has {device['libraries']}, the bare calls {libraries.versions()}")
        print(f"float64, C order, medians of {options.repeats} after {WARM_UPS} warm-ups\n")
        print("| op | n | compute_ms | bare ms | ratio | check adds ", end="")
        print("| GB/s in (of pinned) | GB/s out (of pinned) | residual |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
        for n in options.sizes:
            for op in ("gemm", "potrf", "getrf"):
                print(measure(linalgd, libraries, op, n, options.repeats), flush=True)


if __name__ == "__main__":
    main()
