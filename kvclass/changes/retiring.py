"""Retires hosts and reinstates them. To the rest of the fleet, that deletes and creates them."""

from collections.abc import Iterable

from kvclass.changes.base import Change, Context, Write
from kvclass.changes.by_query import hosts_found
from kvclass.changes.preconditions import check_node
from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, Invalid, NotFound, Outdated, UnknownParent, some
from kvclass.inheritance.changes import replacement
from kvclass.model import names
from kvclass.model.nodes import HOST, Node
from kvclass.store.retired import retirements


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
        node = Node.from_stored({**record.node, "node_id": name})
        if lost := [parent for parent in node.parent if parent not in graph.nodes]:
            cause = f"{name} was under {some(lost)}, which is gone or retired"
            if not context.options.force:
                raise UnknownParent(f"{cause}; bring that back first, or add force=true")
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


async def _retiring(context: Context, hosts: Iterable[str], comment: str) -> Write:
    transition = Transition(context.replica)
    transition.apply([replacement(name, None) | {"retired": True} for name in hosts])
    return await Write.of(transition, comment)
