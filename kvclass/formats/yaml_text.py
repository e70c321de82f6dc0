"""Writes YAML that PyYAML, Ruby's Psych and our own reader all read back exactly.

PyYAML's emitter is too slow for lookups, and leaves text bare that Psych reads as something else.
"""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # It brings orjson, which `kvclass node show` would wait for.
    from kvclass.model.values import Json

_BARE_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_]*+(?:(?:::|[-.])[A-Za-z0-9_]++)*+")
_RESERVED_WORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))

# Besides quotes and controls: what YAML takes for a line break or a byte order mark, and
# characters beyond U+FFFF, which older parsers refuse.
_NEEDS_ESCAPE = re.compile(
    r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\U00010000-\U0010ffff]'
)
_SHORT_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}

# Parsers look 1024 characters ahead for a key's colon, and some count bytes.
_LONGEST_SIMPLE_KEY = 300

# Keys repeat from one document to the next. A plain dict is quicker than lru_cache.
_key_texts: dict[str, str] = {}
_REMEMBERED_KEYS = 10_000


def dump(value: Json) -> str:
    lines: list[str] = []
    if value and isinstance(value, dict):
        _write_mapping(value, "", "", lines)
    elif value and isinstance(value, list | tuple):
        _write_list(value, "", "", lines)
    else:
        return _leaf(value) + "\n"
    return "".join(lines)


def float_text(number: float) -> str:
    """YAML 1.1 takes 1e+22 for text: a float needs its point."""
    if not math.isfinite(number):
        raise ValueError(f"{number} is not a JSON number")
    text = repr(number)
    return text if "." in text else text.replace("e", ".0e")


def _write_mapping(mapping: dict[str, Any], lead: str, indent: str, lines: list[str]) -> None:
    """`lead` starts the first line, and holds the dashes of any list items that start here."""
    for key, value in mapping.items():
        label = _key_texts.get(key) or _key_text(key, indent)
        kind = type(value)
        # The commonest values are written here, because a call costs more than writing them.
        if kind is str and value.isprintable() and value.isascii():
            if '"' in value or "\\" in value:
                lines.append(f"{lead}{label}: {_quoted(value)}\n")
            else:
                lines.append(f'{lead}{label}: "{value}"\n')
        elif kind is int:
            lines.append(f"{lead}{label}: {value}\n")
        elif kind is dict and not value:
            lines.append(f"{lead}{label}: {{}}\n")
        elif value and isinstance(value, dict):
            lines.append(f"{lead}{label}:\n")
            _write_mapping(value, indent + "  ", indent + "  ", lines)
        elif value and isinstance(value, (list, tuple)):
            lines.append(f"{lead}{label}:\n")
            _write_list(value, indent + "  ", indent + "  ", lines)
        else:
            lines.append(f"{lead}{label}: {_leaf(value)}\n")
        lead = indent


def _write_list(items: Any, lead: str, indent: str, lines: list[str]) -> None:
    for item in items:
        if type(item) is str:
            lines.append(f"{lead}- {_quoted(item)}\n")
        elif item and isinstance(item, dict):
            _write_mapping(item, lead + "- ", indent + "  ", lines)
        elif item and isinstance(item, (list, tuple)):
            _write_list(item, lead + "- ", indent + "  ", lines)
        else:
            lines.append(f"{lead}- {_leaf(item)}\n")
        lead = indent


def _key_text(key: str, indent: str) -> str:
    if _BARE_KEY.fullmatch(key) and key.lower() not in _RESERVED_WORDS:
        text = key
    elif key == "<<":
        text = '!!str "<<"'  # Psych merges even a quoted one.
    else:
        text = _quoted(key)
    if len(text) > _LONGEST_SIMPLE_KEY:
        return f"? {text}\n{indent}"
    if len(_key_texts) >= _REMEMBERED_KEYS:
        _key_texts.clear()
    _key_texts[key] = text
    return text


def _leaf(value: Json) -> str:
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, dict):
        return "{}"
    if isinstance(value, float):
        return float_text(value)
    if isinstance(value, int):
        return f"{value:d}"
    if isinstance(value, (list, tuple)):
        return "[]"
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


def _quoted(text: str) -> str:
    return f'"{_NEEDS_ESCAPE.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    if short := _SHORT_ESCAPES.get(match[0]):
        return short
    code = ord(match[0])
    if code <= 0xFF:
        return f"\\x{code:02x}"
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"
