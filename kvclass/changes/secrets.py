"""Writes by those who were shown the redaction marker in place of a value."""

import uuid
from collections.abc import Callable

import orjson

from kvclass.access.secrets import REDACTED, Replace, is_sensitive, with_values
from kvclass.errors import Forbidden, Invalid
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import Document, Node
from kvclass.model.values import Json
from kvclass.pe.nodes import config_data_in
from kvclass.store.operations import Operation

_MARKER = values.text(REDACTED)


def keeping_stored(graph: Graph, operation: Operation) -> tuple[Operation, list[str]]:
    """With the stored value for each marker, and the nodes that those were read from."""
    marked = {put["id"] for put in operation.request.get("put", ()) if _holds_marker(put)}
    if not marked:
        return operation, []
    return _rewritten(operation, lambda name, given: _kept(graph, name, given), marked), sorted(
        marked
    )


def masked_for_preview(hidden: frozenset[str], operation: Operation) -> Operation:
    """For a preview, in which every given secret counts as new: "no change" would confirm a guess.

    A rename gives no values; it only carries the stored ones along.
    """
    if not hidden or not operation.request.get("put") or operation.request.get("rename"):
        return operation
    mask = _masker(hidden)
    node_ids = {put["id"] for put in operation.request["put"]}
    return _rewritten(operation, lambda _, given: with_values(given, mask), node_ids)


def as_previewed(hidden: frozenset[str], graph: Graph, node: Node) -> Node:
    """Does what `masked_for_preview` and `keeping_stored` do, but to a node."""
    given = {key: getattr(node, key) for key in ("attribute", "class_parameter", "meta")}
    if hidden:
        given = with_values(given, _masker(hidden))
    return node._replace(**_kept(graph, node.node_id, given))


def refuse_partial_edit(shown: Json, patch: Json, where: str = "") -> None:
    """A merge patch would merge into the marker, and so drop the rest of a hidden hash."""
    if not isinstance(patch, dict):
        return
    if shown == REDACTED:
        raise Forbidden(
            f"{where} is sensitive, so nothing can be merged into it; PUT it whole, "
            "or use the scope admin"
        )
    if isinstance(shown, dict):
        for key in patch.keys() & shown.keys():
            refuse_partial_edit(shown[key], patch[key], f"{where}.{key}" if where else key)


def _holds_marker(put: Document) -> bool:
    texts = (*put["attribute"].values(), *put["parameter"].values(), put["field"].get("meta"))
    return _MARKER in "".join(filter(None, texts))


def _kept(graph: Graph, node_id: str, given: Document) -> Document:
    """A PE group's config_data, which is in `meta`, is kept apart from its class parameters."""
    node = graph.nodes.get(node_id) or Node(node_id)
    data = node._replace(class_parameter=config_data_in(node.meta))
    meta = with_values({"meta": given["meta"]}, _keeper(graph, data, "config_data"))["meta"]
    if _MARKER in values.text(meta):
        raise Invalid(f"meta of {node_id} holds the marker {REDACTED}; give the real value")
    keep = _keeper(graph, node, "class_parameter")
    return with_values(given | {"meta": None}, keep) | {"meta": meta}


def _keeper(graph: Graph, node: Node, section: str) -> Replace:
    def keep(class_id: str | None, name: str, value: Json) -> Json:
        if _MARKER not in values.text(value):
            return value
        stored = node.attribute if class_id is None else node.class_parameter.get(class_id, {})
        if value == REDACTED and name in stored and is_sensitive(graph.sensitive, class_id, name):
            return stored[name]
        where = f"attribute.{name}" if class_id is None else f"{section}.{class_id}.{name}"
        raise Invalid(
            f"{where} of {node.node_id} holds the marker {REDACTED}, which can only keep a "
            "sensitive value that the node itself already has; give the real value, or "
            "leave it out"
        )

    return keep


def _masker(hidden: frozenset[str]) -> Replace:
    stand_in = uuid.uuid4().hex

    def mask(class_id: str | None, name: str, value: Json) -> Json:
        is_given = is_sensitive(hidden, class_id, name) and _MARKER not in values.text(value)
        return stand_in if is_given else value

    return mask


def _rewritten(
    operation: Operation, edit: Callable[[str, Document], Document], node_ids: set[str]
) -> Operation:
    """An operation holds each value as JSON text, and an unset as False."""

    def rewrite(put: Document) -> Document:
        field = put["field"]
        given = {
            "attribute": {key: orjson.loads(it) for key, it in put["attribute"].items() if it},
            "class_parameter": {key: orjson.loads(it) for key, it in put["parameter"].items()},
            "meta": orjson.loads(field.get("meta", "null")),
        }
        new = edit(put["id"], given)
        return put | {
            "attribute": put["attribute"] | _as_texts(new["attribute"]),
            "parameter": _as_texts(new["class_parameter"]),
            "field": field | {"meta": values.text(new["meta"])} if "meta" in field else field,
        }

    puts = [rewrite(put) if put["id"] in node_ids else put for put in operation.request["put"]]
    return operation._replace(request=operation.request | {"put": puts})


def _as_texts(given: Document) -> dict[str, str]:
    return {key: values.text(value) for key, value in given.items()}
