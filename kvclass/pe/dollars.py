r"""Dollar signs in a PE group's values.

PE reads `$name` and `${...}` as a host's facts, and `\$` as a dollar sign. A node holds each value
as hosts get it, so `\$` is undone on the way in and put back on the way out.
"""

import itertools
import re
from collections.abc import Callable, Collection, Iterator

from kvclass.errors import some
from kvclass.model.nodes import Document
from kvclass.model.values import Json
from kvclass.pe.errors import schema_violation
from kvclass.pe.groups import Group, Setting, settings

_STARTS_NAME = r"[A-Za-z0-9_{]|::"
_REFERENCE = re.compile(rf"(?<!\\)\$(?={_STARTS_NAME})(?:\{{[^}}]*\}}?|[\w:]+)")
_DOLLAR = re.compile(rf"(\\?)\$(?=({_STARTS_NAME})?)")


def literal(value: Json) -> Json:
    """A value as a host gets it, with its dollar signs unescaped."""
    return _with_texts(value, lambda text: text.replace("\\$", "$"))


def refuse_references(group: Group, sensitive: Collection[str]) -> None:
    def named(setting: Setting, reference: str) -> str:
        is_secret = setting[-1] in sensitive or "::".join(setting[1:]) in sensitive
        return ".".join(setting) + ("" if is_secret else f" ({reference:.60})")

    found = [
        named(setting, reference[0])
        for setting, value in settings(group)
        for text in _texts(value)
        if (reference := _REFERENCE.search(text))
    ]
    if found:
        raise schema_violation(
            f"the group {group['name']!r:.80}: PE would put a host's facts into"
            f" {some(list(dict.fromkeys(found)))}, and kvclass does not. Set such a value in Hiera"
            r" or in Puppet code, or write \$ for a plain dollar sign"
        )


def spare_escapes(group: Group) -> Document:
    """For each value, which of its dollar signs are escaped though they need not be.

    Clients compare what they read with what they sent. The value itself may be a secret, so it is
    not stored a second time.
    """
    found = {}
    for setting, value in settings({**group, "config_data": {}}):
        signs = (sign for text in _texts(value) for sign in _DOLLAR.finditer(text))
        if spare := [place for place, sign in enumerate(signs) if sign[1] and not sign[2]]:
            found[".".join(setting)] = spare
    return found


def written(value: Json, spare: Json) -> Json:
    """Undoes `literal`. `spare` is the value's item of `spare_escapes`."""
    places, chosen = itertools.count(), spare if isinstance(spare, list) else []

    def escaped(sign: re.Match[str]) -> str:
        return sign[1] + ("\\$" if next(places) in chosen or sign[1] or sign[2] else "$")

    return _with_texts(value, lambda text: _DOLLAR.sub(escaped, text))


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _with_texts(value: Json, change: Callable[[str], str]) -> Json:
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) and "$" in value else value
