"""Ansible's inventory, in which no stored text is a template. See docs/ansible.md."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse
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

# Names repeat from one host to the next, even where no two hosts have the same ones.
_passing: set[str] = set()
_REMEMBERED_NAMES = 10_000


class Host(NamedTuple):
    entry: Entry
    ancestors: Iterable[str] = ()
    withheld: Collection[str] = ()  # What the caller took out of `entry`, for `kvclass_omitted`.


class _DangerousKey(Exception):
    pass


def inventory(hosts: Iterable[Host], allowed: Collection[str] = ()) -> Iterator[bytes]:
    """The JSON of `--list`, in small pieces. `allowed` names the `ansible_*` settings to trust."""
    everyone: list[str] = []
    by_class: dict[str, list[str]] = defaultdict(list)
    by_ancestor: dict[str, list[str]] = defaultdict(list)
    yield b'{"_meta":{"hostvars":{'
    for host in hosts:
        name = host.entry["node_id"]
        if host_fault(name):
            continue
        yield b"%b%b:%b" % (b"," if everyone else b"", orjson.dumps(name), _text(host, allowed))
        everyone.append(name)
        for class_id in host.entry["class"]:
            by_class[class_id].append(name)
        for ancestor in host.ancestors:
            by_ancestor[ancestor].append(name)
    yield b"}}"
    groups = {"all": [everyone]}
    for kind, lists in (("class", by_class), ("group", by_ancestor)):
        for stored, listed in lists.items():
            groups.setdefault(group_name(kind, stored), []).append(listed)
    for group, (members, *alike) in sorted(groups.items()):
        if alike:  # Names that Ansible spells the same.
            members = list(filter(set(members).union(*alike).__contains__, everyone))
        yield b',"%b":{"hosts":%b}' % (group.encode(), orjson.dumps(members))
    yield b"}\n"


def _text(host: Host, allowed: Collection[str]) -> bytes:
    """Most hosts have nothing to mark, which one look at all their text shows."""
    text = orjson.dumps(_variables(host, allowed, marks=False))
    return text if _is_plain(text) else orjson.dumps(_variables(host, allowed, marks=True))


def _variables(host: Host, allowed: Collection[str], marks: bool) -> dict[str, Json]:
    entry = host.entry
    found, faults = _attributes(entry["attribute"], allowed, host.withheld)
    parameters = entry.get("class_parameter", {})
    if marks:
        faults |= _mark_attributes(found, entry["attribute"])
        parameters, parameter_faults = _parameters(parameters)
        faults |= parameter_faults
    own: dict[str, Json] = {"kvclass_classes": entry["class"]}
    if parameters:
        own["kvclass_class_parameters"] = parameters
    if "environment" in entry:
        own["kvclass_environment"] = entry["environment"]
    if faults or host.withheld:
        own["kvclass_omitted"] = sorted({*faults, *host.withheld})
    if marks:
        own = {key: it if it is parameters else literal(it) for key, it in own.items()}
    found.update(own)
    return found


def omissions(entry: Entry) -> list[str]:
    """Takes a resolved entry or a declared view."""
    name = entry.get("node_id")
    fault = name and entry.get("kind") != GROUP and host_fault(name)
    attribute = entry.get("attribute", {})
    found, name_faults = _attributes(attribute, ())
    faults = {
        "attribute": name_faults | _mark_attributes(found, attribute),
        "parameter": _parameters(entry.get("class_parameter", {}))[1],
    }
    return ([f"Ansible will not get this host: {fault}"] if fault else []) + [
        f"Ansible will not get the {what} {name!r}: {reason}"
        for what, reasons in faults.items()
        for name, reason in reasons.items()
    ]


def literal(value: Json) -> Json:
    """With each text that might be a template marked as plain. Keys must be harmless."""
    return value if _is_plain(orjson.dumps(value)) else _marked(value)


def _is_plain(text: bytes) -> bool:
    """Spares most values the walk, which is many times slower. `text` is their JSON."""
    has_jinja = b"#" in text and b"#jinja2:" in text  # One byte is found far more quickly.
    return not (has_jinja or _BRACE_IN_TEXT.search(text) or b'"__ansible_' in text)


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


def _simply_passes(name: str) -> bool:
    """Whether it is its own variable, whatever else the host has."""
    is_word = name.isascii() and name.isidentifier()
    if not is_word or ansible_names.variable_fault(name) or ansible_names.is_setting(name):
        return False
    if len(_passing) >= _REMEMBERED_NAMES:
        _passing.clear()
    _passing.add(name)
    return True


@lru_cache(maxsize=1024)
def _unusual(
    names: tuple[str, ...], rivals: tuple[str, ...]
) -> tuple[tuple[str, str, str | None], ...]:
    """Each with its variable, and any fault of its name. `rivals` may have the same variable."""
    owner_of, found = owners({*names, *rivals}), []
    for name in names:
        variable = word(name)
        fault = ansible_names.variable_fault(variable)
        if owner_of[variable] != name:
            fault = f"{owner_of[variable]!r} also becomes {variable}"
        found.append((name, variable, fault))
    return tuple(found)


def _attributes(
    attribute: dict[str, Json], allowed: Collection[str], withheld: Collection[str] = ()
) -> tuple[dict[str, Json], dict[str, str]]:
    """The variables, not yet marked, and why each other attribute is left out."""
    found = dict(attribute)
    faults: dict[str, str] = {}
    names = [it for it in filterfalse(_passing.__contains__, attribute) if not _simply_passes(it)]
    if not names:
        return found, faults
    # A withheld attribute keeps its variable, so that one spelled like it cannot take its place.
    rivals = (*withheld, *filter(attribute.__contains__, map(word, names)))
    for name, variable, fault in _unusual(tuple(names), rivals):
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
    return found, faults


def _mark_attributes(found: dict[str, Json], attribute: Collection[str]) -> dict[str, str]:
    """Marks the variables in place, and takes out those that cannot be, saying why."""
    faults = {}
    if not _is_plain(orjson.dumps(found)):
        for variable, value in list(found.items()):
            try:
                found[variable] = literal(value)
            except _DangerousKey:
                del found[variable]
                faults[owners(attribute)[variable]] = _KEY_FAULT
    return faults


def _parameters(by_class: dict[str, Json]) -> tuple[dict[str, Json], dict[str, str]]:
    if not by_class or _is_plain(orjson.dumps(by_class)):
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
