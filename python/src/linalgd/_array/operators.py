"""Python's operators on an array on the server. Each records an operation, and sends nothing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from .._call_site import is_item_assignment
from .._graph.expression import constant, converted
from .._graph.graph import Graph
from .._graph.node import Node
from .arithmetic import elementwise_node, matmul_node
from .indexing import check_writable, get_item, set_item
from .remote import READ_ONLY, SCALAR, RemoteArray, as_node, common_graph

if TYPE_CHECKING:
    from typing_extensions import Self

R = TypeVar("R", bound=RemoteArray)


def _product_node(graph: Graph, _: str, operands: Sequence[Any]) -> Node:
    return matmul_node(as_node(graph, operands[0]), as_node(graph, operands[1]), {})


def _node_maker(name: str) -> Callable[[Graph, str, Sequence[Any]], Node]:
    return _product_node if name == "matmul" else elementwise_node


def _unary(name: str) -> Callable[[R], R]:
    return lambda x: x._result(x._graph, elementwise_node(x._graph, name, (x,)))


def _binary(name: str, reflected: bool = False) -> Callable[[R, Any], R]:
    make_node = _node_maker(name)

    def apply(x: R, other: Any) -> Any:
        graph = x._graph
        if isinstance(other, RemoteArray):
            graph = graph if other._graph is graph else graph.joined(other._graph)
        elif getattr(other, "__array_ufunc__", True) is None:
            # By NumPy's convention, such an object asks for its own operator to be used.
            return NotImplemented
        elif (
            name == "multiply"
            and x._access is SCALAR
            and x.dtype.kind in "iu"
            and isinstance(other, list | tuple | str)
        ):
            # As with NumPy's scalars, `[0] * count` repeats the list.
            return NotImplemented
        return x._result(graph, make_node(graph, name, (other, x) if reflected else (x, other)))

    return apply


def _in_place(name: str) -> Callable[[R, Any], R]:
    out_of_place: Callable[[R, Any], R] = _binary(name)

    def apply(x: R, other: Any) -> R:
        if x._access is SCALAR:
            return out_of_place(x, other)
        graph = common_graph(x._graph, other)
        check_writable(x, graph)
        with graph.write_lock:
            node = _node_maker(name)(graph, name, (x, other))
            if node.dtype != x.dtype and not np.can_cast(node.dtype, x.dtype, "same_kind"):
                raise TypeError(
                    f"Cannot cast ufunc {name!r} output from {node.dtype!r} to {x.dtype!r} with casting rule 'same_kind'"
                )
            if node.shape != x.shape:
                raise ValueError(
                    f"non-broadcastable output operand with shape {x.shape} doesn't match the broadcast shape {node.shape}"
                )
            x._write(converted(node, x.dtype))
        return x

    return apply


def _equality(name: str) -> Callable[[R, Any], R]:
    compare: Callable[[R, Any], R] = _binary(name)

    def apply(x: R, other: Any) -> Any:
        # Code that takes either an array or a setting tests `x == "auto"`.
        return NotImplemented if other is None or isinstance(other, str | bytes) else compare(x, other)

    return apply


class Operators(RemoteArray):
    __slots__ = ()

    # A sparse matrix's operators then defer to these, where they would download the handle.
    __array_priority__ = 1000

    @property
    def _data(self) -> NoReturn:
        """A masked array's operators defer to no one, but they ask for this before they download the handle."""
        raise TypeError("a masked array cannot be combined with a handle: fill it first, as with .filled(0)")

    __neg__, __pos__, __abs__ = _unary("negative"), _unary("positive"), _unary("abs")
    __invert__ = _unary("bitwise_invert")

    __add__, __radd__ = _binary("add"), _binary("add", reflected=True)
    __iadd__ = _in_place("add")
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", reflected=True)
    __isub__ = _in_place("subtract")
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", reflected=True)
    __imul__ = _in_place("multiply")
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", reflected=True)
    __itruediv__ = _in_place("divide")
    __floordiv__, __rfloordiv__ = _binary("floor_divide"), _binary("floor_divide", reflected=True)
    __ifloordiv__ = _in_place("floor_divide")
    __mod__, __rmod__ = _binary("remainder"), _binary("remainder", reflected=True)
    __imod__ = _in_place("remainder")
    __pow__, __rpow__ = _binary("pow"), _binary("pow", reflected=True)
    __ipow__ = _in_place("pow")
    __matmul__, __rmatmul__ = _binary("matmul"), _binary("matmul", reflected=True)
    __imatmul__ = _in_place("matmul")
    __and__, __rand__ = _binary("bitwise_and"), _binary("bitwise_and", reflected=True)
    __iand__ = _in_place("bitwise_and")
    __or__, __ror__ = _binary("bitwise_or"), _binary("bitwise_or", reflected=True)
    __ior__ = _in_place("bitwise_or")
    __xor__, __rxor__ = _binary("bitwise_xor"), _binary("bitwise_xor", reflected=True)
    __ixor__ = _in_place("bitwise_xor")
    __lshift__, __rlshift__ = _binary("bitwise_left_shift"), _binary("bitwise_left_shift", reflected=True)
    __ilshift__ = _in_place("bitwise_left_shift")
    __rshift__, __rrshift__ = _binary("bitwise_right_shift"), _binary("bitwise_right_shift", reflected=True)
    __irshift__ = _in_place("bitwise_right_shift")

    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__ = _equality("equal")  # type: ignore[assignment]
    __ne__ = _equality("not_equal")  # type: ignore[assignment]

    def __hash__(self) -> int:
        """A scalar is a key by its value, as in `set(labels)`. Unlike a NumPy array, any other is one by identity."""
        return hash(self.get().item()) if self._is_known_scalar else object.__hash__(self)

    def __divmod__(self, other: Any) -> tuple[Self, Self]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Self, Self]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def __getitem__(self, key: Any) -> Self:
        return get_item(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        # NumPy's shuffle swaps rows by `x[i], x[j] = x[j], x[i]`, which repeats a row since rows are views. It has no
        # hook, so it is known by its first write: compiled code assigns to a row a view of the same array.
        is_own_view = type(key) is int and isinstance(value, RemoteArray) and value._base is self._live_base
        if is_own_view and not is_item_assignment(sys._getframe(1)):
            raise TypeError(
                "NumPy's shuffle would repeat rows of a handle: use x[...] = x[rng.permutation(len(x))]. "
                "Any other function that assigns one row to another must pass a .copy() of it"
            )
        set_item(self, key, value)

    def __iter__(self) -> Iterator[Self]:
        if not self.ndim:
            raise TypeError("iteration over a 0-d array")
        return map(self.__getitem__, range(len(self)))

    @property
    def real(self) -> Self:
        """A view of the real parts."""
        return self._part_view("real")

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Self:
        """A view of the imaginary parts. Those of a real array are zeros, and read-only."""
        if self.dtype.kind == "c":
            return self._part_view("imag")
        zeros = self._graph.add(constant(0, self.dtype, self.shape))
        return type(self)(self._graph, zeros, SCALAR if self._access is SCALAR else READ_ONLY)

    @imag.setter
    def imag(self, value: Any) -> None:
        if self.dtype.kind != "c":
            raise TypeError("array does not have imaginary part to set")
        self.imag[...] = value
