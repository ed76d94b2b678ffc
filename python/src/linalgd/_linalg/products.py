"""Sums of products, for every dtype, and exact for integers."""

from __future__ import annotations

import itertools
import math
import numbers
import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from .._array import primitives
from .._array.arguments import as_axes
from .._array.creation import as_handle, as_handles
from .._array.handle import Handle
from .._operations import INV
from .common import apply, as_square, conj, identity


def tensordot(x1: Handle, x2: Handle, /, *, axes: int | Sequence[int | Sequence[int]] = 2) -> Handle:
    """Sums products over pairs of axes: the last `axes` of x1 with the first of x2, or those of two lists."""
    x1, x2 = as_handles(x1, x2)
    if isinstance(axes, int | numbers.Integral):
        if axes < 0:
            raise ValueError(f"the number of axes to sum over must not be negative, but is {axes}")
        axes = range(-axes, 0), range(axes)
    summed1, summed2 = (as_axes(each, x.ndim) for each, x in zip(axes, (x1, x2), strict=True))
    lengths = [x1.shape[axis] for axis in summed1]
    if lengths != [x2.shape[axis] for axis in summed2]:
        raise ValueError(f"the axes {summed1} of {x1.shape} do not match the axes {summed2} of {x2.shape}")
    kept1 = {axis: length for axis, length in enumerate(x1.shape) if axis not in summed1}
    kept2 = {axis: length for axis, length in enumerate(x2.shape) if axis not in summed2}
    rows, inner, columns = math.prod(kept1.values()), math.prod(lengths), math.prod(kept2.values())
    left = primitives.reshape(primitives.permute(x1, [*kept1, *summed1]), (rows, inner))
    right = primitives.reshape(primitives.permute(x2, [*summed2, *kept2]), (inner, columns))
    return primitives.reshape(left @ right, [*kept1.values(), *kept2.values()])


def dot(a: Handle, b: Handle) -> Handle:
    """As numpy.dot."""
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, axes=(-1, -2))


def vecdot(x1: Handle, x2: Handle, /, *, axis: int = -1) -> Handle:
    """Σ conj(x1)·x2 along an axis. The other axes broadcast."""
    x1, x2 = (primitives.moveaxis(x, axis, -1) for x in as_handles(x1, x2))
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(f"vecdot needs vectors of one length, not {x1.shape[-1]} and {x2.shape[-1]}")
    products = conj(x1) * x2
    return primitives.reduce("sum", products, (-1,), False, products.dtype)


def cross(x1: Handle, x2: Handle, /, *, axis: int = -1) -> Handle:
    """The cross products of the vectors of length 3 that lie along an axis. The other axes broadcast."""
    a, b = (primitives.moveaxis(x, axis, -1) for x in as_handles(x1, x2))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(f"cross needs vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}")
    components = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return primitives.concat([primitives.moveaxis(each[..., None], -1, axis) for each in components], axis)


def outer(x1: Handle, x2: Handle, /) -> Handle:
    """The matrix x1[i]·x2[j] of two vectors."""
    x1, x2 = as_handles(x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer needs two vectors, not arrays of shape {x1.shape} and {x2.shape}")
    return x1[:, None] * x2


def trace(x: Handle, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Handle:
    """The sum of a diagonal of each matrix."""
    return primitives.reduce("sum", primitives.diagonal(x, offset), (-1,), False, dtype)


def matrix_power(x: Handle, n: int, /) -> Handle:
    """Each matrix multiplied by itself n times, by repeated squaring. A negative n takes the inverse."""
    x, n = as_square(as_handle(x)), operator.index(n)
    if n == 0:
        return primitives.full(x.shape, identity(x), x.dtype)
    power = base = apply(INV, {"a": x})[0] if n < 0 else primitives.asarray(x, copy=True)
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power @ base if bit == "1" else power @ power
    return power


def multi_dot(*arrays: Handle) -> Handle:
    """The product of matrices, grouped to take the fewest multiplications. The first and the last may be vectors."""
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(arrays) == 2:
        return dot(*arrays)
    first, *middle, last = arrays
    matrices = [first[None] if first.ndim == 1 else first, *middle, last[:, None] if last.ndim == 1 else last]
    for a in matrices:
        if a.ndim != 2:
            raise np.linalg.LinAlgError(f"{a.ndim}-dimensional array given. Array must be two-dimensional")
    splits = _cheapest_splits([matrices[0].shape[0], *(a.shape[1] for a in matrices)])

    def product(start: int, stop: int) -> Handle:
        if stop - start == 1:
            return matrices[start]
        return product(start, splits[start, stop]) @ product(splits[start, stop], stop)

    whole = product(0, len(matrices))
    return whole[0 if first.ndim == 1 else slice(None), 0 if last.ndim == 1 else slice(None)]


def _cheapest_splits(lengths: Sequence[int]) -> dict[tuple[int, int], int]:
    """For each range of a chain whose matrix i is lengths[i] × lengths[i + 1], where its last product splits it."""
    costs, splits = dict.fromkeys(itertools.pairwise(range(len(lengths))), 0), {}
    for count in range(2, len(lengths)):
        for start, stop in enumerate(range(count, len(lengths))):
            costs[start, stop], splits[start, stop] = min(
                (costs[start, at] + costs[at, stop] + lengths[start] * lengths[at] * lengths[stop], at)
                for at in range(start + 1, stop)
            )
    return splits
