"""Writes JSON that a YAML parser reads as the same value, which plain JSON does not promise."""

import re

import orjson

from kvclass.formats import yaml_text
from kvclass.model.values import Json

# JSON leaves these bare, and YAML refuses or folds them. Characters beyond U+FFFF stay bare,
# since YAML has no surrogate pairs.
_NEEDS_ESCAPE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
# A YAML parser looks no further than this for a key's colon.
_LONGEST_KEY = 1024


class _KeyTooLong(ValueError):
    """No text is both JSON and YAML for this value."""


def dump(value: Json) -> str:
    """Where no text is both, this is YAML, which a JSON parser refuses outright."""
    try:
        return _text(value) + "\n"
    except _KeyTooLong:
        return yaml_text.dump(value)


def _text(value: Json) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_key(key)}: {_text(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_text, value)) + "]"
    if isinstance(value, float):
        return yaml_text.float_text(value)
    text = orjson.dumps(value).decode()
    return text if text.isprintable() else _NEEDS_ESCAPE.sub(_escape, text)


def _key(key: str) -> str:
    text = _text(key)
    if len(text) > _LONGEST_KEY:
        raise _KeyTooLong(key)
    return text


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"
