"""Stores a host's facts, which registers it if it is new and moves it to the groups it matches."""

from kvclass import names
from kvclass.changes.base import Change, Context, Write
from kvclass.facts import packing
from kvclass.fleet.matcher import host_named
from kvclass.model import Document
from kvclass.store import operations
from kvclass.values import Json

_LOOKUP_WRITE_SECONDS = 1


class PutFacts(Change):
    node_id: str
    facts: Json
    trusted: Document | None = None  # None leaves the stored ones as they are.
    in_lookup: bool = False  # A lookup waits for no replica, and only briefly for the primary.

    async def build(self, context: Context) -> Write:
        name, graph, rules_at = (
            names.node_id(self.node_id),
            context.graph,
            context.replica.position.revision,
        )
        rules = context.rules.rules(context.replica)
        trusted, version = self.trusted, None
        if trusted is None and rules.uses("trusted"):
            stored = await context.follower.store.facts.read(name)
            trusted, version = (stored.trusted, stored.version) if stored else ({}, 0)
        match = await rules.match(name, self.facts, trusted or {})
        if refusal := rules.withholding(graph, host_named(graph, name), match):
            context.warn(refusal.detail)
        matched, packed = None if refusal else match.groups, packing.pack(self.facts)
        operation = operations.put_facts(name, packed, self.trusted, matched, rules_at, version)
        if self.in_lookup:
            return Write(operation._replace(replicated=False), seconds=_LOOKUP_WRITE_SECONDS)
        return Write(operation)
