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
from kvclass.store.operations import Operation

_MARKER = values.text(REDACTED)


def keeping_stored(graph: Graph, operation: Operation) -> tuple[Operation, list[str]]:
    """With the stored value for each marker, and the nodes that those were read from."""
    for put in operation.request.get("put", ()):
        if _MARKER in put["field"].get("meta", ""):  # A PE group's config_data, as a reader saw it.
            raise Invalid(f"meta of {put['id']} holds the marker {REDACTED}; give the real value")
    marked = {put["id"] for put in operation.request.get("put", ()) if _holds_marker(put)}
    if not marked:
        return operation, []
    return _rewritten(operation, lambda name: _keeper(graph, name), marked), sorted(marked)


def masked_for_preview(hidden: frozenset[str], operation: Operation) -> Operation:
    """For a preview, in which every given secret counts as new: "no change" would confirm a guess.

    A rename gives no values; it only carries the stored ones along.
    """
    if not hidden or not operation.request.get("put") or operation.request.get("rename"):
        return operation
    mask = _masker(hidden)
    return _rewritten(operation, lambda _: mask, {p["id"] for p in operation.request["put"]})


def as_previewed(hidden: frozenset[str], graph: Graph, node: Node) -> Node:
    """Does what `masked_for_preview` and `keeping_stored` do, but to a node."""
    given = {"attribute": node.attribute, "class_parameter": node.class_parameter}
    if hidden:
        given = with_values(given, _masker(hidden))
        node = node._replace(meta=with_values({"meta": node.meta}, _masker(hidden))["meta"])
    given = with_values(given, _keeper(graph, node.node_id))
    return node._replace(attribute=given["attribute"], class_parameter=given["class_parameter"])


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
    texts = (*put["attribute"].values(), *put["parameter"].values())
    return _MARKER in "".join(filter(None, texts))


def _keeper(graph: Graph, node_id: str) -> Replace:
    node = graph.nodes.get(node_id) or Node(node_id)

    def keep(class_id: str | None, name: str, value: Json) -> Json:
        if _MARKER not in values.text(value):
            return value
        stored = node.attribute if class_id is None else node.class_parameter.get(class_id, {})
        if value == REDACTED and name in stored and is_sensitive(graph.sensitive, class_id, name):
            return stored[name]
        where = f"attribute.{name}" if class_id is None else f"class_parameter.{class_id}.{name}"
        raise Invalid(
            f"{where} of {node_id} holds the marker {REDACTED}, which can only keep a sensitive "
            "value that the node itself already has; give the real value, or leave it out"
        )

    return keep


def _masker(hidden: frozenset[str]) -> Replace:
    stand_in = uuid.uuid4().hex

    def mask(class_id: str | None, name: str, value: Json) -> Json:
        is_given = is_sensitive(hidden, class_id, name) and _MARKER not in values.text(value)
        return stand_in if is_given else value

    return mask


def _rewritten(
    operation: Operation, replacer: Callable[[str], Replace], node_ids: set[str]
) -> Operation:
    def rewrite(put: Document) -> Document:
        replace = replacer(put["id"])
        attribute = {  # An unset is False.
            name: text and values.text(replace(None, name, orjson.loads(text)))
            for name, text in put["attribute"].items()
        }
        parameter = {
            class_id: values.text(
                {name: replace(class_id, name, it) for name, it in orjson.loads(text).items()}
            )
            for class_id, text in put["parameter"].items()
        }
        field = dict(put["field"])
        if "meta" in field:  # A PE group's config_data.
            meta = with_values({"meta": orjson.loads(field["meta"])}, replace)["meta"]
            field["meta"] = values.text(meta)
        return put | {"attribute": attribute, "parameter": parameter, "field": field}

    puts = [rewrite(put) if put["id"] in node_ids else put for put in operation.request["put"]]
    return operation._replace(request=operation.request | {"put": puts})
