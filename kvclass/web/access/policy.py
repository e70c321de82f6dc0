"""Who may use each route. A route that is not listed is for admins alone.

This is the outer gate. What a write may change is checked in guard.py, and handlers narrow
their listings to what the caller may see.
"""

from collections.abc import Callable

from kvclass.access import reach
from kvclass.access.scopes import fits
from kvclass.access.secrets import holds_secrets, sensitive_names
from kvclass.errors import Forbidden
from kvclass.inheritance.cancels import cancelled_above
from kvclass.inheritance.graph import Graph
from kvclass.model import names
from kvclass.model.nodes import GROUP
from kvclass.query.matchers import Exact
from kvclass.query.parser import parse
from kvclass.query.tree import terms
from kvclass.web.http.call import Call
from kvclass.web.http.enc_clients import is_enc_client, is_openvox

Rule = Callable[[Call], object]

CLASS_SCOPE_FIELDS = ("name", "class")


def public(call: Call) -> bool:
    return True


def signed_in(call: Call) -> bool:
    return True


def admin(call: Call) -> bool:
    return call.who.is_admin


def read(call: Call) -> bool:
    return call.who.reads


def enc(call: Call) -> bool:
    return call.who.enc


def _graph(call: Call) -> Graph:
    replica = call.gateway.follower.replica
    if replica is None:
        raise call.gateway.follower.outage()
    return replica.graph


def _owns(call: Call, name: str) -> bool:
    return bool(call.who.nodes) and reach.owns_node(call.who, _graph(call), name)


def _is_self(call: Call, name: str) -> bool:
    return name in call.who.hosts and reach.is_host(_graph(call), name)


def _in_the_present(call: Call) -> bool:
    """A name may have been another node's, or a group's, so the past takes `read`."""
    return not call.request.query_string or call.text("at") is None


def lookup(call: Call) -> bool:
    """A lookup is never redacted, so one with secrets is refused to those who only read."""
    who, present = call.who, _in_the_present(call)
    if present and (who.enc or _is_self(call, call.node_id)):
        return True
    if not (who.reads or (present and _owns(call, call.node_id))):
        return False
    graph = _graph(call)
    if secrets := sensitive_names(graph):
        node = graph.nodes.get(call.node_id)
        if present and node and node.kind == GROUP:
            return True  # It is a 404, unless `group_asked` lets it pass.
        if not present or node is None or holds_secrets(secrets, graph.entry(node)):
            raise Forbidden("this lookup may hold sensitive values; it needs the scope enc")
    return True


def _read_node(call: Call) -> bool:
    if is_enc_client(call) and (call.text("view") or "").lower() != "declared":
        return lookup(call)
    return _read_own(call)


def _read_own(call: Call) -> bool:
    name = call.node_id
    return call.who.reads or (_in_the_present(call) and (_owns(call, name) or _is_self(call, name)))


def _edit_node(call: Call) -> bool:
    return _owns(call, call.node_id)


def _post_node(call: Call) -> bool:
    return lookup(call) if is_openvox(call) else _edit_node(call)


def sends_facts(call: Call, name: str) -> bool:
    return call.who.enc or _is_self(call, name)


def _list_nodes(call: Call) -> object:
    who = call.who
    return who.reads or who.enc or who.classes or who.nodes


def _own_class(call: Call) -> bool:
    return fits(call.who.classes, call.class_id)


def _edit_membership(call: Call) -> bool:
    who = call.who
    is_self_service = fits(who.self_classes, call.class_id) and call.node_id in who.hosts
    if _own_class(call) or _edit_node(call):
        return True
    if is_self_service and call.request.method == "PUT":
        graph = _graph(call)
        node = graph.nodes.get(call.node_id)
        if node and call.class_id in cancelled_above(graph, node):
            raise Forbidden(f"a parent cancels {call.class_id}, and a host may not override that")
    return is_self_service


def _asks_only_of_own_classes(call: Call) -> bool:
    """Host names and the caller's classes, and nothing that would tell of other values."""
    return bool(call.who.classes) and all(
        term.field.kind == "name"
        or (
            term.field.kind == "class"
            and isinstance(term.matcher, Exact)
            and fits(call.who.classes, term.matcher.text)
        )
        for term in terms(parse(call.text("q") or ""))
    )


def _search(call: Call) -> bool:
    gives_only_names = call.text("view") in ("names", "count") and call.kind() == "host"
    return call.who.reads or (gives_only_names and _asks_only_of_own_classes(call))


def _complete_value(call: Call) -> object:
    is_narrow = call.text("field") in CLASS_SCOPE_FIELDS and call.kind() == "host"
    return call.who.reads or (call.who.classes and is_narrow)


def _add_members(call: Call) -> bool:
    return _own_class(call) and (call.who.reads or _asks_only_of_own_classes(call))


def _watch(call: Call) -> bool:
    who, node, text = call.who, call.text("node"), call.text("q")
    if who.reads:
        return True
    if node is not None:
        name = names.node_id(node)
        return who.enc or _is_self(call, name) or _owns(call, name)
    if text is None:
        return who.enc
    by_name = all(term.field.kind == "name" for term in terms(parse(text)))
    return (who.enc and by_name) or _asks_only_of_own_classes(call)


def _history(call: Call) -> bool:
    who, node, class_id = call.who, call.text("node"), call.text("class")
    if who.reads:
        return True
    if class_id is not None:
        return node is None and fits(who.classes, names.class_name(class_id))
    return node is not None and _owns(call, names.node_id(node))


POLICY: dict[str, Rule] = {
    "GET /healthz": public,
    "GET /readyz": public,
    "GET /session": public,
    "POST /session": public,
    "DELETE /session": public,
    "GET /whoami": signed_in,
    "GET /freeze": signed_in,
    "GET /openapi.json": signed_in,
    "GET /enc/{node}": lookup,
    "POST /enc/{node}": lookup,
    "GET /enc/node/{node}": lookup,
    "POST /enc/node/{node}": lookup,
    "GET /v1/classify/{node}": lookup,
    "POST /v1/classify/{node}": lookup,
    "GET /cfengine/{node}": lookup,
    "GET /salt/pillar/{node}": lookup,
    "GET /salt/top/{node}": lookup,
    "GET /terraform/{node}": lookup,
    "GET /classifier-api/v1/classified/nodes/{node}": lookup,
    "POST /classifier-api/v1/classified/nodes/{node}": lookup,
    "POST /classifier-api/v2/classified/nodes/{node}": lookup,
    "POST /classifier-api/v1/classified/nodes/{node}/explanation": read,
    "GET /classifier-api/v1/groups": read,
    "GET /classifier-api/v1/groups/{group}": read,
    "GET /classifier-api/v1/groups/{group}/rules": read,
    "POST /classifier-api/v1/rules/translate": read,
    "GET /node": _list_nodes,
    "GET /node/{node}": _read_node,
    "PUT /node/{node}": _edit_node,
    "POST /node/{node}": _post_node,
    "PATCH /node/{node}": _edit_node,
    "DELETE /node/{node}": _edit_node,
    "PUT /node/{node}/attribute/{attribute}": _edit_node,
    "DELETE /node/{node}/attribute/{attribute}": _edit_node,
    "POST /node/{node}/rename": _edit_node,
    "GET /node/{node}/explain": read,
    "GET /node/{node}/cancelled": _read_own,
    "GET /node/{node}/facts": _read_own,
    "PUT /node/{node}/facts": lambda call: sends_facts(call, call.node_id),
    "POST /api/hosts/facts": lambda call: call.who.enc or call.who.hosts,
    "POST /batch": lambda call: call.who.nodes,
    "POST /batch/preview": lambda call: call.who.nodes,
    "GET /export": lambda call: call.who.reads or call.who.nodes,
    "GET /class": lambda call: call.who.reads or call.who.classes,
    "GET /class/{class}": lambda call: call.who.reads or _own_class(call),
    "PUT /class/{class}": _own_class,
    "POST /class/{class}": _add_members,
    "GET /class/{class}/member": lambda call: call.who.reads or _own_class(call),
    "POST /host-list": _list_nodes,
    "PUT /class/{class}/member/{node}": _edit_membership,
    "DELETE /class/{class}/member/{node}": _edit_membership,
    "GET /attribute": read,
    "GET /attribute/{attribute}": read,
    "GET /search": _search,
    "GET /search/fields": lambda call: call.who.reads or call.who.classes,
    "GET /search/values": _complete_value,
    "GET /report": read,
    "GET /report/exceptions": read,
    "GET /report/saved": read,
    "GET /report/saved/{report}": read,
    "GET /report/saved/{report}/result": read,
    "GET /history": _history,
    "GET /history/{revision}": read,
    "GET /watch": _watch,
    "GET /inventory/ansible": read,
    "GET /inventory/prometheus": read,
    "GET /lint": read,
    "GET /check": read,
    "GET /metrics": read,
}
