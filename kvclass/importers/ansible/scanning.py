"""A look at a file before Ansible parses it: where names stand, and which need quotes."""

import ast
import contextlib
import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml

from kvclass.formats import source
from kvclass.model import limits

Kind = Literal["group", "host", "variable"]

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_RESOLVER: Any = yaml.resolver.Resolver()
_SECTION = re.compile(r"\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?")
_COMMENT_IN_VALUE = re.compile(r"\w+\s*=\s*(?!True|False|None)[A-Za-z/][^#;]*\s[#;]")
_MISREAD_NUMBER = re.compile(r"0\d+|\d+(:\d+)+|\d+\.\d+0")
_LIKE_A_NUMBER = re.compile(r"[-+]?\.?[0-9][\w.+-]{0,400}")
# An inventory spends two levels on each group.
_DEEPEST = 2 * limits.INHERITANCE_DEPTH + source.MAX_DEPTH

# What the keys of a mapping are: names of a kind, a group's sections, or plain data.
_Role = Kind | Literal["section", "data"]
_SECTIONS: dict[str, _Role] = {"children": "group", "hosts": "host"}


@dataclass
class Scan:
    text: str  # What Ansible is to read. Every line keeps its number.
    names: list[tuple[Kind, str, int]] = field(default_factory=list)
    doubts: list[tuple[int, str]] = field(default_factory=list)
    mistakes: list[tuple[int, str]] = field(default_factory=list)

    def warnings(self, file: str) -> list[str]:
        return [f"{file}:{line}: {doubt}" for line, doubt in self.doubts]


@dataclass
class _Level:
    role: _Role
    is_mapping: bool
    key: str | None = None  # None while a key is awaited.

    def role_of_value(self) -> _Role:
        if self.key == "<<" or not self.is_mapping:
            return self.role
        if self.role == "section":
            return _SECTIONS.get(self.key or "", "data")
        return "section" if self.role == "group" else "data"


def scan_ini(text: str) -> Scan:
    scan, in_hosts = Scan(text), True
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if section := _SECTION.fullmatch(line):
            scan.names.append(("group", section[1], number))
            in_hosts = section[2] in (None, "hosts")
        elif in_hosts and line and line[0] not in "#;":
            scan.names.append(("host", line.split()[0], number))
            with contextlib.suppress(ValueError):  # Ansible reports an open quote.
                for word in shlex.split(line, comments=True)[1:] if "=" in line else ():
                    _check_number(word, "{}=\"'{}'\"", number, scan)
        elif _COMMENT_IN_VALUE.match(line):
            scan.doubts.append((number, "in a :vars section, Ansible keeps a comment in the value"))
        elif line[:1] not in "#;":
            _check_number(line.partition("#")[0], '{}="{}"', number, scan)
    return scan


def _check_number(assignment: str, quoted: str, line: int, scan: Scan) -> None:
    """Ansible reads an INI value as Python, to which a commit such as 7e1204 is a number."""
    name, _, typed = map(str.strip, assignment.partition("="))
    try:
        read = ast.literal_eval(typed) if _LIKE_A_NUMBER.fullmatch(typed) else typed
    except (ValueError, SyntaxError):
        return
    remedy = f"to keep it as text, write {quoted.format(name, typed)}"
    if isinstance(read, complex) or (isinstance(read, float) and math.isinf(read)):
        cause = f"Ansible reads {name}={typed} as a number that cannot be stored"
        scan.mistakes.append((line, f"{cause}; {remedy}"))
    elif str(read) != typed:
        scan.doubts.append((line, f"Ansible reads {name}={typed} as the number {read}; {remedy}"))


def scan_yaml(text: str, top: Kind) -> Scan:
    """Quotes what Ansible would refuse: a name like 0417 or `no`, and a date as a key."""
    scan, pieces, done = Scan(text), [], 0
    for event, role, is_key in _scalars(text, top):
        start, end, line = event.start_mark.index, event.end_mark.index, event.start_mark.line + 1
        is_name = role in ("group", "host") and event.value not in ("", "<<")
        if is_name or (is_key and role == "variable"):
            scan.names.append((role, event.value, line))
        if event.style or text[start:end] != event.value:
            continue  # Quoted or tagged: its author has said what it is.
        tag = _RESOLVER.resolve(yaml.ScalarNode, event.value, (True, False)).rpartition(":")[2]
        if (is_name and tag != "str" and (is_key or tag != "null")) or (
            is_key and tag == "timestamp"
        ):
            pieces += [text[done:start], f'"{event.value}"']
            done = end
        elif tag in ("int", "float") and _MISREAD_NUMBER.fullmatch(event.value):
            scan.doubts.append((line, f"Ansible reads {source.shorten(event.value)} as a number"))
    scan.text = "".join(pieces) + text[done:]
    return scan


def _scalars(text: str, top: Kind) -> Iterator[tuple[Any, Any, bool]]:
    """Each scalar with its role, and whether it is a key."""
    levels = [_Level(top, is_mapping=False)]
    for event in _events(text):
        if isinstance(event, yaml.CollectionEndEvent):
            levels.pop()
        elif isinstance(event, yaml.NodeEvent):
            level = levels[-1]
            is_key = level.is_mapping and level.key is None
            role = level.role if is_key else level.role_of_value()
            holds_variables = (
                role == "variable"
                if len(levels) == 1
                else level.role == "host" and level.is_mapping
            )
            if holds_variables and level.key != "<<" and not is_key and _is_no_mapping(event):
                cause = "variables must be a mapping of names to values"
                raise source.Mistake(cause, _place(event.start_mark))
            level.key = getattr(event, "value", "") if is_key else None
            if isinstance(event, yaml.ScalarEvent):
                yield event, role, is_key
            elif isinstance(event, yaml.CollectionStartEvent):
                levels.append(_Level(role, isinstance(event, yaml.MappingStartEvent)))
                if len(levels) > _DEEPEST:
                    raise source.too_deep(_place(event.start_mark))


def _is_no_mapping(event: Any) -> bool:
    if isinstance(event, yaml.ScalarEvent):
        return event.value not in ("", "~", "null", "Null", "NULL")
    return isinstance(event, yaml.SequenceStartEvent)


def _events(text: str) -> Iterator[Any]:
    try:
        yield from yaml.parse(text, _LOADER)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        hint = source.hint(text, mark.index) if mark else ""
        raise source.Mistake(f"not YAML: {error.problem}{hint}", _place(mark)) from None
    except yaml.YAMLError as error:
        raise source.Mistake(f"not YAML: {str(error).splitlines()[0]}", (1, 1)) from None


def _place(mark: Any) -> source.Place:
    return (mark.line + 1, mark.column + 1) if mark else (1, 1)
