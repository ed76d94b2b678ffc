"""NumPy's products, and the functions of numpy.linalg."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import array_api as xp
from .._array.arguments import graph_for
from .._array.creation import as_handle
from .._array.handle import Handle
from .._client import Client
from .._linalg import products
from ..array_api._arguments import flattened
from .download import handles_in
from .functions import Out, counterpart


def _as_method(name: str) -> Callable[..., Any]:
    """Calls the function of the handles' client or plan, which has NumPy's name and arguments."""

    def call(*args: Any, **kwargs: Any) -> Any:
        device = graph_for(*handles_in(*args, *kwargs.values())).device
        # A list of handles is stacked on the server. multi_dot's is a list of operands.
        operands = [as_handle(x) if name != "multi_dot" and handles_in(x) else x for x in args]
        return getattr(device, name)(*operands, **kwargs)

    return call


for _name in set(np.linalg.__all__) - {"LinAlgError"}:
    if hasattr(Client, _name):
        counterpart("linalg." + _name)(_as_method(_name))


@counterpart()
def dot(a: Handle, b: Handle, out: Out = None) -> Handle:
    return products.dot(a, b)


@counterpart()
def vdot(a: Handle, b: Handle, /) -> Handle:
    return xp.vecdot(flattened(a), flattened(b))


@counterpart()
def inner(a: Handle, b: Handle, /) -> Handle:
    return a * b if a.ndim == 0 or b.ndim == 0 else xp.tensordot(a, b, axes=(-1, -1))


@counterpart()
def outer(a: Handle, b: Handle, out: Out = None) -> Handle:
    return xp.linalg.outer(flattened(a), flattened(b))


@counterpart()
def tensordot(a: Handle, b: Handle, axes: int | Sequence[int | Sequence[int]] = 2) -> Handle:
    return xp.tensordot(a, b, axes=axes)


@counterpart()
def kron(a: Handle, b: Handle) -> Handle:
    ndim = max(a.ndim, b.ndim)
    blocks, block = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    # Each axis of the result is a pair: which block, and where in it.
    left = xp.reshape(a, [each for length in blocks for each in (length, 1)])
    right = xp.reshape(b, [each for length in block for each in (1, length)])
    return xp.reshape(left * right, [m * n for m, n in zip(blocks, block, strict=True)])


@counterpart()
def cross(a: Handle, b: Handle, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Handle:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = xp.moveaxis(a, axisa, -1), xp.moveaxis(b, axisb, -1)
    if 2 in (a.shape[-1], b.shape[-1]):
        raise NotImplementedError
    return xp.moveaxis(xp.linalg.cross(a, b), -1, axisc)


@counterpart()
def diagonal(a: Handle, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Handle:
    return xp.linalg.diagonal(xp.moveaxis(a, (axis1, axis2), (-2, -1)), offset=offset)


@counterpart()
def trace(
    a: Handle, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: Out = None
) -> Handle:
    return xp.sum(diagonal(a, offset, axis1, axis2), axis=-1, dtype=dtype)
