"""Checks documents from outside. lua/document.lua holds redis-cli to the same rules."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, get_args

import orjson
from msgspec import UNSET, UnsetType

from kvclass.errors import Invalid, OverLimit, TooLarge, did_you_mean
from kvclass.formats.schemas import check_schema
from kvclass.formats.structs import Body, Name, told
from kvclass.model import limits, names, values
from kvclass.model.nodes import (
    FIELDS,
    GROUP,
    HOST,
    NODE_KEYS,
    AttributeSettings,
    BatchItem,
    ClassSettings,
    Deletion,
    Document,
    Node,
)
from kvclass.model.values import Json, one_or_list
from kvclass.query.rule import check_rule

# Keys that hold names or prose, so that YAML must not read `no` or `0417` as anything but text.
TEXT_KEYS = frozenset({
    "node_id", "parent", "parent_id", "class", "cancel", "unset", "class_id", "attribute_id",
    "member", "to", *(key for key, it in FIELDS.items() if it.type in ("name", "text", "rule")),
})  # fmt: skip

Merge = Literal["replace", "deep", "unique"]
MERGES: tuple[str, ...] = get_args(Merge)


class Rename(Body):
    what = "a rename"
    to: Annotated[Name, told("the new name")]


class AttributeDocument(Body):
    what = "an attribute's settings"
    attribute_id: Name | UnsetType = UNSET
    merge: Merge | UnsetType | None = UNSET
    sensitive: bool | None = None
    by_facts: bool | None = None
    schema: dict[str, Any] | bool | UnsetType | None = UNSET


class ClassDocument(Body):
    what = "a class document"
    class_id: Name | UnsetType = UNSET
    description: str | None = None
    puppet: bool | None = None

    def settings(self, class_id: str) -> ClassSettings:
        if self.class_id is not UNSET and names.class_name(self.class_id) != class_id:
            raise Invalid(f"class_id {self.class_id!r} disagrees with {class_id!r} in the URL")
        return ClassSettings(class_id, self.description, self.puppet)


def read_node(document: Json, node_id: str | None = None) -> Node:
    """`node_id` is the name in the URL, with which the document must agree."""
    expect_keys(document, NODE_KEYS, "a node document")
    node = Node(
        _own_id(document, node_id),
        _kind(document.get("kind")),
        _parents(document),
        _name_set(document.get("class"), names.class_name),
        _named_values(document.get("attribute"), "attribute"),
        _class_parameters(document.get("class_parameter")),
        _name_set(document.get("cancel"), names.class_name),
        _name_set(document.get("unset"), names.attribute_name),
        **{
            key: value
            for key in FIELDS
            if document.get(key) is not None and (value := _field(document, key))
        },
    )
    if node.cancel and (both := set(node.classes).intersection(node.cancel)):
        raise Invalid(f"{node.node_id} both gives and cancels the class {min(both)!r}")
    if node.unset and (both := set(node.attribute).intersection(node.unset)):
        raise Invalid(f"{node.node_id} both sets and unsets the attribute {min(both)!r}")
    if len(orjson.dumps(document)) > limits.DOCUMENT_BYTES and _size(node) > limits.DOCUMENT_BYTES:
        raise TooLarge(f"{node.node_id} is over the limit of 1 MiB for a node document")
    return node


def _size(node: Node) -> int:
    """In its shortest spelling, so that a node that was taken once is taken when it is put back."""
    shortest = {
        key: said[0] if isinstance(said, list) and len(said) == 1 else said
        for key, said in node.document().items()
        if said and key not in ("node_id", "kind")
    }
    return len(orjson.dumps(shortest))


def with_attribute(declared: Document, name: str, value: Json) -> Document:
    """A declared view that sets the attribute, and so no longer unsets it."""
    unset = [key for key in declared.get("unset", ()) if key != name]
    return declared | {"attribute": {**declared["attribute"], name: value}, "unset": unset}


def read_batch_item(document: Json) -> BatchItem:
    """A node, a deletion, or the settings of a class or an attribute."""
    if not isinstance(document, dict):
        return read_node(document)
    if "node_id" not in document:
        if "class_id" in document:
            return ClassDocument.read(document).settings(names.class_name(document["class_id"]))
        if "attribute_id" in document:
            return read_attribute_settings(document, names.attribute_name(document["attribute_id"]))
    if "delete" not in document:
        return read_node(document)
    if not optional_flag(document, "delete"):
        return read_node({key: value for key, value in document.items() if key != "delete"})
    expect_keys(document, ("node_id", "delete"), "a deletion")
    return Deletion(_own_id(document, None))


def read_attribute_settings(document: Json, attribute_id: str) -> AttributeSettings:
    given = AttributeDocument.read(document)
    if given.attribute_id not in (attribute_id, UNSET):
        raise Invalid(f"attribute_id disagrees with {attribute_id!r} in the URL")
    merge = None if given.merge is UNSET else given.merge or "replace"
    schema = None if given.schema is UNSET else True if given.schema is None else given.schema
    if schema is not None:
        check_schema(schema)
    return AttributeSettings(attribute_id, merge, given.sensitive, given.by_facts, schema)


def expect_keys(document: Json, known: Collection[str], what: str) -> None:
    if not isinstance(document, dict):
        raise Invalid(f"{what} must be a mapping, not {document!r:.60}")
    for key in document:
        if key not in known:
            raise Invalid(f"unknown key {key!r:.80} in {what}{did_you_mean(str(key), known)}")


def optional_text(document: Document, key: str) -> str | None:
    value = document.get(key)
    if value is not None and not isinstance(value, str):
        raise Invalid(f"{key} must be text, not {value!r:.60}")
    values.check(value, key)
    return value


def optional_flag(document: Document, key: str) -> bool | None:
    value = document.get(key)
    if value is not None and not isinstance(value, bool):
        raise Invalid(f"{key} must be true or false, not {value!r:.60}")
    return value


def _own_id(document: Document, expected: str | None) -> str:
    if document.get("node_id") is None:
        if expected is None:
            raise Invalid("the document has no node_id")
        return expected
    own = names.node_id(document["node_id"])
    if expected is not None and own != expected:
        raise Invalid(f"node_id {own!r} disagrees with {expected!r}, the node being written")
    return own


def _kind(kind: Json) -> str | None:
    if kind is None:
        return None
    if isinstance(kind, str) and kind.lower() in (HOST, GROUP):
        return kind.lower()
    raise Invalid(f"kind must be host or group, not {kind!r:.60}")


def _parents(document: Document) -> tuple[str, ...]:
    if "parent" in document and "parent_id" in document:
        raise Invalid("parent and parent_id are synonyms; give only one")
    given = one_or_list(document.get("parent", document.get("parent_id")))
    if len(given) > limits.PARENTS:
        raise OverLimit(f"{len(given)} parents are over the limit of {limits.PARENTS}")
    parents = tuple(map(names.node_reference, given))
    if len(set(parents)) < len(parents):
        repeated = next(name for name in parents if parents.count(name) > 1)
        raise Invalid(f"the parent {repeated!r} is listed twice")
    return parents


def _name_set(given: Json, read_name: Callable[[object], str]) -> tuple[str, ...]:
    return tuple(sorted(set(map(read_name, one_or_list(given))))) if given is not None else ()


def _mapping(given: Json, what: str) -> Document:
    if given is None:
        return {}
    if not isinstance(given, dict):
        raise Invalid(f"{what} must be a mapping, not {given!r:.60}")
    return given


def _named_values(given: Json, what: str) -> Document:
    mapping = _mapping(given, what)
    for name, value in mapping.items():
        names.plain_name(name, f"a name in {what}")
        values.check(value, f"{what}.{name}")
    return mapping


def _class_parameters(given: Json) -> dict[str, Document]:
    by_class: dict[str, Document] = {}
    for spelling, parameters in _mapping(given, "class_parameter").items():
        name = names.class_name(spelling)
        if name in by_class:
            raise Invalid(f"class_parameter names the class {name!r} twice")
        by_class[name] = _named_values(parameters, f"class_parameter.{name}")
    return {name: parameters for name, parameters in by_class.items() if parameters}


def _field(document: Document, key: str) -> Json:
    given, kind = document[key], FIELDS[key].type
    if kind == "name":
        return names.plain_name(given, key)
    if kind == "mapping":
        values.check(_mapping(given, key), key)
    elif kind == "integer":
        if type(given) is not int or abs(given) >= 2**31:
            raise Invalid(f"{key} must be a whole number of 32 bits, not {given!r:.60}")
    else:
        optional_text(document, key)
        if kind == "rule":
            check_rule(given)
    return given
