"""Reads server-sent events."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


class Event(NamedTuple):
    id: str | None  # Where to resume: the last id that the stream gave.
    name: str
    data: Any  # Parsed JSON.


def parse_events(lines: Iterable[bytes]) -> Iterator[Event]:
    """Whole events only. `lines` keep their ends. Raises ValueError for data that is not JSON."""
    last_id, name = None, ""
    data: list[str] = []
    for raw in lines:
        line = raw.decode("utf-8-sig", "replace").rstrip("\r\n")
        field, _, value = line.partition(":")
        value = value[1:] if value.startswith(" ") else value
        if not line:
            if data:
                yield Event(last_id, name or "message", json.loads("\n".join(data)))
            name, data = "", []
        elif field == "id":
            last_id = value or None
        elif field == "event":
            name = value
        elif field == "data":
            data.append(value)
