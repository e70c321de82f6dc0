"""/node/ID/rename."""

from aiohttp import web

from kvclass import documents, names
from kvclass.errors import Conflict, HasChildren, Invalid, some
from kvclass.inheritance.graph import Graph
from kvclass.model import Node
from kvclass.values import Json
from kvclass.web.call import Call
from kvclass.web.nodes import check_preconditions
from kvclass.web.routing import Routes
from kvclass.web.transitions import Transition, commit_transition
from kvclass.web.writes import retrying, written

routes = Routes()


@routes.write("POST", "/node/{node}/rename", "force")
async def rename_node(call: Call) -> web.Response:
    old, origin = call.node_id, call.origin
    new = await call.body(_read_new_name, text_keys=documents.TEXT_KEYS)

    async def attempt() -> web.Response:
        replica = await call.current()
        node = replica.graph.require(old)
        check_preconditions(call, replica)
        transition = Transition(replica)
        if new != old:
            _refuse_if_unsafe(transition.before, old, new, call.flag("force"))
            children = map(transition.before.nodes.__getitem__, transition.before.children(old))
            followers = [(child.node_id, _following(child, old, new)) for child in children]
            transition.replace([(new, node._replace(node_id=new)), (old, None), *followers])
            transition.renames.append((old, new))
        outcome = await commit_transition(call, transition, f"rename of {old} to {new}")
        return written(call, outcome, headers={"Location": origin + names.node_path(new)})

    return await retrying(attempt)


def _read_new_name(document: Json) -> str:
    documents.expect_keys(document, ("to",), "a rename")
    if "to" not in document:
        raise Invalid("a rename needs the new name, as `to`")
    return names.node_id(document["to"])


def _refuse_if_unsafe(graph: Graph, old: str, new: str, force: bool) -> None:
    if new in graph.nodes:
        raise Conflict(f"there is already a node {new!r}")
    if old == names.DEFAULT_GROUP and not force:
        children = map(graph.nodes.__getitem__, sorted(graph.children(old)))
        if orphans := [node.node_id for node in children if not (node.parent or node.matched)]:
            raise HasChildren(
                f"{old} is the only parent of {some(orphans)}, by its name; "
                "to leave them with none, add force=true"
            )


def _following(child: Node, old: str, new: str) -> Node:
    def renamed(parents: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(new if name == old else name for name in parents)

    return child._replace(parent=renamed(child.parent), matched=renamed(child.matched))
