"""The LU factorization as separate matrices, unpacked from getrf's outputs."""

from __future__ import annotations

import numpy as np

from .._array import primitives
from .._array.handle import Handle
from .._array.primitives import take_along_last_axis
from .._operations import GETRF
from .common import apply, identity, where


def lu(a: Handle, permute_l: bool, p_indices: bool) -> tuple[Handle, ...]:
    """P, L and U with a = P·L·U, as scipy.linalg.lu gives them."""
    packed, piv = apply(GETRF, {"a": a}, expected_warning="singular")
    (m, n), k = a.shape[-2:], piv.shape[-1]
    lower = where(primitives.diagonal_offsets(m, k, a.device) < 0, packed[..., :k], identity(packed[..., :k]))
    upper = where(primitives.diagonal_offsets(k, n, a.device) >= 0, packed[..., :k, :], 0)
    # Row i of a is row p[i] of L·U. For an empty matrix SciPy's P is empty too.
    p = primitives.sort(_rows_after_swaps(piv, m))[1] if k else piv
    if permute_l:
        return take_along_last_axis(lower.mT, p[..., None, :]).mT if k else lower, upper
    if p_indices:
        return primitives.astype(p, np.int32), lower, upper
    is_one = p[..., None] == primitives.index(p.shape[-1:], 0, a.device)
    return primitives.astype(is_one, np.finfo(packed.dtype).dtype), lower, upper


def _rows_after_swaps(piv: Handle, m: int) -> Handle:
    """Which of m rows is in each place, once step i has swapped the places i and piv[i] ≥ i, for each i in turn.

    Making the swaps would take a step each, so this traces the rows backwards, all at once. Place i ends with what
    was in piv[i] just before step i. That is row piv[i], unless an earlier step j swapped into that place. Then it is
    what place j had just before step j, which is found in the same way.
    """
    k = piv.shape[-1]
    places, steps = (primitives.index((length,), 0, piv.device) for length in (m, k))

    def last_swap_into(targets: Handle) -> Handle:
        """For each i, the last step before i that swapped into targets[i], or -1."""
        is_earlier = steps < places[: targets.shape[-1], None]
        return primitives.reduce("max", where(is_earlier & (piv[..., None, :] == targets[..., None]), steps, -1), (-1,))

    earlier = last_swap_into(steps)
    # The row in place j just before step j is at the end of a chain of earlier steps. Each turn doubles the reach.
    displaced = where(earlier < 0, steps, earlier)
    for _ in range((k - 1).bit_length()):
        displaced = take_along_last_axis(displaced, displaced)
    targets = primitives.concat([piv, primitives.broadcast_to(places[k:], (*piv.shape[:-1], m - k))], -1)
    earlier = last_swap_into(targets)
    return where(earlier < 0, targets, take_along_last_axis(displaced, earlier))
