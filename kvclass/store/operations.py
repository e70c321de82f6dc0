"""The writes that Lua takes, in the form it takes them: each value as opaque JSON text."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from kvclass import values
from kvclass.model import (
    AttributeSettings,
    BatchItem,
    ClassSettings,
    Deletion,
    Node,
    by_name,
)

_FIELDS = ("environment", "description", "meta", "match", "priority")


class Operation(NamedTuple):
    name: str
    request: dict[str, Any]
    only_removes: bool = False


def _declarations(node: Node) -> dict[str, Any]:
    text = values.text
    classes = dict.fromkeys(node.classes, True)
    attributes: dict[str, Any] = {name: text(value) for name, value in node.attribute.items()}
    if node.cancel:
        classes.update(dict.fromkeys(node.cancel, False))
    if node.unset:
        attributes.update(dict.fromkeys(node.unset, False))
    declared = {
        "id": node.node_id,
        "parent": node.parent,
        "class": classes,
        "attribute": attributes,
        "parameter": {name: text(by_name(given)) for name, given in node.class_parameter.items()},
        "field": {key: text(value) for key in _FIELDS if (value := getattr(node, key))},
    }
    if node.kind:
        declared["kind"] = node.kind
    return declared


def _settings(given: ClassSettings | AttributeSettings) -> dict[str, str]:
    named = list(given._asdict().items())[1:]
    return {name: values.text(value) for name, value in named if value is not None}


def batch(
    items: Iterable[BatchItem], *, force: bool = False, must_exist: bool = False
) -> Operation:
    """`force` lets `default` go while hosts depend on it."""
    puts, deletions, classes, attributes = [], [], {}, {}
    for item in items:
        if isinstance(item, Node):
            puts.append(_declarations(item))
        elif isinstance(item, Deletion):
            deletions.append(item.node_id)
        elif isinstance(item, ClassSettings):
            classes[item.class_id] = _settings(item)
        else:
            attributes[item.attribute_id] = _settings(item)
    request = {"put": puts, "delete": deletions, "class": classes, "attribute": attributes}
    options = {"force": force, "must_exist": must_exist}
    return Operation("batch", {**request, **options}, not (puts or classes or attributes))


def add_member(class_id: str, node_id: str) -> Operation:
    return Operation("add_member", {"class": class_id, "node": node_id})


def remove_member(class_id: str, node_id: str, *, cancel: bool) -> Operation:
    request = {"class": class_id, "node": node_id, "cancel": cancel}
    return Operation("remove_member", request, only_removes=True)


def set_members(
    settings: ClassSettings, members: list[str] | None, options: Mapping[str, str | bool]
) -> Operation:
    """`options` are replace, unknown and allow_empty, as in lua/edit_classes.lua."""
    request = {"class": settings.class_id, "settings": _settings(settings), **options}
    return Operation("set_members", request if members is None else {**request, "member": members})


def delete_class(class_id: str) -> Operation:
    return Operation("delete_class", {"class": class_id}, only_removes=True)
