"""The functions of numpy.linalg that take several of the server's operations. Only their results leave the server."""

from __future__ import annotations

from collections.abc import Sequence
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._array import primitives
from .._array.handle import Handle
from .._array.remote import as_local, as_operand
from .._linalg import norms, products, singular_values, tensors
from .._types import Array, stored_dtype
from .base import Functions, LocalResult, RemoteResult, numpy_operand


class Compositions(Functions[LocalResult, RemoteResult]):
    def pinv(
        self,
        a: ArrayLike,
        rcond: ArrayLike | None = None,
        hermitian: bool = False,
        *,
        rtol: ArrayLike | EllipsisType | None = ...,
        **options: Any,
    ) -> Any:
        """As numpy.linalg.pinv. The cutoff is 1e-15 by default, and max(m, n)·eps with rtol=None."""
        if rtol is ...:
            rtol = 1e-15 if rcond is None else rcond
        elif rcond is not None:
            raise ValueError("`rtol` and `rcond` can't be both set.")
        return self._compose(singular_values.pinv, [numpy_operand(a), rtol], options, hermitian=hermitian)

    def matrix_rank(
        self,
        A: ArrayLike,
        tol: ArrayLike | None = None,
        hermitian: bool = False,
        *,
        rtol: ArrayLike | None = None,
        **options: Any,
    ) -> Any:
        """As numpy.linalg.matrix_rank."""
        if tol is not None and rtol is not None:
            raise ValueError("`tol` and `rtol` can't be both set.")
        return self._compose(singular_values.matrix_rank, [numpy_operand(A), tol, rtol], options, hermitian=hermitian)

    def cond(self, x: ArrayLike, p: float | str | None = None, **options: Any) -> Any:
        """As numpy.linalg.cond."""
        return self._compose(norms.cond, [numpy_operand(x)], options, p=p)

    def norm(
        self,
        x: ArrayLike,
        ord: float | str | None = None,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        **options: Any,
    ) -> Any:
        """As numpy.linalg.norm."""
        return self._compose(norms.norm, [as_operand(x)], options, ord=ord, axis=axis, keepdims=keepdims)

    def vector_norm(
        self,
        x: ArrayLike,
        /,
        *,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        ord: float = 2,
        **options: Any,
    ) -> Any:
        """As numpy.linalg.vector_norm."""
        return self._compose(norms.vector_norm, [as_operand(x)], options, axis=axis, keepdims=keepdims, ord=ord)

    def matrix_norm(
        self, x: ArrayLike, /, *, keepdims: bool = False, ord: float | str | None = "fro", **options: Any
    ) -> Any:
        """As numpy.linalg.matrix_norm."""
        return self._compose(norms.matrix_norm, [as_operand(x)], options, keepdims=keepdims, ord=ord)

    def matrix_power(self, a: ArrayLike, n: int, **options: Any) -> Any:
        """As numpy.linalg.matrix_power."""
        return self._compose(lambda x: products.matrix_power(x, n), [as_operand(a)], options)

    def multi_dot(self, arrays: Sequence[ArrayLike], *, out: Array | Handle | None = None, **options: Any) -> Any:
        """As numpy.linalg.multi_dot."""
        if isinstance(out, Handle):
            options = options if any(isinstance(x, Handle) for x in arrays) else {"store": True} | options
        product = self._compose(products.multi_dot, list(map(as_operand, arrays)), options)
        if out is None:
            return product
        as_operand(out)  # Refuses a mask or a unit, which would no longer match the values.
        if (out.shape, stored_dtype(out.dtype)) != (product.shape, product.dtype):
            raise ValueError(f"out must have the product's shape {product.shape} and dtype {product.dtype}")
        out[...] = as_local(product) if isinstance(out, np.ndarray) else product
        return out

    def tensorinv(self, a: ArrayLike, ind: int = 2, **options: Any) -> Any:
        """As numpy.linalg.tensorinv."""
        return self._compose(tensors.tensorinv, [numpy_operand(a)], options, ind=ind)

    def tensorsolve(self, a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None, **options: Any) -> Any:
        """As numpy.linalg.tensorsolve."""
        return self._compose(tensors.tensorsolve, [numpy_operand(a), numpy_operand(b)], options, axes=axes)

    def tensordot(
        self, x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[int | Sequence[int]] = 2, **options: Any
    ) -> Any:
        """As numpy.linalg.tensordot."""
        return self._compose(products.tensordot, [as_operand(x1), as_operand(x2)], options, axes=axes)

    def vecdot(self, x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1, **options: Any) -> Any:
        """As numpy.linalg.vecdot."""
        return self._compose(products.vecdot, [as_operand(x1), as_operand(x2)], options, axis=axis)

    def cross(self, x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1, **options: Any) -> Any:
        """As numpy.linalg.cross."""
        return self._compose(products.cross, [as_operand(x1), as_operand(x2)], options, axis=axis)

    def outer(self, x1: ArrayLike, x2: ArrayLike, /, **options: Any) -> Any:
        """As numpy.linalg.outer."""
        return self._compose(products.outer, [as_operand(x1), as_operand(x2)], options)

    def trace(self, x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None, **options: Any) -> Any:
        """As numpy.linalg.trace."""
        return self._compose(products.trace, [as_operand(x)], options, offset=offset, dtype=dtype)

    def diagonal(self, x: ArrayLike, /, *, offset: int = 0, **options: Any) -> Any:
        """As numpy.linalg.diagonal. It is a view of a handle, but a copy of an array."""
        return self._compose(primitives.diagonal, [as_operand(x)], options, offset=offset)

    def matrix_transpose(self, x: ArrayLike, /, **options: Any) -> Any:
        """As numpy.linalg.matrix_transpose. It is a view of a handle, but a copy of an array."""
        return self._compose(lambda a: a.mT, [as_operand(x)], options)
