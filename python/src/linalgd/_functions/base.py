"""What the functions share: their executor, their options, and the body of each generated operation."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeAlias, TypeVar, cast

from numpy.typing import ArrayLike

from .._array.executor import Executor
from .._array.remote import AnyArray, RemoteArray, as_operand
from .._graph.client_graph import ClientGraph
from .._graph.declaration import Operation
from .._operations import Operations
from .._storage.names import give_names, output_names
from .._transport.interrupts import atomically
from .._types import Array

# An operand that is in this process.
Local: TypeAlias = "Array | Sequence[Any] | complex"
# What a function gives when all its operands are local, and what it gives when one is on the server.
LocalResult = TypeVar("LocalResult")
RemoteResult = TypeVar("RemoteResult", bound=RemoteArray)
Method = TypeVar("Method", bound=Callable[..., Any])

COMMON_OPTIONS = ("verify", "device", "timeout", "store")
_OPTIONS = ("shift", "on_error", "check_condition", "report_rcond", "refine", "method", *COMMON_OPTIONS)


def checked_options(options: dict[str, Any], allowed: Sequence[str] = _OPTIONS) -> dict[str, Any]:
    """The extra keywords of a NumPy or SciPy function. One that would change its meaning, such as uplo, is refused."""
    for name in options:
        if name == "name":
            raise TypeError("this function takes no name: pass store=True, and call rename on the result")
        if name not in allowed:
            raise TypeError(
                f"unexpected keyword argument {name!r}; beside its own, the function takes {', '.join(allowed)}"
            )
    return options


def numpy_operand(operand: ArrayLike) -> AnyArray:
    x = as_operand(operand)
    if x.dtype.char == "e":
        raise TypeError("array type float16 is unsupported in linalg")
    return x


def also_an_operation(method: Method) -> Method:
    """For a function of NumPy's with the name of a server's operation. With `outputs`, `persist` or `name` it is that."""
    operation = getattr(Operations, method.__name__)

    @functools.wraps(method)
    def either(*args: Any, **options: Any) -> Any:
        return (method if options.keys().isdisjoint(("outputs", "persist", "name")) else operation)(*args, **options)

    note = "With `outputs`, `persist` or `name` it is the server's operation of the same name, with its defaults."
    either.__doc__ = f"{inspect.getdoc(method)}\n\n{note}"
    return cast(Method, either)


class Functions(Operations, Generic[LocalResult, RemoteResult]):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def _compose(
        self, function: Callable[..., Any], operands: Sequence[Any], options: dict[str, Any], **arguments: Any
    ) -> Any:
        """Calls a function of handles with these operands, of which any may be None, and these further arguments."""
        converted = [None if x is None else as_operand(x) for x in operands]
        options = checked_options(options, COMMON_OPTIONS)
        return self._executor.compose(functools.partial(function, **arguments), converted, **options)

    def _call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        """Runs a generated method such as gesv. arguments has its arguments by name, with the extras in "options"."""
        params = {name: arguments[name] for name in operation.params} | arguments["options"]
        if reserved := {"format", "ttl", "soft_ttl"} & params.keys():
            raise TypeError(f"the client sets {reserved.pop()} itself")
        outputs = params.pop("outputs", None)
        names = outputs.split(",") if isinstance(outputs, str) else outputs or ()
        operands = {name: as_operand(arguments[name]) for name in operation.operands if arguments[name] is not None}
        if (given := params.pop("name", None)) is not None:
            if not isinstance(self._executor.graph, ClientGraph):
                raise TypeError("pass name to the plan's run, and not to this function")
            given = output_names(given, len(names or operation.default_outputs), params.get("store"))
            params["store"] = True

        def run() -> Any:
            results = self._executor.apply(operation, operands, params, names, checks_batch_shapes=False)
            if given:
                give_names([handle._matrix() for handle in results], given)
            return results[0] if len(results) == 1 and (outputs is None or isinstance(outputs, str)) else tuple(results)

        # If the call is interrupted at any moment before the caller has its handle, a persisted result is deleted.
        return atomically(run) if given or params.get("persist") else run()
