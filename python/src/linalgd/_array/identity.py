"""Which stored matrix a handle stands for: its id, its name and its persistence. A view stands for a copy."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, NamedTuple

from .._errors import NotFoundError
from .._graph.client_graph import ClientGraph
from .._graph.expression import copied
from .._graph.node import Node, Version
from .._graph.plan_graph import submit
from .._storage.names import checked_name
from .._storage.stored_array import StoredArray
from .._transport.interrupts import atomically
from .base import separate_copies
from .remote import RemoteArray

if TYPE_CHECKING:
    from typing_extensions import Self


class _ViewCopy(NamedTuple):
    """The matrix that a view was named or persisted as, and the version of the base that it was copied from."""

    matrix: StoredArray
    version: weakref.ref[Version]


class Identity(RemoteArray):
    """Equal views share the copy that `id` makes, so asking again stores nothing. A named copy is one view's alone."""

    # Both are set only on a view, when it first needs them.
    __slots__ = ("_given_id", "_view_copy")
    _given_id: str
    _view_copy: _ViewCopy | None

    @property
    def _client_graph(self) -> ClientGraph:
        if not isinstance(self._graph, ClientGraph):
            raise ValueError("a plan's value is not stored: run the plan, and go on from its outputs")  # noqa: TRY004
        return self._graph

    @property
    def _is_view(self) -> bool:
        return self._shares_base or self._window is not None or bool(self._part)

    def _own_version(self) -> Version:
        """Its present version, whose matrix is not that of an array that it was copied from."""
        (base := self._live_base).separate(self._graph)
        return base.version

    def _read_as_copy(self) -> Node:
        node = self._read()
        return copied(node) if node is self._live_base.version.node else node

    @property
    def _known_matrix(self) -> StoredArray | None:
        """The matrix that it stands for, if there is one yet. A view has one once it has been named or persisted."""
        if (base := self._live_base).is_copy():
            return None
        if not self._is_view:
            return base.version.node.stored
        copy: _ViewCopy | None = getattr(self, "_view_copy", None)
        return copy.matrix if copy and copy.version() is base.version else None

    def _existing_matrix(self) -> StoredArray | None:
        """As _known_matrix, but None for a view whose copy has been deleted since. The view can make another."""
        matrix = self._known_matrix
        if matrix and self._is_view:
            try:
                matrix.current_name()
            except NotFoundError:
                return None
        return matrix

    def _matrix(self) -> StoredArray:
        """As _known_matrix, but runs recorded work, or copies a view, if need be. Call it to name or persist that."""
        graph, version = self._client_graph, self._own_version()
        if not self._is_view:
            matrix = graph.stored(version.node)
            separate_copies(graph, matrix.id)
            return matrix
        if known := self._existing_matrix():
            return known
        ids, key = version.view_ids or {}, (self._window, self._part)
        id, shared = ids.get(key, ("", None))
        if shared and id == getattr(self, "_given_id", None):
            # The id that this view has given out must stay its id.
            del ids[key]
            matrix = shared
        else:
            matrix = graph.stored(self._read_as_copy())
        self._view_copy = _ViewCopy(matrix, weakref.ref(version))
        return matrix

    @property
    def id(self) -> str:
        """The id of the matrix that has its present value, for the REST API. An assignment gives the handle a new one.

        A view's id is that of a copy. The copy lasts as long as the base's matrix, or is persisted if that is.
        """
        graph, version = self._client_graph, self._own_version()
        if not self._is_view:
            return graph.stored(version.node).share()
        if known := self._existing_matrix():
            return known.share()
        ids = version.view_ids = version.view_ids or {}
        if (key := (self._window, self._part)) not in ids:
            node = self._read_as_copy()
            if version.node.stored and version.node.stored.persisted:
                copy: StoredArray = atomically(lambda: submit(graph, [node], {"persist": True}, list, False).result())
            else:
                copy = graph.stored(node)
            ids[key] = (copy.share(), copy)
        self._given_id = ids[key][0]
        return self._given_id

    @property
    def name(self) -> str | None:
        """The name that its matrix has now. After an assignment it has none: the name stays with the earlier values."""
        matrix = self._existing_matrix()
        return matrix.current_name() if matrix else None

    def rename(self, name: str | None) -> Self:
        """Names its matrix, which then outlives every handle, and returns this handle. None removes the name.

        A matrix that had the name loses it, though its handles keep their values. A view names a copy.
        """
        if name is not None:
            checked = checked_name(name)
            self._matrix().change(name=checked)
        elif self.name:
            self._matrix().change(name="")
        return self

    def persist(self, name: str | None = None) -> Self:
        """Writes its matrix to the server's disk, where it lasts until it is deleted, and returns this handle.

        The id stays the same, and nothing travels. With name it is renamed too. A view persists a copy.
        """
        checked = None if name is None else checked_name(name)
        self._matrix().change(name=checked, persist=True)
        return self

    def _id_to_delete(self) -> str:
        """For a view that is its base's id, unless the view itself was named or persisted."""
        if self._is_view and (own := self._known_matrix):
            self._view_copy = None
            return own.id
        base = self._live_base.version.node
        if self._part or self._place.permutation_of(base.shape) is None:
            raise ValueError("this handle is a view of a part of a matrix: delete its base")
        return self._client_graph.stored(base).id
