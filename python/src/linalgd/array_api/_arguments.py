"""The types of the namespace's arguments, and the conversions that many of its functions share."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .._array import primitives
from .._array.handle import Handle
from .._types import HAS_NUMPY_2, Array, Shape

if not HAS_NUMPY_2:
    raise ImportError(f"linalgd.array_api needs NumPy 2 or later, and this is {np.__version__}")

# A Python number takes the dtype of the arrays beside it, and a NumPy array is uploaded.
Operand: TypeAlias = "Handle | Array | np.generic | complex"
Axes: TypeAlias = "int | Sequence[int] | None"
ShapeLike: TypeAlias = "int | Sequence[int]"


def as_shape(shape: Any) -> Shape:
    return tuple(map(operator.index, shape)) if np.iterable(shape) else (operator.index(shape),)


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The index that applies key to one axis, which must not be negative."""
    return (slice(None),) * axis + (key,)


def replaced(shape: Shape, axis: int, *lengths: int) -> Shape:
    """The shape with these lengths in the place of one axis, which must not be negative."""
    return (*shape[:axis], *lengths, *shape[axis + 1 :])


def copied(x: Handle) -> Handle:
    """An array that has x's values, and shares no later assignment with it."""
    return primitives.asarray(x, copy=True)


def flattened(x: Handle) -> Handle:
    return primitives.reshape(x, (x.size,))
