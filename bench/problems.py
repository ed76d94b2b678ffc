"""Random operands for the benchmarks, and the check of their results. xp is the module: CuPy or NumPy."""

from types import ModuleType
from typing import Any

import numpy as np

# The threshold of LAPACK's own tests.
PASS_MARK = 30


def draw(xp: ModuleType, op: str, n: int) -> dict[str, Any]:
    random = xp.random.default_rng(n)
    a = random.standard_normal((n, n))
    if op == "gemm":
        return {"a": a, "b": random.standard_normal((n, n))}
    if op == "gesv":
        return {"a": a, "b": random.standard_normal(n)}
    if op == "potrf":
        gram = a @ a.T / n
        a = (gram + gram.T) / 2 + xp.eye(n)
    return {"a": xp.ascontiguousarray(a)}


def residual(xp: ModuleType, op: str, operands: dict[str, Any], outputs: list[Any]) -> float:
    """LAPACK's scaled residual: the 1-norm of the error, divided by n, eps and the 1-norm of the exact result."""
    a, result = operands["a"], xp.asarray(outputs[0])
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
        for row, other in enumerate(outputs[1].tolist()):
            order[[row, other]] = order[[other, row]]
        want, got = a[xp.asarray(order)], (xp.tril(result, -1) + xp.eye(n)) @ xp.triu(result)
    return float(abs(got - want).sum(0).max() / (abs(want).sum(0).max() * n * np.finfo(float).eps))


def checked(xp: ModuleType, who: str, op: str, operands: dict[str, Any], outputs: list[Any]) -> float:
    value = residual(xp, op, operands, outputs)
    if not value <= PASS_MARK:
        raise SystemExit(f"{who} {op} is wrong: its scaled residual is {value}")
    return value
