"""Compares the compute_ms of batches with PyTorch's time on data that is already on the card."""

from collections.abc import Callable, Iterator
from typing import Any

import torch

import linalgd
from lu import in_turns, last_step
from problems import PASS_MARK

SHAPES = [(10000, 32), (1000, 128)]
# The _ex functions are those that do not wait for the card to report a failure.
PEERS: dict[str, Callable[..., Any]] = {
    "potrf": torch.linalg.cholesky_ex,
    "getrf": torch.linalg.lu_factor_ex,
    "gemm": torch.bmm,
}


def _draw(op: str, count: int, n: int) -> list[Any]:
    a, b = torch.randn(2, count, n, n, dtype=torch.float64, device="cuda")
    if op == "potrf":
        gram = a @ a.mT / n
        return [(gram + gram.mT) / 2 + torch.eye(n, device="cuda")]
    return [a, b] if op == "gemm" else [a]


def _milliseconds(peer: Callable[..., Any], operands: list[Any]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    torch.cuda.synchronize()
    start.record()
    peer(*operands)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def _residual(op: str, operands: list[Any], outputs: list[Any]) -> float:
    """The largest scaled residual of any matrix in the batch, as LAPACK's tests define it."""
    want, got = operands[0], outputs[0]
    if op == "gemm":
        want = operands[0] @ operands[1]
    elif op == "potrf":
        got = got @ got.mT
    else:
        p, lower, upper = torch.lu_unpack(got, outputs[1] + 1)
        got = p @ lower @ upper
    errors = torch.linalg.matrix_norm(got - want, 1) / torch.linalg.matrix_norm(want, 1)
    residual = float(errors.max() / (want.shape[-1] * torch.finfo(want.dtype).eps))
    if not residual <= PASS_MARK:
        raise SystemExit(f"a batch's {op} is wrong: its scaled residual is {residual}")
    return residual


def _measure(gpu: linalgd.Client, op: str, count: int, n: int, repeats: int) -> str:
    operands = _draw(op, count, n)
    stored = [gpu.put(operand.cpu().numpy()) for operand in operands]

    def outputs(verify: bool) -> list[Any]:
        result = getattr(gpu, op)(*stored, verify=verify)
        return list(result) if isinstance(result, tuple) else [result]

    def job(verify: bool) -> float:
        for output in outputs(verify):
            output.free()
        return float(last_step(gpu)["compute_ms"])

    peer, unchecked, checked = in_turns(
        repeats, lambda: _milliseconds(PEERS[op], operands), lambda: job(False), lambda: job(True)
    )
    results = outputs(False)
    residual = _residual(op, operands, [torch.tensor(result.get(), device="cuda") for result in results])
    for handle in stored + results:
        handle.free()
    return (
        f"| {op} | {count}×{n}×{n} | {unchecked:.2f} | {peer:.2f} | {1.2 * peer + 0.2:.2f} "
        f"| {checked:.2f} | {residual:.2g} |"
    )


def table(gpu: linalgd.Client, repeats: int) -> Iterator[str]:
    yield "| op | batch | compute_ms, `verify=false` | PyTorch ms | target ms | compute_ms, checked | residual |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    torch.manual_seed(0)
    for count, n in SHAPES:
        for op in PEERS:
            yield _measure(gpu, op, count, n, repeats)
    torch.cuda.empty_cache()
