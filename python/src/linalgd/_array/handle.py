"""Handle, the array on the server that callers see: its conversions and its lifetime."""

from __future__ import annotations

import html
import importlib
import operator
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from .._errors import TooLargeError
from .._graph.client_graph import ClientGraph
from .._graph.node import REDUCTION, Call, Node
from .._graph.settings import Settings
from .._graph.window import Window
from .display import entries_text, size_text
from .identity import Identity
from .live_clients import LIVE_CLIENTS
from .methods import NumPyMethods
from .operators import Operators
from .pickling import PickledValue, pickled_value, unpickled_value
from .remote import READ_ONLY, SCALAR, WRITABLE

if TYPE_CHECKING:
    from typing_extensions import Self

_API_VERSIONS = (None, "2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
# DLPack's name for host memory.
_DLPACK_CPU = (1, 0)


class Handle(Operators, NumPyMethods, Identity):
    """An array on the server, or in a plan. It behaves as a NumPy array does, but its work is sent only when needed.

    It is freed when the handle and its views are garbage collected, unless it is named or persisted, came from `open`,
    or is held by another process. It pickles as a reference to its matrix.
    """

    __slots__ = ()

    def __copy__(self) -> Self:
        return self._copy()

    def __deepcopy__(self, memo: Any) -> Self:
        return self._copy()

    def __reduce__(self) -> tuple[Any, ...]:
        if not isinstance(graph := self._graph, ClientGraph):
            raise TypeError("a plan's value cannot be pickled: run the plan, and pickle its outputs")
        node, window, part = self._own_version().node, self._window, self._part
        if (window or part) and (not self.ndim or not node.shape or node.stored is None and self.size < node.size):
            # What is yet to be computed is computed only where the view shows it, and one element needs no reference.
            node, window, part = self._read(), None, ""
        elif self._is_view:
            window = self._place
        value = pickled_value(graph, node)
        return _unpickled, (graph.settings, value, window, part, self._access)

    @property
    def devices(self) -> list[str]:
        """The server's devices that have a copy now."""
        graph = self._client_graph
        return list(graph.runner.store.session.json("GET", graph.stored(self._live_base.version.node).path)["devices"])

    def tolist(self) -> Any:
        return self.get().tolist()

    def item(self, *index: Any) -> Any:
        """One element as a Python number. An array of several needs an index, as for NumPy's `item`."""
        if not index and self.size != 1:
            raise ValueError("can only convert an array of size 1 to a Python scalar")
        place = index[0] if len(index) == 1 else index
        if index and not isinstance(place, tuple):
            flat = operator.index(place)
            if not -self.size <= flat < self.size:
                raise IndexError(f"index {flat} is out of bounds for size {self.size}")
            place = np.unravel_index(flat % self.size, self.shape)
        return self[place].item() if index else self.get().item()

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError("only arrays of one element can be converted to Python scalars")
        return self.get().item()

    def __bool__(self) -> bool:
        if self.size != 1:
            what = "an array with more than one element" if self.size else "an empty array"
            raise ValueError(f"The truth value of {what} is ambiguous. Use a.any() or a.all()")
        return bool(self._number())

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return int(self._number())

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self._number(), ndigits)

    def __contains__(self, value: Any) -> bool:
        if not isinstance(equal := self == value, Handle):
            return False
        call = Call("reduce", (), {"reduction": "any"})
        return bool(equal._graph.read(Node(REDUCTION, call, (equal._read(),), (), equal.dtype)))

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in _API_VERSIONS:
            raise ValueError(f"the array API version {api_version!r} is not supported")
        # By name, since the namespace is built on this class.
        return importlib.import_module("linalgd.array_api")

    def to_device(self, device: Any, /, *, stream: None = None) -> Handle:
        """The array on a client, or in a plan. It passes through this process to reach another client."""
        if stream is not None:
            raise ValueError("a handle has no streams")
        if not hasattr(device, "_graph") or isinstance(device, Handle):
            raise ValueError(f"a device is a client from linalgd.connect(), not {device!r}; .get() downloads a handle")
        graph = device._graph
        if graph is self._graph:
            return self
        if graph.runner.mixes_with(self._graph.runner) and graph.joined(self._graph) is graph:
            return Handle(graph, graph.version(self._read()))
        return Handle(graph, graph.add(graph.input(self.get())))

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __dlpack__(
        self,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports a copy in this process's memory."""
        if copy is False:
            raise BufferError("the values are on the server, so they cannot be exported without a copy")
        # NumPy 1 knows only `stream`.
        options: dict[str, Any] = {"stream": stream, "max_version": max_version, "dl_device": dl_device}
        return self.get().__dlpack__(**{name: value for name, value in options.items() if value is not None})

    def free(self) -> None:
        """Frees the matrix now, unless a view, a copy, a plan, a name or another process keeps it.

        Recorded work that reads it runs first.
        """
        base, self._base, self._view_copy = self._base, None, None
        if base is None or not isinstance(graph := self._graph, ClientGraph):
            return
        version, stored = weakref.ref(base.version), base.version.node.stored
        copies = [copy for _, copy in (base.version.view_ids or {}).values() if copy]
        matrices = {each.id: (weakref.ref(each), each.leases) for each in (stored, *copies) if each and each.is_held}
        del base, stored, copies
        for id, (matrix, leases) in matrices.items() if version() is None else ():
            if matrix():
                graph.compute_readers(id)
            if not matrix():
                leases.delete_collected(id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def _text(self, entries: Callable[[], str]) -> str:
        """entries(), or else a summary that says why there are none to show."""
        if self._base is None or not isinstance(self._graph, ClientGraph):
            return f"<{self._summary()}>"
        try:
            return entries()
        except TooLargeError as error:
            return f"<{self._summary()}, cannot be computed. {error.code}: {error.detail}>"

    def _summary(self) -> str:
        state = size_text(self.nbytes) if isinstance(self._graph, ClientGraph) else "in a plan"
        return f"linalgd.Handle {self.shape} {self.dtype}, {state if self._base else 'freed'}"

    def __repr__(self) -> str:
        def with_entries() -> str:
            entries = entries_text(self, ", ", "Handle(")
            shape = f"shape={self.shape}, " if "..." in entries or not self.size else ""
            return f"Handle({entries}, {shape}dtype={self.dtype})"

        return self._text(with_entries)

    def __str__(self) -> str:
        return self._text(lambda: entries_text(self, " "))

    def __format__(self, spec: str) -> str:
        if spec and self.ndim:
            raise TypeError("unsupported format string passed to Handle.__format__")
        return format(self.get(), spec) if spec else str(self)

    def _repr_html_(self) -> str:
        caption = f"{self._summary()} on {self._graph.runner.store.session.url}"
        return f"<div>{html.escape(caption)}<pre>{html.escape(str(self))}</pre></div>"


def _unpickled(settings: Settings, value: PickledValue, window: Window | None, part: str, access: str) -> Handle:
    """As in NumPy, an unpickled view shares its elements with no other array."""
    graph = LIVE_CLIENTS.find(settings, same_device=False)
    handle = Handle(graph, unpickled_value(graph, value))
    handle = handle._view(window) if window else handle
    handle = handle._part_view(part) if part else handle
    # These are compared by identity.
    handle._access = next(each for each in (WRITABLE, READ_ONLY, SCALAR) if each == access)
    return handle
