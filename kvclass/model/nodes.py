"""The shapes of a node: what it declares, and what it resolves to."""

import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal, NamedTuple

from kvclass.model.names import node_path
from kvclass.model.values import Json

HOST = "host"
GROUP = "group"

Document = dict[str, Any]

# A document, or an item of a change, names what it is about by one of these.
ID_KEYS = ("node_id", "class_id", "attribute_id")
NAME_LISTS = ("class", "cancel", "unset")
# A node cannot declare one name under both.
OPPOSITES = {"class": "cancel", "cancel": "class", "attribute": "unset", "unset": "attribute"}

# A resolved node. Always `node_id`, `parent` (a list of names), `class` (sorted) and `attribute`
# (sorted by name); `kind`, `class_parameter`, `environment` and the ENTRY_FIELDS
# only when they say something.
Entry = dict[str, Any]

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Field(NamedTuple):
    """Describes a field of a node that holds one value. Python and Lua both follow it."""

    type: Literal["name", "text", "rule", "mapping", "integer"]
    in_entry: bool = False  # The node's own value is in its resolved entry, and is not inherited.
    is_note: bool = False  # Writing it does not classify a host.


@functools.lru_cache(maxsize=16_384)
def shared(names: Any) -> Any:
    """One copy for the many hosts that have the same."""
    return names


class Node(NamedTuple):
    """One node's declarations. Never changed in place, so copies of the fleet can share it."""

    node_id: str
    kind: str | None = None  # None only in a write: as it was, else a host.
    parent: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    attribute: Mapping[str, Json] = _NOTHING
    class_parameter: Mapping[str, Mapping[str, Json]] = _NOTHING
    cancel: tuple[str, ...] = ()
    unset: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()  # The groups whose rules a host matches. Never in a document.
    unclassified: bool = False  # The host has only sent facts. Never in a document either.
    # The plain fields. One more line here is all that the code needs for a new one.
    environment: Annotated[str | None, Field("name")] = None
    description: Annotated[str | None, Field("text", in_entry=True, is_note=True)] = None
    meta: Annotated[Mapping[str, Json] | None, Field("mapping", is_note=True)] = None
    match: Annotated[str | None, Field("rule", in_entry=True)] = None
    priority: Annotated[int, Field("integer", in_entry=True, is_note=True)] = 0

    @classmethod
    def from_stored(cls, document: Document) -> "Node":
        """From a document that is known to be sound; `documents.read_node` takes any other."""
        get = document.get
        return cls(
            document["node_id"],
            shared(get("kind")),
            shared(tuple(get("parent", ()))),
            shared(tuple(sorted(get("class", ())))),
            get("attribute") or _NOTHING,
            get("class_parameter") or _NOTHING,
            tuple(sorted(get("cancel", ()))),
            tuple(sorted(get("unset", ()))),
            shared(tuple(get("matched", ()))),
            get("unclassified", False),
            *map(get, FIELDS, _FIELD_DEFAULTS),
        )

    def stored(self) -> Document:
        """All that `from_stored` takes."""
        document = {**self.document(), "matched": self.matched}
        return {**document, "unclassified": True} if self.unclassified else document

    def document(self) -> Document:
        """The declared view."""
        document: Document = {"node_id": self.node_id}
        if self.kind:
            document["kind"] = self.kind
        document["parent"] = list(self.parent)
        document["class"] = list(self.classes)
        document["attribute"] = by_name(self.attribute)
        if self.class_parameter:
            document["class_parameter"] = {
                name: by_name(given) for name, given in by_name(self.class_parameter).items()
            }
        if self.cancel:
            document["cancel"] = list(self.cancel)
        if self.unset:
            document["unset"] = list(self.unset)
        for key in FIELDS:
            if value := getattr(self, key):
                document[key] = value
        return document


_FIRST_FIELD = Node._fields.index("environment")
# Fails on import for a plain field without its `Field`, which would otherwise never be stored.
FIELDS: dict[str, Field] = {
    key: Node.__annotations__[key].__metadata__[0] for key in Node._fields[_FIRST_FIELD:]
}
_FIELD_DEFAULTS = Node("")[_FIRST_FIELD:]
ENTRY_FIELDS = tuple(key for key, field in FIELDS.items() if field.in_entry)
NOTE_FIELDS = tuple(key for key, field in FIELDS.items() if field.is_note)
NODE_KEYS = (
    "node_id", "kind", "parent", "parent_id", "class", "class_parameter", "cancel", "attribute",
    "unset", *FIELDS,
)  # fmt: skip


class Deletion(NamedTuple):
    node_id: str


class ClassSettings(NamedTuple):
    """In a write, None leaves a setting as it is."""

    class_id: str
    description: str | None = None
    puppet: bool | None = None


class AttributeSettings(NamedTuple):
    """In a write, None leaves a setting as it is."""

    attribute_id: str
    merge: str | None = None
    sensitive: bool | None = None
    by_facts: bool | None = None
    schema: Json = None  # `true` is the schema that takes anything.


UNSAID_SETTINGS = {
    "description": "",
    "puppet": True,
    "merge": "replace",
    "sensitive": False,
    "by_facts": False,
    "schema": True,
}

BatchItem = Node | Deletion | ClassSettings | AttributeSettings


def by_name(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {name: mapping[name] for name in sorted(mapping)}


def with_parent_uris(entry: Entry, origin: str = "") -> Entry:
    """The entry as it is published: one parent as a URI, any other number as a list of them."""
    uris = [origin + node_path(name) for name in entry["parent"]]
    return {**entry, "parent": uris[0] if len(uris) == 1 else uris}
