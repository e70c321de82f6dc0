"""The rules that routes name as their `access`, each with the scopes that satisfy it.

This is the outer gate. What a write may change is checked in changes/authorisation.py, and
handlers narrow their listings to what the caller may see.
"""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from kvclass.access import reach
from kvclass.access.provisioning import may_create
from kvclass.access.scopes import fits
from kvclass.access.secrets import holds_secrets, sensitive_names
from kvclass.errors import Forbidden, KvclassError
from kvclass.inheritance.cancels import cancelled_above
from kvclass.inheritance.graph import Graph
from kvclass.model import names
from kvclass.model.nodes import GROUP
from kvclass.query.matchers import Exact
from kvclass.query.parser import parse
from kvclass.query.tree import terms
from kvclass.web.http.call import Call
from kvclass.web.http.enc_clients import is_enc_client, is_openvox

CLASS_SCOPE_FIELDS = ("name", "class")


@dataclass(frozen=True, slots=True)
class Rule:
    scope: str  # What would do, in words. It may hold {node} and {class} from the route's path.
    allows: Callable[[Call], object]
    # The scopes that would do as well for this very request, where its query decides that.
    narrower: Callable[[Call], Iterable[str]] = lambda call: ()

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(f"{self.scope} or {other.scope}", lambda c: self.allows(c) or other.allows(c))

    def needed(self, call: Call) -> str:
        """The scope that a refusal names."""
        with contextlib.suppress(KvclassError):  # A bad query is still a 403 to this caller.
            if narrower := ", ".join(self.narrower(call)):
                return f"{narrower} or {self.scope}"
        if "{" not in self.scope:
            return self.scope
        if not _in_the_present(call):
            return "read"
        node = call.node_id if "{node}" in self.scope else ""
        class_id = call.class_id if "{class}" in self.scope else ""
        return self.scope.format_map({"node": node, "class": class_id})


def needs(
    scope: str, narrower: Callable[[Call], Iterable[str]] = lambda call: ()
) -> Callable[[Callable[[Call], object]], Rule]:
    return lambda allows: Rule(scope, allows, narrower)


public = Rule("", lambda call: True)
signed_in = Rule("", lambda call: True)
admin = Rule("admin", lambda call: call.who.is_admin)
read = Rule("read", lambda call: call.who.reads)
plan = Rule("plan", lambda call: call.who.plans)
# OpenVox's POST /node/ID is a lookup, which is never redacted.
dry_run = Rule(
    "plan for a dry run", lambda call: call.who.plans and call.dry_run and not is_openvox(call)
)
approve = Rule("approve", lambda call: call.who.approves)
enc = Rule("enc", lambda call: call.who.enc)
worker = Rule("worker or worker:QUEUE", lambda call: call.who.queues)
any_class = Rule("class:NAME", lambda call: call.who.classes)
any_node = Rule("node:NAME", lambda call: call.who.nodes)
any_source = Rule("source:NAME", lambda call: call.who.sources)
any_host = Rule("host:NAME", lambda call: call.who.hosts)
own_class = Rule("class:{class}", lambda call: fits(call.who.classes, call.class_id))
own_host = Rule("host:{node}", lambda call: _is_self(call, call.node_id))
edit_node = Rule("node:{node}", lambda call: _owns(call, call.node_id))
create_host = Rule(
    "provision:GROUP for a new host", lambda call: may_create(call.who, _graph(call), call.node_id)
)
list_nodes = read | enc | any_class | any_node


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


@needs("enc, host:{node}, node:{node} or read")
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
            scope = "enc" if present else "admin"
            raise Forbidden(f"this lookup may hold sensitive values; it needs the scope {scope}")
    return True


@needs("read, node:{node} or host:{node}")
def read_node(call: Call) -> object:
    if is_enc_client(call) and (call.text("view") or "").lower() != "declared":
        return lookup.allows(call)
    return read_own.allows(call)


@needs("read, node:{node} or host:{node}")
def read_own(call: Call) -> bool:
    name = call.node_id
    return call.who.reads or (_in_the_present(call) and (_owns(call, name) or _is_self(call, name)))


@needs("node:{node}, or enc for OpenVox's lookup")
def post_node(call: Call) -> object:
    return lookup.allows(call) if is_openvox(call) else edit_node.allows(call)


def sends_facts(call: Call, name: str) -> bool:
    return call.who.enc or _is_self(call, name)


@needs("class:{class}, node:{node}, or host:{node} with self-class:{class}")
def edit_membership(call: Call) -> bool:
    who = call.who
    is_self_service = fits(who.self_classes, call.class_id) and call.node_id in who.hosts
    if own_class.allows(call) or edit_node.allows(call):
        return True
    if is_self_service and call.request.method == "PUT":
        graph = _graph(call)
        node = graph.nodes.get(call.node_id)
        if node and call.class_id in cancelled_above(graph, node):
            raise Forbidden(
                f"a parent cancels {call.class_id}, and a host may not override that; "
                f"it needs the scope class:{call.class_id}"
            )
    return is_self_service


def _classes_asked(call: Call) -> list[str] | None:
    """None if `q` would tell of more than host names and those classes."""
    asked = []
    for term in terms(parse(call.text("q") or "")):
        if term.field.kind == "class" and isinstance(term.matcher, Exact):
            asked.append(term.matcher.text)
        elif term.field.kind != "name":
            return None
    return asked


def _asks_only_of_own_classes(call: Call) -> bool:
    asked = _classes_asked(call) if call.who.classes else None
    return asked is not None and all(fits(call.who.classes, name) for name in asked)


def _class_scopes(call: Call) -> Iterator[str]:
    if (asked := _classes_asked(call)) is not None:
        yield " with ".join(f"class:{name}" for name in dict.fromkeys(asked or ["NAME"]))


def _gives_only_names(call: Call) -> bool:
    return call.text("view") in ("names", "count") and call.kind() == "host"


@needs("read", lambda call: _class_scopes(call) if _gives_only_names(call) else ())
def search(call: Call) -> bool:
    return call.who.reads or (_gives_only_names(call) and _asks_only_of_own_classes(call))


@needs("read")
def complete_value(call: Call) -> object:
    is_narrow = call.text("field") in CLASS_SCOPE_FIELDS and call.kind() == "host"
    return call.who.reads or (call.who.classes and is_narrow)


@needs("class:{class}, with read if q asks about more than names and its classes")
def add_members(call: Call) -> object:
    return own_class.allows(call) and (call.who.reads or _asks_only_of_own_classes(call))


def _watch_scopes(call: Call) -> Iterator[str]:
    node, text = call.text("node"), call.text("q")
    if node is not None:
        yield from ("enc", f"host:{names.node_id(node)}", f"node:{names.node_id(node)}")
    elif text is None or _classes_asked(call) == []:
        yield "enc"
    else:
        yield from _class_scopes(call)


@needs("read", _watch_scopes)
def watch(call: Call) -> bool:
    who, node, text = call.who, call.text("node"), call.text("q")
    if who.reads:
        return True
    if node is not None:
        name = names.node_id(node)
        return who.enc or _is_self(call, name) or _owns(call, name)
    if text is None:
        return who.enc
    by_name = _classes_asked(call) == []
    return (who.enc and by_name) or _asks_only_of_own_classes(call)


def _history_scopes(call: Call) -> Iterator[str]:
    node, class_id = call.text("node"), call.text("class")
    if node is None and class_id is not None:
        yield f"class:{names.class_name(class_id)}"
    elif node is not None and class_id is None:
        yield f"node:{names.node_id(node)}"


@needs("read", _history_scopes)
def history(call: Call) -> bool:
    who, node, class_id = call.who, call.text("node"), call.text("class")
    if who.reads:
        return True
    if class_id is not None:
        return node is None and fits(who.classes, names.class_name(class_id))
    return node is not None and _owns(call, names.node_id(node))
