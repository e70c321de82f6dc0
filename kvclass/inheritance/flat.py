"""Each declaration apart, as a key and a text. lua/flat.lua makes the same.

A key has tabs between its parts: `class` and NAME; `attribute` and NAME; `parameter`, CLASS and
NAME; or a field alone, such as `parent`. A text is the value's JSON. For a class that is `true`,
or `false` if it is cancelled, and an unset has the empty text.

A node exists just if it has a `kind`. The subject of settings is `class/NAME` or
`attribute/NAME`, which no node can be called, and each setting is a key.
"""

from collections.abc import Mapping

import orjson

from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.declarations import document_of
from kvclass.model.nodes import FIELDS, HOST, Document, Node

Flat = dict[str, str]
# None for a declaration that is not there.
Texts = Mapping[str, str | None]

_WHOLE = ("kind", "parent", "unclassified", *FIELDS)


def key_of(*parts: str) -> str:
    return "\t".join(parts)


def in_words(key: str) -> str:
    section, *names = key.split("\t")
    return f"the {section} {'::'.join(names)}".rstrip()


def of_node(node: Node | None) -> Flat:
    if node is None:
        return {}
    text = values.text
    found = {key: text(value) for key in _WHOLE if (value := getattr(node, key))}
    found |= {f"class\t{name}": "true" for name in node.classes}
    found |= {f"class\t{name}": "false" for name in node.cancel}
    found |= {f"attribute\t{name}": text(value) for name, value in node.attribute.items()}
    found |= {f"attribute\t{name}": "" for name in node.unset}
    for class_id, given in node.class_parameter.items():
        found |= {f"parameter\t{class_id}\t{name}": text(value) for name, value in given.items()}
    return found


def settings_of(graph: Graph, subject: str) -> tuple[dict[str, Document], str] | None:
    """The graph's table for such a subject, and its name there. None for a node."""
    section, slash, name = subject.partition("/")
    table = graph.class_settings if section == "class" else graph.attribute_settings
    return (table, name) if slash else None


def of_subject(graph: Graph, subject: str) -> Flat:
    if place := settings_of(graph, subject):
        return {key: values.text(value) for key, value in place[0].get(place[1], {}).items()}
    return of_node(graph.nodes.get(subject))


def differing(one: Texts, other: Texts) -> list[str]:
    return sorted(key for key in {*one, *other} if one.get(key) != other.get(key))


def node_with(name: str, node: Node | None, texts: Texts) -> Node | None:
    """The node with these declarations in place of its own."""
    merged = {**of_node(node), **({"unclassified": None} if "kind" in texts else {}), **texts}
    if merged.get("kind") is None:
        return None
    document = document_of(_read(key, text) for key, text in merged.items() if text is not None)
    document["node_id"] = name
    if node and document["kind"] == HOST:
        document["matched"] = node.matched
    return Node.from_stored(document)


def _read(key: str, text: str) -> tuple[list[str], values.Json]:
    """As `document_of` takes it."""
    section, *names = key.split("\t")
    if section == "class" and text != "true":
        section = "cancel"
    elif section == "attribute" and not text:
        section = "unset"
    elif section == "parameter":
        section = "class_parameter"
    return [section, *names], text and orjson.loads(text)


def settings_with(record: Document | None, texts: Texts) -> Document:
    kept = {key: value for key, value in (record or {}).items() if key not in texts}
    return kept | {key: orjson.loads(text) for key, text in texts.items() if text}
