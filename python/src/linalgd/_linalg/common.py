"""What the compositions share: checks of shapes with NumPy's errors, and calls of the server's operations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from .._array import primitives
from .._array.arguments import graph_for
from .._array.executor import Executor
from .._array.handle import Handle
from .._array.remote import AnyArray
from .._graph.declaration import Operation

A = TypeVar("A", bound=AnyArray)


def as_matrices(a: A) -> A:
    if a.ndim < 2:
        raise np.linalg.LinAlgError(f"{a.ndim}-dimensional array given. Array must be at least two-dimensional")
    return a


def as_square(a: A) -> A:
    if as_matrices(a).shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def apply(
    operation: Operation,
    operands: Mapping[str, Handle],
    outputs: Sequence[str] = (),
    expected_warning: str = "",
    **params: Any,
) -> list[Handle]:
    """Runs an operation on a client's handles, or records it if any is a plan's value."""
    return Executor(graph_for(*operands.values())).apply(operation, operands, params, outputs, expected_warning)


def in_double(a: Handle) -> Handle:
    """a as float64 or complex128, in which numpy.linalg computes whatever it is given."""
    return primitives.astype(a, np.complex128 if a.dtype.kind == "c" else np.float64)


def conj(a: Handle) -> Handle:
    return primitives.elementwise("conj", a) if a.dtype.kind == "c" else a


def where(condition: Handle, a: Handle | complex, b: Handle | complex) -> Handle:
    return primitives.elementwise("where", condition, a, b)


def identity(a: Handle) -> Handle:
    """The identity matrix with the dtype and the last two axes of a."""
    return primitives.astype(primitives.diagonal_offsets(a.shape[-2], a.shape[-1], a.device) == 0, a.dtype)


def largest(magnitudes: Handle, axes: Sequence[int]) -> Handle:
    """The maximum with its axes kept, or 0 if they are empty."""
    return primitives.reduce("max" if all(magnitudes.shape[axis] for axis in axes) else "sum", magnitudes, axes, True)
