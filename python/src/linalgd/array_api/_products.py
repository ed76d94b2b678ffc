"""The products that the namespace has outside `linalg` too."""

from __future__ import annotations

from .._array import primitives
from .._array.handle import Handle
from .._linalg.products import tensordot, vecdot

__all__ = ["matmul", "tensordot", "vecdot"]


def matmul(x1: Handle, x2: Handle, /) -> Handle:
    """x1 @ x2"""
    return primitives.matmul(x1, x2)
