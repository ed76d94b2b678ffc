"""Random problems on the card, and the check of their answers."""

from typing import Any

import cupy as cp
import numpy as np

PASS_MARK = 30


def draw(op: str, n: int) -> dict[str, Any]:
    random = cp.random.default_rng(n)
    a = random.standard_normal((n, n))
    if op == "gemm":
        return {"a": a, "b": random.standard_normal((n, n))}
    if op == "gesv":
        return {"a": a, "b": random.standard_normal(n)}
    if op == "potrf":
        gram = a @ a.T / n
        a = (gram + gram.T) / 2 + cp.eye(n)
    return {"a": cp.ascontiguousarray(a)}


def residual(op: str, operands: dict[str, Any], outputs: list[Any]) -> float:
    """LAPACK's scaled residual: the 1-norm of the error, over n, eps and the 1-norm of what was to be matched."""
    a, result = operands["a"], cp.asarray(outputs[0])
    n = len(a)
    if op == "gesv":
        error, size = abs(a @ result - operands["b"]).sum(), abs(a).sum(0).max() * abs(result).sum()
        return float(error / (size * n * np.finfo(float).eps))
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
