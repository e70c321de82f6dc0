"""Changes to the hosts that a query finds. If one of them is edited first, it is run again."""

import asyncio

from kvclass.access.secrets import redacted
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.classes import read_class, warn_of_name
from kvclass.changes.preconditions import is_conditional
from kvclass.changes.restated import named
from kvclass.errors import Invalid, TooLarge, some
from kvclass.formats import documents
from kvclass.inheritance.flat import key_of
from kvclass.model import limits, names, values
from kvclass.model.nodes import HOST, Node
from kvclass.model.values import Json
from kvclass.query.parser import parse
from kvclass.query.tree import Query, terms
from kvclass.render.omissions import omissions
from kvclass.search.doubts import doubts
from kvclass.search.snapshot import IndexSnapshot
from kvclass.store import operations


class AddMembersByQuery(Change):
    class_id: str
    q: str
    given: Json  # The class's document, for its settings.

    async def build(self, context: Context) -> Write:
        settings, members = read_class(self.given, names.class_name(self.class_id))
        if is_conditional(context):
            raise Invalid("If-Match and If-None-Match cannot go with q")
        if members is not None:
            raise Invalid("give either q or member, not both")
        _, versions = await hosts_found(context, self.q)
        warn_of_name(context, settings.class_id)
        how = {"unknown": "refuse"}
        return Write(operations.set_members(settings, list(versions), how), versions)


class SetAttributeByQuery(Change):
    name: str
    q: str
    value: Json

    async def build(self, context: Context) -> Write:
        name = names.attribute_name(self.name)
        alone = documents.read_node({"attribute": {name: self.value}}, "any")
        hosts, versions = await hosts_found(context, self.q)
        context.warn(*omissions(alone.document()))
        nodes = await asyncio.to_thread(_setting, hosts, name, self.value, context.hidden)
        write = Write(await asyncio.to_thread(operations.batch, nodes), versions, nodes=nodes)
        unchanged = versions.keys() - {node.node_id for node in nodes}
        write.named = [named(sorted(unchanged), [key_of("attribute", name)])]
        return write


async def refuse_doubts(snapshot: IndexSnapshot, query: Query) -> None:
    """A mistyped field matches nothing, and so its negation matches every host."""
    if found := await doubts(snapshot, query):
        raise Invalid(f"q is too doubtful for a write: {some(found, separator='; ')}")


async def hosts_found(context: Context, q: str) -> tuple[list[Node], dict[str, str | None]]:
    """The hosts that a query selects, and their versions, which guard the write."""
    query = parse(q)
    if not any(terms(query)):
        raise Invalid("a write needs a q that is not empty; to mean every host, write name:*")
    async with context.index.snapshot(context.who) as (snapshot, replica):
        nodes, versions = replica.graph.nodes.copy(), replica.versions.copy()
        found = await snapshot.select(query, snapshot.tables.of_kind(HOST))
        await refuse_doubts(snapshot, query)
        hosts = snapshot.tables.numbering.sorted_names(found)
    context.result.hosts = len(hosts)
    if not hosts:
        context.warn("no host matches q")
    return [nodes[name] for name in hosts], {name: versions[name] for name in hosts}


def _setting(hosts: list[Node], name: str, value: Json, hidden: frozenset[str]) -> list[Node]:
    changing = [
        host
        for host in hosts
        if name in hidden  # Leaving a host out would confirm a guess.
        or name not in host.attribute
        or not values.same(host.attribute[name], value)
    ]
    advice = "narrow q, or set it on a group that they share"
    if len(changing) > limits.BATCH_DOCUMENTS:
        raise TooLarge(
            f"setting {name} on {len(changing):,} hosts is over the limit of "
            f"{limits.BATCH_DOCUMENTS:,} in one write; {advice}"
        )
    if len(changing) * len(values.text(value)) > limits.BATCH_BYTES:
        raise TooLarge(f"this value is too large to copy to {len(changing):,} hosts; {advice}")
    declared = (redacted(hidden, host.document()) for host in changing)
    return [documents.read_node(documents.with_attribute(it, name, value)) for it in declared]
