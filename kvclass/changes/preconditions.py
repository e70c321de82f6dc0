"""The ETags of what nodes and classes declare, and `if_match` and `if_none_match` on them."""

import orjson

from kvclass.access.secrets import redacted
from kvclass.changes.base import Context
from kvclass.errors import PreconditionFailed
from kvclass.fleet.lookups import etag_of
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import HOST, Document, Node
from kvclass.store.records import Position


def declared_view(node: Node, hidden: frozenset[str], version: str | None) -> tuple[Document, str]:
    """As someone sees it from whom `hidden` is kept, and its ETag."""
    document = node.document()
    shown = redacted(hidden, document)
    # A hash of a secret could confirm a guess. The version changes with it, and tells nothing.
    tagged = shown if shown is document or version is None else [shown, version]
    return shown, etag_of(orjson.dumps(tagged))


def class_etag(graph: Graph, class_id: str) -> str:
    """Covers what a PUT can undo: the settings, and which hosts declare the class."""
    nodes = graph.nodes.values()
    hosts = sorted(it.node_id for it in nodes if class_id in it.classes and it.kind == HOST)
    settings = graph.class_settings.get(class_id, {})
    return etag_of(orjson.dumps([settings, hosts], option=orjson.OPT_SORT_KEYS))


def is_conditional(context: Context) -> bool:
    return context.options.if_match is not None or context.options.if_none_match is not None


def check_node(context: Context, node_id: str) -> tuple[str, ...]:
    """Gives the nodes that the check rests on."""
    if not is_conditional(context):
        return ()
    node, version = context.graph.nodes.get(node_id), context.replica.versions.get(node_id)
    _check(
        context,
        declared_view(node, context.hidden, version)[1] if node else None,
        node_id,
        "is not as it was read; If-Match takes the ETag of view=declared",
    )
    return (node_id,)


def check_class(context: Context, class_id: str) -> Position | None:
    """Gives the position that the check rests on, since any host may join the class meanwhile."""
    if not is_conditional(context):
        return None
    graph = context.graph
    etag = class_etag(graph, class_id) if class_id in graph.class_settings else None
    cause = "has changed since it was read" if etag else "does not exist"
    _check(context, etag, f"the class {class_id}", cause)
    return context.replica.position


def _check(context: Context, etag: str | None, subject: str, cause: str) -> None:
    present = {"*", etag.strip('"')} if etag else set()
    expected, unwanted = context.options.if_match, context.options.if_none_match
    if expected is not None and expected.isdisjoint(present):
        raise PreconditionFailed(f"{subject} {cause}")
    if unwanted and not unwanted.isdisjoint(present):
        raise PreconditionFailed(f"{subject} already exists")
