"""Reads a Puppet data type, such as `Array[String[1], 0, default]`."""

import functools
import re
from typing import Any, NamedTuple

from lark import Lark, LarkError, Token, Transformer

from kvclass.errors import Invalid
from kvclass.model import values
from kvclass.model.values import Json

_GRAMMAR = r"""
?value: type | "[" _list{value} "]" -> array | "{" _list{pair} "}" -> hash
      | STRING -> string | REGEX -> regex | NUMBER -> number | WORD -> word
type: NAME ("[" _list{value} "]")?
pair: value "=>" value
_list{item}: (item ("," item)* ","?)?
NAME: /(::)?[A-Z]\w*(::[A-Z]\w*)*/
WORD: /[a-z]\w*(::[a-z]\w*)*/
NUMBER: /-?(0[xX][0-9a-fA-F]+|\d+(\.\d+)?([eE]-?\d+)?)/
STRING: /'([^'\\]|\\.)*'/s | /"([^"\\$]|\\["\\$nrts'])*"/s
REGEX: /\/([^\/\\]|\\.)*\//s
%ignore /\s+/
"""
_WORDS = {"true": True, "false": False, "default": None}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "s": " "}


class Type(NamedTuple):
    """An argument is a Type, Regex, text, number, flag, list, dict, or None for `default`."""

    name: str  # In lower case, as Puppet compares it.
    arguments: tuple[Any, ...] = ()


class Regex(NamedTuple):
    source: str


ANY = Type("any")


class _Builder(Transformer[Token, Any]):
    array, hash, pair = list, dict, tuple

    def type(self, parts: list[Any]) -> Type:
        return Type(parts[0].removeprefix("::").lower(), tuple(parts[1:]))

    def string(self, parts: list[str]) -> str:
        escape = r"\\([\\'])" if parts[0][0] == "'" else r"\\(.)"
        return re.sub(escape, lambda found: _ESCAPES.get(found[1], found[1]), parts[0][1:-1])

    def regex(self, parts: list[str]) -> Regex:
        return Regex(parts[0][1:-1])

    def number(self, parts: list[str]) -> float:
        text = parts[0].lower()
        if "x" in text:
            return int(text, 16)
        if "." in text or "e" in text:
            return float(text)
        return int(text, 8 if text.lstrip("-").startswith("0") else 10)

    def word(self, parts: list[str]) -> str | bool | None:
        return _WORDS.get(parts[0], str(parts[0]))


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start=["type", "value"], parser="lalr", transformer=_Builder())


@functools.lru_cache(maxsize=16_384)
def parse(text: str) -> Type:
    """`Any` for what cannot be read."""
    try:
        parsed: Any = _parser().parse(text, "type")
    except (LarkError, ValueError, TypeError):
        return ANY
    return Type(*parsed)


@functools.lru_cache(maxsize=16_384)
def literal(source: str) -> Json:
    """The value of a parameter's default, or its source text if it is an expression."""
    try:
        value = _parser().parse(source, "value")
        values.check(value, "default")
    except (LarkError, ValueError, TypeError, Invalid):
        return source
    return source if value is None else value
