"""The standard's linear algebra.

Factorizations and solves are the client's. They run at once, and raise LinAlgError on their own line.
"""

from __future__ import annotations

from typing import Any, Literal, cast

from .._array import primitives
from .._array.arguments import graph_for
from .._array.creation import as_handles
from .._array.handle import Handle
from .._functions.decompositions import EighResult, EigResult, QRResult, SVDResult
from .._functions.numpy_linalg import SlogdetResult
from .._linalg.norms import matrix_norm, vector_norm
from .._linalg.products import cross, matrix_power, outer, trace
from ._manipulation import matrix_transpose
from ._products import matmul, tensordot, vecdot

__all__ = [
    "cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matmul", "matrix_norm",
    "matrix_power", "matrix_rank", "matrix_transpose", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
    "tensordot", "trace", "vecdot", "vector_norm",
]  # fmt: skip


def _call(name: str, *operands: Handle, **arguments: Any) -> Any:
    """Calls the function of the operands' client, or of their plan if any belongs to one."""
    handles = as_handles(*operands)
    return getattr(graph_for(*handles, *arguments.values()).device, name)(*handles, **arguments)


def cholesky(x: Handle, /, *, upper: bool = False) -> Handle:
    """The lower triangular L with L·Lᴴ = x, or with upper Lᴴ. Only that triangle of x is read."""
    return cast(Handle, _call("cholesky", x, upper=upper))


def solve(x1: Handle, x2: Handle, /) -> Handle:
    """The X with x1·X = x2. x2 is a vector only if it has just one axis."""
    return cast(Handle, _call("solve", x1, x2))


def inv(x: Handle, /) -> Handle:
    """The inverse of each matrix."""
    return cast(Handle, _call("inv", x))


def det(x: Handle, /) -> Handle:
    """The determinant of each matrix."""
    return cast(Handle, _call("det", x))


def slogdet(x: Handle, /) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return cast(SlogdetResult, _call("slogdet", x))


def qr(x: Handle, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Q with orthonormal columns and an upper triangular R, with Q·R = x. "complete" makes Q square."""
    return cast(QRResult, _call("qr", x, mode=mode))


def eigh(x: Handle, /) -> EighResult:
    """The ascending eigenvalues of each Hermitian matrix, and its eigenvectors. Only the lower triangle is read."""
    return cast(EighResult, _call("eigh", x))


def eigvalsh(x: Handle, /) -> Handle:
    """The ascending eigenvalues of each Hermitian matrix. Only the lower triangle is read."""
    return cast(Handle, _call("eigvalsh", x))


def eig(x: Handle, /) -> EigResult:
    """The eigenvalues of each matrix, in no particular order, and its eigenvectors. Both are complex."""
    return cast(EigResult, _call("eig", x))


def eigvals(x: Handle, /) -> Handle:
    """The eigenvalues of each matrix, complex and in no particular order."""
    return cast(Handle, _call("eigvals", x))


def svd(x: Handle, /, *, full_matrices: bool = True) -> SVDResult:
    """U, the descending singular values S, and Vh, with U·diag(S)·Vh = x. full_matrices makes U and Vh square."""
    return cast(SVDResult, _call("svd", x, full_matrices=full_matrices))


def svdvals(x: Handle, /) -> Handle:
    """The singular values of each matrix, descending."""
    return cast(Handle, _call("svdvals", x))


def pinv(x: Handle, /, *, rtol: float | Handle | None = None) -> Handle:
    """The pseudoinverse. Singular values up to rtol times the largest count as zero; by default it is max(m, n)·eps."""
    return cast(Handle, _call("pinv", x, rtol=rtol))


def matrix_rank(x: Handle, /, *, rtol: float | Handle | None = None) -> Handle:
    """How many singular values are above rtol times the largest. By default rtol is max(m, n)·eps."""
    return cast(Handle, _call("matrix_rank", x, rtol=rtol))


def diagonal(x: Handle, /, *, offset: int = 0) -> Handle:
    """A view of a diagonal of each matrix, which is above the main one if offset is positive."""
    return primitives.diagonal(x, offset)
