"""NumPy's QR, least squares, eigenvalues and SVD. Each is one of the server's operations, and so one job."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._array import primitives
from .._array.handle import Handle
from .._linalg.common import as_matrices, as_square
from .._linalg.singular_values import hermitian_svd, singular_values
from .._operations import EIG, EIGH, LSTSQ, QR, SVD
from .base import (
    COMMON_OPTIONS,
    Functions,
    LocalResult,
    RemoteResult,
    also_an_operation,
    checked_options,
    numpy_operand,
)
from .scipy_linalg import uplo

_OPTIONS = ("on_error", *COMMON_OPTIONS)
# What LAPACK's least squares takes for an rcond that is not between 0 and 1.
_UNIT_ROUNDOFF = 2.0**-53


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class EigResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


def _triangle(*given: str | bool | None) -> str:
    """The server's uplo, from whichever one of NumPy's UPLO and SciPy's lower is not None."""
    chosen = [each for each in given if each is not None] or [True]
    if len(chosen) > 1:
        raise TypeError("the triangle is given twice: pass either UPLO or lower")
    if not isinstance(triangle := chosen[0], str):
        return uplo(triangle)
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    return uplo(triangle.upper() == "L")


def _subset(subset_by_index: Sequence[int], n: int) -> tuple[int, int]:
    low, high = map(operator.index, subset_by_index)
    if not 0 <= low <= high < n:
        raise ValueError(f"subset_by_index must be two ascending indices from 0 to {n - 1}, not {low} and {high}")
    return low, high


class Decompositions(Functions[LocalResult, RemoteResult]):
    @also_an_operation
    def qr(self, a: ArrayLike, mode: str = "reduced", **options: Any) -> Any:
        """As numpy.linalg.qr, with the modes "reduced", "complete" and "r"."""
        if mode == "raw":
            raise NotImplementedError("the server does not give Householder reflectors: use mode='reduced' or 'r'")
        if mode not in ("reduced", "complete", "r"):
            raise ValueError(f"Unrecognized mode {mode!r}")
        operands = {"a": as_matrices(numpy_operand(a))}
        if mode == "r":
            return self._executor.apply(QR, operands, checked_options(options, _OPTIONS), ["r"])[0]
        return QRResult(*self._executor.apply(QR, operands, {"mode": mode} | checked_options(options, _OPTIONS)))

    @also_an_operation
    def lstsq(self, a: ArrayLike, b: ArrayLike, rcond: float | None = None, **options: Any) -> Any:
        """As numpy.linalg.lstsq: x, residuals, rank and s.

        With `outputs` it is the server's operation, which takes stacks, and for which rcond=0 means 0 and not eps.

        residuals is empty unless a is tall and has full rank. A plan cannot know the rank, so there it is only empty
        unless a is tall.
        """
        matrix, rhs = numpy_operand(a), numpy_operand(b)
        if matrix.ndim != 2 or rhs.ndim not in (1, 2):
            ndim = rhs.ndim if matrix.ndim == 2 else matrix.ndim
            raise np.linalg.LinAlgError(f"{ndim}-dimensional array given. Array must be two-dimensional")
        m, n = matrix.shape
        if len(rhs) != m:
            raise np.linalg.LinAlgError("Incompatible dimensions")
        if rcond is not None and (rcond <= 0 or rcond >= 1):
            rcond = _UNIT_ROUNDOFF
        params = {"rcond": rcond} | checked_options(options, _OPTIONS)
        x, residuals, rank, s = self._executor.apply(LSTSQ, {"a": matrix, "b": rhs}, params, list(LSTSQ.outputs))
        # The rank came in the job's reply, so reading it makes no request.
        is_empty = m <= n or (self._executor.graph.can_read and int(rank) != n)
        if not isinstance(residuals, Handle):
            return x, np.empty(0, residuals.dtype) if is_empty else np.atleast_1d(residuals), rank, s
        residuals = primitives.reshape(residuals, (residuals.size,))
        return x, residuals[:0] if is_empty else residuals, rank, s

    @also_an_operation
    def eigh(
        self,
        a: ArrayLike,
        b: ArrayLike | str | None = None,
        *,
        UPLO: str | None = None,
        lower: bool | None = None,
        eigvals_only: bool = False,
        subset_by_index: Sequence[int] | None = None,
        overwrite_a: bool = False,
        overwrite_b: bool = False,
        check_finite: bool = True,
        **options: Any,
    ) -> Any:
        """As numpy.linalg.eigh, with the further arguments of scipy.linalg.eigh. It reads the lower triangle by default.

        A string as the second argument is NumPy's UPLO. Anything else is SciPy's b, for a·v = w·b·v.
        """
        params: dict[str, Any] = {"uplo": _triangle(b if isinstance(b, str) else None, UPLO, lower)}
        operands = {"a": as_square(numpy_operand(a))}
        shape = operands["a"].shape
        if b is not None and not isinstance(b, str):
            operands["b"] = numpy_operand(b)
            if operands["b"].shape[-2:] != shape[-2:]:
                raise ValueError(f"the shapes of a {shape} and b {operands['b'].shape} are incompatible")
        if subset_by_index is not None:
            params["subset_by_index"] = _subset(subset_by_index, shape[-1])
        results = self._executor.apply(
            EIGH, operands, params | checked_options(options, _OPTIONS), ["w"] if eigvals_only else ()
        )
        return results[0] if eigvals_only else EighResult(*results)

    def eigvalsh(self, a: ArrayLike, b: ArrayLike | str | None = None, **options: Any) -> Any:
        """As numpy.linalg.eigvalsh. It takes the arguments of eigh."""
        return self.eigh(a, b, eigvals_only=True, **options)

    @also_an_operation
    def svd(
        self, a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False, **options: Any
    ) -> Any:
        """As numpy.linalg.svd. For a tall matrix, pass full_matrices=False unless you need a square U."""
        operands = {"a": as_matrices(numpy_operand(a))}
        if hermitian and compute_uv:
            return SVDResult(*self._compose(hermitian_svd, [operands["a"]], options))
        if hermitian:
            return self._compose(singular_values, [operands["a"]], options, hermitian=True)
        if not compute_uv:
            return self._executor.apply(SVD, operands, checked_options(options, _OPTIONS), ["s"])[0]
        params = {"full_matrices": bool(full_matrices)} | checked_options(options, _OPTIONS)
        return SVDResult(*self._executor.apply(SVD, operands, params))

    def svdvals(self, x: ArrayLike, /, **options: Any) -> Any:
        """As numpy.linalg.svdvals."""
        return self.svd(x, compute_uv=False, **checked_options(options, _OPTIONS))

    @also_an_operation
    def eig(self, a: ArrayLike, **options: Any) -> Any:
        """As numpy.linalg.eig. The results are always complex, as they are in NumPy 2.5."""
        return EigResult(
            *self._executor.apply(EIG, {"a": as_square(numpy_operand(a))}, checked_options(options, _OPTIONS))
        )

    def eigvals(self, a: ArrayLike, **options: Any) -> Any:
        """As numpy.linalg.eigvals. The result is always complex, as it is in NumPy 2.5."""
        return self._executor.apply(EIG, {"a": as_square(numpy_operand(a))}, checked_options(options, _OPTIONS), ["w"])[
            0
        ]
