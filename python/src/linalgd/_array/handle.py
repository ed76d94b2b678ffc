"""An array that is stored on the server, and the executor that runs each operation on such arrays at once."""

from __future__ import annotations

import html
from typing import TYPE_CHECKING, Any, NoReturn

from numpy.typing import DTypeLike

from .._graph.job import Result
from .._graph.runner import Runner
from .._graph.step import Node, Step
from .._operations import ADD
from .._storage.stored_array import Lifetime, StoredArray
from .._transport.interrupts import atomically
from .._types import Array, is_float
from .executor import Executor
from .remote import RemoteArray

if TYPE_CHECKING:
    from typing_extensions import Self

# Ends the id of a persisted matrix's transpose. No id of the server's has a colon.
TRANSPOSE_SUFFIX = ":T"


class EagerExecutor(Executor):
    is_deferred = False

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.store = runner.store

    def run(self, step: Step) -> list[Any]:
        if any(isinstance(x, Node) for x in step.operands.values()):
            raise TypeError("an operand is a value of a plan: call the plan's function, not the client's")
        return [self._wrap(result) for result in self.runner.run(step)]

    def _wrap(self, result: Result) -> Any:
        if isinstance(result, StoredArray):
            return Handle(self, result)
        return result if result.ndim else result[()]

    def from_local(self, array: Array, triangle: str | None = None, lifetime: Lifetime = Lifetime.HANDLE) -> Handle:
        return atomically(lambda: Handle(self, self.store.put(array, triangle, self.runner.device, lifetime)))


class Handle(RemoteArray):
    """An array on the server, which never changes.

    It is freed when the handle is garbage collected, unless it is persisted or came from `open`.
    """

    _executor: EagerExecutor

    def __init__(self, executor: EagerExecutor, stored: StoredArray) -> None:
        super().__init__(executor, stored.shape, stored.dtype)
        # None once the handle has been freed.
        self._stored: StoredArray | None = stored
        stored.users.add(self)

    def __copy__(self) -> Handle:
        twin = Handle(self._executor, self._source)
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: Any) -> Handle:
        return self.__copy__()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a handle cannot be pickled: pickle its .get()")

    @property
    def _source(self) -> StoredArray:
        if self._stored is None:
            raise ValueError("this handle has been freed")
        return self._stored

    @property
    def id(self) -> str:
        """The matrix's id, for the REST API.

        Asking for a transpose's id stores a transposed copy, which lasts as long as the original. But the id of a
        persisted matrix's transpose is the original's followed by ":T", which only `open` and `delete` take.
        """
        stored = self._source
        if not self._transposed:
            return stored.id
        if stored.persisted:
            return stored.id + TRANSPOSE_SUFFIX
        if stored.transpose is None:
            if is_float(stored.dtype):
                (copy,) = self._executor.run(Step(ADD, {"a": stored}, {"transa": "t"}))
            else:
                # The server transposes with add, which would round integers to float64.
                copy = self._executor.from_local(self.get())
            stored.transpose = copy._source
        return stored.transpose.id

    @property
    def devices(self) -> list[str]:
        """The devices that have a copy now."""
        return list(self._executor.store.session.json("GET", self._source.path)["devices"])

    def get(self) -> Array:
        """The values, as a new array."""
        return self._apply_view(self._executor.store.get([self._source])[0])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("the values are on the server, so they cannot be had without a copy")
        return self.get() if dtype is None else self.get().astype(dtype, copy=False)

    def __float__(self) -> float:
        return float(self.get())

    def __complex__(self) -> complex:
        return complex(self.get())

    def free(self) -> None:
        """Frees the matrix now, unless a transpose or a plan still uses it. Accepted jobs still finish."""
        stored, self._stored = self._stored, None
        if stored is not None:
            stored.release(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.free()

    def _description(self) -> dict[str, str]:
        size, units = float(self.nbytes), ["bytes", "KiB", "MiB", "GiB", "TiB"]
        while size >= 1024 and len(units) > 1:
            size, units = size / 1024, units[1:]
        name = "freed" if self._stored is None else self._stored.id + (".T" if self._transposed else "")
        return {
            "shape": str(self.shape),
            "dtype": self.dtype.name,
            "size": f"{size:.4g} {units[0]}",
            "id": name,
            "server": self._executor.store.session.url,
        }

    def __repr__(self) -> str:
        return "<linalgd.Handle {shape} {dtype}, {size}, {id} on {server}>".format(**self._description())

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th style="text-align: left">{name}</th><td style="text-align: left">{html.escape(text)}</td></tr>'
            for name, text in self._description().items()
        )
        return f"<table><caption>linalgd.Handle</caption>{rows}</table>"
