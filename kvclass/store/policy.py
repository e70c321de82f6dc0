"""The policy: which writes need approval. Every freshness round says whether it has changed."""

from typing import Annotated

import msgspec
from msgspec import Meta

from kvclass.formats.structs import Body, Name, told
from kvclass.model import names
from kvclass.model.values import Json
from kvclass.store.store import Store

_Globs = Annotated[list[Name], told("names, in which * is a wildcard", max_length=256)]


class Approve(Body, omit_defaults=True):
    what = "approve"
    node: _Globs = msgspec.field(default_factory=list)
    above: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None

    def __post_init__(self) -> None:
        self.node = list(dict.fromkeys(map(names.node_id, self.node)))


class Policy(Body, omit_defaults=True):
    what = "the policy"
    approve: Approve | None = None

    @classmethod
    def read(cls, document: Json) -> "Policy":
        """A part that asks for nothing is left out."""
        if isinstance(document, dict) and document.get("approve") is not None:
            approve = Approve.read(document["approve"])
            document = document | {"approve": None if approve == Approve() else approve}
        return super().read(document)


class StoredPolicy:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._version: object = None
        self.current: Policy | None = None

    async def follow(self, version: object) -> None:
        if version != self._version:
            text = await self._store.link.read("GET", f"{self._store.prefix}:policy")
            self.current = msgspec.json.decode(text, type=Policy) if text else None
            self._version = version

    async def put(self, policy: Policy) -> None:
        arguments = [] if policy == Policy() else [msgspec.json.encode(policy)]
        await self._store.functions.write("kvclass_policy", *arguments)
