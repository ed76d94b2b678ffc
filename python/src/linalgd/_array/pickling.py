"""Pickles a handle's value as a reference to its matrix.

Pickling takes a ticket: a lease that keeps the matrix while the pickle is on its way, even if the sender lets go.
Unpickling takes a lease for its own process, and then ends the ticket.
"""

from __future__ import annotations

import sys
import weakref
from types import FrameType
from typing import Any, TypeAlias

from .._graph.client_graph import ClientGraph
from .._graph.node import Node, Version, local_node, stored_node
from .._storage.stored_array import StoredArray
from .._types import Array

# A scalar itself, or else a matrix's description and a ticket.
PickledValue: TypeAlias = "Array | tuple[dict[str, Any], str | None]"

# These modules pickle only to hash. They need the same bytes each time, and nobody would end their tickets.
_HASHING_MODULES = ("dask.tokenize", "joblib.hashing")
# This module's `dumps` may pickle an object with one pickler after another, and sends only the last pickle.
_REPEATING_MODULE = "distributed.protocol.pickle"


def pickled_value(graph: ClientGraph, node: Node) -> PickledValue:
    """Work that is only recorded runs now."""
    if not node.shape and (node.stored is None or node.stored.is_owned):
        # A scalar is smaller than a reference, and the server stores only so many matrices.
        return graph.read(node)
    matrix = graph.stored(node)
    return matrix.description(), _ticket(matrix)


def _ticket(matrix: StoredArray) -> str | None:
    frame: FrameType | None = sys._getframe()
    while frame:
        module = frame.f_globals.get("__name__")
        if module in _HASHING_MODULES:
            return None
        if module == _REPEATING_MODULE and frame.f_code.co_name == "dumps":
            # Among that call's variables, the tickets last exactly as long as it does.
            tickets: dict[str, str | None] = frame.f_locals.setdefault("linalgd tickets", {})
            if matrix.id not in tickets:
                tickets[matrix.id] = matrix.new_ticket()
            return tickets[matrix.id]
        frame = frame.f_back
    return matrix.new_ticket()


def unpickled_value(graph: ClientGraph, value: PickledValue) -> Version:
    """Never raises, or waits for long, because of the server: a Pool whose worker fails to unpickle hangs."""
    if isinstance(value, tuple):
        return graph.add(stored_node(StoredArray.unpickled(graph.runner.store.leases, *value)))
    # Not graph.add, which may send recorded work.
    version = Version(local_node(value))
    version.node.version = weakref.ref(version)
    return version
