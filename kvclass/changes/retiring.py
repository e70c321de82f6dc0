"""Retires hosts and reinstates them. To the rest of the fleet, that deletes and creates them."""

from collections.abc import Iterable

from kvclass.changes import permanent
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.by_query import hosts_found
from kvclass.changes.preconditions import check_node
from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, Gone, Invalid, NotFound, Outdated, UnknownParent, some
from kvclass.history import past
from kvclass.inheritance import flat
from kvclass.inheritance.changes import replacement
from kvclass.model import names
from kvclass.model.nodes import HOST, Node
from kvclass.store.changes import read_expiring
from kvclass.store.retired import Retirement, retirements


class RetireHost(Change):
    node_id: str

    async def build(self, context: Context) -> Write:
        name = names.node_id(self.node_id)
        if name in context.graph.retired:
            return Write(None)
        if context.graph.require(name).kind != HOST:
            raise Invalid(f"{name} is a group, and only a host can be retired")
        check_node(context, name)
        return await _retiring(context, [name], f"retirement of {name}")


class RetireByQuery(Change):
    q: str

    async def build(self, context: Context) -> Write:
        _, versions = await hosts_found(context, self.q)
        if not versions:
            return Write(None)
        if versions != context.versions(versions):
            raise Outdated("hosts changed while the query ran; try again")
        return await _retiring(context, versions, f"retirement of the hosts of {self.q:.200}")


class ReinstateHost(Change):
    node_id: str
    restores = True

    async def build(self, context: Context) -> Write:
        name, transition = names.node_id(self.node_id), Transition(context.replica)
        graph = transition.before
        if name in graph.nodes:
            raise Conflict(f"{name} is not retired")
        if name not in graph.retired:
            raise NotFound(f"there is no retired host {name!r}")
        record = (await retirements(context.follower.store, [name])).get(name)
        if record is None:
            raise Outdated(f"{name} was reinstated meanwhile")
        node = _without_temporary_edits(name, record)
        node = await _following_renames(context, node, record.revision)
        if lost := [parent for parent in node.parent if parent not in graph.nodes]:
            cause = f"{name} was under {some(lost)}, which is gone or retired"
            if not context.options.force:
                raise UnknownParent(
                    f"{cause}; bring that back first, or add force=true", retry_with="force=true"
                )
            context.warn(cause)
        parent, matched = (
            tuple(it for it in links if it in graph.nodes) for links in (node.parent, node.matched)
        )
        node = node._replace(parent=parent, matched=matched)
        transition.apply([replacement(name, node) | {"retired": True}])
        transition.revived.add(name)
        write = await Write.of(transition, f"reinstatement of {name}")
        write.position = transition.head.position  # The record has no version of its own.
        return write


def _without_temporary_edits(name: str, record: Retirement) -> Node:
    """Their expiry ended with the host, so they would stay for good."""
    node = Node.from_stored({**record.node, "node_id": name})
    entries = read_expiring(record.temporary)
    return (entries and flat.node_with(name, node, permanent.old_texts(entries))) or node


async def _following_renames(context: Context, node: Node, since: int) -> Node:
    """Also where a parent's former name has passed to another group."""
    links = [*node.parent, *node.matched]
    try:
        fates = await past.fates(context.follower.store, context.replica, links, since)
    except Gone:
        return node
    parent, matched = (
        tuple(dict.fromkeys(fates[name] or name for name in old))
        for old in (node.parent, node.matched)
    )
    return node._replace(parent=parent, matched=matched)


async def _retiring(context: Context, hosts: Iterable[str], comment: str) -> Write:
    transition = Transition(context.replica)
    transition.apply([replacement(name, None) | {"retired": True} for name in hosts])
    return await Write.of(transition, comment)
