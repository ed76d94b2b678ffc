"""Sorting and searching, and the functions on sets that follow from them. Only the size of a result is downloaded."""

from __future__ import annotations

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .._array import primitives
from .._array.creation import as_handle, as_handles
from .._array.handle import Handle
from ._arguments import Operand, flattened
from ._creation import asarray, full, zeros_like
from ._dtypes import result_type
from ._elementwise import isnan, minimum
from ._manipulation import concat, reshape, take
from ._reductions import cumulative_sum, diff


class UniqueAllResult(NamedTuple):
    values: Handle
    indices: Handle
    inverse_indices: Handle
    counts: Handle


class UniqueCountsResult(NamedTuple):
    values: Handle
    counts: Handle


class UniqueInverseResult(NamedTuple):
    values: Handle
    inverse_indices: Handle


def sort(x: Handle, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Handle:
    """x sorted along an axis, with NaN as the largest value. The sort is always stable."""
    return primitives.sort(x, axis, bool(descending))[0]


def argsort(x: Handle, /, *, axis: int = -1, descending: bool = False, stable: bool = True) -> Handle:
    """The positions along an axis from which `sort` takes its elements."""
    return primitives.sort(x, axis, bool(descending))[1]


def nonzero(x: Handle, /) -> tuple[Handle, ...]:
    """For each axis, the positions of the elements that are not zero, in C order."""
    return primitives.nonzero(x)


def searchsorted(
    x1: Handle, x2: Operand, /, *, side: Literal["left", "right"] = "left", sorter: Handle | None = None
) -> Handle:
    """The first or last place where each of x2 could go in the vector x1, which is sorted, or is once sorter orders it."""
    if type(x2) in (int, float):
        x2 = asarray(x2, dtype=result_type(x1, x2), device=as_handle(x1).device)
    x1, values = as_handles(x1, x2)
    if sorter is not None and sorter.shape != x1.shape:
        raise ValueError(f"sorter has the shape {sorter.shape}, but the array has {x1.shape}")
    return primitives.searchsorted(x1 if sorter is None else take(x1, sorter), values, side)


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Handle:
    """Whether each element of x1 equals some element of x2, or with invert none."""
    elements, table = as_handles(x1, x2)
    if table.size == 0:
        return full(elements.shape, bool(invert), device=elements.device)
    table = sort(flattened(table))
    # The common dtype of int64 and uint64 is float64, in which neighbours look alike. An integer that wraps around
    # in the table's dtype is not in the table, and the comparison below, which is exact, finds that.
    are_integers = elements.dtype.kind in "iu" and table.dtype.kind in "iu"
    keys = primitives.astype(elements, table.dtype) if are_integers else elements
    nearest = table[minimum(primitives.searchsorted(table, keys, "left"), table.size - 1)]
    return nearest != elements if invert else nearest == elements


class Runs:
    """The runs of equal elements in x once it is flattened and sorted. Each NaN is a run, unless equal_nan."""

    def __init__(self, x: Handle, equal_nan: bool = False) -> None:
        self._x = as_handle(x)
        self._sorted, self._order = primitives.sort(flattened(self._x), 0, False)
        before, after = self._sorted[:-1], self._sorted[1:]
        differs = before != after
        if equal_nan and self._x.dtype.kind in "fc":
            differs &= ~(isnan(before) & isnan(after))
        self._is_start = concat([full(min(self._x.size, 1), True, device=self._x.device), differs])

    @cached_property
    def _starts(self) -> Handle:
        return nonzero(self._is_start)[0]

    def values(self) -> Handle:
        return self._sorted[self._starts]

    def indices(self) -> Handle:
        """Where in flattened x each value first occurs."""
        return self._order[self._starts]

    def counts(self) -> Handle:
        return diff(self._starts, append=np.int64(self._x.size))

    def inverse_indices(self) -> Handle:
        """For each element of x, the number of its run."""
        inverse = zeros_like(self._order)
        inverse[self._order] = cumulative_sum(self._is_start) - 1
        return reshape(inverse, self._x.shape)


def unique_values(x: Handle, /) -> Handle:
    """The distinct elements, sorted. No two NaNs are equal."""
    return Runs(x).values()


def unique_counts(x: Handle, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs."""
    runs = Runs(x)
    return UniqueCountsResult(runs.values(), runs.counts())


def unique_inverse(x: Handle, /) -> UniqueInverseResult:
    """The distinct elements, and the indices into them that give x back."""
    runs = Runs(x)
    return UniqueInverseResult(runs.values(), runs.inverse_indices())


def unique_all(x: Handle, /) -> UniqueAllResult:
    """The distinct elements, where each first occurs, the indices that give x back, and how often each occurs."""
    runs = Runs(x)
    return UniqueAllResult(runs.values(), runs.indices(), runs.inverse_indices(), runs.counts())
