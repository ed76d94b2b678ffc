"""Times products that are larger than --device-memory beside their floors: the pinned copies, and the bare product."""

import argparse
import dataclasses
import pathlib
import statistics
import time
from typing import Any

import cupy as cp

import bare
import linalgd
import service

DEVICE_MEMORY = "2GiB"
# m, n and k, and the most that the job may take over the larger floor.
TARGETS = [(4352, 4352, 196608, 1.25), (24576, 24576, 8192, 1.5)]
# Workers pin host memory in the background once a job has used it, at about 0.6 s a GiB.
PINNING_SECONDS_PER_GIB = 0.7


@dataclasses.dataclass
class Measured:
    """One product. Times are in milliseconds; wall is the median, and first is that of the job that met unpinned memory."""

    shape: tuple[int, int, int]
    transfer: float
    product: float
    first: float
    wall: float
    target: float
    error: float

    @property
    def ratio(self) -> float:
        return self.wall / max(self.transfer, self.product)

    def __str__(self) -> str:
        return (
            f"| {' × '.join(map(str, self.shape))} | {self.transfer:.0f} | {self.product:.0f} | {self.wall:.0f} "
            f"| {self.ratio:.2f} | {self.target} | {self.first:.0f} | {self.error:.2g} |"
        )


def _job(gpu: linalgd.Client, a: linalgd.Handle, b: linalgd.Handle, label: str) -> tuple[float, Any]:
    start = time.perf_counter()
    result = gpu.gemm(a, b)
    wall = 1e3 * (time.perf_counter() - start)
    job = gpu.last_job
    assert job is not None
    timing = ", ".join(f"{phase} {took:.1f}" for phase, took in job["timing"].items())
    print(f"  {label}: wall {wall:.1f} ms; {timing}; tiles {job['steps'][0]['tiles']}", flush=True)
    return wall, result


def _error(got: Any, want: Any, k: int) -> float:
    """The largest error in units of eps·k, which is about the sum of the magnitudes behind an entry."""
    error = float(cp.abs(cp.asarray(got) - want).max()) / (2.0**-52 * k)
    if not error <= 16:
        raise SystemExit(f"the streamed product is off by {error:.3g} eps")
    return error


def measure_one(gpu: linalgd.Client, m: int, n: int, k: int, target: float, repeats: int) -> Measured:
    random = cp.random.default_rng(k)
    a, b, want = random.standard_normal((m, k)), random.standard_normal((k, n)), cp.empty((m, n))
    print(f"m = {m}, n = {n}, k = {k}", flush=True)
    with gpu.put(a.get()) as left, gpu.put(b.get()) as right:
        pinned_by = time.monotonic() + PINNING_SECONDS_PER_GIB * (a.nbytes + b.nbytes + want.nbytes) / 2**30
        first, result = _job(gpu, left, right, "first")
        time.sleep(max(0, pinned_by - time.monotonic()))
        result.free()
        _, result = _job(gpu, left, right, "warm-up")
        walls, products = [], []
        # The two take turns, so that both meet the same clocks and temperature.
        for _ in range(repeats):
            result.free()
            products.append(bare.milliseconds(lambda: cp.matmul(a, b, out=want)))
            wall, result = _job(gpu, left, right, "timed")
            walls.append(wall)
        with result:
            error = _error(result.get(), want, k)

    up, down = bare.pinned_rates(1 << 29)
    print(f"  pinned copies: {up:.1f} GB/s in, {down:.1f} GB/s out", flush=True)
    # Copies can go both ways at once, so the slower way is the floor.
    transfer = max((a.nbytes + b.nbytes) / up, want.nbytes / down) / 1e6
    return Measured((m, n, k), transfer, statistics.median(products), first, statistics.median(walls), target, error)


def measure(server: pathlib.Path, repeats: int = 3) -> list[Measured]:
    """Starts a server of its own, and prints each job's timing as it ends."""
    with service.running(server, "--device-memory", DEVICE_MEMORY) as url, linalgd.connect(url, progress=False) as gpu:
        measured = [measure_one(gpu, *target, repeats) for target in TARGETS]
    cp.get_default_memory_pool().free_all_blocks()
    return measured


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    measured = measure(options.server, options.repeats)
    print(f"\nfloat64, C order, stored operands, --device-memory {DEVICE_MEMORY}, medians of {options.repeats}\n")
    print("| m × n × k | pinned copies ms | product ms | job ms | ratio | target | first job ms | error |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    print(*measured, sep="\n")


if __name__ == "__main__":
    main()
