"""Plan, with which a caller writes several operations and runs them as one job."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from ._array.handle import Handle
from ._array.value import DeferredExecutor, Value
from ._convert import as_array
from ._functions.numpy_linalg import NumPyFunctions
from ._graph.job import Job
from ._transport.interrupts import atomically


class Plan(NumPyFunctions[Value, Value]):
    """Has the client's functions, but each only adds a step and gives a Value: an array not yet computed.

    An array is read when its step is written, so the caller may then change it.
    """

    _executor: DeferredExecutor

    def input(self, a: ArrayLike) -> Value:
        """An array or a handle as a value, so that its operators add steps."""
        if isinstance(a, Handle):
            return self._executor.from_local(a._source)._view(a.dtype, a._transposed)
        return a if isinstance(a, Value) else self._executor.from_local(as_array(a))

    def submit(self, *outputs: Value, **options: Any) -> Job:
        """Sends the plan and returns without waiting. Only these values leave the device.

        They come as handles if any input is one, and otherwise as arrays, unless `store` says which. The other options
        are `device`, `timeout`, `verify` and `persist`.
        """
        return atomically(lambda: self._executor.submit(outputs, options, detached=True))

    def run(self, *outputs: Value, **options: Any) -> Any:
        """Submits the plan, and waits for its output, or a tuple of several. The job ends if this process does."""
        return atomically(lambda: self._executor.submit(outputs, options, detached=False).result())

    def __repr__(self) -> str:
        return f"<linalgd.Plan of {', '.join(step['op'] for step in self._executor.graph.steps) or 'no steps'}>"
