"""A client's settings, which go in the pickles of it and of its handles. So the token is not among them."""

from __future__ import annotations

from typing import NamedTuple


class Settings(NamedTuple):
    url: str
    device: str | None
    connections: int
    retries: int
    restart_timeout: float
    ttl: float
    progress: bool
    # Identifies the call of `connect`. A worker's client has its parent's, so results come back to the right client.
    origin: str
