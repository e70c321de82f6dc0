"""Writes resolved nodes as a manifest. Puppet has no `inherits` any more, so each is complete."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

import orjson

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
Body = tuple[str, ...]  # Its lines.

_is_variable = functools.cache(re.compile(r"[a-z_]\w*", re.ASCII).fullmatch)
_NAME_RULE = re.compile(r'(name:/((?:[^/\\]|\\.)*)/.*?)(?: NOT name:"[^ ]*")?')
_SMALLEST_INTEGER = -(2**63)
_NO_DEFAULT: Body = ('  fail("No node is defined for ${trusted[certname]}")\n',)


def manifest(declared: Iterable[Document], resolved: Iterable[Entry], warn: Warn) -> Iterator[str]:
    """Takes the two views of a whole export. `warn` hears of all that is left out, at once."""
    tags, classified = set(), set()
    for document in declared:
        if document.get("puppet") is False:
            tags.add(document["class_id"])
        classified.add(document.get("node_id"))

    names_by_body: dict[Body, list[str]] = {}
    rule_groups, default, body_of = [], _NO_DEFAULT, _Bodies(tags, warn).of
    for entry in resolved:
        name = entry["node_id"]
        if entry.get("kind") != GROUP:
            if name in classified or entry.get("parent"):
                names_by_body.setdefault(body_of(entry), []).append(_host_name(name))
            continue
        if name == DEFAULT_GROUP:
            default = body_of(entry)
        if entry.get("match"):
            rule_groups.append(entry)

    nodes = [(",\n     ".join(listed), body) for body, listed in names_by_body.items()]
    for pattern, group in _regex_nodes(rule_groups, warn):
        nodes.append((f"/{pattern}/", body_of(group)))
    nodes.append((DEFAULT_GROUP, default))
    gaps = itertools.chain([""], itertools.repeat("\n"))
    return (f"{next(gaps)}node {heading} {{\n{''.join(body)}}}\n" for heading, body in nodes)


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


class _Bodies:
    """Hosts inherit most of what they have, so each line is worked out once, and shared."""

    def __init__(self, tags: Collection[str], warn: Warn) -> None:
        self._tags, self._warn = tags, warn
        self._lines: dict[str, dict[str | bytes, str]] = defaultdict(dict)
        self._declarations: dict[bytes, str] = {}
        self._include = functools.cache(self._include_line)

    def of(self, entry: Entry) -> Body:
        known, lines = self._lines, []
        for name, value in entry["attribute"].items():
            # As JSON, since Python takes 1, 1.0 and true for one key.
            key = value if type(value) is str else orjson.dumps(value)
            if (line := known[name].get(key)) is None:
                line = known[name][key] = self._assignment(name, value)
            lines.append(line)
        classes, parameters = entry["class"], entry.get("class_parameter")
        includes = list(map(self._include, classes))
        tags = [] if all(includes) else list(itertools.filterfalse(self._include, classes))
        key = orjson.dumps([tags, parameters, entry.get("environment")])
        if (declared := self._declarations.get(key)) is None:
            declared = self._declarations[key] = self._declared(entry | {"attribute": {}})
        if parameters:
            includes = [self._include(name) for name in classes if not parameters.get(name)]
        # A class takes parameters only before anything includes it.
        return tuple(filter(None, [*lines, declared, *includes]))

    def _include_line(self, name: str) -> str:
        """Empty for a plain tag."""
        alone: Entry = {"node_id": name, "parent": [], "class": [name], "attribute": {}}
        return f"  include {name}\n" if puppet.enc_document(alone, self._tags)["classes"] else ""

    def _declared(self, entry: Entry) -> str:
        """The list of plain tags, and the classes that have parameters."""
        document = puppet.enc_document(entry, self._tags)
        for omission in puppet.omissions(entry):
            self._warn(omission)
        if environment := document.get("environment"):
            self._warn(f"the environment {environment!r} is left out: a node cannot choose one")
        lines = [_assigned(*pair) for pair in document["parameters"].items()]
        classes = document["classes"]
        for name in filter(classes.get, classes):
            settings = "".join(f"  {setting}\n" for setting in _settings(classes[name]))
            lines.append(f"  class {{ '{name}':\n{settings}  }}\n")
        return "".join(lines)

    def _assignment(self, name: str, value: Json) -> str:
        """Empty for an attribute that is left out."""
        if omission := next(puppet.omissions({"attribute": {name: value}}), None):
            self._warn(omission)
        elif not _is_variable(name):
            self._warn(f"the attribute {name!r} is left out: no Puppet variable can have that name")
        else:
            return _assigned(name, value)
        return ""


def _assigned(name: str, value: Json) -> str:
    return f"  ${name} = {_literal(value)}\n"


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
