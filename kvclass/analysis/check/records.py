"""Whether the records beside the fleet can be read: people, sessions, webhooks and the like."""

from collections.abc import AsyncIterator

import msgspec

from kvclass.fleet.turns import in_turns
from kvclass.store import webhooks
from kvclass.store.inspection import Inspection
from kvclass.store.retired import Retirement
from kvclass.store.sessions import Person, Session

_HASHES: dict[str, type] = {
    "people": Person,
    "sessions": Session,
    "retired": Retirement,
    "token_used": float,
    "webhooks": webhooks.Settings,
}
_TYPES = dict.fromkeys(_HASHES, "hash") | {
    "audit": "zset",
    "audit_sessions": "zset",
    "policy": "string",
    "freeze": "string",
}


async def problems(inspection: Inspection) -> AsyncIterator[str]:
    """A sentence never quotes a record, which may hold a secret."""
    for key, expected in _TYPES.items():
        if (found := await inspection.type_of(key)) not in (expected, "none"):
            yield f"the key {key} is a {found}, not a {expected}"
        elif key in _HASHES:
            async for name, text in in_turns((await inspection.hash_of(key)).items()):
                try:
                    msgspec.json.decode(text, type=_HASHES[key])
                except (msgspec.MsgspecError, UnicodeError):
                    yield f"the record of {name} in {key} is damaged"
