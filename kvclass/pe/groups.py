"""PE's group object: checking one, and applying a delta to it."""

import re
from collections.abc import Iterator

from kvclass.errors import did_you_mean
from kvclass.model import values
from kvclass.model.nodes import Document
from kvclass.model.values import Json
from kvclass.pe import rules
from kvclass.pe.errors import Refusal, schema_violation

Group = Document
# ("environment",), ("variables", NAME), or ("classes" or "config_data", CLASS, PARAMETER).
Setting = tuple[str, ...]

ROOT_ID = "00000000-0000-4000-8000-000000000000"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
BOOKKEEPING = ("serial_number", "last_edited")
BY_CLASS = ("classes", "config_data")

_TYPES = {
    "id": str,
    "name": str,
    "parent": str,
    "environment": str,
    "environment_trumps": bool,
    "description": str,
    "rule": list,
    "classes": dict,
    "config_data": dict,
    "variables": dict,
    "serial_number": int,
    "last_edited": str,
}
_TYPE_NAMES = {str: "text", bool: "true or false", list: "a list", dict: "an object", int: "whole"}
_REQUIRED = ("id", "name", "parent", "classes")
_IGNORED = "deleted"  # PE's own note of classes that its Puppet code no longer has.


def new_root() -> Group:
    given = {"id": ROOT_ID, "name": "All Nodes", "parent": ROOT_ID, "classes": {}}
    return read_group({**given, "rule": rules.ROOT_RULE})


def read_id(given: Json) -> str:
    if not isinstance(given, str) or not UUID.fullmatch(given.lower()):
        raise Refusal("malformed-uuid", f"{given!r:.80} is not a UUID", f"{given!s:.80}", 400)
    return given.lower()


def with_id(given: Json, group_id: str) -> Document:
    """The body of a request about one group."""
    if _object(given).get("id") is not None and read_id(given["id"]) != group_id:
        message = f"the id {given['id']} in the body differs from {group_id} in the URL"
        details = {"submitted": given["id"], "fromUrl": group_id}
        raise Refusal("conflicting-ids", message, details, 400)
    return {**given, "id": group_id}


def read_group(given: Json) -> Group:
    """With PE's defaults filled in. A null is a key left out."""
    for key, value in _object(given).items():
        if key not in _TYPES and key != _IGNORED:
            raise schema_violation(f"a group has no key {key!r:.60}{did_you_mean(key, _TYPES)}")
        if key in _TYPES and value is not None and type(value) is not _TYPES[key]:
            raise schema_violation(f"{key} must be {_TYPE_NAMES[_TYPES[key]]}")
    defaults = {"environment": "production", "environment_trumps": False, "variables": {}}
    group: Group = defaults | {key: given[key] for key in _TYPES if given.get(key) is not None}
    if missing := [key for key in _REQUIRED if group.get(key, "") == ""]:
        raise schema_violation(f"a group needs {' and '.join(missing)}")
    for key in ("id", "parent"):
        if not UUID.fullmatch(group[key].lower()):
            raise schema_violation(f"{key} must be a UUID, not {group[key]!r:.80}")
        group[key] = group[key].lower()
    for key in BY_CLASS:
        for name, parameters in group.get(key, {}).items():
            if not isinstance(parameters, dict):
                raise schema_violation(f"{key}.{name:.80} must be an object of parameters")
    values.check(group["name"], "name")
    if "rule" in group:
        rules.check(group["rule"])
    return group


def with_delta(group: Group, delta: Document) -> Group:
    serial = delta.get("serial_number")
    if serial is not None and serial != group["serial_number"]:
        message = f"the group is at serial number {group['serial_number']}, not {serial!r:.40}"
        details = {"submitted": serial, "current": group["serial_number"]}
        raise Refusal("serial-number-conflict", message, details, 409)
    changed = {**group, **delta}
    for key in ("variables", *BY_CLASS):
        if isinstance(delta.get(key), dict):
            changed[key] = _merged(group.get(key, {}), delta[key])
    return read_group(changed)


def settings(group: Group) -> Iterator[tuple[Setting, Json]]:
    if "environment" in group:
        yield ("environment",), group["environment"]
    for name, value in group["variables"].items():
        yield ("variables", name), value
    for key in BY_CLASS:
        for name, given in group.get(key, {}).items():
            for parameter, value in given.items():
                yield (key, name, parameter), value


def _merged(old: Json, delta: Document) -> Document:
    """Hashes merge, and a null removes a key, at any depth."""
    merged = dict(old) if isinstance(old, dict) else {}
    for key, value in delta.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(merged.get(key), value)
        else:
            merged[key] = value
    return merged


def _object(given: Json) -> Document:
    if not isinstance(given, dict):
        raise schema_violation("a group must be an object")
    return given
