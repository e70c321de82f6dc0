"""Sessions and people, as they are stored. Of a session's secret only a hash is kept."""

import contextlib
from typing import TypeVar

import msgspec

from kvclass.access.scopes import Principal
from kvclass.store.server import as_hash
from kvclass.store.store import Store

T = TypeVar("T")


class Session(msgspec.Struct, frozen=True):
    name: str
    expires: float
    token: str = ""  # The digest of the token that it stands for. A person's has none.


class Person(msgspec.Struct, frozen=True):
    subject: str  # The provider's lasting id. A name can change, or pass to someone else.
    scope: tuple[str, ...]
    signed_in: float

    def principal(self, name: str) -> Principal | None:
        return Principal(name, self.scope, people=(name,)) if self.scope else None


def _decoded(flat: list[bytes], kind: type[T]) -> dict[str, T]:
    """A damaged record gives no rights, and must not stop lookups."""
    found = {}
    for key, text in as_hash(flat).items():
        with contextlib.suppress(msgspec.MsgspecError, UnicodeDecodeError):
            found[key.decode()] = msgspec.json.decode(text, type=kind)
    return found


class Sessions:
    """Signing in waits for no disk or replica: a lost session costs only another sign-in."""

    def __init__(self, store: Store) -> None:
        self._functions = store.functions

    async def read(self) -> tuple[dict[str, Session], dict[str, Person]]:
        """The sessions by digest, and the people by name."""
        sessions, people = await self._functions.read("kvclass_sessions")
        return _decoded(sessions, Session), _decoded(people, Person)

    async def start(self, digest: str, session: Session) -> None:
        stored = msgspec.json.encode(session)
        await self._functions.write("kvclass_session_start", digest, stored, replicated=False)

    async def end(self, digest: str) -> None:
        # Not durable either, or nobody could sign out of a store that refuses durable writes.
        await self._functions.write("kvclass_session_end", digest, replicated=False)

    async def put_person(self, name: str, person: Person) -> None:
        """Without a scope, their sessions end."""
        stored = msgspec.json.encode(person)
        await self._functions.write("kvclass_person", name, stored, replicated=not person.scope)
