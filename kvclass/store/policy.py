"""The policy: which writes need approval or stages. Every round says whether it has changed."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from kvclass.errors import Invalid
from kvclass.formats.structs import Body, Name, told
from kvclass.model import names
from kvclass.model.values import Json
from kvclass.store.rollouts import Plan
from kvclass.store.store import Store

_Globs = Annotated[list[Name], told("names, in which * is a wildcard", max_length=256)]


class Approve(Body, omit_defaults=True):
    what = "approve"
    node: _Globs = msgspec.field(default_factory=list)
    above: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None

    def __post_init__(self) -> None:
        self.node = list(dict.fromkeys(map(names.node_id, self.node)))


class Staging(Body, omit_defaults=True):
    what = "stage"
    above: Annotated[
        int, told("the most hosts that a write may affect at once", ge=0, le=2**31 - 1)
    ]
    stages: Annotated[list[str], told("shares or numbers of hosts, such as [1%, 10%]")]
    spread: str | None = None
    quorum: str | None = None
    soak: str | None = None
    max_failed: str | None = None

    @classmethod
    def read(cls, document: Json) -> "Staging":
        """A number of hosts may be a number, and `stages` one text with commas."""

        def as_text(value: Json) -> Json:
            if isinstance(value, list):
                return [*map(as_text, value)]
            return str(value) if type(value) is int else value

        if isinstance(document, dict):
            document = {key: it if key == "above" else as_text(it) for key, it in document.items()}
            if isinstance(stages := document.get("stages"), str):
                document["stages"] = stages.split(",")
        return super().read(document)

    def __post_init__(self) -> None:
        if not self.plan({}).stages:
            raise Invalid("stage needs at least one of `stages`, such as [1%, 10%]")

    def plan(self, given: Mapping[str, Any]) -> Plan:
        """With a write's own options in place of these."""
        own = {key: it for key, it in msgspec.to_builtins(self).items() if key != "above"}
        own["stages"] = tuple(self.stages)
        return Plan(**own | dict(given))


class Policy(Body, omit_defaults=True):
    what = "the policy"
    approve: Approve | None = None
    stage: Staging | None = None

    @classmethod
    def read(cls, document: Json) -> "Policy":
        """A part that asks for nothing is left out."""
        if isinstance(document, dict) and document.get("approve") is not None:
            approve = Approve.read(document["approve"])
            document = document | {"approve": None if approve == Approve() else approve}
        if isinstance(document, dict) and document.get("stage") is not None:
            stage = document["stage"]
            document = document | {"stage": None if stage == {} else Staging.read(stage)}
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
