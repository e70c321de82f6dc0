"""Warns of names in a write that are probably mistyped, and so would quietly do nothing."""

import string
from collections.abc import Iterator, Sequence
from itertools import islice

from kvclass.errors import did_you_mean, some
from kvclass.inheritance.graph import Graph
from kvclass.model.near_names import slips
from kvclass.model.nodes import GROUP, HOST, Node

# A longer list comes from a program, and looking for each of its names would slow it.
_MOST_TYPED = 5
_HOSTS_ASKED_FOR_DOMAINS = 200
_NO_DIGITS = str.maketrans("", "", string.digits)


def typos(graph: Graph, nodes: Sequence[Node], *, suggest: bool) -> Iterator[str]:
    """`graph` is the fleet before the write. `suggest` is for those who may read all of it."""
    yield from _unknown_classes(graph, nodes, suggest)
    if suggest and len(nodes) <= _MOST_TYPED:
        for node in nodes:
            if stored := graph.nodes.get(node.node_id):
                yield from _missed_unsets(graph, stored, node)
            elif node.kind != GROUP and (meant := _node_meant(graph, node.node_id)):
                yield f"{node.node_id} is a new host; did you mean {meant!r}?"


def _unknown_classes(graph: Graph, nodes: Sequence[Node], suggest: bool) -> Iterator[str]:
    known = graph.class_settings
    cancelled = {name for node in nodes for name in node.cancel if name not in known}
    if cancelled:
        cancelled.difference_update(*(node.classes for node in nodes))
    unknown = sorted(cancelled)
    for name in unknown[:_MOST_TYPED]:
        advice = did_you_mean(name, known) if suggest else ""
        yield f"no node has the class {name!r}, so cancelling it takes nothing away{advice}"
    if rest := unknown[_MOST_TYPED:]:
        yield f"no node has these cancelled classes either: {some(rest)}"


def _missed_unsets(graph: Graph, stored: Node, node: Node) -> Iterator[str]:
    for name in sorted(set(node.unset).difference(stored.unset))[:_MOST_TYPED]:
        had = graph.entry(stored)["attribute"]
        if name not in had and (advice := did_you_mean(name, had)):
            yield f"{node.node_id} has no attribute {name!r} to unset{advice}"


def _node_meant(graph: Graph, name: str) -> str | None:
    """The same name with or without a domain, or one slip away. web2 is no slip for web1."""
    short_name, dot, _ = name.partition(".")
    if dot:
        namesakes = {short_name}
    else:
        newest = islice(reversed(graph.nodes), _HOSTS_ASKED_FOR_DOMAINS)
        namesakes = {f"{name}.{host.partition('.')[2]}" for host in newest if "." in host}
    letters = name.translate(_NO_DIGITS)
    near = graph.nodes.keys() & slips(name, string.ascii_lowercase + ".-_")
    meant = [other for other in near if other.translate(_NO_DIGITS) != letters]
    meant += (other for other in graph.nodes.keys() & namesakes if graph.nodes[other].kind == HOST)
    return min(meant, default=None)
