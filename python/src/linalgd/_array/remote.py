"""The attributes and operators of an array on the server: a Handle, which is stored, or a Value, not yet computed."""

from __future__ import annotations

import copy
import math
import numbers
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._convert import as_array, as_number
from .._graph.step import Source, swap_last_two
from .._types import Array, DType, Shape, compute_dtype

if TYPE_CHECKING:
    from typing_extensions import Self

# An operand once it has been converted.
AnyArray: TypeAlias = "Array | RemoteArray"


def as_operand(x: ArrayLike, not_numeric: type[Exception] = TypeError) -> AnyArray:
    return x if isinstance(x, RemoteArray) else as_array(x, not_numeric)


def as_local(x: AnyArray) -> Array:
    """Downloads x if need be, for work that the server has no operation for. A plan's Value raises ValueError."""
    return np.asarray(x)


def with_dtype(result: Any, dtype: DType) -> Any:
    """Casts a result down to the dtype that NumPy would give. One on the server is rounded when it is downloaded."""
    return result._view(dtype) if isinstance(result, RemoteArray) else result.astype(dtype, copy=False)


class Arithmetic(Protocol):
    """What an array's operators need of the client or the plan that it belongs to."""

    # True for a plan, which only records each operation. A client runs it at once.
    is_deferred: bool

    def matmul(self, a: AnyArray, b: AnyArray) -> Any: ...

    def add(self, alpha: complex, a: RemoteArray, beta: complex, b: ArrayLike | None, dtype: DType | None) -> Any: ...


class RemoteArray(ABC):
    # NumPy's operators then defer to ours, and its ufuncs refuse, where they would quietly download and compute.
    __array_ufunc__ = None

    def __init__(self, executor: Arithmetic, shape: Shape, dtype: DType) -> None:
        self._executor = executor
        self._shape = shape
        self._dtype = dtype
        # Whether this is its source with the last two axes swapped. The server has no views, so the client tracks that.
        self._transposed = False

    @property
    @abstractmethod
    def _source(self) -> Source:
        """The stored array or the graph's node that this is a view of."""

    @abstractmethod
    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array: ...

    @property
    def shape(self) -> Shape:
        return swap_last_two(self._shape) if self._transposed else self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("the values are on the server: fetch them before testing them")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, numbers.Number | np.ndarray | list):
            raise TypeError("the values are on the server: fetch them before comparing them")
        return self is other

    __hash__ = object.__hash__

    def _view(self, dtype: DType | None = None, transposed: bool | None = None) -> Self:
        """Another view of the same source."""
        view = copy.copy(self)
        view._dtype = self._dtype if dtype is None else dtype
        view._transposed = self._transposed if transposed is None else transposed
        return view

    def _apply_view(self, downloaded: Array) -> Array:
        """This array's elements, given those of its source."""
        return (np.swapaxes(downloaded, -1, -2) if self._transposed else downloaded).astype(self._dtype, copy=False)

    @property
    def mT(self) -> Self:
        """Each matrix transposed. Products and sums read it where it lies, and other operations copy it first."""
        if self.ndim < 2:
            raise ValueError("matrix transpose with ndim < 2 is undefined")
        return self._view(transposed=not self._transposed)

    @property
    def T(self) -> Self:
        if self.ndim > 2:
            raise ValueError("NumPy's .T reverses all the axes of a stack; use .mT to transpose each matrix")
        return self.mT if self.ndim == 2 else self._view()

    def _executor_with(self, other: object) -> Arithmetic:
        """Which executor computes with both operands: a plan, if either belongs to one."""
        return other._executor if isinstance(other, RemoteArray) and other._executor.is_deferred else self._executor

    def _add(self, alpha: complex, beta: complex, other: ArrayLike | None, dtype: DType | None = None) -> Self:
        result: Self = self._executor_with(other).add(alpha, self, beta, other, dtype)
        return result

    def __matmul__(self, other: ArrayLike) -> Self:
        result: Self = self._executor_with(other).matmul(self, as_operand(other))
        return result

    def __rmatmul__(self, other: ArrayLike) -> Self:
        result: Self = self._executor_with(other).matmul(as_operand(other), self)
        return result

    def __add__(self, other: ArrayLike) -> Self:
        return self._add(1, 1, other)

    __radd__ = __add__

    def __sub__(self, other: ArrayLike) -> Self:
        return self._add(1, -1, other)

    def __rsub__(self, other: ArrayLike) -> Self:
        return self._add(-1, 1, other)

    def _promote_scalar(self, scalar: Any, refusal: str) -> tuple[float | complex, DType]:
        """The scalar rounded to the dtype that NumPy would multiply in, and that dtype."""
        if isinstance(scalar, RemoteArray):
            raise TypeError(refusal)
        # As in NumPy, a Python number takes the precision of the array.
        if type(scalar) not in (int, float, complex) and (scalar := as_array(scalar)).ndim:
            raise TypeError(refusal)
        dtype = compute_dtype(np.result_type(compute_dtype(self.dtype), scalar))
        return as_number(dtype.type(scalar), "the scalar"), dtype

    def _scaled(self, factor: complex, dtype: DType) -> Self:
        if factor == 0:
            # The server never reads what 0 multiplies, but in NumPy 0·NaN and 0·Inf are NaN. x - x gives just that.
            return self._add(1, -1, self, dtype)
        return self._add(factor, 0, None, dtype)

    def __mul__(self, scalar: complex) -> Self:
        return self._scaled(*self._promote_scalar(scalar, "* takes a number here; use @ for the product of matrices"))

    __rmul__ = __mul__

    def __truediv__(self, scalar: complex) -> Self:
        divisor, dtype = self._promote_scalar(scalar, "/ takes a number here; use solve to divide by a matrix")
        size, tiny = max(abs(divisor.real), abs(divisor.imag)), float(np.finfo(dtype).tiny)
        if 0 < size < tiny or 0.25 / tiny < size < math.inf:
            # 1/d would overflow or be subnormal, so x/d = (x·s)·(1/(d·s)) for a power of two s, which is exact.
            scale = 2.0**64 if size < tiny else 2.0**-64
            return self._scaled(scale, dtype)._scaled(1 / (divisor * scale), dtype)
        return self._scaled(np.divide(1.0, divisor), dtype)

    def __neg__(self) -> Self:
        return self * -1
