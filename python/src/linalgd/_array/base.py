"""What an array and its views share, and which of several equal arrays a stored matrix belongs to."""

from __future__ import annotations

import weakref

from .._graph.client_graph import ClientGraph
from .._graph.expression import copied
from .._graph.graph import Graph
from .._graph.node import Version


class Base:
    """Stands where NumPy has memory. An assignment gives it a new version.

    A copy of an array shares its version, and so its matrix. That matrix belongs to the first base that had it. A copy
    gets one of its own before it is named, persisted, pickled or given an id, and once others may delete the shared one.
    """

    __slots__ = ("__weakref__", "version")

    def __init__(self, graph: Graph, version: Version) -> None:
        self.assign(graph, version)

    def assign(self, graph: Graph, version: Version) -> None:
        if version.owner is None:
            self.version, version.owner = version, weakref.ref(self)
        elif (stored := version.node.stored) and not stored.is_owned and isinstance(graph, ClientGraph):
            self.assign(graph, graph.add(copied(version.node)))
        else:
            self.version, graph.copies[id(self)] = version, self

    def _can_be_taken_over(self) -> bool:
        """Whether nothing outside this client can refer to the matrix."""
        stored = self.version.node.stored
        return stored is None or (stored.is_owned and not stored.is_shared)

    def is_copy(self) -> bool:
        version = self.version
        owner = version.owner and version.owner()
        if owner is None and self._can_be_taken_over():
            version.owner = weakref.ref(owner := self)
        return owner is not self

    def separate(self, graph: Graph) -> None:
        """If it is a copy, records the work that gives it a matrix of its own."""
        with graph.write_lock:
            if self.is_copy():
                self.assign(graph, graph.add(copied(self.version.node)))


def separate_copies(graph: Graph, id: str) -> None:
    """Separates the copies that share this matrix."""
    for ref in graph.copies.valuerefs():
        if (base := ref()) and (stored := base.version.node.stored) and stored.id == id:
            base.separate(graph)
