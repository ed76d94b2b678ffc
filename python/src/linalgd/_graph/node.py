"""The graph's nodes. A node is a value that never changes, with the recipe for it until it has been computed."""

from __future__ import annotations

import itertools
import math
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from .._storage.stored_array import StoredArray
from .._types import Array, DType, Shape, stored_dtype

# The kinds of node, each with what its `detail` holds.
# An array that is on the server or in this process. It has no detail.
INPUT = "input"
# An elementwise function, as text with a place for each argument: "add({}, 2.5)". "index(-1)" and "int8(0)" have none.
MAP = "map"
# A Window on its argument.
VIEW = "view"
# A Call of reduce or scan, into which the expression for its argument is fused.
REDUCTION = "reduction"
# A Call of any other operation.
STEP = "step"

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_serials = itertools.count()


@dataclass(eq=False, slots=True)
class Call:
    """One use of an operation. The nodes for its outputs share it."""

    op: str
    # The operation's name for each of the nodes' arguments.
    operands: tuple[str, ...]
    params: dict[str, str]
    # The code of a warning that the caller should not see.
    expected_warning: str = ""
    # The operands of which only one triangle is read.
    triangles: Mapping[str, str] = field(default_factory=dict)
    # Whether it can run on a device that is too small for its matrices.
    can_stream: bool = False


class Node:
    __slots__ = (
        "__weakref__", "_code", "_instruction", "args", "detail", "dtype", "evaluated", "failed", "kind",
        "materialized", "output", "serial", "shape", "stored", "value", "version",
    )  # fmt: skip

    def __init__(
        self, kind: str, detail: Any, args: tuple[Node, ...], shape: Shape, dtype: DType, output: str = "result"
    ) -> None:
        self.kind = kind
        self.detail = detail
        self.args = args
        self.shape = shape
        self.dtype = dtype
        # Which of its operation's outputs it is.
        self.output = output
        # Greater than that of any of its arguments.
        self.serial = next(_serials)
        # Its elements, once they are on the server, and if they are in this process.
        self.stored: StoredArray | None = None
        self.value: Array | None = None
        self.version: weakref.ref[Version] | None = None
        # Whether a job has computed it without storing it, has made it in memory to do so, and has failed to compute it.
        self.evaluated = self.materialized = self.failed = False
        frame: FrameType = sys._getframe(2)
        while frame.f_code.co_filename.startswith(_PACKAGE) and (caller := frame.f_back):
            frame = caller
        # Not f_lineno, which searches a table.
        self._code: CodeType = frame.f_code
        self._instruction = frame.f_lasti

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_named(self) -> bool:
        """Whether it is the present value of a live handle."""
        return self.version is not None and self.version() is not None

    @property
    def is_pending(self) -> bool:
        """Whether a job should store it if a handle names it. A number that this process knows can stay here."""
        return self.stored is None and (self.value is None or bool(self.shape))

    @property
    def is_constant(self) -> bool:
        """Whether it is one number, repeated."""
        return self.kind is MAP and "{" not in self.detail and not self.detail.startswith("index")

    @property
    def recorded_at(self) -> str:
        """The file and line of the caller's code that made it."""
        line = next((line for start, end, line in self._code.co_lines() if start <= self._instruction < end), None)
        return f"{self._code.co_filename}:{line}"

    def keep(self, stored: StoredArray, value: Array | None) -> None:
        """Replaces the recipe with its result."""
        self.stored, self.value = stored, value
        self.args = ()

    def keep_locally(self, value: Array) -> None:
        """Replaces the recipe with a result that only this process has."""
        self.value = value
        self.kind, self.args = INPUT, ()


class Version:
    """Exists for as long as a node is some handle's present value. Other nodes refer to the node, and not to this."""

    __slots__ = ("__weakref__", "node", "owner", "view_ids")

    def __init__(self, node: Node) -> None:
        self.node = node
        # The Base that its matrix belongs to.
        self.owner: weakref.ref[Any] | None = None
        # For each view whose id has been asked for: that id, and the copy that has it.
        self.view_ids: dict[object, tuple[str, StoredArray | None]] | None = None


def stored_node(stored: StoredArray) -> Node:
    node = Node(INPUT, None, (), stored.shape, stored.dtype)
    node.stored = stored
    return node


def local_node(array: Array) -> Node:
    node = Node(INPUT, None, (), array.shape, stored_dtype(array.dtype))
    node.value = array
    return node


def ancestors(roots: Iterable[Node], stops_at: Callable[[Node], bool] | None = None) -> set[Node]:
    """The roots and all that they are computed from, as far as stored nodes and those that stops_at accepts."""
    found = set(roots)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        if node.stored is None and not (stops_at and stops_at(node)):
            for arg in node.args:
                if arg not in found:
                    found.add(arg)
                    waiting.append(arg)
    return found
