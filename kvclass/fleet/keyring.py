"""The tokens, the sessions and the freeze, as a gateway knows them.

Every freshness round says whether they changed, so a revocation holds on all gateways at once,
and what was last known still holds in an outage.
"""

from collections.abc import Callable, Iterable

from kvclass.access.scopes import Principal
from kvclass.model.nodes import Document
from kvclass.store.sessions import Person, Session, Sessions
from kvclass.store.tokens import Token, Tokens, digest_of

# A store, and a connection epoch, within which it cannot have gone back.
StoreEpoch = tuple[str, int]
# The provider does not tell when someone leaves, so what it vouched for must lapse.
_PERSON_SECONDS = 30 * 86_400


class Keyring:
    def __init__(self, stored: Tokens, stored_sessions: Sessions, closed: bool) -> None:
        self.stored, self.stored_sessions = stored, stored_sessions
        self.closed = closed  # Never becomes false again.
        self.freeze: Document | None = None
        self.tokens: dict[str, Token] = {}
        self.sessions: dict[str, Session] = {}  # By digest.
        self.people: dict[str, Person] = {}
        # By digest, the hosts of tokens that it has seen end. It gives no right.
        self.hosts_of_ended: dict[str, tuple[str, ...]] = {}
        self.access_version: tuple[StoreEpoch, str] | None = None  # None until loaded.
        self.listeners: list[Callable[[], None]] = []
        self._version = 0
        self._holders: dict[str, Principal] = {}

    @property
    def holders(self) -> Iterable[Principal]:
        return (self._holders[token.digest] for token in self.tokens.values())

    def holder_of(self, secret: str) -> Principal | None:
        """Of a token's secret, or of a session's."""
        digest = digest_of(secret)
        holder = self._holders.get(digest) or self._in_session(digest)
        return None if holder is None or holder.has_expired else holder

    def _in_session(self, digest: str) -> Principal | None:
        if (session := self.sessions.get(digest)) is None:
            return None
        holder = self._holders.get(session.token) if session.token else self._person(session.name)
        return holder and holder.until(session.expires)

    def _person(self, name: str) -> Principal | None:
        person = self.people.get(name)
        holder = person.principal(name) if person else None
        return holder.until(person.signed_in + _PERSON_SECONDS) if person and holder else None

    def holder_named(self, name: str) -> Principal | None:
        """The rights that a token or a person has now, for what they asked for earlier."""
        holder = token.principal(name) if (token := self.tokens.get(name)) else self._person(name)
        return None if holder is None or holder.has_expired else holder

    async def follow(self, epoch: StoreEpoch, change: str) -> None:
        if (epoch, change) == self.access_version:
            return
        sessions = await self.stored_sessions.read()
        of_tokens, known = change.partition("/")[0], self.access_version
        if known is None or (known[0], known[1].partition("/")[0]) != (epoch, of_tokens):
            await self._follow_tokens(epoch, of_tokens)
        (self.sessions, self.people), self.access_version = sessions, (epoch, change)
        for listener in self.listeners:
            listener()

    async def _follow_tokens(self, epoch: StoreEpoch, change: str) -> None:
        # Anything but a later change in the same epoch may mean that it went back in time.
        version = int(change.partition("-")[0] or 0)
        continues = (
            self.access_version is not None
            and self.access_version[0] == epoch
            and version > self._version
        )
        changes = await self.stored.changes_since(self._version if continues else 0)
        if not continues:
            self.tokens, self._holders = {}, {}
        for name, token in changes.tokens.items():
            if old := self.tokens.pop(name, None):
                if token is None and (hosts := old.principal(name).hosts):
                    digests = filter(None, (old.digest, old.former_digest))
                    self.hosts_of_ended |= dict.fromkeys(digests, hosts)
                self._holders.pop(old.digest, None)
                self._holders.pop(old.former_digest, None)
            if token:
                self.tokens[name] = token
                self._holders[token.digest] = holder = token.principal(name)
                if token.former_expires:
                    self._holders[token.former_digest] = holder.until(token.former_expires)
        self.closed |= bool(changes.tokens)
        self.freeze, self._version = changes.freeze, changes.version
