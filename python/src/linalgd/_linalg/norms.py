"""Norms of vectors and of matrices, and the condition numbers that they define."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .._array import primitives
from .._array.arguments import as_axes
from .._array.creation import as_handle
from .._array.handle import Handle
from .._array.primitives import elementwise
from .._operations import INV
from .._types import DType, Shape, compute_dtype
from .common import apply, as_matrices, as_square, in_double, largest, where
from .singular_values import singular_values

# Each of these norms of a matrix is a norm of the vector of its singular values, with this order.
_SCHATTEN_ORDERS: dict[float | str, float] = {2: math.inf, -2: -math.inf, "nuc": 1}


def _real_dtype(x: Handle) -> DType:
    return np.finfo(compute_dtype(x.dtype)).dtype


def _magnitudes(x: Handle) -> Handle:
    return abs(primitives.astype(x, compute_dtype(x.dtype)))


def _without_axes(x: Handle, axes: Shape) -> Handle:
    return primitives.reshape(x, [length for axis, length in enumerate(x.shape) if axis not in axes])[()]


def vector_norm(
    x: Handle, /, *, axis: int | Sequence[int] | None = None, keepdims: bool = False, ord: float = 2
) -> Handle:
    """(Σ|x|^ord)^(1/ord) over some axes, by default all. It overflows only if the result does.

    ord=inf gives the largest magnitude, -inf the smallest, and 0 the number of elements that are not zero.
    """
    if isinstance(ord, str):
        raise ValueError(f"{ord!r} is not the order of a norm of vectors")  # noqa: TRY004
    magnitudes, ord = _magnitudes(as_handle(x)), float(ord)
    axes = as_axes(axis, magnitudes.ndim)
    if ord in (0, 1):
        return primitives.reduce("sum", magnitudes if ord else magnitudes != 0, axes, keepdims, magnitudes.dtype)
    # The element whose power is the largest
    norm = largest(magnitudes, axes) if ord > 0 else primitives.reduce("min", magnitudes, axes, True)
    if ord == 2:
        # Scaling by a power of two is exact, so ordinary data gets the same bits as from the plain formula.
        limits = np.finfo(magnitudes.dtype)
        exponent = elementwise(
            "clip", elementwise("floor", elementwise("log2", norm)), limits.minexp, limits.maxexp - 2
        )
        scale = elementwise("exp2", exponent)
        squares = elementwise("square", magnitudes / scale)
        norm = scale * elementwise("sqrt", primitives.reduce("sum", squares, axes, True))
    elif not math.isinf(ord):
        scale = where((norm > 0) & (norm < math.inf), norm, 1)
        norm = scale * primitives.reduce("sum", (magnitudes / scale) ** ord, axes, True) ** (1 / ord)
    return norm if keepdims else _without_axes(norm, axes)


def matrix_norm(x: Handle, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro") -> Handle:
    """The Frobenius norm of each matrix, or its largest sum of magnitudes in a column (ord=1) or a row (ord=inf).

    2 gives the largest singular value, and "nuc" their sum. -1, -2 and -inf give the smallest instead of the largest.
    """
    x = as_handle(x)
    if x.ndim < 2:
        raise ValueError(f"expected a matrix or a stack of them, not an array of shape {x.shape}")
    if ord is None or ord in ("fro", "f"):
        return vector_norm(x, axis=(-2, -1), keepdims=keepdims)
    if ord in _SCHATTEN_ORDERS:
        # Rounding to single precision can hide the smallest singular value, but not the largest.
        s = primitives.astype(singular_values(in_double(x) if ord == -2 else x), _real_dtype(x))
        return vector_norm(s[..., None], axis=(-2, -1), keepdims=keepdims, ord=_SCHATTEN_ORDERS[ord])
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"{ord!r} is not the order of a norm of matrices")
    sums = primitives.reduce("sum", _magnitudes(x), (-2 if ord in (1, -1) else -1,), True)
    return vector_norm(sums, axis=(-2, -1), keepdims=keepdims, ord=math.inf if ord in (1, math.inf) else -math.inf)


def norm(x: Handle, ord: Any, axis: int | Sequence[int] | None, keepdims: bool) -> Handle:
    """As numpy.linalg.norm: a norm of vectors over one axis, and of matrices over two."""
    axes = as_axes(axis, x.ndim)
    if len(axes) == 1 or (ord is None and (axis is None or len(axes) == 2)):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2:
        raise ValueError(f"a norm is over one axis or two, not {len(axes)}")
    norms = matrix_norm(primitives.moveaxis(x, axes, (-2, -1)), keepdims=keepdims, ord=ord)
    return primitives.moveaxis(norms, (-2, -1), axes) if keepdims else norms


def _finite_or_zero(a: Handle) -> Handle:
    """Each matrix, or zeros if it has NaN or Inf, which the server's decompositions refuse."""
    return where(primitives.reduce("all", elementwise("isfinite", a), (-2, -1), True), a, 0)


def cond(x: Handle, p: Any) -> Handle:
    """‖x‖·‖x⁻¹‖, computed in double precision. It is NaN for a matrix with NaN, and inf for one with no inverse."""
    if 0 in as_matrices(x).shape[-2:]:
        raise np.linalg.LinAlgError("cond is not defined on empty arrays")
    a = _finite_or_zero(in_double(x))
    if p in (None, 2, -2):
        s = singular_values(a)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        size = matrix_norm(as_square(a), ord=p)
        (inverse,) = apply(INV, {"a": a}, (), "members_failed", on_error="continue", check_condition=False)
        has_inverse = primitives.reduce("all", elementwise("isfinite", inverse), (-2, -1))
        ratio = where(has_inverse, size * matrix_norm(_finite_or_zero(inverse), ord=p), math.inf)
    has_nan = primitives.reduce("any", elementwise("isnan", x), (-2, -1))
    ratio = where(has_nan, math.nan, where(elementwise("isnan", ratio), math.inf, ratio))
    return primitives.astype(ratio, _real_dtype(x))[()]
