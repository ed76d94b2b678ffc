"""The form in which an operation is declared, and the shapes that follow from its signature.

A signature is written as for NumPy's generalized ufuncs: "(n,n),(n,k?)->(n,k?)" names the core axes of each operand
and output. Any outputs beyond those are one number for each matrix. Any axes before the core axes are batch axes, which
are broadcast. An axis with a question mark is left out if the first operand that names it is a vector. A clause such as
"; p=min(m,n)" defines an axis by two others, and "; k=subset(n)" by the parameter subset_by_index.
"""

from __future__ import annotations

import functools
import math
import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from .._types import Shape


@dataclass(frozen=True)
class Operand:
    # The parameter that transposes it, or "". The signature then describes the transposed operand.
    transposed_by: str
    # Whether only one triangle is read when `uplo` is given.
    triangular: bool
    # Whether it is read on the host in its own dtype, as pivots are. It then has no say in the dtype of the outputs.
    on_host: bool


@dataclass(frozen=True)
class Output:
    # "" stands for the dtype that the operands combine to, and "real" or "complex" for that kind in its precision.
    dtype: str
    # Whether it is given without being asked for.
    is_default: bool


@dataclass(frozen=True)
class Operation:
    name: str
    signature: str
    # How the dtype to compute in is chosen. The only rule so far is the operands' common floating dtype.
    dtype_rule: Literal["float"]
    operands: dict[str, Operand]
    outputs: dict[str, Output]
    params: dict[str, Literal["boolean", "number", "complex", "string", "dtype", "list"]] = field(default_factory=dict)
    # The signatures that apply instead when a parameter has some value, under keys such as "diagonal=true".
    signature_when: dict[str, str] = field(default_factory=dict)
    # Whether it can run on a device that is too small for its matrices.
    can_stream: bool = False

    @functools.cached_property
    def default_outputs(self) -> tuple[str, ...]:
        return tuple(name for name, output in self.outputs.items() if output.is_default)


class Match(NamedTuple):
    """What a signature makes of the operands' shapes."""

    # The batch axes of each operand, before they are broadcast.
    batch_shapes: tuple[Shape, ...]
    # Those broadcast together, or None if they cannot be.
    batch: Shape | None
    # The core axes of each output that the signature has.
    output_shapes: tuple[Shape, ...]
    # The elements of the largest output.
    max_output_size: int


@functools.lru_cache(256)
def match_signature(signature: str, shapes: tuple[Shape | None, ...], subset: str = "") -> Match:
    """Reads the axes' lengths from the operands' shapes, where None is an optional operand that was not given.

    subset is the text of subset_by_index, such as "0,4".
    It refuses nothing. Shapes that do not fit give a meaningless match, and the server explains what is wrong.
    """
    operand_text, _, output_text = signature.partition(";")[0].partition("->")
    lengths: dict[str, int] = {}
    absent: set[str] = set()
    batch_shapes: list[Shape] = []
    for axes, shape in zip(_axis_lists(operand_text), shapes, strict=True):
        if shape is None:
            batch_shapes.append(())
            continue
        core = [axis for axis in axes if axis not in absent]
        optional = [axis for axis in core if axis.endswith("?") and axis not in lengths]
        if optional and len(shape) == len(core) - 1:
            absent.add(optional[0])
            core.remove(optional[0])
        if len(core) == 1 and shape[-2:] == (lengths.get(core[0]), 1):
            # The server takes a column for a vector, unless it is 1×1 and the operands before it have as many batch axes.
            is_batch_axis = shape[-2] == 1 and len(shape) - 1 <= max(map(len, batch_shapes))
            shape = shape if is_batch_axis else shape[:-1]
        batch_ndim = max(0, len(shape) - len(core))
        batch_shapes.append(shape[:batch_ndim])
        lengths = dict(zip(core, shape[batch_ndim:], strict=False)) | lengths
    for axis, first, second in re.findall(r"(\w+)=min\((\w+),(\w+)\)", signature):
        lengths[axis] = min(lengths.get(first, 0), lengths.get(second, 0))
    for axis, whole in re.findall(r"(\w+)=subset\((\w+)\)", signature):
        ends = re.findall(r"\d+", subset)
        lengths[axis] = max(0, int(ends[-1]) - int(ends[0]) + 1) if ends else lengths.get(whole, 0)
    outputs = [tuple(lengths.get(axis, 0) for axis in axes if axis not in absent) for axes in _axis_lists(output_text)]
    batch = broadcast(*batch_shapes)
    return Match(tuple(batch_shapes), batch, tuple(outputs), math.prod(batch or ()) * max(1, *map(math.prod, outputs)))


def broadcast(*shapes: Shape) -> Shape | None:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        return None


def _axis_lists(text: str) -> list[list[str]]:
    """Turns "(m,n?),()" into [["m", "n?"], []]."""
    return [re.findall(r"[\w?]+", axes) for axes in re.findall(r"\((.*?)\)", text)]
