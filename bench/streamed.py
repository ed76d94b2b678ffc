"""Times tiled products against their two lower bounds: the pinned copies alone, and the cuBLAS product alone."""

import dataclasses
import pathlib
import statistics
import time
from collections.abc import Iterator
from typing import Any

import cupy as cp

import bare
import linalgd
import service

DEVICE_MEMORY = "2GiB"
# m, n and k, and the target for the job's time divided by the larger lower bound.
TARGETS = [(4352, 4352, 196608, 1.25), (24576, 24576, 8192, 1.5)]
# The orders of products that fit the card, and are tiled only to overlap their copies.
FITTING = [8192, 16384]
# Workers pin host memory in the background once a job has used it, at about 0.6 s a GiB.
PINNING_SECONDS_PER_GIB = 0.7


@dataclasses.dataclass
class Measured:
    """One product. Times are in milliseconds; wall is the median, and first is the first job, before any pinning."""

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


@dataclasses.dataclass
class Overlapped:
    """One product that fits. Times are in milliseconds; wall is the median of the job's time on its stream."""

    n: int
    inbound: float
    outbound: float
    product: float
    wall: float
    compute: float
    error: float

    def __str__(self) -> str:
        in_turn, at_once = self.inbound + self.product + self.outbound, max(self.inbound, self.product, self.outbound)
        return (
            f"| {self.n} | {self.inbound:.1f} + {self.outbound:.1f} | {self.product:.1f} | {self.wall:.1f} "
            f"| {self.wall / in_turn:.2f} | {self.wall / at_once:.2f} | {self.compute / self.product:.2f} "
            f"| {self.error:.2g} |"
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
    # Copies can go both ways at once, so the slower direction is the lower bound.
    transfer = max((a.nbytes + b.nbytes) / up, want.nbytes / down) / 1e6
    return Measured((m, n, k), transfer, statistics.median(products), first, statistics.median(walls), target, error)


def measure(server: pathlib.Path, repeats: int = 3) -> list[Measured]:
    """Starts a server of its own, and prints each job's timing as it ends."""
    with service.running(server, "--device-memory", DEVICE_MEMORY) as url, linalgd.connect(url, progress=False) as gpu:
        measured = [measure_one(gpu, *target, repeats) for target in TARGETS]
    cp.get_default_memory_pool().free_all_blocks()
    return measured


def measure_fitting_one(client: service.Service, n: int, repeats: int) -> Overlapped:
    """Uses the server's timing. The operands are in the request, so the client's would mostly measure the socket."""
    random = cp.random.default_rng(n)
    a, b, want = random.standard_normal((n, n)), random.standard_normal((n, n)), cp.empty((n, n))
    operands = {"a": a.get(), "b": b.get()}
    print(f"n = {n}", flush=True)
    client.run("gemm", operands)
    time.sleep(PINNING_SECONDS_PER_GIB * 3 * want.nbytes / 2**30)
    timings, products = [], []
    for _ in range(1 + repeats):
        products.append(bare.milliseconds(lambda: cp.matmul(a, b, out=want)))
        (result,), job = client.run("gemm", operands)
        timings.append(job["timing"])
        print(f"  {job['timing']}; tiles {job['steps'][0].get('tiles')}", flush=True)

    up, down = bare.pinned_rates(want.nbytes)
    return Overlapped(
        n,
        inbound=(a.nbytes + b.nbytes) / up / 1e6,
        outbound=want.nbytes / down / 1e6,
        product=statistics.median(products[1:]),
        wall=statistics.median(t["to_device_ms"] + t["compute_ms"] + t["to_host_ms"] for t in timings[1:]),
        compute=statistics.median(t["compute_ms"] for t in timings[1:]),
        error=_error(result, want, n),
    )


def measure_fitting(server: pathlib.Path, repeats: int = 3) -> list[Overlapped]:
    """Starts a server of its own, with the default device memory."""
    with service.running(server) as url:
        measured = [measure_fitting_one(service.Service(url), n, repeats) for n in FITTING]
    cp.get_default_memory_pool().free_all_blocks()
    return measured


def report(server: pathlib.Path, repeats: int = 3) -> Iterator[str]:
    """Yields the lines of two Markdown tables."""
    measured = measure(server, repeats)
    yield f"\nfloat64, C order, stored operands, --device-memory {DEVICE_MEMORY}, medians of {repeats}\n"
    yield "| m × n × k | pinned copies ms | product ms | job ms | ratio | target | first job ms | error |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|"
    yield from map(str, measured)

    fitting = measure_fitting(server, repeats)
    yield f"\nfloat64, C order, operands in the request, default --device-memory, medians of {repeats}\n"
    yield (
        "| n | pinned copies in + out ms | product ms | job ms | over their sum | over the largest "
        "| compute_ms over product | error |"
    )
    yield "|--:|--:|--:|--:|--:|--:|--:|--:|"
    yield from map(str, fitting)
