"""The clients of this process, among which an unpickled handle or client finds its own."""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Callable

from .._graph.client_graph import ClientGraph
from .._graph.settings import Settings
from .default_device import DEFAULT_DEVICE

_HINTS = {
    "unauthorized": "A pickle has no token. In this process, set LINALGD_TOKEN before it unpickles, "
    "or call linalgd.connect(url, token=...).",
    "unreachable": "The address came in a pickle, so the process that made that must connect by an address "
    "that this one can reach too.",
}


class LiveClients:
    """It has no lock, which a forked child might inherit held. Two threads may each make a client, and those mix."""

    def __init__(self) -> None:
        self._graphs: dict[int, weakref.ref[ClientGraph]] = {}
        self._serials = itertools.count()
        # The clients that were made for pickles. They stay, so that a worker's next task finds their connections.
        self._own: list[ClientGraph] = []
        # _client.py sets it. It takes a token too.
        self.new_graph: Callable[[Settings, str | None], ClientGraph]

    def add(self, graph: ClientGraph) -> None:
        serial, graphs = next(self._serials), self._graphs
        graphs[serial] = weakref.ref(graph, lambda _: graphs.pop(serial, None))
        # A worker's function may connect only once its arguments have been unpickled.
        for own in self._own:
            if own.settings.url == graph.settings.url and (token := graph.session.token) and not own.session.token:
                own.session.set_token(token)

    def find(self, settings: Settings, same_device: bool) -> ClientGraph:
        """The client that made the pickle, or else the newest for its server. If there is none, it makes one."""
        graphs = [graph for _, ref in sorted(self._graphs.copy().items(), reverse=True) if (graph := ref())]
        graphs = [graph for graph in graphs if graph.settings.url == settings.url]
        suitable = [graph for graph in graphs if not same_device or graph.settings.device == settings.device]
        if suitable:
            found = max(suitable, key=lambda graph: (not graph.is_closed, graph.settings.origin == settings.origin))
        else:
            found = self._make(settings, graphs[0].session.token if graphs else None)
        found.runner.has_unpickled = True
        return found

    def _make(self, settings: Settings, token: str | None) -> ClientGraph:
        try:
            graph = self.new_graph(settings, token or os.environ.get("LINALGD_TOKEN"))
        except ValueError:
            # The token is malformed. Unpickling must not raise, so the server will ask for one.
            graph = self.new_graph(settings, None)
        graph.session.hints |= _HINTS
        self._own.append(graph)
        DEFAULT_DEVICE.set_if_unset(graph)
        return graph


LIVE_CLIENTS = LiveClients()
