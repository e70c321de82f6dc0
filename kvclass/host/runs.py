"""What a host's run must say of the lookup that it used."""

from __future__ import annotations

from kvclass.host.connection import Reply
from kvclass.host.last_answers import STORE_HEADER


def lookup_of(reply: Reply | None) -> dict[str, object]:
    """`reply` is None for an answer from the cache."""
    revision = reply.headers.get("x-kvclass-revision", "") if reply else ""
    if not (reply and revision.isdecimal()) or reply.headers.get("x-kvclass-stale") == "true":
        return {"stale": True}
    return {"revision": int(revision), "store": reply.headers.get(STORE_HEADER)}
