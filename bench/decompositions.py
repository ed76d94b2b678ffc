"""Times QR, least squares, eigenvalues and the SVD on handles, against the faster of CuPy and PyTorch in this process.

linalgd's time is the client's whole call, with its checks. Every result of its own is verified here too.
"""

import argparse
import dataclasses
import functools
import math
import pathlib
import statistics
import time
from collections.abc import Callable
from typing import Any

import cupy as cp
import torch

import linalgd
import service
from lu import last_step

EPS = 2.0**-52
# The largest error that passes, in units of eps·√n.
PASS_MARK = 30


@dataclasses.dataclass(frozen=True)
class Work:
    op: str
    shape: tuple[int, ...]
    spectrum: str = ""

    @property
    def title(self) -> str:
        return f"`{self.op}`, {'×'.join(map(str, self.shape))}" + (f", {self.spectrum}" if self.spectrum else "")


def _squares(n: int) -> list[Work]:
    return [Work("svd", (n, n), spectrum) for spectrum in ("", "σ from 1 to 1e-15", "half rank")]


PARTS = {
    "svd": _squares(4096),
    "large": _squares(8192),
    "values": [Work("svdvals", (n, n)) for n in (1024, 4096)],
    "tall": [Work("qr", (10**6, 128)), Work("qr", (10**6, 128), "σ from 1 to 1e-4"), Work("lstsq", (10**6, 128))],
    "square": [Work(op, (4096, 4096)) for op in ("qr", "eigh", "eig")],
    "batches": [
        *(Work(op, (10000, 32, 32)) for op in ("qr", "svd", "eigh")),
        Work("svd", (100000, 3, 3)),
        *(Work(op, (1000, 128, 128)) for op in ("qr", "eigh")),
    ],
}


def draw(work: Work) -> tuple[list[Any], Any]:
    """The operands, and the singular values if they were chosen."""
    random = cp.random.default_rng(0)
    a, n = random.standard_normal(work.shape), work.shape[-1]
    if work.op == "lstsq":
        return [a, random.standard_normal(len(a))], None
    if work.op == "eigh":
        return [a + a.swapaxes(-1, -2)], None
    if not work.spectrum:
        return [a], None
    if work.spectrum == "half rank":
        s = cp.linspace(1, 0.1, n) * (cp.arange(n) < n // 2)
    else:
        s = cp.logspace(0, math.log10(float(work.spectrum.split()[-1])), n)
    return [cp.linalg.qr(a)[0] * s @ cp.linalg.qr(random.standard_normal((n, n)))[0]], s


def call(namespace: Any, op: str, operands: list[Any]) -> Any:
    if op == "svdvals":
        return [namespace.svd(*operands, compute_uv=False) if namespace is cp.linalg else namespace.svdvals(*operands)]
    options: Any = {"svd": {"full_matrices": False}, "lstsq": {"rcond": None}}.get(op, {})
    return getattr(namespace, op)(*operands, **options)


def median_ms(run: Callable[[], Any], wait: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The first call only warms up, and slow calls are repeated less. A peer that takes over a second runs once."""
    times: list[float] = []
    result = None
    while len(times) <= repeats and not (times and times[0] > 1000 and repeats < 5):
        del result
        start = time.perf_counter()
        result = run()
        wait()
        times.append((time.perf_counter() - start) * 1e3)
        if len(times) > 3 and times[-1] > 200:
            break
    return statistics.median(times[1:] or times), result


def _relative(error: Any, scale: Any) -> float:
    return float((cp.linalg.norm(error, axis=(-2, -1)) / cp.linalg.norm(scale, axis=(-2, -1))).max() / EPS)


def _orthogonality(q: Any) -> float:
    identity = cp.eye(q.shape[-1])
    return _relative(q.swapaxes(-1, -2) @ q - identity, identity)


def errors(op: str, operands: list[Any], outputs: list[Any]) -> list[float]:
    """The residual, and the loss of orthogonality, in eps."""
    a = operands[0]
    if op == "qr":
        return [_relative(outputs[0] @ outputs[1] - a, a), _orthogonality(outputs[0])]
    if op == "svd":
        u, s, vh = outputs
        return [_relative(u * s[..., None, :] @ vh - a, a), max(_orthogonality(u), _orthogonality(vh))]
    if op == "svdvals":
        return [float(abs(outputs[0] - call(cp.linalg, op, operands)[0]).max() / outputs[0][0] / EPS)]
    if op == "lstsq":
        gradient = a.T @ (a @ outputs[0] - operands[1])
        return [float(cp.linalg.norm(gradient) / (cp.linalg.norm(a) * cp.linalg.norm(operands[1])) / EPS)]
    w, v = outputs
    return [_relative(a @ v - v * w[..., None, :], a), *([_orthogonality(v)] if op == "eigh" else [])]


def fastest_peer(work: Work, operands: list[Any], peers: list[str]) -> tuple[float, str]:
    tensors, times = [torch.from_dlpack(x) for x in operands], [(math.inf, "none")]
    for name, namespace, inputs in (("CuPy", cp.linalg, operands), ("PyTorch", torch.linalg, tensors)):
        if name in peers and hasattr(namespace, work.op.removesuffix("vals")):
            ms, _ = median_ms(functools.partial(call, namespace, work.op, inputs), torch.cuda.synchronize, 4)
            times.append((ms, name))
            cp.get_default_memory_pool().free_all_blocks()
            torch.cuda.empty_cache()
    return min(times)


def compare(gpu: linalgd.Client, work: Work, peers: list[str], repeats: int) -> str:
    operands, chosen = draw(work)
    ours_call = functools.partial(call, gpu, work.op, [gpu.put(x.get()) for x in operands])
    ours, result = median_ms(ours_call, gpu.synchronize, repeats)
    step = last_step(gpu)
    outputs = [cp.asarray(x.get()) for x in result[: 1 if work.op == "lstsq" else 3]]
    found = errors(work.op, operands, outputs)
    off = 0 if chosen is None or work.op != "svd" else float(abs(outputs[1] - chosen).max() / EPS)
    if not max(found) <= PASS_MARK * math.sqrt(work.shape[-1]) or not off <= 100:
        raise SystemExit(f"{work.title}: the errors are {found} eps, and σ is off by {off:.3g} eps")
    del result, outputs, ours_call
    theirs, peer = fastest_peer(work, operands, peers)
    notes = ", ".join([*(f"{e:.0f}" for e in found), *([f"σ {off:.0f}"] if off else [])])
    notes += "".join(f"; {f['method']} gave way" for f in step.get("fallbacks", ()))
    times = f"{ours:.1f} | {step['compute_ms']:.1f} | {theirs:.1f} ({peer}) | {theirs / ours:.2f}"
    return f"| {work.title} | {times} | {notes} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", type=pathlib.Path, default=service.BIN / "linalgd")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--peers", choices=["CuPy", "PyTorch"], nargs="*", default=["CuPy", "PyTorch"])
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()

    with service.running(options.server) as url, linalgd.connect(url, progress=False) as gpu:
        print(f"{gpu.devices()[0]['model']}, float64, medians of up to {options.repeats} after a warm-up\n")
        print("| work | linalgd, ms | of which compute_ms | peer, ms | speed-up | errors, eps |")
        print("|---|--:|--:|--:|--:|---|")
        for name in options.only:
            for work in PARTS[name]:
                print(compare(gpu, work, options.peers, options.repeats), flush=True)


if __name__ == "__main__":
    main()
