"""Puppet's ENC document. Whatever would fail the compile by its name or size is left out."""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from kvclass.formats import json_yaml, yaml_text
from kvclass.model import Document, Entry
from kvclass.values import Json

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
_TOO_LARGE = "it holds an integer over Puppet's limit of 2^63 - 1"


def enc_document(entry: Entry, tags: Collection[str]) -> Document:
    """`tags` are the classes marked `puppet: false`."""
    given = entry.get("class_parameter", {})
    classes: Document = {}
    plain_tags = []
    for name in entry["class"]:
        if name in tags or not _is_loadable(name):
            plain_tags.append(name)
        elif name in given:
            classes[name] = _class_parameters(given[name])
        else:
            classes[name] = {}
    if len(given) > 1:
        for name, _ in _declared_twice(classes):
            classes[name] = {}

    parameters = {
        name: value
        for name, value in entry["attribute"].items()
        if not _parameter_name_fault(name) and (type(value) is str or _fits(value))
    }
    parameters[TAGS_PARAMETER] = plain_tags  # Even if empty, or strict_variables fails on it.

    document: Document = {"classes": classes, "parameters": parameters}
    if _ENVIRONMENT_NAME.fullmatch(entry.get("environment", "")):
        document["environment"] = entry["environment"]
    return document


def enc_yaml(entry: Entry, tags: Collection[str]) -> bytes:
    return yaml_text.dump(enc_document(entry, tags)).encode()


def enc_json_yaml(entry: Entry, tags: Collection[str]) -> bytes:
    """For `openvox-enc`, which does not say which of the two it will parse."""
    return json_yaml.dump(enc_document(entry, tags)).encode()


def omissions(entry: Entry) -> Iterator[str]:
    """A plain tag is no omission: Puppet gets it, in `kvclass_tags`."""
    for name, value in entry["attribute"].items():
        if fault := _parameter_name_fault(name) or (None if _fits(value) else _TOO_LARGE):
            yield f"Puppet will not get the attribute {name!r}: {fault}"

    given = entry.get("class_parameter", {})
    for class_name, parameters in given.items():
        if not _is_loadable(class_name):
            yield (
                f"Puppet will not get the parameters of {class_name!r}: "
                "no Puppet class can have that name, so it is a plain tag"
            )
            continue
        for name, value in parameters.items():
            if fault := _class_parameter_fault(name, value):
                yield f"Puppet will not get the parameter {name!r} of {class_name!r}: {fault}"
    for name, kept in _declared_twice(given):
        yield f"Puppet will not get the parameters of {name!r}: it takes that class for {kept!r}"

    environment = entry.get("environment", AGENT_SPECIFIED)
    if environment != AGENT_SPECIFIED and not _ENVIRONMENT_NAME.fullmatch(environment):
        yield (
            f"Puppet will not get the environment {environment!r}, so the agent's choice stands: "
            "an environment's name holds only letters, digits and '_'"
        )


@lru_cache(maxsize=16_384)
def _is_loadable(class_name: str) -> bool:
    return bool(_CLASS_NAME.fullmatch(class_name)) and not _RESERVED_CLASS_NAME.fullmatch(
        class_name.lower()
    )


def _declared_twice(classes: Mapping[str, Mapping[str, Json]]) -> list[tuple[str, str]]:
    """Puppet ignores letter case, and a class takes parameters once. Pairs of (lost, kept)."""
    first: dict[str, str] = {}
    return [
        (name, kept)
        for name in sorted(filter(classes.get, classes), reverse=True)  # Lower case comes first.
        if _is_loadable(name) and (kept := first.setdefault(name.lower(), name)) != name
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


def _class_parameters(given: Mapping[str, Json]) -> Document:
    return {name: value for name, value in given.items() if not _class_parameter_fault(name, value)}


def _class_parameter_fault(name: str, value: Json) -> str | None:
    if name in _RESERVED_VARIABLES or not _CLASS_PARAMETER_NAME.fullmatch(name):
        return "no Puppet class can have a parameter of that name"
    return None if _fits(value) else _TOO_LARGE


def _fits(value: Json) -> bool:
    if isinstance(value, int):
        return value <= _LARGEST_INTEGER
    if isinstance(value, list):
        return all(map(_fits, value))
    if isinstance(value, dict):
        return all(map(_fits, value.values()))
    return True
