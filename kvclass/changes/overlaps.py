"""Keeps two writes from each passing the code check alone, and breaking a host together."""

import time

from kvclass.changes.base import Change, Context, Write
from kvclass.changes.breaks_code import HARMLESS
from kvclass.inheritance.graph import Graph
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, Node

# Any revision makes a write to a group start over, and a stream of them must not keep it out.
_PATIENCE_SECONDS = 2


def guard(context: Context, change: Change, write: Write) -> None:
    """Has the write worked out and checked again if one that bears on it comes first."""
    graph, options, operation = context.graph, context.options, write.operation
    if options.unchecked or options.dry_run or not operation or operation.name in HARMLESS:
        return
    if not (change.is_checked and (context.follower.environments or graph.schemas)):
        return
    hosts = _only_hosts(graph, write)
    if hosts is None:
        if time.monotonic() - context.first_tried < _PATIENCE_SECONDS:
            write.position = write.position or context.replica.position
        return
    names = {DEFAULT_GROUP, *(name for host in hosts for name in (*host.parent, *host.matched))}
    for name in names & graph.nodes.keys():
        names |= graph.ancestors(graph.nodes[name])
    names.update(host.node_id for host in hosts)
    write.versions = {**context.versions(names), **write.versions}


def _only_hosts(graph: Graph, write: Write) -> list[Node] | None:
    """The hosts that it edits, as they were and will be. None if it may reach any other node."""
    assert write.operation
    kind, request = write.operation.name, write.operation.request
    if kind == "add_member" and request["node"] in graph.nodes:
        edited = [request["node"]]
    elif kind == "batch" and len(request["put"]) == len(write.nodes):
        if request["attribute"] or request["class"]:
            return None
        edited = [*(node.node_id for node in write.nodes), *request["delete"]]
    else:
        return None
    if any(map(graph.passes_on, edited)) or any(node.kind == GROUP for node in write.nodes):
        return None
    return [*write.nodes, *filter(None, map(graph.nodes.get, edited))]
