"""The functions of scipy.linalg. Their overwrite_* arguments are accepted and ignored: operands never change.

Of two overloads, one is for operands that are all in this process, and one for any that is on the server.
"""

from __future__ import annotations

from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from .._array.remote import AnyArray, RemoteArray, as_operand
from .._linalg.expm import expm
from .._linalg.lu import lu
from .._operations import GETRF, GETRS, POTRF, POTRS, TRSM
from .base import Functions, Local, LocalResult, RemoteResult, checked_options
from .structures import as_lower_factors

# Whether a factor is lower: for a stack, one for each member.
Lower: TypeAlias = Any

_TRANS = {0: "n", 1: "t", 2: "c", "N": "n", "T": "t", "C": "c"}


def scipy_operand(operand: ArrayLike) -> AnyArray:
    """Converts an operand as SciPy does, which takes extended precision as double."""
    x = as_operand(operand, ValueError)
    if not isinstance(x, RemoteArray) and x.dtype.char in "gG":
        return x.astype(np.complex128 if x.dtype.kind == "c" else np.float64)
    return x


def _matrices(operand: ArrayLike) -> AnyArray:
    a = scipy_operand(operand)
    if a.ndim < 2:
        raise ValueError(f"expected a matrix or a stack of them, not an array of shape {a.shape}")
    return a


def _square(operand: ArrayLike) -> AnyArray:
    a = scipy_operand(operand)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"expected a square matrix or a stack of them, not an array of shape {a.shape}")
    return a


def _trans(trans: int | str) -> str:
    if trans not in _TRANS:
        raise ValueError(f"trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return _TRANS[trans]


def check_right_side(a: AnyArray, b: AnyArray) -> None:
    """As in NumPy 2, a b with one axis is a vector, and a b with more is a matrix or a stack of matrices."""
    if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
        raise ValueError(f"the shapes of a {a.shape} and b {b.shape} are incompatible")


def uplo(lower: object) -> str:
    return "lower" if lower else "upper"


def check_finite_locally(a: AnyArray, check_finite: bool) -> None:
    """The server refuses NaN only in the triangle that it reads, but SciPy's check_finite covers the whole matrix."""
    if check_finite and not isinstance(a, RemoteArray) and not np.isfinite(a).all():
        raise ValueError("array must not contain infs or NaNs")


class SciPyFunctions(Functions[LocalResult, RemoteResult]):
    @overload
    def lu_factor(
        self, a: Local, overwrite_a: bool = ..., check_finite: bool = ..., **options: Any
    ) -> tuple[LocalResult, LocalResult]: ...
    @overload
    def lu_factor(
        self, a: ArrayLike, overwrite_a: bool = ..., check_finite: bool = ..., **options: Any
    ) -> tuple[RemoteResult, RemoteResult]: ...
    def lu_factor(self, a: ArrayLike, overwrite_a: bool = False, check_finite: bool = True, **options: Any) -> Any:
        """As scipy.linalg.lu_factor."""
        return tuple(self._executor.apply(GETRF, {"a": _matrices(a)}, checked_options(options)))

    def lu(
        self,
        a: ArrayLike,
        permute_l: bool = False,
        overwrite_a: bool = False,
        check_finite: bool = True,
        p_indices: bool = False,
        **options: Any,
    ) -> Any:
        """As scipy.linalg.lu."""
        return self._compose(lu, [_matrices(a)], options, permute_l=permute_l, p_indices=p_indices)

    def expm(self, A: ArrayLike, **options: Any) -> Any:
        """As scipy.linalg.expm. In a plan it takes 32 more products, and fails with non_finite beyond a norm of 1e10."""
        return self._compose(expm, [scipy_operand(A)], options)

    @overload
    def lu_solve(self, lu_and_piv: tuple[Local, Local], b: Local, *args: Any, **options: Any) -> LocalResult: ...
    @overload
    def lu_solve(
        self, lu_and_piv: tuple[ArrayLike, ArrayLike], b: ArrayLike, *args: Any, **options: Any
    ) -> RemoteResult: ...
    def lu_solve(
        self,
        lu_and_piv: tuple[ArrayLike, ArrayLike],
        b: ArrayLike,
        trans: int = 0,
        overwrite_b: bool = False,
        check_finite: bool = True,
        **options: Any,
    ) -> Any:
        """As scipy.linalg.lu_solve."""
        lu, piv = lu_and_piv
        operands = {"lu": _square(lu), "piv": as_operand(piv), "b": scipy_operand(b)}
        check_right_side(operands["lu"], operands["b"])
        return self._executor.apply(GETRS, operands, {"trans": _trans(trans)} | checked_options(options))[0]

    @overload
    def cho_factor(self, a: Local, *args: Any, **options: Any) -> tuple[LocalResult, Lower]: ...
    @overload
    def cho_factor(self, a: ArrayLike, *args: Any, **options: Any) -> tuple[RemoteResult, Lower]: ...
    def cho_factor(
        self, a: ArrayLike, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True, **options: Any
    ) -> Any:
        """As scipy.linalg.cho_factor. The factor's other triangle is zero."""
        x = _square(a)
        (factor,) = self._executor.apply(POTRF, {"a": x}, {"uplo": uplo(lower)} | checked_options(options))
        check_finite_locally(x, check_finite)
        return factor, np.full(x.shape[:-2], lower) if x.ndim > 2 else lower

    @overload
    def cho_solve(self, c_and_lower: tuple[Local, Lower], b: Local, *args: Any, **options: Any) -> LocalResult: ...
    @overload
    def cho_solve(
        self, c_and_lower: tuple[ArrayLike, Lower], b: ArrayLike, *args: Any, **options: Any
    ) -> RemoteResult: ...
    def cho_solve(
        self,
        c_and_lower: tuple[ArrayLike, Lower],
        b: ArrayLike,
        overwrite_b: bool = False,
        check_finite: bool = True,
        **options: Any,
    ) -> Any:
        """As scipy.linalg.cho_solve."""
        c, lower = c_and_lower
        factor, rhs, lower = _square(c), scipy_operand(b), np.asarray(lower, bool)
        check_right_side(factor, rhs)
        if lower.any() and not lower.all():
            # The server takes one uplo for a whole stack, so the upper factors are turned into lower ones.
            factor = as_lower_factors(factor, lower)
        params = {"uplo": uplo(lower.any())} | checked_options(options)
        (x,) = self._executor.apply(POTRS, {"factor": factor, "b": rhs}, params)
        check_finite_locally(factor, check_finite)
        return x

    @overload
    def solve_triangular(self, a: Local, b: Local, *args: Any, **options: Any) -> LocalResult: ...
    @overload
    def solve_triangular(self, a: ArrayLike, b: ArrayLike, *args: Any, **options: Any) -> RemoteResult: ...
    def solve_triangular(
        self,
        a: ArrayLike,
        b: ArrayLike,
        trans: int | str = 0,
        lower: bool = False,
        unit_diagonal: bool = False,
        overwrite_b: bool = False,
        check_finite: bool = True,
        **options: Any,
    ) -> Any:
        """As scipy.linalg.solve_triangular."""
        triangle, rhs = _square(a), scipy_operand(b)
        params = {"uplo": uplo(lower), "trans": _trans(trans), "unit_diagonal": bool(unit_diagonal)}
        check_right_side(triangle, rhs)
        (x,) = self._executor.apply(TRSM, {"a": triangle, "b": rhs}, params | checked_options(options))
        check_finite_locally(triangle, check_finite)
        return x
