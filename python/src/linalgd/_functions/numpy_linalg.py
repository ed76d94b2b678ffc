"""The functions of numpy.linalg, with NumPy's arguments, dtypes and exceptions."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._array import primitives
from .._array.handle import Handle
from .._array.remote import AnyArray, as_local, as_operand, with_dtype
from .._linalg.common import as_square
from .._operations import GESV, GETRF, INV, POSV, POTRF
from .._types import Array, DType
from .base import Local, LocalResult, RemoteResult, also_an_operation, checked_options, numpy_operand
from .compositions import Compositions
from .decompositions import Decompositions
from .scipy_linalg import SciPyFunctions, check_finite_locally, check_right_side, scipy_operand, uplo
from .structures import STRUCTURES, transpose


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


class NumPyFunctions(
    Decompositions[LocalResult, RemoteResult],
    Compositions[LocalResult, RemoteResult],
    SciPyFunctions[LocalResult, RemoteResult],
):
    """Besides NumPy's arguments, every function takes `verify`, and outside a plan `device`, `timeout` and `store`.

    It also takes `shift`, `on_error`, `check_condition`, `report_rcond`, `refine` and `method` if the server's
    operation does. Of two overloads, the first is for operands that are all in this process, and the second for any on the server.
    """

    LinAlgError = np.linalg.LinAlgError

    @overload
    def matmul(self, x1: Local, x2: Local, /, out: Array | None = ..., **options: Any) -> LocalResult: ...
    @overload
    def matmul(self, x1: ArrayLike, x2: ArrayLike, /, **options: Any) -> RemoteResult: ...
    def matmul(
        self,
        x1: ArrayLike,
        x2: ArrayLike,
        /,
        out: Array | Handle | tuple[Array | Handle] | None = None,
        *,
        casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "same_kind",
        order: Literal["K", "A", "C", "F"] = "K",
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Any:
        """As numpy.matmul."""
        a, b = as_operand(x1), as_operand(x2)
        if dtype is not None:
            a, b = (self._cast(x, np.dtype(dtype), casting) for x in (a, b))
        (target,) = out if isinstance(out, tuple) else (out,)
        if isinstance(target, Handle) and not isinstance(a, Handle) and not isinstance(b, Handle):
            a = primitives.asarray(a, device=target.device)
        c = self._executor.matmul(a, b, **checked_options(options))
        if target is None:
            return np.asfortranarray(c) if order == "F" and isinstance(c, np.ndarray) else c
        as_operand(target)  # Refuses a mask or a unit, which would no longer match the values.
        core = min(a.ndim, 2) + min(b.ndim, 2) - 2
        if target.shape[target.ndim - core :] != c.shape[c.ndim - core :]:
            raise ValueError(f"matmul: out has the shape {target.shape}, but the product has {c.shape}")
        if isinstance(target, Handle):
            target[...] = self._cast(c, target.dtype, casting)
        else:
            np.copyto(target, as_local(c), casting=casting)
        return target

    def _cast(self, x: AnyArray, dtype: DType, casting: Any) -> Any:
        if not np.can_cast(x.dtype, dtype, casting):
            raise TypeError(f"cannot cast from {x.dtype} to {dtype} by the rule {casting!r}")
        return with_dtype(x, dtype)

    @overload
    def cholesky(self, a: Local, /, *, upper: bool = ..., **options: Any) -> LocalResult: ...
    @overload
    def cholesky(self, a: ArrayLike, /, *, upper: bool = ..., **options: Any) -> RemoteResult: ...
    def cholesky(self, a: ArrayLike, /, *, upper: bool = False, **options: Any) -> Any:
        """As numpy.linalg.cholesky, which reads one triangle."""
        params = {"uplo": uplo(not upper)} | checked_options(options)
        return self._executor.apply(POTRF, {"a": as_square(numpy_operand(a))}, params)[0]

    @overload
    def inv(self, a: Local, **options: Any) -> LocalResult: ...
    @overload
    def inv(self, a: ArrayLike, **options: Any) -> RemoteResult: ...
    @also_an_operation
    def inv(self, a: ArrayLike, **options: Any) -> Any:
        """As numpy.linalg.inv."""
        return self._executor.apply(INV, {"a": as_square(numpy_operand(a))}, checked_options(options))[0]

    @overload
    def det(self, a: Local, **options: Any) -> LocalResult: ...
    @overload
    def det(self, a: ArrayLike, **options: Any) -> RemoteResult: ...
    def det(self, a: ArrayLike, **options: Any) -> Any:
        """As numpy.linalg.det."""
        return self._determinant(a, ["det"], options)[0]

    def slogdet(self, a: ArrayLike, **options: Any) -> SlogdetResult:
        """As numpy.linalg.slogdet."""
        sign, logdet = self._determinant(a, ["sign", "logdet"], options)
        return SlogdetResult(sign, with_dtype(logdet, np.finfo(sign.dtype).dtype))

    def _determinant(self, a: ArrayLike, outputs: list[str], options: dict[str, Any]) -> list[Any]:
        operands = {"a": as_square(numpy_operand(a))}
        return self._executor.apply(GETRF, operands, checked_options(options), outputs, expected_warning="singular")

    @overload
    def solve(self, a: Local, b: Local, *args: Any, **options: Any) -> LocalResult: ...
    @overload
    def solve(self, a: ArrayLike, b: ArrayLike, *args: Any, **options: Any) -> RemoteResult: ...
    def solve(
        self,
        a: ArrayLike,
        b: ArrayLike,
        lower: bool = False,
        overwrite_a: bool = False,
        overwrite_b: bool = False,
        check_finite: bool = True,
        assume_a: str | None = None,
        transposed: bool = False,
        **options: Any,
    ) -> Any:
        """As numpy.linalg.solve, with the further arguments of scipy.linalg.solve."""
        operand = numpy_operand if assume_a is None else scipy_operand
        matrix, rhs = as_square(operand(a)), operand(b)
        check_right_side(matrix, rhs)
        if transposed and "c" in (matrix.dtype.kind, rhs.dtype.kind):
            raise NotImplementedError("transposed=True is for real matrices, as in SciPy")
        if assume_a in ("lower triangular", "upper triangular"):
            lower = assume_a.startswith("lower")
            # SciPy's solve warns of an ill-conditioned triangle, though its solve_triangular does not.
            options = {"check_condition": True, "report_rcond": False} | options
            return self.solve_triangular(matrix, rhs, int(transposed), lower, check_finite=check_finite, **options)

        operation, coefficients = GESV, matrix
        params: dict[str, Any] = {"report_rcond": False}
        if assume_a in ("pos", "positive definite"):
            operation, params["uplo"] = POSV, uplo(lower)
        elif assume_a in STRUCTURES:
            coefficients = STRUCTURES[assume_a](matrix, lower)
        elif assume_a not in (None, "gen", "general", "banded"):
            raise ValueError(f"{assume_a} is not a recognized matrix structure")
        if transposed and operation is GESV:
            coefficients = transpose(coefficients)
        (x,) = self._executor.apply(operation, {"a": coefficients, "b": rhs}, params | checked_options(options))
        check_finite_locally(matrix, check_finite and (operation is POSV or assume_a in STRUCTURES))
        return x
