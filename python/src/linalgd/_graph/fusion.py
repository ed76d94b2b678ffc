"""Groups nodes into the server's steps, so that a chain of elementwise functions is one pass over memory."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Collection

from .._storage.store import LARGE_BYTES
from .node import INPUT, MAP, REDUCTION, STEP, VIEW, Call, Node
from .outputs import MIN_DONATION_BYTES

# The server's limits on one expression. Those on text and nesting are a little lower, for the names of shared terms.
MAX_CALLS = 256
MAX_TEXT_BYTES = 8000
MAX_OPERANDS = 16
MAX_NESTING = 56
# A step's operands are all in memory at once. So a sum of many large products is not left to one step at its end.
MAX_LARGE_TEMPORARIES = 3
# Up to this many elements, another step costs more than computing any function again for each element of a broadcast.
SMALL_SIZE = 2048

_CHEAP_FUNCTIONS = (
    "add", "subtract", "multiply", "negative", "square", "equal", "not_equal", "less", "greater", "logical_", "bitwise_",
    "where", "maximum", "minimum", "real", "imag", "conj", "index", "bool", "int", "uint", "float", "complex",
)  # fmt: skip


_NO_GROUPS: frozenset[Group] = frozenset()


class Group:
    """The nodes that one step computes."""

    __slots__ = ("_axes", "_calls", "_text_bytes", "copies", "members", "operands", "results", "shape")

    def __init__(self, root: Node, copies: bool = False) -> None:
        # The step's outputs.
        self.results = [root]
        # For a view: whether its elements are copied out of its base.
        self.copies = copies
        # The elementwise nodes in its expression, the latest first, and the shape that they are evaluated over.
        self.members: list[Node] = []
        self.shape = root.args[0].shape if root.kind is REDUCTION else root.shape
        # The nodes that it reads, as an ordered set.
        self.operands: dict[Node, None] = {}
        self._calls = self._text_bytes = 0
        self._axes: set[str] = set()
        if root.kind is MAP:
            self.absorb(root)
        else:
            self.operands = dict.fromkeys(root.args)

    def can_absorb(self, node: Node) -> bool:
        """Whether an elementwise operand can become part of the expression."""
        text = node.detail
        calls, text_bytes = _cost(text)
        # The last tenth of the room is kept for constants, so that one does not become a step of its own.
        share = 0.9 if node.args else 1
        if self.results[0].kind in (STEP, VIEW) or self._text_bytes + text_bytes > share * MAX_TEXT_BYTES:
            return False
        if self._calls + calls > share * MAX_CALLS:
            return False
        is_repeated = node.shape != self.shape and math.prod(self.shape) > max(SMALL_SIZE, node.size)
        if is_repeated and not text.startswith(_CHEAP_FUNCTIONS):
            return False
        if len(self.operands) + len(node.args) + len(self._axes) <= MAX_LARGE_TEMPORARIES + 1:
            return True
        operands = {*self.operands, *node.args} - {node}
        temporaries = sum(
            x.stored is None and x.kind in (STEP, REDUCTION) and x.nbytes >= LARGE_BYTES for x in operands
        )
        axes = len(self._axes | {text} if text.startswith("index") else self._axes)
        return len(operands) + axes <= MAX_OPERANDS and temporaries <= MAX_LARGE_TEMPORARIES

    def absorb(self, node: Node) -> None:
        text, operands = node.detail, self.operands
        self.members.append(node)
        calls, text_bytes = _cost(text)
        self._calls += calls
        self._text_bytes += text_bytes
        if text.startswith("index"):
            self._axes.add(text)
        operands.pop(node, None)
        for arg in node.args:
            operands[arg] = None

    def expression(self) -> str:
        """The text, in which the operands are x0, x1 and so on. A term gets a name if it is shared or nested deeply."""
        terms = {node: (f"x{i}", 0) for i, node in enumerate(self.operands)}
        uses: dict[Node, int] = {}
        for node in self.members:
            for arg in node.args:
                uses[arg] = uses.get(arg, 0) + 1
        text, assignments = "x0", ""
        for i, node in enumerate(reversed(self.members)):
            texts, nesting = [], 0
            for arg in node.args:
                text, depth = terms[arg]
                texts.append(text)
                nesting = max(nesting, depth)
            text, nesting = node.detail.format(*texts), nesting + node.detail.count("(")
            if uses.get(node, 0) > 1 or nesting > MAX_NESTING:
                assignments += f"t{i} = {text}; "
                text, nesting = f"t{i}", 0
            terms[node] = (text, nesting)
        return assignments + text


@functools.lru_cache(256)
def _cost(text: str) -> tuple[int, int]:
    """The calls that a node's text adds to an expression, and the most bytes, if it and its arguments have names."""
    return text.count("(") + text.count("-"), len(text) + 16


def fuse(nodes: Collection[Node], outputs: Collection[Node]) -> list[Group]:
    """The groups that compute outputs, the last to run first. nodes has the outputs and all their ancestors.

    A view costs nothing, so each step that reads one makes its own. Only an output, or another view's base, gets a group.
    But a small view that is read after an assignment to its large base is copied first, as in `x[i], x[j] = x[j], x[i]`.
    The assignment can then overwrite the base, where it would have had to copy all of it.
    """
    pending = sorted((node for node in nodes if node.stored is None), key=operator.attrgetter("serial"))
    # What needs no array, such as an identity matrix, is computed again by each of its readers.
    generated: set[Node] = set()
    for node in pending:
        if node.kind is MAP and generated.issuperset(node.args) and node.detail.startswith(_CHEAP_FUNCTIONS):
            generated.add(node)
    in_memory = {*outputs, *(node.args[0] for node in pending if node.kind is VIEW)}

    assignments = {
        node.args[0]: node.serial
        for node in pending
        if node.kind is STEP and node.detail.op == "scatter" and node.nbytes >= MIN_DONATION_BYTES
    }
    read_late: set[Node] = set()

    groups: list[Group] = []
    by_call: dict[Call, Group] = {}
    readers: dict[Node, frozenset[Group]] = {}
    for node in reversed(pending):
        kind, owners = node.kind, readers.get(node, _NO_GROUPS)
        copies = node in read_late
        if (kind is VIEW and node not in in_memory and not copies) or (kind is INPUT and node not in outputs):
            continue
        if kind is STEP and node.detail in by_call:
            by_call[node.detail].results.append(node)
            continue
        if (
            kind is MAP
            and node not in in_memory
            and (len(owners) == 1 or node in generated)
            and all(group.can_absorb(node) for group in owners)
        ):
            for group in owners:
                group.absorb(node)
        else:
            groups.append(Group(node, copies))
            owners = frozenset(groups[-1:])
            if kind is STEP:
                by_call[node.detail] = groups[-1]
        for arg in node.args:
            if arg.kind is MAP and arg.stored is None and arg not in in_memory:
                readers[arg] = readers[arg] | owners if arg in readers else owners
            elif assignments and arg.kind is VIEW and arg.stored is None:
                base, read_at = arg.args[0], max(group.results[0].serial for group in owners)
                if read_at >= assignments.get(base, math.inf) and 2 * arg.size <= base.size:
                    read_late.add(arg)
    return groups
