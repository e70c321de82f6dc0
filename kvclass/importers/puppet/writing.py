"""Writes resolved nodes as a manifest. Puppet has no `inherits` any more, so each is complete."""

import functools
import re
from collections.abc import Callable, Collection, Iterable, Iterator

from kvclass.access.secrets import REDACTED
from kvclass.errors import Invalid
from kvclass.importers.puppet import patterns
from kvclass.importers.puppet.lexer import KEYWORDS
from kvclass.importers.puppet.nodes import NODE_NAME
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import GROUP, Document, Entry
from kvclass.model.values import Json
from kvclass.render import puppet

Warn = Callable[[str], None]

_is_variable = functools.cache(re.compile(r"[a-z_]\w*", re.ASCII).fullmatch)
_NAME_RULE = re.compile(r'(name:/((?:[^/\\]|\\.)*)/.*?)(?: NOT name:"[^ ]*")?')
_SMALLEST_INTEGER = -(2**63)
_NO_DEFAULT = '  fail("No node is defined for ${trusted[certname]}")\n'


def manifest(declared: Iterable[Document], resolved: Iterable[Entry], warn: Warn) -> str:
    """Takes the two views of a whole export. `warn` hears of all that is left out."""
    tags, classified = set(), set()
    for document in declared:
        if document.get("puppet") is False:
            tags.add(document["class_id"])
        classified.add(document.get("node_id"))

    names_by_body: dict[str, list[str]] = {}
    rule_groups, default = [], _NO_DEFAULT
    for entry in resolved:
        name = entry["node_id"]
        if entry.get("kind") != GROUP:
            if name in classified or entry.get("parent"):
                names_by_body.setdefault(_body(entry, tags, warn), []).append(_host_name(name))
            continue
        if name == DEFAULT_GROUP:
            default = _body(entry, tags, warn)
        if entry.get("match"):
            rule_groups.append(entry)

    nodes = [(",\n     ".join(listed), body) for body, listed in names_by_body.items()]
    for pattern, group in _regex_nodes(rule_groups, warn):
        nodes.append((f"/{pattern}/", _body(group, tags, warn)))
    nodes.append((DEFAULT_GROUP, default))
    return "\n".join(f"node {heading} {{\n{body}}}\n" for heading, body in nodes)


def _host_name(name: str) -> str:
    if name == DEFAULT_GROUP:
        raise Invalid("Puppet would take the host named 'default' for every host; rename it")
    if NODE_NAME.fullmatch(name):
        return f"'{name}'"
    return r"/\A" + re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", name) + r"\z/"


def _regex_nodes(groups: list[Entry], warn: Warn) -> Iterator[tuple[str, Entry]]:
    """Only rules that say what a regex node says: this pattern, and none of the earlier ones."""
    earlier: list[str] = []
    for group in sorted(groups, key=lambda group: -group.get("priority", 0)):
        rule = _NAME_RULE.fullmatch(group["match"])
        if rule and _means_the_same(rule[2]) and rule[1] == patterns.rule_for(rule[2], earlier, []):
            earlier.append(rule[2])
            yield rule[2], group
        else:
            warn(
                f"the rule of {group['node_id']!r} is no regex node: today's hosts keep what it"
                " gives them, and new hosts will not get it"
            )


def _means_the_same(pattern: str) -> bool:
    try:
        return pattern.isprintable() and patterns.to_re2(pattern) == pattern
    except ValueError:
        return False


def _body(entry: Entry, tags: Collection[str], warn: Warn) -> str:
    document = puppet.enc_document(entry, tags)
    for omission in puppet.omissions(entry):
        warn(omission)
    if "environment" in document:
        warn(f"the environment {document['environment']!r} is left out: a node cannot choose one")
    lines = []
    for name, value in document["parameters"].items():
        if _is_variable(name):
            lines.append(f"${name} = {_literal(value)}")
        else:
            warn(f"the attribute {name!r} is left out: no Puppet variable can have that name")
    classes = document["classes"]
    # A class takes parameters only before anything includes it.
    for name in filter(classes.get, classes):
        lines += [f"class {{ '{name}':", *_settings(classes[name]), "}"]
    lines += (f"include {name}" for name, given in classes.items() if not given)
    return "  " + "\n  ".join(lines) + "\n" if lines else ""


def _settings(given: Document) -> list[str]:
    if any(name in KEYWORDS or name.startswith("_") for name in given):
        return [f"  * => {_literal(given)},"]
    return [f"  {name} => {_literal(value)}," for name, value in given.items()]


def _literal(value: Json) -> str:
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, dict):
        pairs = (f"{_quoted(key)} => {_literal(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, int) and value == _SMALLEST_INTEGER:
        return f"({value + 1} - 1)"  # Its digits alone are too large for Puppet.
    return "undef" if value is None else repr(value).lower().replace("e+", "e")


def _quoted(text: str) -> str:
    if text == REDACTED:
        raise Invalid("a sensitive value is hidden from this token; export with an admin's")
    if text.isprintable():
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in '\\"$':
        return "\\" + character
    if character.isprintable():
        return character
    return {"\n": r"\n", "\t": r"\t"}.get(character, f"\\u{{{ord(character):x}}}")
