"""One call of an operation. The shapes and dtypes of its outputs are worked out here, before the server sees it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._convert import as_number
from .._transport.encoding import as_text
from .._types import Array, DType, Shape, compute_dtype, is_float
from .declaration import Operation, broadcast, match_signature
from .node import STEP, Call, Node

_MAX_ITEMSIZE = np.dtype(np.complex128).itemsize

# An operand: an array in this process, or a node.
Source: TypeAlias = "Array | Node"


class Step:
    def __init__(
        self,
        operation: Operation,
        operands: dict[str, Source],
        params: dict[str, Any],
        outputs: Sequence[str] = (),
        expected_warning: str = "",
    ) -> None:
        """expected_warning is the code of a warning that the caller should not see, such as `singular` for det."""
        self.operation = operation
        self.operands = operands
        # The parameters whose values are on the server, and the others.
        self.scalars = {name: value for name, value in params.items() if isinstance(value, Node)}
        self.params = {
            name: _convert(operation, name, value)
            for name, value in params.items()
            if value is not None and name not in self.scalars
        }
        self.outputs = outputs or operation.default_outputs
        self.expected_warning = expected_warning
        # The batch axes and output shapes that follow from a signature such as "(n,n),(n,k?)->(n,k?)".
        shapes = tuple(map(self._transposed_shape, operation.operands))
        self._match = match_signature(self._signature(), shapes, self.params.get("subset_by_index", ""))
        if any(self._match.batch_shapes):
            self._shrink_broadcast_views()

    def _signature(self) -> str:
        for condition, signature in self.operation.signature_when.items():
            name, _, value = condition.partition("=")
            if as_text({name: self.params.get(name)}).get(name, "").lower() == value:
                return signature
        return self.operation.signature

    def _transposed_shape(self, name: str) -> Shape | None:
        if name not in self.operands:
            return None
        shape: Shape = self.operands[name].shape
        param = self.operation.operands[name].transposed_by
        return swap_last_two(shape) if param and str(self.params.get(param)).lower() in ("t", "c") else shape

    def _shrink_broadcast_views(self) -> None:
        """Cuts a batch axis of stride 0, as np.broadcast_to makes, to length 1 if another operand has it in full.

        The server then broadcasts it again. The largest operands are cut first.
        """
        batches = dict(zip(self.operation.operands, self._match.batch_shapes, strict=True))
        views = {name: x for name, x in self.operands.items() if isinstance(x, np.ndarray) and 0 in x.strides}
        for name, view in sorted(views.items(), key=lambda item: -item[1].nbytes):
            ndim = len(batches[name])
            in_others = broadcast((1,) * ndim, *(shape for other, shape in batches.items() if other != name))
            for axis, length in enumerate(batches[name]):
                if view.strides[axis] == 0 and length > 1 and in_others and in_others[axis - ndim] == length:
                    view = view[(slice(None),) * axis + (slice(1),)]
            self.operands[name], batches[name] = view, view.shape[:ndim]

    def check_batch_shapes(self) -> None:
        """Raises NumPy's ValueError if the operands' batch axes cannot be broadcast together."""
        if self._match.batch is None:
            np.broadcast_shapes(*self._match.batch_shapes)

    def triangles(self) -> dict[str, str]:
        """The operands of which only one triangle need be sent. The server allows that for one square float matrix."""
        uplo = self.params.get("uplo")
        if uplo not in ("lower", "upper"):
            return {}
        return {
            name: uplo
            for name, x in self.operands.items()
            if self.operation.operands[name].triangular and x.shape == x.shape[:1] * 2 and is_float(x.dtype)
        }

    def gives_at_least(self, nbytes: int) -> bool:
        """Whether the outputs have this many bytes. Most small calls are settled without working out the dtype."""
        if self._match.max_output_size * len(self.outputs) * _MAX_ITEMSIZE < nbytes:
            return False
        return sum(math.prod(shape) * dtype.itemsize for shape, dtype in self.output_specs()) >= nbytes

    def output_specs(self) -> list[tuple[Shape, DType]]:
        """The shape and dtype of each output, if the step is valid. If it is not, the server will say why."""
        operation = self.operation
        batch, computed = self._match.batch or (), self._compute_dtype()
        cores = dict(zip(operation.outputs, self._match.output_shapes, strict=False))
        dtypes = {name: operation.outputs[name].dtype for name in self.outputs if name in operation.outputs}
        return [(batch + cores.get(name, ()), _output_dtype(dtypes.get(name, ""), computed)) for name in self.outputs]

    def nodes(self, as_node: Callable[[Array], Node], job_options: Sequence[str] = ()) -> list[Node]:
        """A node for each output. as_node gives one for an operand in this process. The step omits job_options."""
        operands = {name: x if isinstance(x, Node) else as_node(x) for name, x in self.operands.items()} | self.scalars
        params = as_text({name: value for name, value in self.params.items() if name not in job_options})
        name, can_stream = self.operation.name, self.operation.can_stream
        call = Call(name, tuple(operands), params, self.expected_warning, self.triangles(), can_stream)
        args, specs = tuple(operands.values()), dict(zip(self.outputs, self.output_specs(), strict=True))
        nodes = {output: Node(STEP, call, args, *spec, output) for output, spec in specs.items()}
        return [nodes[output] for output in self.outputs]

    def _compute_dtype(self) -> DType:
        """The operands' common floating dtype. A dtype parameter widens it, and a complex scalar makes it complex."""
        dtypes = {
            compute_dtype(x.dtype) for name, x in self.operands.items() if not self.operation.operands[name].on_host
        }
        if any(node.dtype.kind == "c" for node in self.scalars.values()):
            dtypes.add(np.dtype(np.complex64))
        for name, value in self.params.items():
            if type(value) is complex:
                dtypes.add(np.dtype(np.complex64))
            elif self.operation.params.get(name) == "dtype":
                dtypes.add(np.dtype(value))
        return dtypes.pop() if len(dtypes) == 1 else np.result_type(*dtypes)


def _output_dtype(declared: str, computed: DType) -> DType:
    if declared == "real":
        return np.finfo(computed).dtype
    return np.result_type(computed, np.complex64) if declared == "complex" else np.dtype(declared or computed)


def swap_last_two(shape: Shape) -> Shape:
    """The shape once each matrix is transposed. A vector's stays as it is."""
    return shape[:-2] + shape[:-3:-1]


def _convert(operation: Operation, name: str, value: Any) -> Any:
    """A parameter's value in a form whose text the server reads exactly. str(np.float32(0.1)), for one, is rounded."""
    kind = operation.params.get(name)
    if kind in ("number", "complex"):
        return as_number(value, name)
    if kind == "boolean" and not isinstance(value, str):
        return bool(value)
    if kind == "dtype":
        return np.dtype(value).name
    if kind == "list" and not isinstance(value, str):
        return ",".join(map(str, value))
    return value
