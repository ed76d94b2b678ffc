"""The graph of one call of a function that has several steps, such as pinv."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from typing import Any

from .._types import Array
from .client_graph import ClientGraph
from .node import Node, Version, local_node
from .plan_graph import PlanGraph


class _Device:
    """Stands where a Plan would, as the `device` of the call's handles."""

    def __init__(self, graph: PlanGraph) -> None:
        self._graph = graph


class CallGraph(PlanGraph):
    """A plan that has run by the time the call returns. So it need not copy arrays, and may run a part of itself early."""

    can_read = True

    def __init__(self, client: ClientGraph, options: Mapping[str, Any]) -> None:
        """options are those of each job, such as `device`."""
        super().__init__(client, _Device)
        self._options = options
        self._versions: weakref.WeakSet[Version] = weakref.WeakSet()

    def add(self, node: Node) -> Version:
        self._versions.add(version := Version(node))
        return version

    def version(self, node: Node) -> Version:
        return self.add(node)

    def read(self, node: Node) -> Array:
        # What the function still names is stored too, so that it is neither sent nor computed again.
        self.client.run_now([node, *(each.node for each in self._versions if each.node.is_pending)], self._options)
        return self.client.read(node)

    def _snapshot(self, array: Array) -> Node:
        return local_node(array)
