"""A PE group as a node, and back. `meta.pe` holds what only PE has a place for."""

from collections.abc import Mapping

from kvclass.errors import KvclassError
from kvclass.formats.documents import read_node
from kvclass.model import names
from kvclass.model.nodes import GROUP, Document, Node
from kvclass.model.values import Json
from kvclass.pe import dollars
from kvclass.pe.groups import BOOKKEEPING, ROOT_ID, UUID, Group, read_group

META_KEY = "pe"
PREFIX = "pe-"

_ESCAPES = "spare_escapes"
_IN_META = ("name", "rule", "environment_trumps", "config_data", *BOOKKEEPING)


def node_id_of(group_id: str) -> str:
    return PREFIX + group_id


def group_id_of(node_id: str) -> str | None:
    group_id = node_id.removeprefix(PREFIX)
    return group_id if group_id != node_id and UUID.fullmatch(group_id) else None


def record_of(node: Node) -> Document | None:
    """None unless it is a PE group. The id is in the name, so that no other node can claim it."""
    record = node.meta.get(META_KEY) if node.meta and node.kind == GROUP else None
    return record if isinstance(record, dict) and group_id_of(node.node_id) else None


def config_data_of(node: Node) -> dict[str, Document]:
    return config_data_in(node.meta) if record_of(node) else {}


def config_data_in(meta: Json) -> dict[str, Document]:
    record = meta.get(META_KEY) if isinstance(meta, Mapping) else None
    given = record.get("config_data") if isinstance(record, dict) else None
    if not isinstance(given, dict):
        return {}
    return {name: data for name, data in given.items() if isinstance(data, dict)}


def group_of(node: Node, nodes: Mapping[str, Node]) -> Group:
    """`node` is a PE group. Anyone may have edited its record, so that is checked again."""
    record, group_id = record_of(node) or {}, group_id_of(node.node_id)
    # An import leaves out the nodes that it is about to replace.
    above = [
        name for name in node.parent if name not in nodes or record_of(nodes[name]) is not None
    ]
    parents = [key for key in map(group_id_of, above) if key]
    spare = record[_ESCAPES] if isinstance(record.get(_ESCAPES), dict) else {}

    def written(place: str, held: Mapping[str, Json]) -> Document:
        return {key: dollars.written(held[key], spare.get(f"{place}.{key}")) for key in held}

    given = {
        "id": group_id,
        "description": node.description or record.get("description"),
        "parent": parents[-1] if parents else ROOT_ID,
        "environment": node.environment,
        "classes": {
            name: written(f"classes.{name}", node.class_parameter.get(name, {}))
            for name in node.classes
        },
        "variables": written("variables", node.attribute),
        "serial_number": 0,
        **{key: record[key] for key in _IN_META if key in record},
    }
    if node.match is None and group_id != ROOT_ID:
        given["rule"] = None
    try:
        return read_group(given)
    except KvclassError as error:
        raise KvclassError(f"meta.pe of {node.node_id} is damaged: {error.detail}") from None


def node_of(group: Group, match: str | None, old: Node | None = None) -> Node:
    """Keeps all that `old` says and PE cannot: other parents, cancels, other records in `meta`."""
    old = old or Node(node_id_of(group["id"]))
    record = {key: group[key] for key in _IN_META if key in group}
    if group.get("description") == "":
        record["description"] = ""
    if spare := dollars.spare_escapes(group):
        record[_ESCAPES] = spare
    parents = [name for name in old.parent if not group_id_of(name)]
    if group["id"] != ROOT_ID:
        wanted = node_id_of(group["parent"])
        parents = list(old.parent) if wanted in old.parent else [wanted, *parents]
    classes = {names.class_name(name): given for name, given in group["classes"].items()}
    idle = {name: dict(given) for name, given in old.class_parameter.items()}
    trumped = bool((record_of(old) or {}).get("environment_trumps"))
    trumps = group["environment_trumps"]
    return read_node(
        {
            "node_id": old.node_id,
            "kind": GROUP,
            "parent": parents,
            "class": list(classes),
            "class_parameter": {name: idle[name] for name in idle if name not in old.classes}
            | dollars.literal(classes),
            "cancel": [name for name in old.cancel if name not in classes],
            "attribute": dollars.literal(group["variables"]),
            "unset": [name for name in old.unset if name not in group["variables"]],
            "environment": group["environment"],
            "description": group.get("description"),
            "meta": {**(old.meta or {}), META_KEY: record},
            "match": match,
            "priority": old.priority if trumps == trumped else int(trumps),
        }
    )
