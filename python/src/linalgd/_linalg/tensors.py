"""Solves and inverses in which a group of axes stands for a matrix's rows, and the others for its columns."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from .._array import primitives
from .._array.arguments import as_axes
from .._array.handle import Handle
from .._operations import GESV, INV
from .common import apply, as_square


def tensorinv(a: Handle, ind: int) -> Handle:
    """The inverse of the matrix whose rows are the first ind axes."""
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    rows, columns = a.shape[:ind], a.shape[ind:]
    matrix = as_square(primitives.reshape(a, (math.prod(rows), math.prod(columns))))
    return primitives.reshape(apply(INV, {"a": matrix})[0], columns + rows)


def tensorsolve(a: Handle, b: Handle, axes: Sequence[int] | None) -> Handle:
    """The x with tensordot(a, x, x.ndim) = b, once a's `axes` have been moved to the end."""
    if axes is not None:
        moved = as_axes(axes, a.ndim)
        a = primitives.moveaxis(a, moved, range(-len(moved), 0))
    shape = a.shape[b.ndim :]
    n = math.prod(shape)
    if a.size != n * n:
        raise np.linalg.LinAlgError(f"the first {b.ndim} axes of {a.shape} must have as many elements as the others")
    if b.size != n:
        raise ValueError(f"the shapes of a {a.shape} and b {b.shape} are incompatible")
    operands = {"a": primitives.reshape(a, (n, n)), "b": primitives.reshape(b, (n,))}
    return primitives.reshape(apply(GESV, operands, report_rcond=False)[0], shape)
