"""What follows from the singular value decomposition: ranks and pseudoinverses.

These compute in double precision, as NumPy does. In single precision a singular value that is zero comes out near
1e-7 times the largest, and a smaller cutoff would keep it.
"""

from __future__ import annotations

import numpy as np

from .._array import primitives
from .._array.handle import Handle
from .._operations import EIGH, SVD
from .._types import compute_dtype
from .common import apply, as_matrices, as_square, conj, in_double, largest, where


def hermitian_svd(a: Handle) -> tuple[Handle, Handle, Handle]:
    """u, s and vh from the eigenvalues of the lower triangle: v·diag(w)·vᴴ is v·diag(|w|)·(v·sign(w))ᴴ."""
    w, v = apply(EIGH, {"a": as_square(a)}, uplo="lower")
    s, order = primitives.sort(abs(w), descending=True)
    u = primitives.take_along_last_axis(v, order[..., None, :])
    is_negative = primitives.take_along_last_axis(w, order)[..., None] < 0
    return u, s, conj(where(is_negative, -u.mT, u.mT))


def singular_values(a: Handle, hermitian: bool = False) -> Handle:
    """The singular values, descending, in a's precision."""
    if not hermitian:
        return apply(SVD, {"a": as_matrices(a)}, ["s"])[0]
    return primitives.sort(abs(apply(EIGH, {"a": as_square(a)}, ["w"], uplo="lower")[0]), descending=True)[0]


def _cutoff(a: Handle, s: Handle, rtol: Handle | None) -> Handle:
    """rtol times the largest of a's singular values. By default rtol is max(m, n) times the eps of a's dtype."""
    default = max(a.shape[-2:]) * float(np.finfo(compute_dtype(a.dtype)).eps)
    return largest(s, (-1,)) * (default if rtol is None else rtol[..., None])


def matrix_rank(a: Handle, tol: Handle | None, rtol: Handle | None, hermitian: bool) -> Handle:
    """How many singular values are above tol, or else above rtol times the largest."""
    if a.ndim < 2:
        return primitives.astype(primitives.reduce("any", a, None), np.int64)[()]
    s = singular_values(in_double(a), hermitian)
    return primitives.reduce("sum", s > (_cutoff(a, s, rtol) if tol is None else tol[..., None]), (-1,))


def pinv(a: Handle, rtol: Handle | None, hermitian: bool) -> Handle:
    """v·diag(1/s)·uᴴ, without the singular values up to rtol times the largest."""
    a64 = in_double(as_matrices(a))
    u, s, vh = hermitian_svd(a64) if hermitian else apply(SVD, {"a": a64})
    reciprocals = where(s > _cutoff(a, s, rtol), 1 / s, 0)
    return primitives.astype(conj((vh.mT * reciprocals[..., None, :]) @ u.mT), compute_dtype(a.dtype))
