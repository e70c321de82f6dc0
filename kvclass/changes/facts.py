"""Stores a host's facts, which registers it if it is new and moves it to the groups it matches."""

import functools

from kvclass.changes.base import Change, Context, Write
from kvclass.facts import packing
from kvclass.fleet.matcher import host_named
from kvclass.model import names
from kvclass.model.nodes import Document
from kvclass.model.values import Json
from kvclass.store import operations
from kvclass.store.facts import NO_FACTS, StoredFacts

_LOOKUP_WRITE_SECONDS = 1


class PutFacts(Change):
    node_id: str
    facts: Json
    trusted: Document | None = None  # None leaves the stored ones as they are.
    in_lookup: bool = False  # A lookup waits for no replica, and only briefly for the primary.
    puppet_time: float | None = None  # When Puppet gathered them. None for the agent's facts.

    @functools.cached_property
    def read_ahead(self) -> list[StoredFacts]:
        """The stored facts, if the sender has just read them. They serve the first attempt."""
        return []

    async def build(self, context: Context) -> Write:
        name, graph, rules_at = (
            names.node_id(self.node_id),
            context.graph,
            context.replica.position.revision,
        )
        rules = context.rules.rules(context.replica)
        if self.read_ahead:
            stored = self.read_ahead.pop()
        else:
            stored = await context.follower.store.facts.read(name) or NO_FACTS
        packed = packing.pack(self.facts, self.puppet_time)
        blob = packing.combined(stored.blob, packed)
        trusted = stored.trusted if self.trusted is None else self.trusted
        if self.in_lookup and not trusted and rules.uses("trusted"):
            context.warn(f"no trusted facts of {name} are known, so no term on them can match")
        if self.in_lookup and (blob, trusted) == (stored.blob, stored.trusted):
            return Write(None)  # An old file is no sign of life.
        facts = self.facts if blob == packed else packing.Packed(blob)
        match = await rules.match(name, facts, trusted)
        if refusal := rules.withholding(graph, host_named(graph, name), match):
            context.warn(refusal.detail)
        matched = None if refusal else match.groups
        operation = operations.put_facts(
            name, blob, self.trusted, matched, rules_at, stored.version
        )
        if self.in_lookup:
            return Write(operation._replace(replicated=False), seconds=_LOOKUP_WRITE_SECONDS)
        return Write(operation)
