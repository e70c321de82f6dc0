"""Inheritance, in Python. lua/resolve.lua is the authority, and the two must agree."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from kvclass.model import values
from kvclass.model.nodes import ENTRY_FIELDS, GROUP, Entry, Node, by_name
from kvclass.model.values import Json

UNSET: Any = object()

Merge = Callable[[Json, Json], Json]


class View(NamedTuple):
    """The last word on everything, with cancels and unsets kept so that they can be inherited."""

    classes: dict[str, bool]
    attribute: dict[str, Json]
    parameter: dict[str, dict[str, Json]]
    environment: str | None


# Told of each layer once it is laid, with the view so far, which the next layer changes in place.
Recorder = Callable[[View, View], None]


def _merge_deep(under: Json, over: Json) -> Json:
    if under is over or not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return {**under, **{key: _merge_deep(under.get(key), value) for key, value in over.items()}}


def _merge_unique(under: Json, over: Json) -> Json:
    if not (isinstance(under, list) and isinstance(over, list)):
        return over
    if {*map(type, under), *map(type, over)} == {str}:
        return list(dict.fromkeys(under + over))
    first_seen: dict[bytes, Json] = {}
    for item in (*under, *over):
        first_seen.setdefault(values.identity(item), item)
    return list(first_seen.values())


MERGES: dict[str, Merge] = {"deep": _merge_deep, "unique": _merge_unique}


def own_view(node: Node) -> View:
    classes = dict.fromkeys(node.classes, True)
    attribute = dict(node.attribute)
    if node.cancel:
        classes.update(dict.fromkeys(node.cancel, False))
    if node.unset:
        attribute.update(dict.fromkeys(node.unset, UNSET))
    parameter = {name: dict(given) for name, given in node.class_parameter.items()}
    return View(classes, attribute, parameter, node.environment)


def lay(
    layers: Iterable[View], merges: Mapping[str, Merge], recorder: Recorder | None = None
) -> View:
    """Each layer on top of the ones before it."""
    classes: dict[str, bool] = {}
    attribute: dict[str, Json] = {}
    parameter: dict[str, dict[str, Json]] = {}
    environment = None
    for layer in layers:
        classes.update(layer.classes)
        merged = merges and {
            name: merges[name](attribute[name], layer.attribute[name])
            for name in merges.keys() & layer.attribute.keys()
            if name in attribute
        }
        attribute.update(layer.attribute)
        if merged:
            attribute.update(merged)
        for name, given in layer.parameter.items():
            parameter.setdefault(name, {}).update(given)
        environment = layer.environment or environment
        if recorder:
            recorder(layer, View(classes, attribute, parameter, environment))
    return View(classes, attribute, parameter, environment)


def entry_of(node: Node, parents: Iterable[str], view: View) -> Entry:
    classes, attribute = view.classes, view.attribute
    entry: Entry = {"node_id": node.node_id}
    if node.kind == GROUP:
        entry["kind"] = GROUP
    entry["parent"] = list(parents)
    entry["class"] = sorted([name for name, is_in in classes.items() if is_in])
    entry["attribute"] = {
        name: value for name in sorted(attribute) if (value := attribute[name]) is not UNSET
    }
    if view.parameter and (live := [name for name in sorted(view.parameter) if classes.get(name)]):
        entry["class_parameter"] = {name: by_name(view.parameter[name]) for name in live}
    if view.environment:
        entry["environment"] = view.environment
    for key in ENTRY_FIELDS:
        if value := getattr(node, key):
            entry[key] = value
    return entry
