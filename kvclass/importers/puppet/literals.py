"""The value of an expression, where the manifest alone decides it."""

import operator
import re
from collections.abc import Callable
from typing import Any

from lark import Token

from kvclass.formats.source import Mistake, shorten
from kvclass.importers.puppet.lexer import Template
from kvclass.importers.puppet.syntax import Syntax, children, kind_of, line_of, parse
from kvclass.model import limits
from kvclass.model.values import Json

Variables = Callable[[str], Json]  # Takes a name without its `$`. Raises NotLiteral.

_CONSTANTS = {"true": True, "false": False, "undef": None}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_CODE = {
    "call": "a call of {0}()",
    "method": "a call of {1}()",
    "command": "a call of {0}()",
    "definition": "the definition of {0} {1}",
    "conditional": "a conditional ({0})",
    "selector": "a selector",
    "collector": "a collector",
    "resource": "a resource",
    "classes": "a resource",
    "TYPE": "a resource or a data type",
    "REGEX": "a regex",
}


class NotLiteral(Exception):
    """Its text names what only Puppet can work out."""


def describe(code: Syntax) -> str:
    names = [shorten(part) if isinstance(part, Token) else "" for part in children(code)[:2]]
    if kind_of(code) in ("access", "unary"):
        return describe(children(code)[0 if kind_of(code) == "access" else 1])
    return _CODE.get(kind_of(code), "an expression").format(*names)


def value_of(syntax: Syntax, variables: Variables) -> Json:
    def inner(part: Syntax) -> Any:
        return value_of(part, variables)

    if isinstance(syntax, Token):
        return _token_value(syntax, variables)
    match kind_of(syntax), syntax.children:
        case "array", items:
            return [inner(item) for item in items]
        case "hash", pairs:
            entries = [[inner(part) for part in children(pair)] for pair in pairs]
            if not all(isinstance(key, str) for key, _ in entries):
                raise NotLiteral("a hash whose keys are not all text")
            return dict(entries)
        case "unary", ["-", operand] if type(number := inner(operand)) in (int, float):
            return -number
        case "access", [whole, _, key]:
            return _item(inner(whole), inner(key))
        case "operation", [left, Token() as sign, right] if sign in _ARITHMETIC:
            return _calculated(inner(left), sign, inner(right))
    raise NotLiteral(describe(syntax))


def _token_value(token: Token, variables: Variables) -> Json:
    match token.type:
        case "STRING" | "WORD":
            return str(token)
        case "CONSTANT":
            return _CONSTANTS[token]
        case "NUMBER":
            return _number(token)
        case "VARIABLE":
            return variables(token[1:])
        case "TEMPLATE":
            return _interpolated(token.value, variables, line_of(token))
    raise NotLiteral(describe(token))


def _number(token: Token) -> int | float:
    try:
        if re.fullmatch("0[0-9]+", token):
            return int(token, 8)
        return int(token, 0) if re.fullmatch("0[xX].*|[0-9]+", token) else float(token)
    except ValueError:
        cause = f"{shorten(token)} is not a number that Puppet reads; quote it to keep it as text"
        raise Mistake(cause, (line_of(token), 1)) from None


def _item(whole: Json, key: Json) -> Json:
    if isinstance(whole, dict) and isinstance(key, str):
        return whole.get(key)
    if isinstance(whole, list) and type(key) is int:
        return whole[key] if -len(whole) <= key < len(whole) else None
    raise NotLiteral("an index into something other than a list or a hash")


def _calculated(left: Any, sign: str, right: Any) -> Any:
    types = {type(left), type(right)}
    if types <= {int, float} or (sign == "+" and types == {list}):
        return _ARITHMETIC[sign](left, right)
    if sign == "+" and types == {dict}:
        return left | right
    raise NotLiteral("an expression")


def _interpolated(template: Template, variables: Variables, line: int) -> str:
    pieces, length = [], 0
    for part in template:
        if not isinstance(part, str):
            try:
                expression = parse(part, "expression")
            except Mistake as mistake:
                raise Mistake(f"inside ${{...}}: {mistake.cause}", (line, 1)) from None
            part = _as_text(value_of(expression, variables))
        pieces.append(part)
        if (length := length + len(part)) > limits.DOCUMENT_BYTES:
            raise Mistake("this string is over the limit of 1 MiB", (line, 1))
    return "".join(pieces)


def _as_text(value: Json) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_text, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} => {_as_text(one)}" for key, one in value.items()) + "}"
    if isinstance(value, float):
        return re.sub(r"^(-?\d)e", r"\1.0e", repr(value))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
