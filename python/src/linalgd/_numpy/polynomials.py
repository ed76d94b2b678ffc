"""Fitting and evaluating polynomials, whose coefficients go from the highest power down."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from .. import array_api as xp
from .._array.handle import Handle
from .._errors import caller_level
from .functions import counterpart


@counterpart()
def vander(x: Handle, N: int | None = None, increasing: bool = False) -> Handle:
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    count = len(x) if N is None else N
    factors = xp.where(xp.arange(count, device=x.device) == 0, 1, x[:, None])
    powers = xp.cumulative_prod(factors, axis=1, dtype=np.promote_types(x.dtype, int))
    return powers if increasing else xp.flip(powers, axis=1)


@counterpart()
def polyval(p: Handle, x: Handle) -> Handle:
    value = xp.zeros_like(x)
    for coefficient in p:
        value = value * x + coefficient
    return value


@counterpart()
def polyfit(
    x: Handle,
    y: Handle,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Handle | None = None,
    cov: bool | str = False,
) -> Any:
    count = int(deg) + 1
    if deg < 0:
        raise ValueError("expected deg >= 0")
    if x.ndim != 1 or not x.size or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"x must be a vector with an entry for each row of y, not of shape {x.shape} for {y.shape}")
    if w is not None and w.shape != x.shape:
        raise TypeError(f"w must have the shape of x, {x.shape}, not {w.shape}")
    x, y = x + 0.0, y + 0.0
    cutoff = len(x) * np.finfo(x.dtype).eps if rcond is None else rcond
    design = vander(x, count)
    if w is not None:
        design, y = design * w[:, None], xp.astype((y.T * w).T, y.dtype)
    # Columns of equal length make the problem far better conditioned.
    lengths = xp.linalg.vector_norm(design, axis=0)
    design = design / lengths
    solution, residuals, rank, s = design.device.lstsq(design, y, cutoff)
    coefficients = (solution.T / lengths).T
    if full:
        return coefficients, residuals, rank, s, cutoff
    if int(rank) != count:
        warnings.warn("Polyfit may be poorly conditioned", np.exceptions.RankWarning, stacklevel=caller_level())
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= count:
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    unscaled = xp.linalg.inv(design.T @ design) / xp.linalg.outer(lengths, lengths)
    variance = 1 if cov == "unscaled" else residuals / (len(x) - count)
    return coefficients, (unscaled if y.ndim == 1 else unscaled[..., None]) * variance
