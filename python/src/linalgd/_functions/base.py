"""What the functions share: their executor, their options, and the body of each generated operation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, TypeAlias, TypeVar

from .._array.executor import Executor
from .._array.remote import RemoteArray, as_operand
from .._graph.declaration import Operation
from .._operations import Operations
from .._transport.interrupts import atomically
from .._types import Array

# An operand that is in this process.
Local: TypeAlias = "Array | Sequence[Any] | complex"
# What a function gives when all its operands are local, and what it gives when one is on the server.
LocalResult = TypeVar("LocalResult")
RemoteResult = TypeVar("RemoteResult", bound=RemoteArray)

_OPTIONS = ("shift", "on_error", "check_condition", "report_rcond", "refine", "verify", "device", "timeout", "store")


def checked_options(options: dict[str, Any]) -> dict[str, Any]:
    """The extra keywords of a NumPy or SciPy function. One that would change its meaning, such as uplo, is refused."""
    for name in options:
        if name not in _OPTIONS:
            raise TypeError(
                f"unexpected keyword argument {name!r}; beside its own, the function takes {', '.join(_OPTIONS)}"
            )
    return options


class Functions(Operations, Generic[LocalResult, RemoteResult]):
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def _call(self, operation: Operation, arguments: dict[str, Any]) -> Any:
        """Runs a generated method such as gesv. arguments has its arguments by name, with the extras in "options"."""
        params = {name: arguments[name] for name in operation.params} | arguments["options"]
        if reserved := {"format", "ttl", "soft_ttl"} & params.keys():
            raise TypeError(f"the client sets {reserved.pop()} itself")
        outputs = params.pop("outputs", None)
        names = outputs.split(",") if isinstance(outputs, str) else outputs or ()
        operands = {name: as_operand(arguments[name]) for name in operation.operands if arguments[name] is not None}

        def run() -> Any:
            results = self._executor.apply(operation, operands, params, names, checks_batch_shapes=False)
            return results[0] if len(results) == 1 and (outputs is None or isinstance(outputs, str)) else tuple(results)

        # If the call is interrupted at any moment before the caller has its handle, a persisted result is deleted.
        return atomically(run) if params.get("persist") else run()
