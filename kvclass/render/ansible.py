"""Ansible's inventory, in which no stored text is a template. See docs/ansible.md."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import orjson

from kvclass.model.nodes import GROUP, Entry
from kvclass.model.values import Json
from kvclass.render import ansible_names
from kvclass.render.ansible_names import group_name, host_fault
from kvclass.render.identifiers import owners, word

# A lone brace counts, because a playbook may join two values. `#jinja2:` sets other delimiters.
_MAY_BE_TEMPLATE = re.compile(r"\{(?!\})|#jinja2:")
# Ansible's decoder replaces a whole hash that has a marker key. No key can be marked as text.
_DANGEROUS_KEY = re.compile(r"\{[{%#]|#jinja2:|\A__ansible_")
# In JSON, a brace that is part of a string and that the two above could mind.
_BRACE_IN_TEXT = re.compile(rb'\{(?:[^"}]|"(?:[,\]}]|\Z))')
_KEY_FAULT = "a key in it is a template or starts with __ansible_"


class Host(NamedTuple):
    entry: Entry
    ancestors: Iterable[str] = ()
    withheld: Collection[str] = ()  # What the caller took out of `entry`, for `kvclass_omitted`.


class _DangerousKey(Exception):
    pass


def inventory(hosts: Iterable[Host], allowed: Collection[str] = ()) -> Iterator[bytes]:
    """The JSON of `--list`, in small pieces. `allowed` names the `ansible_*` settings to trust."""
    members: dict[str, list[str]] = defaultdict(list, all=[])
    yield b'{"_meta":{"hostvars":{'
    for host in hosts:
        name = host.entry["node_id"]
        if host_fault(name):
            continue
        comma = b"," if members["all"] else b""
        yield b"%b%b:%b" % (comma, orjson.dumps(name), orjson.dumps(variables(host, allowed)))
        for group in _groups(host):
            members[group].append(name)
    yield b"}}"
    for group in sorted(members):
        yield b',"%b":{"hosts":%b}' % (group.encode(), orjson.dumps(members[group]))
    yield b"}\n"


def variables(host: Host, allowed: Collection[str] = ()) -> dict[str, Json]:
    """One host's variables, to be sent as JSON."""
    entry = host.entry
    found, faults = _attributes(entry["attribute"], allowed, host.withheld)
    parameters, parameter_faults = _parameters(entry.get("class_parameter", {}))
    found["kvclass_classes"] = literal(entry["class"])
    if parameters:
        found["kvclass_class_parameters"] = parameters
    if "environment" in entry:
        found["kvclass_environment"] = literal(entry["environment"])
    if faults or parameter_faults or host.withheld:
        found["kvclass_omitted"] = literal(sorted({*faults, *parameter_faults, *host.withheld}))
    return found


def omissions(entry: Entry) -> list[str]:
    """Takes a resolved entry or a declared view."""
    name = entry.get("node_id")
    fault = name and entry.get("kind") != GROUP and host_fault(name)
    faults = {
        "attribute": _attributes(entry.get("attribute", {}), ())[1],
        "parameter": _parameters(entry.get("class_parameter", {}))[1],
    }
    return ([f"Ansible will not get this host: {fault}"] if fault else []) + [
        f"Ansible will not get the {what} {name!r}: {reason}"
        for what, reasons in faults.items()
        for name, reason in reasons.items()
    ]


def literal(value: Json) -> Json:
    """With each text that might be a template marked as plain. Keys must be harmless."""
    return value if _is_plain(value) else _marked(value)


def _is_plain(value: Json) -> bool:
    """Spares most values the walk, which is many times slower."""
    text = orjson.dumps(value)
    return not (_BRACE_IN_TEXT.search(text) or b"#jinja2:" in text or b'"__ansible_' in text)


def _marked(value: Json) -> Json:
    # Text by text: from 2.19 on, Ansible refuses the mark on a list or hash.
    if isinstance(value, str):
        return {"__ansible_unsafe": value} if _MAY_BE_TEMPLATE.search(value) else value
    if isinstance(value, list):
        return [_marked(item) for item in value]
    if isinstance(value, dict):
        if any(map(_DANGEROUS_KEY.search, value)):
            raise _DangerousKey
        return {key: _marked(item) for key, item in value.items()}
    return value


def _groups(host: Host) -> set[str]:
    of_classes = [group_name("class", name) for name in host.entry["class"]]
    return {"all", *of_classes, *[group_name("group", name) for name in host.ancestors]}


@lru_cache(maxsize=1024)
def _unusual(
    names: tuple[str, ...], withheld: tuple[str, ...]
) -> tuple[tuple[str, str, str | None], ...]:
    """The attributes that do not simply pass: each with its variable, and any fault of its name."""
    owner_of, found = owners({*names, *withheld}), []
    for name in names:
        variable = word(name)
        fault = ansible_names.variable_fault(variable)
        if owner_of[variable] != name:
            fault = f"{owner_of[variable]!r} also becomes {variable}"
        if fault or variable != name or ansible_names.is_setting(variable):
            found.append((name, variable, fault))
    return tuple(found)


def _attributes(
    attribute: dict[str, Json], allowed: Collection[str], withheld: Collection[str] = ()
) -> tuple[dict[str, Json], dict[str, str]]:
    """The variables, and why each other attribute is left out."""
    found, faults = dict(attribute), {}
    # A withheld attribute keeps its variable, so that one spelled like it cannot take its place.
    for name, variable, fault in _unusual(tuple(attribute), tuple(withheld)):
        value = found.pop(name)
        if fault:
            faults[name] = fault
        elif (
            ansible_names.is_setting(variable)
            and variable not in allowed
            and not ansible_names.is_harmless(variable, value)
        ):
            faults[name] = "it could run code on the controller, so the inventory must allow it"
        else:
            found[variable] = value
    if not _is_plain(found):
        for variable, value in list(found.items()):
            try:
                found[variable] = literal(value)
            except _DangerousKey:
                del found[variable]
                faults[owners(attribute)[variable]] = _KEY_FAULT
    return found, faults


def _parameters(by_class: dict[str, Json]) -> tuple[dict[str, Json], dict[str, str]]:
    if not by_class or _is_plain(by_class):
        return by_class, {}
    found: dict[str, Json] = {}
    faults = {}
    for class_id, given in by_class.items():
        for name, value in given.items():
            try:
                marked = _marked({class_id: {name: value}})
            except _DangerousKey:
                faults[f"{class_id}::{name}"] = _KEY_FAULT
            else:
                found.setdefault(class_id, {}).update(marked[class_id])
    return found, faults
