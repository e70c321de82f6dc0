"""What a write by someone other than an admin may change. Every write passes here."""

from collections.abc import Iterable

import orjson

from kvclass.access import reach
from kvclass.access.provisioning import authorise_new_host, may_create
from kvclass.access.scopes import Principal, fits
from kvclass.errors import Forbidden, UnknownParent
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import HOST, UNSAID_SETTINGS, Document
from kvclass.store.operations import Operation


def authorise(who: Principal, graph: Graph, operation: Operation) -> None:
    request = operation.request
    # The steps of a staged change rest on the right with which it was staged.
    if who.is_admin or operation.name in ("reach", "complete", "withdraw"):
        return
    if operation.name == "put_facts":
        _facts(who, graph, request["node"], request["matched"])
    elif operation.name == "batch":
        _batch(who, graph, request)
    elif operation.name == "set_members":
        _members(who, graph, request)
    elif operation.name in ("add_member", "remove_member"):
        _membership(who, graph, request["class"], request["node"])
    else:
        raise _refusal("only an admin may do this", "admin")


def rests_on_the_graph(who: Principal, operation: Operation) -> bool:
    """Whether a change to any other node, such as a new child, could void the permission."""
    return not who.is_admin and bool(who.nodes or who.provisions) and operation.name != "put_facts"


def _refusal(cause: str, scope: str) -> Forbidden:
    return Forbidden(f"{cause}; it needs the scope {scope}")


def _facts(who: Principal, graph: Graph, name: str, matched: tuple[str, ...]) -> None:
    if who.enc:
        return
    if not reach.is_own_host(who, graph, name):
        raise _refusal(f"{who.name} may not send the facts of {name}", f"enc or host:{name}")
    if graph.children(name) and matched != graph.nodes[name].matched:
        raise _refusal(
            f"these facts would change the groups of {name}, from which other nodes inherit", "enc"
        )


def _batch(who: Principal, graph: Graph, request: Document) -> None:
    if request["class"] or request["attribute"] or request.get("unlist"):
        raise _refusal("only an admin may change the settings of classes and attributes", "admin")
    former_name = {rename["to"]: rename["from"] for rename in request.get("rename", ())}
    for name in request["delete"]:
        _node(who, graph, name)
    written = {put["id"] for put in request["put"]}
    for put in request["put"]:
        if "match" in put["field"]:
            raise _refusal("only an admin may change a match", "admin")
        if _is_provisioned(who, graph, request, put):
            authorise_new_host(who, graph, put)
            continue
        _node(who, graph, put["id"])
        _parents(who, graph, former_name.get(put["id"], put["id"]), put["parent"])
        for parent in put["parent"]:
            # Refused here, since a later check would suggest the names of others' groups.
            if parent not in graph.nodes and parent not in written:
                raise UnknownParent(f"{put['id']} has the unknown parent {parent}")
    for batch in (*request.get("move", ()), *request.get("class_state", ())):
        for name in batch["ids"]:
            _node(who, graph, name)
            _parents(who, graph, name, batch.get("parent", ()))


def _is_provisioned(who: Principal, graph: Graph, request: Document, put: Document) -> bool:
    """Whether it is a new host that only the scope `provision:` could allow."""
    if request.get("rename") or request.get("revive") or not may_create(who, graph, put["id"]):
        return False
    return not all(fits(who.nodes, name) for name in (put["id"], *put["parent"]))


def _node(who: Principal, graph: Graph, name: str) -> None:
    if not reach.may_edit_node(who, graph, name):
        raise _refusal(
            f"{who.name} may not change {name}: the node and all below it must match its node: "
            "scopes, and none may be a rule group or default",
            f"node:{name} and those of the nodes below, or else admin",
        )


def _parents(who: Principal, graph: Graph, name: str, parents: Iterable[str]) -> None:
    had = graph.nodes[name].parent if name in graph.nodes else ()
    for parent in parents:
        if parent not in had and not fits(who.nodes, parent):
            raise _refusal(
                f"{who.name} may not add the parent {parent}, which is outside its scopes",
                f"node:{parent}",
            )


def _members(who: Principal, graph: Graph, request: Document) -> None:
    if who.nodes and not request["settings"] and "replace" not in request:
        listed = [*request.get("member", ()), *request.get("remove", ())]
        if listed and all(
            it in graph.nodes and reach.may_edit_node(who, graph, it) for it in listed
        ):
            return
    if not fits(who.classes, request["class"]):
        raise _refusal(
            f"{who.name} may not change the members of {request['class']}",
            f"class:{request['class']}",
        )
    stored = graph.class_settings.get(request["class"], {})
    if any(
        orjson.loads(text) != stored.get(name, UNSAID_SETTINGS[name])
        for name, text in request["settings"].items()
    ):
        raise _refusal("only an admin may change a class's settings", "admin")
    unknown = [name for name in request.get("member", ()) if name not in graph.nodes]
    if unknown and request["unknown"] == "create":
        raise _refusal(f"a class: scope cannot create hosts, such as {unknown[0]}", "admin")
    for name in (*request.get("member", ()), *request.get("remove", ())):
        if name in graph.nodes and graph.nodes[name].kind != HOST:
            raise _refusal(f"a class: scope covers hosts, and {name} is a group", "admin")


def _membership(who: Principal, graph: Graph, class_id: str, name: str) -> None:
    if reach.is_host(graph, name):
        is_self_service = name in who.hosts and fits(who.self_classes, class_id)
        if fits(who.classes, class_id) or (is_self_service and not graph.children(name)):
            return
    if not reach.may_edit_node(who, graph, name):
        raise _refusal(
            f"{who.name} may not change whether {name} is in {class_id}",
            f"class:{class_id} for a host, node:{name}, or else admin",
        )
