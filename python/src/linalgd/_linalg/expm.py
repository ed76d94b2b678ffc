"""The matrix exponential, by scaling and squaring: exp(a) = r(a / 2ˢ)^(2ˢ), where r is the [13/13] Padé approximant.

The method is Al-Mohy and Higham's (2009). It takes s from ‖aᵏ‖^(1/k), which for a non-normal matrix is far below ‖a‖,
since each needless squaring loses accuracy. Each matrix of a stack has its own s, and all is in double precision.
"""

from __future__ import annotations

import math

from .._array import primitives
from .._array.handle import Handle
from .._array.primitives import elementwise
from .._operations import GESV
from .._types import compute_dtype
from .common import apply, as_square, identity, in_double, largest, where

DEGREE = 13
# r(x) = p(x) / p(-x), and these are p's coefficients.
COEFFICIENTS = [math.comb(DEGREE, j) / math.perm(2 * DEGREE, j) for j in range(DEGREE + 1)]
# The coefficient of x²⁷, the first term of r's backward error.
ERROR_COEFFICIENT = math.factorial(DEGREE) ** 2 / (math.factorial(2 * DEGREE) * math.factorial(2 * DEGREE + 1))
UNIT_ROUNDOFF = 2.0**-53
# While ‖aᵏ‖^(1/k) is at most this, r's backward error is below the unit roundoff.
THETA = 4.25
# Up to this norm, the tenth power of a matrix cannot overflow.
MAX_NORM = 2.0**100
# A plan cannot read s, so it has this many squarings, of which each matrix uses the last s.
SQUARINGS_IN_A_PLAN = 32


def expm(a: Handle) -> Handle:
    """The exponential of each matrix."""
    a = as_square(primitives.reshape(a, (1, 1)) if a.size == 1 and a.ndim < 2 else a)
    dtype = compute_dtype(a.dtype)
    if not a.size:
        return primitives.astype(a, dtype)
    # exp(aᵀ) = exp(a)ᵀ, so only upper triangles need their own treatment.
    is_lower = _is_upper(a.mT)
    a = in_double(where(is_lower, a.mT, a))
    s, numerator, denominator = _scaled_approximant(a)
    if a._graph.can_read:
        most = float(primitives.reduce("max", where(elementwise("isfinite", a), s, math.inf), None))
        if most == math.inf:
            raise ValueError("array must not contain infs or NaNs")
        count = int(most)
    else:
        # A matrix that needs more must fail the job, and the solve refuses NaN.
        count, numerator = SQUARINGS_IN_A_PLAN, where(s > SQUARINGS_IN_A_PLAN, math.nan, numerator)
    (x,) = apply(GESV, {"a": denominator, "b": numerator}, check_condition=False)
    is_upper = _is_upper(a)
    for left in range(count, -1, -1):
        x = where(is_upper, _with_exact_band(x, a, _two_to_minus(elementwise("minimum", s, left))), x)
        if left:
            x = where(s >= left, x @ x, x)
    # The zeros of a diagonal matrix stay zeros, even beside an overflow.
    x = where(is_upper & _is_upper(a.mT) & (identity(a) == 0), 0, x)
    return primitives.astype(where(is_lower, x.mT, x), dtype)


def _is_upper(a: Handle) -> Handle:
    offsets = primitives.diagonal_offsets(a.shape[-2], a.shape[-1], a.device)
    return primitives.reduce("all", (offsets >= 0) | (a == 0), (-2, -1), True)


def _norm(a: Handle) -> Handle:
    """The 1-norm of each matrix, as a 1×1 matrix."""
    return largest(primitives.reduce("sum", abs(a), (-2,), True), (-1,))


def _two_to_minus(k: Handle) -> Handle:
    return elementwise("exp2", -k)


def _halvings(log2_excess: Handle) -> Handle:
    """The next whole number, at least 0. NaN and Inf give 0, and the solve then refuses that matrix."""
    return where((log2_excess > 0) & (log2_excess < math.inf), elementwise("ceil", log2_excess), 0)


def _scaled_approximant(a: Handle) -> tuple[Handle, Handle, Handle]:
    """s, p(a / 2ˢ) and p(-a / 2ˢ)."""
    first_halvings = _halvings(elementwise("log2", _norm(a) / MAX_NORM))
    a = a * _two_to_minus(first_halvings)
    a2 = a @ a
    a4 = a2 @ a2
    a6 = a4 @ a2
    d6, d8, d10 = (_norm(power) ** (1 / k) for k, power in ((6, a6), (8, a4 @ a4), (10, a4 @ a6)))
    s = _halvings(elementwise("log2", elementwise("maximum", d8, elementwise("minimum", d6, d10)) / THETA))
    s = s + _halvings_for_rounding(a * _two_to_minus(s))
    a, a2, a4, a6 = (power * _two_to_minus(k * s) for k, power in ((1, a), (2, a2), (4, a4), (6, a6)))

    def in_even_powers(c: list[float]) -> Handle:
        return a6 @ (c[6] * a6 + c[5] * a4 + c[4] * a2) + c[3] * a6 + c[2] * a4 + c[1] * a2 + c[0] * identity(a)

    even, odd = in_even_powers(COEFFICIENTS[::2]), a @ in_even_powers(COEFFICIENTS[1::2])
    return first_halvings + s, even + odd, even - odd


def _halvings_for_rounding(a: Handle) -> Handle:
    """The further halvings that bring the error's first term, with |a| in the place of a, under the unit roundoff.

    Powers that are small only through cancellation would otherwise leave a too large to evaluate p accurately.
    """
    magnitudes = abs(a)
    log2_error = math.log2(ERROR_COEFFICIENT / UNIT_ROUNDOFF) - elementwise("log2", _norm(a))
    # A row of ones times |a|²⁷ has that power's column sums. It is rescaled before it can overflow.
    sums = primitives.full((1, a.shape[-1]), 1, magnitudes.dtype, a.device)
    for power in range(1, 2 * DEGREE + 2):
        sums = sums @ magnitudes
        if power % 9 == 0:
            scale = largest(sums, (-1,))
            sums, log2_error = sums / where(scale > 0, scale, 1), log2_error + elementwise("log2", scale)
    return _halvings(log2_error / (2 * DEGREE))


def _with_exact_band(x: Handle, a: Handle, scale: Handle) -> Handle:
    """x, which is near exp(scale·a) for an upper triangle a, with its two first diagonals from their closed forms."""
    diagonal, above = (primitives.diagonal(a, offset) * scale[..., 0] for offset in (0, 1))
    left, right = diagonal[..., :-1], diagonal[..., 1:]
    # (exp(left) - exp(right)) / (left - right), without cancellation or needless overflow
    falls = left.real > right.real
    high, gap = where(falls, left, right), where(falls, right - left, left - right)
    slope = elementwise("exp", high) * where(gap == 0, 1, elementwise("expm1", gap) / gap)
    # The last row has no entry above the diagonal, so any value pads it.
    above = primitives.concat([where(above == 0, 0, above * slope), diagonal[..., :1]], -1)
    offsets = primitives.diagonal_offsets(a.shape[-2], a.shape[-1], a.device)
    x = where(offsets == 1, above[..., None], where(offsets < 0, 0, x))
    return where(offsets == 0, elementwise("exp", diagonal)[..., None], x)
