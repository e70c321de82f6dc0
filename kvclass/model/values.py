"""JSON values, kept exact. Python's `==` cannot compare them: it takes 1, 1.0 and True for one."""

import gc
import math
from typing import Any

import orjson

from kvclass.errors import Invalid, OverLimit
from kvclass.model import limits

Json = Any

SMALLEST_INTEGER = -(2**63)
LARGEST_INTEGER = 2**64 - 1


def text(value: Json) -> str:
    return orjson.dumps(value).decode()


def same(left: Json, right: Json) -> bool:
    """The order of a hash's keys counts, because consumers see it."""
    return left is right or orjson.dumps(left) == orjson.dumps(right)


def identity(value: Json) -> bytes:
    """Equal for two values that `merge: unique` takes for one."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def is_shallow(value: Json, levels: int = limits.VALUE_NESTING) -> bool:
    """Whether nothing lies that many levels down. It takes no step in Python for each item."""
    level = [value]
    for _ in range(levels):
        level = gc.get_referents(*level)
    return not level


def check(value: Json, where: str, depth: int = 0) -> None:
    """Refuse what would not come back as it was written."""
    if isinstance(value, str):
        if not value.isascii():
            _check_unicode(value, where)
    elif isinstance(value, int):
        if not SMALLEST_INTEGER <= value <= LARGEST_INTEGER:
            raise OverLimit(f"{where}: an integer is over the limit of 64 bits; write it as text")
    elif isinstance(value, float):
        if not math.isfinite(value):
            raise Invalid(f"{where}: {value} is not a JSON number")
    elif isinstance(value, list | dict):
        if depth >= limits.VALUE_NESTING:
            raise OverLimit(f"{where}: nested deeper than the limit of {limits.VALUE_NESTING}")
        if isinstance(value, dict):
            for key in value:
                if not isinstance(key, str):
                    raise Invalid(f"{where}: the key {key!r} must be text")
                _check_unicode(key, where)
        for item in value.values() if isinstance(value, dict) else value:
            check(item, where, depth + 1)
    elif value is not None:
        raise Invalid(f"{where}: a {type(value).__name__} is not a JSON value")


def _check_unicode(value: str, where: str) -> None:
    try:
        value.encode()
    except UnicodeEncodeError:
        raise Invalid(f"{where}: the text holds half of a surrogate pair") from None


def one_or_list(value: Json) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
