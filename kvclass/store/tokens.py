"""Tokens and the freeze, as they are stored. Of a token's secret only a hash is kept."""

import hashlib
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import orjson

from kvclass.access.scopes import Principal
from kvclass.errors import Conflict
from kvclass.model import values
from kvclass.model.nodes import Document
from kvclass.store.facts import scored
from kvclass.store.server import as_hash
from kvclass.store.side_records import SideRecords
from kvclass.store.store import Store

_TOKENS_PER_READ = 1000
_NO_LIMIT = -1


@dataclass(frozen=True)
class Token:
    digest: str
    scope: str  # A JSON list, since redis-om's hashes hold no lists.
    created: float
    created_by: str
    expires: float  # 0 for never.
    max_affected: int  # -1 for no limit.
    people: str = "[]"  # A JSON list of those who have seen a secret of it.
    former_digest: str = ""  # Of the secret before the last rotation.
    former_expires: float = 0
    rotated_by: str = ""  # Who was given the present secret, if not its maker.

    def principal(self, name: str) -> Principal:
        most = None if self.max_affected == _NO_LIMIT else self.max_affected
        scopes, people = tuple(orjson.loads(self.scope)), tuple(orjson.loads(self.people))
        return Principal(name, scopes, most, self.expires or None, people)


class AccessChanges(NamedTuple):
    version: int
    tokens: dict[str, Token | None]  # None for one that was revoked.
    freeze: Document | None


def digest_of(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="surrogateescape")).hexdigest()


def _token(flat: list[bytes]) -> Token | None:
    """Not through redis-om, which a gateway that only checks tokens need not import."""
    fields = {key.decode(): text.decode() for key, text in as_hash(flat).items()}
    try:
        return Token(
            fields["digest"],
            fields["scope"],
            float(fields["created"]),
            fields.get("created_by", ""),
            float(fields["expires"]),
            int(fields["max_affected"]),
            fields.get("people", "[]"),
            fields.get("former_digest", ""),
            float(fields.get("former_expires", 0)),
            fields.get("rotated_by", ""),
        )
    except (KeyError, ValueError):
        return None


def _minted(holder: Principal, created_by: str, secret: str | None) -> tuple[str, Token]:
    secret = secret or f"kvc_{secrets.token_urlsafe(32)}"
    most = _NO_LIMIT if holder.max_affected is None else holder.max_affected
    scope, expires = values.text(holder.scopes), holder.expires or 0
    people = values.text(holder.people)
    return secret, Token(digest_of(secret), scope, time.time(), created_by, expires, most, people)


def _flat(token: Token) -> list[str]:
    return [str(part) for field in asdict(token).items() for part in field]


class Tokens:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._records = SideRecords(store, "token", Token)

    async def create(self, holder: Principal, created_by: str, secret: str | None = None) -> str:
        """Gives the secret, which cannot be had again."""
        secret, token = _minted(holder, created_by, secret)
        if not await self._records.put(holder.name, token, only_new=True):
            raise Conflict(f"there is already a token named {holder.name!r}; revoke it first")
        await self._store.functions.write("kvclass_token_activate", holder.name, *holder.hosts)
        return secret

    async def create_first(
        self, holder: Principal, created_by: str, secret: str | None
    ) -> str | None:
        """None if the store has ever had a token."""
        secret, token = _minted(holder, created_by, secret)
        # A shortfall of replicas would close the store, and leave the secret untold.
        made = await self._store.functions.write(
            "kvclass_token_first", holder.name, *_flat(token), replicated=False
        )
        return secret if made else None

    async def rotate(self, old: Token, holder: Principal, overlap_ends: float, by: str) -> str:
        """Gives the new secret. The old one works until `overlap_ends`."""
        secret, token = _minted(holder, old.created_by, None)
        token = replace(
            token,
            created=old.created,
            former_digest=old.digest,
            former_expires=overlap_ends,
            rotated_by=by,
        )
        arguments = (holder.name, old.digest, *_flat(token))
        if not await self._store.functions.write("kvclass_token_rotate", *arguments):
            raise Conflict(f"the token {holder.name!r} has just been rotated or revoked")
        return secret

    async def note_use(self, times: Mapping[str, float]) -> None:
        flat = [part for pair in times.items() for part in pair]
        for start in range(0, len(flat), 2 * _TOKENS_PER_READ):
            some = flat[start : start + 2 * _TOKENS_PER_READ]
            await self._store.functions.write("kvclass_token_used", *some, replicated=False)

    async def last_used(self) -> dict[str, float]:
        found = await self._store.link.read("HGETALL", f"{self._store.prefix}:token_used")
        return {name.decode(): float(at) for name, at in as_hash(found).items()}

    async def revoke(self, name: str) -> bool:
        return bool(await self._store.functions.write("kvclass_token_revoke", name))

    async def set_freeze(self, freeze: Document | None) -> bool:
        """Whether that changed anything."""
        arguments = [] if freeze is None else [values.text(freeze)]
        return bool(await self._store.functions.write("kvclass_freeze", *arguments))

    async def changes_since(self, version: int) -> AccessChanges:
        """From 0, every token that there has ever been."""
        key = f"{self._store.prefix}:token_versions"
        changed = scored(
            await self._store.link.read("ZRANGEBYSCORE", key, f"({version}", "+inf", "WITHSCORES")
        )
        names: Sequence[str] = [name for name, _ in changed]
        tokens: dict[str, Token | None] = {}
        for start in range(0, len(names) or 1, _TOKENS_PER_READ):
            some = names[start : start + _TOKENS_PER_READ]
            freeze, found = await self._store.functions.read("kvclass_access", *some)
            tokens.update(zip(some, map(_token, found), strict=True))
        newest = int(changed[-1][1]) if changed else version
        return AccessChanges(newest, tokens, orjson.loads(freeze) if freeze else None)
