"""Strict JSON at orjson's speed.

orjson keeps the last of two equal keys and reads a huge integer as a float. Cheap tests rule both
out for nearly every text, and only the rest are searched token by token.
"""

import json
import math
import re
from collections.abc import Iterator

import orjson

from kvclass.errors import OverLimit
from kvclass.formats import source
from kvclass.formats.source import MAX_DEPTH, Mistake, Places
from kvclass.model.values import Json, is_shallow

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_DIGITS = b"0" * 19
_LONG_INTEGER = re.compile(r'(?<![\w."-])-?[0-9]{19,}')
_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*+:)?
      | (?P<open>[\[{]) | (?P<close>[\]}])
      | (?P<constant>NaN|-?Infinity)
      | (?P<number>-?[0-9]++(?P<fraction>[.eE][-+.eE0-9]*+)?)""",
    re.VERBOSE,
)
_OPENING = re.compile(r'[\s\[]*+\{\s*+"')
_SPACE = re.compile(r"[ \t\r\n]*")
_SEPARATOR = re.compile(r"[ \t\r\n,]*")

# Tells JSON from other text. It takes NaN and any number, so that those are refused by name
# instead of being read as YAML.
_GRAMMAR = json.JSONDecoder(parse_int=len, parse_float=len)


class NotJson(Mistake):
    """The text may still be YAML."""

    def forgiven(self) -> str:
        return f"{self.cause}; it was read as YAML"


def load(text: str) -> Json:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        _check_grammar(text)
        unexplained = Mistake(f"invalid JSON: {error.msg}", (error.lineno, error.colno))
        raise next(_mistakes(text), unexplained) from None
    if _is_doubtful(text, value) and (mistake := next(_mistakes(text), None)):
        raise mistake
    return value


def starts_like_json(text: str) -> bool:
    """Whether someone meant it as JSON: in YAML, nobody opens with a brace and a quoted key."""
    return _OPENING.match(text) is not None


def document_spans(text: str) -> list[tuple[int, int]]:
    """Where each document is, in a series of JSON values. A list stands for its items."""
    spans = []
    start = _skip(_SPACE, text, 0)
    while start < len(text):
        end = _end_of_value(text, start)
        if text[start] == "[":
            while (start := _skip(_SEPARATOR, text, start + 1)) < end - 1:
                item_end = _end_of_value(text, start)
                spans.append((start, item_end))
                start = item_end - 1
        else:
            spans.append((start, end))
        start = _skip(_SPACE, text, end)
    return spans


def _skip(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _end_of_value(text: str, start: int) -> int:
    try:
        return _GRAMMAR.raw_decode(text, start)[1]
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        if error.pos >= len(text.rstrip()):
            cause = "the text ends too soon"
        cause = cause[0].lower() + cause[1:] + source.hint(text, error.pos)
        raise NotJson(f"invalid JSON: {cause}", (error.lineno, error.colno)) from None
    except RecursionError:
        raise source.too_deep(Places(text).at(start)) from None


def _check_grammar(text: str) -> None:
    rest = _skip(_SPACE, text, _end_of_value(text, _skip(_SPACE, text, 0)))
    if rest < len(text):
        raise NotJson("invalid JSON: more text follows the document", Places(text).at(rest))


def _is_doubtful(text: str, value: Json) -> bool:
    data = text.encode()
    if data.count(b"{") + data.count(b"[") > MAX_DEPTH and not is_shallow(value, MAX_DEPTH):
        return True
    written = orjson.dumps(value)
    if written == data:
        return False
    # A key that was dropped takes its colon with it.
    if written.count(b":") != data.count(b":") or b"\\u003a" in data or b"\\u003A" in data:
        return True
    return _LONG_DIGITS in data.translate(_DIGITS_TO_ZERO) and not all(
        map(source.fits_64_bits, _LONG_INTEGER.findall(text))
    )


def _mistakes(text: str) -> Iterator[Mistake]:
    """What we refuse in a text whose grammar is sound."""
    places = Places(text)
    open_keys: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        if token["colon"]:
            key = json.loads(token["string"])
            if key in open_keys[-1]:
                yield source.duplicate_key(key, places.at(token.start()))
            open_keys[-1].add(key)
        elif token["open"]:
            open_keys.append(set())
            if len(open_keys) > MAX_DEPTH:
                yield source.too_deep(places.at(token.start()))
        elif token["close"]:
            open_keys.pop()
        elif token["constant"]:
            cause = f"{token[0]} is not a JSON number; quote it to keep it as text"
            yield Mistake(cause, places.at(token.start()))
        elif token["fraction"]:
            if math.isinf(float(token[0])):
                cause = f"the number {source.shorten(token[0])} is over the limit of a 64-bit float"
                yield Mistake(cause, places.at(token.start()), OverLimit)
        elif token["number"] and not source.fits_64_bits(token[0]):
            yield source.integer_too_large(token[0], places.at(token.start()))
