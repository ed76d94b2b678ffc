"""The state of an array on the server: which value it has now, and which part of that value it shows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._convert import as_array
from .._errors import DOWNLOAD_WARNING_BYTES, TooLargeError, warn_unless_download_is_explicit
from .._graph.client_graph import ClientGraph
from .._graph.definition import window_params
from .._graph.expression import converted, viewed
from .._graph.graph import Graph, check_axes
from .._graph.node import MAP, STEP, VIEW, Call, Node, Version
from .._graph.window import Window, whole
from .._types import Array, DType, Shape, stored_dtype
from .base import Base
from .partial_download import download_window

if TYPE_CHECKING:
    from typing_extensions import Self

# An operand once it has been converted.
AnyArray: TypeAlias = "Array | RemoteArray"

# What may be done to an array. SCALAR is for a result without axes, where NumPy gives a scalar: `+=` makes a new one.
WRITABLE, READ_ONLY, SCALAR = "writable", "read-only", "scalar"


class RemoteArray:
    __slots__ = ("__weakref__", "_access", "_base", "_dtype", "_graph", "_part", "_shape", "_shares_base", "_window")

    def __init__(self, graph: Graph, version: Version, access: str = WRITABLE) -> None:
        self._graph = graph
        # None once the handle has been freed.
        self._base: Base | None = Base(graph, version)
        # Whether its base is that of an array that it was made from.
        self._shares_base = False
        # A view's place in the base, or None for all of it.
        self._window: Window | None = None
        # "real" or "imag" for a view of one part of complex numbers.
        self._part = ""
        self._access = access
        self._shape = version.node.shape
        self._dtype = version.node.dtype

    @classmethod
    def _result(cls, graph: Graph, node: Node) -> Self:
        """A handle on a node that has just been recorded."""
        return cls(graph, graph.add(graph.check_size(node)), WRITABLE if node.shape else SCALAR)

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def itemsize(self) -> int:
        return self._dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def device(self) -> Any:
        """The client that it belongs to, or the plan."""
        return self._graph.device

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the values are on the server, so they cannot be had without a copy")
        if self.nbytes >= DOWNLOAD_WARNING_BYTES:
            warn_unless_download_is_explicit(self.nbytes)
        return self.get() if dtype is None else self.get().astype(dtype, copy=False)

    def get(self) -> Array:
        """The values, as a new array."""
        base, window = self._live_base.version.node, self._window
        if window is not None and not self._part:
            if (smaller := window.without_broadcast()) != window:
                return np.broadcast_to(self._view(smaller).get(), self.shape).copy()
            if axes := window.permutation_of(base.shape):
                return self._graph.read(base).transpose(axes)
        node = self._read()
        try:
            return self._graph.read(node)
        except TooLargeError:
            # The server can store a matrix that no device can take a view of.
            if node.kind is not VIEW or (matrix := node.args[0].stored) is None:
                raise
            return download_window(self._graph.runner.store, matrix, node.detail)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("len() of unsized object")
        return self._shape[0]

    @property
    def _live_base(self) -> Base:
        if self._base is None:
            raise ValueError("this handle has been freed")
        return self._base

    @property
    def _is_known_scalar(self) -> bool:
        """Whether it stands for a NumPy scalar, and its value can be asked for, as that of a plan's cannot."""
        return self._access is SCALAR and isinstance(self._graph, ClientGraph)

    @property
    def _place(self) -> Window:
        return self._window or whole(self._shape)

    def _read(self) -> Node:
        """Its present value. Later assignments leave that as it is."""
        node = (self._base or self._live_base).version.node
        if self._window is not None:
            node = viewed(node, self._window)
        if self._part:
            node = Node(MAP, self._part + "({})", (node,), self._shape, self._dtype)
        return node

    def _copy(self) -> Self:
        """An array with the same value, whose assignments are its own. No elements are copied until one is made."""
        access = SCALAR if self._access is SCALAR else WRITABLE
        return type(self)(self._graph, self._graph.version(self._read()), access)

    def _view(self, window: Window, read_only: bool = False) -> Self:
        """Another window on the same base. A scalar shares nothing, as in NumPy, so its view is that of a copy."""
        check_axes(window.shape)
        base, view = self._live_base, object.__new__(type(self))
        is_scalar = self._access is SCALAR
        base = Base(self._graph, base.version) if is_scalar else base
        view._graph, view._base, view._part, view._dtype = self._graph, base, self._part, self._dtype
        view._window = None if window == whole(base.version.node.shape) else window
        view._shares_base = not is_scalar
        view._access = READ_ONLY if read_only else WRITABLE if is_scalar and window.shape else self._access
        view._shape = window.shape
        return view

    def _write(self, values: Node, index: str = "", arrays: dict[str, Node] | None = None, now: bool = False) -> None:
        """Assigns values, which have its dtype, to all its elements or to an index in which the arrays are named.

        With now, the assignment runs at once, and changes nothing if it fails.
        """
        if self._access is READ_ONLY:
            raise ValueError("assignment destination is read-only")
        base, graph = self._live_base, self._graph
        with graph.write_lock:
            old = base.version.node
            if self._part:
                # The server assigns whole elements, so the new part is joined to the other.
                own = _scattered(self._read(), None, values, index, arrays)
                other = Node(MAP, "imag({})" if self._part == "real" else "real({})", (old,), old.shape, self._dtype)
                other = viewed(other, self._window) if self._window else other
                parts = (own, other) if self._part == "real" else (other, own)
                values, index, arrays = Node(MAP, "complex({}, {})", parts, self._shape, old.dtype), "", None
            new = _scattered(old, self._window, values, index, arrays)
            if now:
                graph.run_now([new], {})
            base.assign(graph, graph.version(new))

    @property
    def T(self) -> Self:
        """A view with the axes reversed."""
        return self._view(self._place.permuted(range(self.ndim)[::-1]))

    @property
    def mT(self) -> Self:
        """A view in which each matrix is transposed."""
        if self.ndim < 2:
            raise ValueError("matrix transpose with ndim < 2 is undefined")
        return self._view(self._place.permuted((*range(self.ndim - 2), -1, -2)))

    def _part_view(self, part: str) -> Self:
        view = self._view(self._place)
        if self._dtype.kind == "c":
            view._part, view._dtype = part, np.finfo(self._dtype).dtype
        return view


def _scattered(old: Node, window: Window | None, values: Node, index: str, arrays: dict[str, Node] | None) -> Node:
    """old, with values in the places that a window and then an index select."""
    if window is None and not index:
        return converted(values, old.dtype, old.shape)
    params = (window_params(window) if window else {}) | ({"index": index} if index else {})
    operands = {"a": old, "values": values} | (arrays or {})
    return Node(STEP, Call("scatter", tuple(operands), params), tuple(operands.values()), old.shape, old.dtype)


def as_operand(x: ArrayLike | RemoteArray, not_numeric: type[Exception] = TypeError) -> AnyArray:
    return x if isinstance(x, RemoteArray) else as_array(x, not_numeric)


def as_local(x: AnyArray) -> Array:
    """Downloads x if need be. A plan's value raises ValueError."""
    return np.asarray(x)


def with_dtype(result: Any, dtype: DType) -> Any:
    """Casts a result to the dtype that NumPy would give."""
    if not isinstance(result, RemoteArray):
        return result.astype(dtype, copy=False)
    dtype = stored_dtype(dtype)
    return result if result.dtype == dtype else result._result(result._graph, converted(result._read(), dtype))


def common_graph(graph: Graph, *operands: object) -> Graph:
    """The graph that records an operation: this one, unless it is a client's and an operand belongs to its plan."""
    for x in operands:
        if isinstance(x, RemoteArray) and x._graph is not graph:
            graph = graph.joined(x._graph)
    return graph


def as_node(graph: Graph, x: ArrayLike | RemoteArray) -> Node:
    """The value that an operand has now."""
    return x._read() if isinstance(x, RemoteArray) else graph.input(as_array(x))
