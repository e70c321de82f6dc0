"""Reads declarations that someone may have edited by hand, and says what is wrong with them."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import orjson

from kvclass.errors import KvclassError
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import MERGES
from kvclass.model import limits
from kvclass.model.nodes import FIELDS, Document, Node
from kvclass.model.values import Json
from kvclass.store.inspection import Mend, RawNode
from kvclass.store.store import Damaged

_HEADER = re.compile(r"(host|group)/([^/]*)/([^/]*)(/unclassified)?")
_TYPES = {"name": str, "text": str, "rule": str, "mapping": dict, "integer": int}

# A node's declarations, its resolved entry, its having children, a class, an attribute, any
# staged change, or all.
Subject = Literal["node", "entry", "parent", "class", "attribute", "staged", "store"]


class Problem(NamedTuple):
    sentence: str
    # A write to the subject during the check may explain what was seen.
    subject: Subject = "store"
    name: str = ""
    mend: Mend | None = None
    blocks_repair: bool = False


def read_node(raw: RawNode) -> tuple[Node, list[Problem]]:
    """The node as Lua reads it once it is mended. Raises Damaged if there is no such reading."""
    name, problems = raw.node_id, []
    header = _HEADER.fullmatch(raw.header)
    if not raw.readable:
        raise Damaged("one of its keys has the wrong type")
    if not header:
        raise Damaged(f"its field in nodes is {raw.header!r:.80}, not KIND/PARENTS/MATCHED")
    _require_utf8("".join((name, raw.header, *raw.classes, *raw.attributes, *raw.rest)), "a name")
    parents, matched = header[2].split(), header[3].split()
    if len(set(parents)) < len(parents) or len(set(matched)) < len(matched):
        raise Damaged("it lists a parent twice")

    def value_of(family: str, field: str, text: str) -> Json:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            _require_utf8(text, f"the value of {field}")
        key = f"{family}:{name}"
        sentence = f"the value of {field} in {key} is not JSON"
        problems.append(Problem(sentence, "node", name, Mend("quote", key, field)))
        return text

    attribute = {key: value_of("attributes", key, text) for key, text in raw.attributes.items()}
    document: Document = {"cancel": [], "unset": [], "class_parameter": {}}
    for field, text in raw.rest.items():
        section, colon, key = field.partition(":")
        if colon and section in ("cancel", "unset"):
            document[section].append(key)
        elif colon and section == "class_parameter":
            document[section][key] = _typed(value_of("node", field, text), dict, field)
        elif field in FIELDS:
            expected = _TYPES[FIELDS[field].type]
            document[field] = _typed(value_of("node", field, text), expected, field)
        else:
            raise Damaged(f"node:{name} has the unknown field {field!r:.80}")
    classes = set(raw.classes)
    for both in sorted(classes.intersection(document["cancel"])):
        sentence = f"{name} both gives and cancels the class {both}; the cancel wins"
        problems.append(Problem(sentence, "node", name))
        classes.remove(both)
    for both in sorted(attribute.keys() & document["unset"]):
        sentence = f"{name} both sets and unsets the attribute {both}; the unset wins"
        problems.append(Problem(sentence, "node", name))
        del attribute[both]
    document.update(node_id=name, kind=header[1], parent=parents, matched=matched)
    document["unclassified"] = bool(header[4])
    return Node.from_stored({**document, "class": classes, "attribute": attribute}), problems


def read_settings(name: str, text: str) -> Document:
    """Raises Damaged unless kvclass could have written the record."""
    _require_utf8(name, "the name")
    try:
        record: Document = _typed(orjson.loads(text), dict, "the record")
    except orjson.JSONDecodeError:
        raise Damaged("the record is not JSON") from None
    if record.get("puppet", False) is not False or record.get("merge", "deep") not in tuple(MERGES):
        raise Damaged("puppet may only be false, and merge only deep or unique")
    return record


def unreadable(what: str, error: KvclassError) -> Problem:
    return Problem(f"{what} cannot be read: {error.detail}", blocks_repair=True)


def broken_lines(graph: Graph) -> Iterator[tuple[str, str]]:
    """Nodes with a missing parent, on a cycle or too deep, each with a sentence."""
    depths: dict[str, int] = {}
    for start in graph.nodes:
        # Not recursive, because a line made by hand can be of any length.
        path = {} if start in depths else {start: iter(graph.parents(graph.nodes[start]))}
        while path:
            name = next(reversed(path))
            parent = next(path[name], None)
            if parent is None:
                del path[name]
                above = (depths.get(other, 0) + 1 for other in graph.parents(graph.nodes[name]))
                depths[name] = max(above, default=0)
                if depths[name] == limits.INHERITANCE_DEPTH + 1:
                    yield name, f"{name} is over the limit for inheritance depth"
            elif parent not in graph.nodes:
                yield name, f"{name} has the parent {parent}, which does not exist"
            elif parent in path:
                line = list(path)
                cycle = " -> ".join([*line[line.index(parent) :], parent])
                yield name, f"inheritance forms a cycle: {cycle}"
            elif parent not in depths:
                path[parent] = iter(graph.parents(graph.nodes[parent]))


def _typed(value: Json, expected: type, what: str) -> Json:
    if type(value) is not expected:
        raise Damaged(f"{what} is not JSON of the right type")
    return value


def _require_utf8(text: str, what: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise Damaged(f"{what} is not UTF-8") from None
