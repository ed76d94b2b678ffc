"""Applies operations to arrays. A client's executor runs each one at once, and a plan's adds it to a graph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from .._graph.declaration import Operation
from .._graph.step import Source, Step
from .._operations import ADD, GEMM
from .._types import Array, DType, Shape, compute_dtype
from .remote import AnyArray, RemoteArray, as_local, as_operand, with_dtype


class Executor(ABC):
    # True for a plan's executor, whose results are Values, not yet computed. A client's gives arrays or Handles.
    is_deferred: bool

    @abstractmethod
    def run(self, step: Step) -> list[Any]:
        """The step's outputs, as NumPy arrays and scalars, handles or values."""

    @abstractmethod
    def from_local(self, array: Array) -> RemoteArray:
        """A handle or a value with these elements."""

    def apply(
        self,
        operation: Operation,
        operands: Mapping[str, AnyArray],
        params: Mapping[str, Any],
        outputs: Sequence[str] = (),
        expected_warning: str = "",
        checks_batch_shapes: bool = True,
    ) -> list[Any]:
        """Runs an operation. A transposed view is passed by a parameter such as `transa`, or else it is copied first.

        Batch axes that do not broadcast raise NumPy's error if checks_batch_shapes, and otherwise the server's.
        expected_warning is the code of a server's warning that the caller should not see.
        """
        params = dict(params)
        sources: dict[str, Source] = {}
        for name, x in operands.items():
            if isinstance(x, RemoteArray) and x._transposed:
                param = operation.operands[name].transposed_by
                if param and (trans := str(params.get(param, "n")).lower()) in ("n", "t"):
                    params[param] = "t" if trans == "n" else "n"
                else:
                    (x,) = self.run(Step(ADD, {"a": x._source}, {"transa": "t"}))
            sources[name] = x._source if isinstance(x, RemoteArray) else x
        step = Step(operation, sources, params, outputs, expected_warning)
        if checks_batch_shapes:
            step.check_batch_shapes()
        return self.run(step)

    def matmul(self, a: AnyArray, b: AnyArray, **params: Any) -> Any:
        if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
            raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} are not aligned")
        (c,) = self.apply(GEMM, {"a": a, "b": b}, params)
        return with_dtype(c, np.dtype(np.float16)) if a.dtype.char == b.dtype.char == "e" else c

    def add(self, alpha: complex, a: RemoteArray, beta: complex, b: ArrayLike | None, dtype: DType | None) -> Any:
        """alpha·a + beta·b in at least dtype, broadcast as in NumPy.

        The server's add broadcasts batch axes only, and refuses 0-d operands. The other cases are built here.
        """
        terms: dict[str, AnyArray] = {"a": a}
        if type(b) in (int, float, complex):
            # As in NumPy, a Python number takes the precision of the array.
            terms["b"] = np.asarray(b, np.result_type(compute_dtype(a.dtype), cast(complex, b)))
        elif b is not None:
            terms["b"] = as_operand(b)
        params = {"alpha": alpha, "beta": beta, "dtype": dtype}
        core = np.broadcast_shapes(*(x.shape for x in terms.values()))[-2:]
        if not core:
            vectors = {name: as_local(x)[None] for name, x in terms.items()}
            return self.from_local(self.apply(ADD, vectors, params)[0].reshape(()))
        repeated = [name for name, x in terms.items() if x.shape[-2:] != core]
        is_complex = any(x.dtype.kind == "c" for x in terms.values())
        # In complex arithmetic 1·Inf is not Inf, so a product with ones cannot repeat such a value.
        if len(core) == 1 or (is_complex and not all(np.isfinite(as_local(terms[name])).all() for name in repeated)):
            terms |= {name: np.broadcast_to(as_local(terms[name]), terms[name].shape[:-2] + core) for name in repeated}
        elif repeated:
            # A row, a column or a number is repeated on the server, as its outer product with ones.
            x, y = ("a", "b") if "a" in repeated else ("b", "a")
            c = self._apply_remotely(GEMM, self._outer_factors(terms[y], core), {}) if y in repeated else terms[y]
            scales = {"alpha": alpha, "beta": beta} if x == "a" else {"alpha": beta, "beta": alpha}
            return self._apply_remotely(GEMM, self._outer_factors(terms[x], core) | {"c": c}, scales)
        return self._apply_remotely(ADD, terms, params)

    def _outer_factors(self, x: AnyArray, core: Shape) -> dict[str, AnyArray]:
        """A column and a row whose product is x repeated to the shape core. One of them is all ones."""
        if x.ndim < 2:
            x = as_local(x).reshape(1, x.size)
        # Ones in float32 widen no other operand.
        column, row = np.ones((core[0], 1), np.float32), np.ones((1, core[1]), np.float32)
        if x.shape[-2] == core[0] and x.shape[-1] == 1:
            return {"a": x, "b": row}
        if x.shape[-1] != core[1]:
            x = self.matmul(x, row) if isinstance(x, RemoteArray) else np.broadcast_to(x, (*x.shape[:-1], core[1]))
        return {"a": column, "b": x}

    def _apply_remotely(self, operation: Operation, operands: Mapping[str, AnyArray], params: dict[str, Any]) -> Any:
        """The one output, as a handle or a value even if every operand is local."""
        return self.apply(operation, operands, params if self.is_deferred else params | {"store": True})[0]
