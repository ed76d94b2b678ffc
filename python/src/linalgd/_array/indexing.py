"""NumPy's indexing. Integers, slices and new axes give a window. Arrays of integers or booleans gather and scatter."""

from __future__ import annotations

import operator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from .._convert import as_array
from .._graph.expression import broadcast_shapes, converted, viewed
from .._graph.graph import Graph, check_axes
from .._graph.node import MAP, REDUCTION, STEP, Call, Node
from .._graph.window import Window, whole
from .._types import DType, Shape
from .remote import READ_ONLY, SCALAR, RemoteArray, common_graph

R = TypeVar("R", bound=RemoteArray)

_INT64 = np.dtype(np.int64)
_NOT_AN_INDEX = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean arrays are valid "
    "indices"
)


@dataclass
class _Selection:
    """The elements that a key selects."""

    # What the key's basic items select.
    window: Window
    # The shape of the result.
    shape: Shape
    # The rest of the key, as the server's index text over that window, and the arrays that it names.
    index: str = ""
    arrays: dict[str, Node] = field(default_factory=dict)
    # Whether an index is known only to the server, and so may be out of range.
    can_fail: bool = False


def get_item(x: R, key: Any, is_in_range: bool = False) -> R:
    """x[key]. Indexing by a handle runs at once, unless the caller knows that it is in range."""
    items = _items(key)
    graph = common_graph(x._graph, *items)
    selection = _select(graph, x._place, items)
    view = x._view(selection.window)
    if selection.index:
        operands = {"a": view._read()} | selection.arrays
        call = Call("gather", tuple(operands), {"index": selection.index})
        node = graph.check_size(Node(STEP, call, tuple(operands.values()), selection.shape, x.dtype))
        if selection.can_fail and not is_in_range:
            graph.run_now([node], {})
        return x._result(graph, node)
    if not selection.shape and not any(item is Ellipsis for item in items):
        # NumPy gives a scalar, which later assignments leave alone. `x[0], x[1] = x[1], x[0]` relies on that.
        return type(x)(graph, graph.version(view._read()), SCALAR)
    return view


def set_item(x: RemoteArray, key: Any, value: Any) -> None:
    items = _items(key)
    check_writable(x, common_graph(x._graph, value, *items))
    graph = x._graph
    if len(items) == 1 and _is_mask(mask := items[0]) and mask.shape == x.shape[: mask.ndim]:
        value = value if isinstance(value, RemoteArray) else _local_values(value, x.dtype)
        if value.ndim == 0:
            # One number goes to every true place, so they need not be counted.
            condition = mask._read() if isinstance(mask, RemoteArray) else graph.input(mask)
            if mask.ndim < x.ndim:
                condition = viewed(condition, whole(mask.shape + (1,) * (x.ndim - mask.ndim)))
            with graph.write_lock:
                args = (condition, _values(graph, value, x.dtype, ()), x._read())
                return x._write(Node(MAP, "where({}, {}, {})", args, x.shape, x.dtype))
    selection = _select(graph, x._place, items)
    # A scalar's views are copies, but the standard lets `total[...] = 0` change it.
    view = x._view(selection.window)
    view._base = x._base
    # `x[1:] += 1` ends by assigning the view to itself.
    shares_base = isinstance(value, RemoteArray) and value._base is view._base
    if shares_base and not selection.index and (value._window, value._part) == (view._window, view._part):
        return None
    values = _values(graph, value, x.dtype, selection.shape)
    if 0 not in selection.shape or selection.can_fail:
        view._write(values, selection.index, selection.arrays, now=selection.can_fail)


def check_writable(x: RemoteArray, graph: Graph) -> None:
    """graph is that of x and of what is to be assigned to it."""
    if x._access is READ_ONLY:
        raise ValueError("assignment destination is read-only")
    if graph is not x._graph:
        raise ValueError("a plan's value cannot be assigned to a handle: run the plan first")


def nonzero_rows(graph: Graph, x: Node, count: int | None = None) -> list[Node]:
    """For each axis, the indices of the elements that are not zero. Unless count is given, a job counts them now."""
    if count is None:
        truth = converted(x, np.dtype(bool))
        count = int(graph.read(Node(REDUCTION, Call("reduce", (), {"reduction": "sum"}), (truth,), (), _INT64)))
    call, shape = Call("nonzero", ("a",), {"count": str(count)}), (len(x.shape), count)
    indices = graph.check_size(Node(STEP, call, (x,), shape, _INT64, "indices"))
    return [viewed(indices, Window((count,), (1,), axis * count)) for axis in range(len(x.shape))]


def _local_values(value: Any, dtype: DType) -> Any:
    # Python's numbers go straight to the dtype, so that one that does not fit raises NumPy's error.
    array = value if type(value) in (bool, int, float, complex) else as_array(value)
    return array if isinstance(value, np.ndarray) and value.ndim else np.array(value, dtype)


def _values(graph: Graph, value: Any, dtype: DType, shape: Shape) -> Node:
    """What is to be assigned to a selection of this shape and dtype."""
    if isinstance(value, RemoteArray):
        node = value._read()
    else:
        node = graph.input(as_array(_local_values(value, dtype)))
    extra = max(0, len(node.shape) - len(shape))
    lengths = zip(reversed(node.shape), reversed(shape), strict=False)
    if node.shape[:extra] != (1,) * extra or any(given not in (1, wanted) for given, wanted in lengths):
        raise ValueError(f"could not broadcast input array from shape {node.shape} into shape {shape}")
    return converted(viewed(node, whole(node.shape[extra:])) if extra else node, dtype)


def _items(key: Any) -> list[Any]:
    """Each item of a key as None, Ellipsis, a slice, an int, or an array or a handle of integers or booleans."""
    return [_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _item(item: Any) -> Any:
    if item is None or item is Ellipsis or type(item) in (int, slice):
        return item
    if not isinstance(item, RemoteArray | np.ndarray | bool | np.bool_) and hasattr(item, "__index__"):
        return operator.index(item)
    if isinstance(item, RemoteArray) and item._is_known_scalar and item.dtype.kind in "iu":
        # As with NumPy's scalars, `a[v.argmax()]` is a view. The index would need a request anyway, to be checked.
        return int(item.get())
    if not isinstance(item, RemoteArray):
        try:
            is_empty_list = not isinstance(item, np.ndarray) and np.size(item) == 0
            item = as_array(item).astype(np.int64) if is_empty_list else as_array(item)
        except TypeError:
            raise IndexError(_NOT_AN_INDEX) from None
    if item.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type" if item.ndim else _NOT_AN_INDEX)
    return item


def _is_mask(item: Any) -> bool:
    return isinstance(item, RemoteArray | np.ndarray) and item.dtype.kind == "b"


def _check_range(index: int, axis: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index % length


def _select(graph: Graph, source: Window, items: list[Any]) -> _Selection:
    used = sum(item.ndim if _is_mask(item) else item is not None and item is not Ellipsis for item in items)
    ndim, ellipses = len(source.shape), sum(item is Ellipsis for item in items)
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > ndim:
        raise IndexError(f"too many indices for array: array is {ndim}-dimensional, but {used} were indexed")
    is_advanced = any(isinstance(item, RemoteArray | np.ndarray) for item in items)

    # The window's axes as (length, stride), the server's index text, and for each array its axis in the window.
    axes: list[tuple[int, int]] = []
    texts: list[str] = []
    indices: dict[int, Any] = {}
    axis, offset, can_fail = 0, source.offset, False
    for item in items if ellipses else [*items, Ellipsis]:
        if item is None:
            axes.append((1, 0))
            texts.append(":")
        elif item is Ellipsis:
            axes += zip(source.shape[axis : axis + ndim - used], source.strides[axis:], strict=False)
            texts.append("...")
            axis += ndim - used
        elif isinstance(item, slice):
            places, stride = range(*item.indices(source.shape[axis])), source.strides[axis]
            axes.append((len(places), stride * places.step if len(places) > 1 else stride))
            texts.append(":")
            axis, offset = axis + 1, offset + (places.start * stride if places else 0)
        elif type(item) is int and not is_advanced:
            offset += _check_range(item, axis, source.shape[axis]) * source.strides[axis]
            axis += 1
        else:
            # Beside an array, an integer counts as one, and so has a say in where the result's axes go.
            for index in _index_arrays(graph, item, source.shape, axis):
                texts.append(str(index) if type(index) is int else f"i{len(axes)}")
                indices[len(axes)] = index
                adds_axis = _is_mask(item) and not item.ndim
                axes.append((1, 0) if adds_axis else (source.shape[axis], source.strides[axis]))
                axis += not adds_axis
            can_fail = can_fail or (isinstance(item, RemoteArray) and not _is_mask(item))
    window = Window(tuple(length for length, _ in axes), tuple(stride for _, stride in axes), offset)
    if not is_advanced:
        return _Selection(window, window.shape)
    arrays = {f"i{at}": index for at, index in indices.items() if isinstance(index, Node)}
    return _Selection(window, _gathered_shape(window.shape, texts, indices), ", ".join(texts), arrays, can_fail)


def _index_arrays(graph: Graph, item: Any, shape: Shape, axis: int) -> list[Node] | list[int]:
    """The indices that an item stands for, one for each axis that it takes from this one on."""
    if type(item) is int:
        return [_check_range(item, axis, shape[axis])]
    is_local = isinstance(item, np.ndarray)
    if not _is_mask(item):
        if is_local and item.size:
            for extreme in (item.min(), item.max()):
                _check_range(int(extreme), axis, shape[axis])
        return [graph.input(item) if is_local else item._read()]
    for at, length in enumerate(item.shape, axis):
        if length not in (0, shape[at]):
            raise IndexError(
                f"boolean index did not match indexed array along axis {at}; size of axis is {shape[at]} but size of "
                f"corresponding boolean axis is {length}"
            )
    mask = graph.input(item) if is_local else item._read()
    # A boolean without axes is a mask on a new axis of length 1.
    mask = mask if mask.shape else viewed(mask, whole((1,)))
    return nonzero_rows(graph, mask, int(np.count_nonzero(item)) if is_local else None)


def _gathered_shape(window: Shape, texts: list[str], indices: dict[int, Any]) -> Shape:
    """The arrays' broadcast shape takes their place if they stand side by side, and otherwise comes first."""
    shapes = [index.shape for index in indices.values() if isinstance(index, Node)]
    common: Shape = ()
    try:
        for shape in shapes:
            common = broadcast_shapes(common, shape)
    except ValueError:
        listed = " ".join(map(str, shapes))
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {listed}"
        ) from None
    places = [place for place, text in enumerate(texts) if text not in (":", "...")]
    first = min(indices) if places[-1] - places[0] < len(places) else 0
    others = tuple(length for axis, length in enumerate(window) if axis not in indices)
    check_axes(others + common)
    return others[:first] + common + others[first:]
