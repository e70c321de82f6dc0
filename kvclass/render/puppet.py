"""Puppet's ENC document. A host that it cannot describe truly gets none."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import filterfalse

from kvclass.errors import Conflict, some
from kvclass.formats import yaml_text
from kvclass.model.nodes import Document, Entry
from kvclass.model.values import Json

TAGS_PARAMETER = "kvclass_tags"
AGENT_SPECIFIED = "agent-specified"

_CLASS_NAME = re.compile(r"[a-z]\w*(?:::[a-z]\w*)*", re.ASCII)
_CLASS_PARAMETER_NAME = re.compile(r"[a-z_]\w*", re.ASCII)
_ENVIRONMENT_NAME = re.compile(r"\w+", re.ASCII)
# Puppet's own two classes, then the keywords and data types that no class may be named after.
_RESERVED_CLASS_NAME = re.compile(
    "main|settings|and|attr|case|class|default|define|else|elsif|false|function|if|in|inherits"
    "|node|or|private|true|type|undef|unless"
    "|any|array|boolean|collection|enum|float|hash|init|integer|numeric|object|optional|pattern"
    "|regexp|runtime|scalar|semver|semverrange|sensitive|string|struct|timespan|timestamp|tuple|typeset|unit|variant"
)
_RESERVED_VARIABLES = frozenset(
    {"facts", "module_name", "name", "server_facts", "title", "trusted"}
)
_LARGEST_INTEGER = 2**63 - 1
_TOO_LARGE = "holds an integer over Puppet's limit of 2^63 - 1"


def enc_document(entry: Entry, tags: Collection[str]) -> Document:
    """`tags` are the classes marked `puppet: false`. Raises Conflict if there are `faults`."""
    if found := list(faults(entry, tags)):
        raise Conflict(f"Puppet cannot take {entry['node_id']}: {some(found, separator='; ')}")
    named, attributes = entry["class"], entry["attribute"]
    classes: Document = {name: {} for name in filter(is_loadable, named) if name not in tags}
    plain_tags = list(filterfalse(classes.__contains__, named))
    for name, given in entry.get("class_parameter", {}).items():
        if name in classes:
            classes[name].update(given)

    parameters = dict(attributes)
    for name in (*filter(_parameter_name_fault, attributes), *oversized(attributes)):
        del parameters[name]
    parameters[TAGS_PARAMETER] = plain_tags  # Even if empty, or strict_variables fails on it.

    document: Document = {"classes": classes, "parameters": parameters}
    if entry.get("environment", AGENT_SPECIFIED) != AGENT_SPECIFIED:
        document["environment"] = entry["environment"]
    return document


def enc_yaml(entry: Entry, tags: Collection[str]) -> bytes:
    return yaml_text.dump(enc_document(entry, tags)).encode()


def faults(entry: Entry, tags: Collection[str]) -> Iterator[str]:
    """What Puppet cannot be told, and without which a host would run other code or a default.

    Takes a resolved entry or a declared view, and quotes no value.
    """
    environment = entry.get("environment", AGENT_SPECIFIED)
    if environment != AGENT_SPECIFIED and not _ENVIRONMENT_NAME.fullmatch(environment):
        yield f"the environment {environment!r} may hold only letters, digits and '_'"
    given = {
        name: parameters
        for name, parameters in entry.get("class_parameter", {}).items()
        if name not in tags and is_loadable(name)
    }
    for class_name, parameters in given.items():
        for name, value in parameters.items():
            if name in _RESERVED_VARIABLES or not _CLASS_PARAMETER_NAME.fullmatch(name):
                yield f"the parameter {name!r} of {class_name!r} has a name that no class can take"
            elif not _fits(value):
                yield f"the parameter {name!r} of {class_name!r} {_TOO_LARGE}"
    for one, other in _declared_twice(given) if len(given) > 1 else ():
        yield f"{one!r} and {other!r} both have parameters, and to Puppet they are one class"


def oversized(attributes: Mapping[str, Json]) -> set[str]:
    """The attributes that Puppet's answer would lack because of their value."""
    return {
        name
        for name, value in attributes.items()
        if type(value) is not str and not _fits(value) and not _parameter_name_fault(name)
    }


def omissions(entry: Entry, tags: Collection[str] = ()) -> Iterator[str]:
    """A plain tag is no omission: Puppet gets it, in `kvclass_tags`."""
    for name, value in entry["attribute"].items():
        if fault := _parameter_name_fault(name) or (None if _fits(value) else f"it {_TOO_LARGE}"):
            yield f"Puppet will not get the attribute {name!r}: {fault}"
    for name in entry.get("class_parameter", ()):
        if not is_loadable(name):
            yield (
                f"Puppet will not get the parameters of {name!r}: "
                "no Puppet class can have that name, so it is a plain tag"
            )
    for fault in faults(entry, tags):
        yield f"Puppet's lookup will fail: {fault}"


@lru_cache(maxsize=16_384)
def is_loadable(class_name: str) -> bool:
    return bool(_CLASS_NAME.fullmatch(class_name)) and not _RESERVED_CLASS_NAME.fullmatch(
        class_name.lower()
    )


def _declared_twice(classes: Mapping[str, Mapping[str, Json]]) -> list[tuple[str, str]]:
    """Puppet ignores letter case, and a class takes parameters once."""
    first: dict[str, str] = {}
    return [
        (other, name)
        for name in sorted(filter(classes.get, classes))
        if (other := first.setdefault(name.lower(), name)) != name
    ]


@lru_cache(maxsize=16_384)
def _parameter_name_fault(name: str) -> str | None:
    if name in _RESERVED_VARIABLES or name.startswith("settings::"):
        return "Puppet sets that variable itself"
    if name == "environment":
        return "Puppet sets that variable itself, from the node's own `environment` key"
    if name == TAGS_PARAMETER:
        return "that variable lists the host's plain tags"
    if name.isascii() and name.isdigit():
        return "Puppet keeps numeric variables for regular expression matches"
    return None


def _fits(value: Json) -> bool:
    if type(value) is str:
        return True
    if isinstance(value, int):
        return value <= _LARGEST_INTEGER
    if isinstance(value, list):
        return all(map(_fits, value))
    if isinstance(value, dict):
        return all(map(_fits, value.values()))
    return True
