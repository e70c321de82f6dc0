"""The tokens and the freeze, as a gateway knows them.

Every freshness round says whether they changed, so a revocation holds on all gateways at once,
and what was last known still holds in an outage.
"""

from collections.abc import Callable, Iterable

from kvclass.access.scopes import Principal
from kvclass.model.nodes import Document
from kvclass.store.tokens import Token, Tokens, digest_of

# A store, and a connection epoch, within which it cannot have gone back.
StoreEpoch = tuple[str, int]


class Keyring:
    def __init__(self, stored: Tokens, closed: bool) -> None:
        self.stored = stored
        self.closed = closed  # Never becomes false again.
        self.freeze: Document | None = None
        self.tokens: dict[str, Token] = {}
        self.access_version: tuple[StoreEpoch, str] | None = None  # None until loaded.
        self.listeners: list[Callable[[], None]] = []
        self._version = 0
        self._holders: dict[str, Principal] = {}

    @property
    def holders(self) -> Iterable[Principal]:
        return self._holders.values()

    def holder_of(self, secret: str) -> Principal | None:
        holder = self._holders.get(digest_of(secret))
        return None if holder is None or holder.has_expired else holder

    def holder_named(self, name: str) -> Principal | None:
        """The rights that a token or a person has now, for what they asked for earlier."""
        holder = token.principal(name) if (token := self.tokens.get(name)) else None
        return None if holder is None or holder.has_expired else holder

    async def follow(self, epoch: StoreEpoch, change: str) -> None:
        if (epoch, change) == self.access_version:
            return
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
                self._holders.pop(old.digest, None)
            if token:
                self.tokens[name] = token
                self._holders[token.digest] = token.principal(name)
        self.closed |= bool(changes.tokens)
        self.freeze, self._version, self.access_version = (
            changes.freeze,
            changes.version,
            (epoch, change),
        )
        for listener in self.listeners:
            listener()
