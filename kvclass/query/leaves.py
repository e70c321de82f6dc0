"""What a query compares with: the parts of a value."""

import re
from collections.abc import Iterable, Iterator

import orjson

from kvclass.model.values import Json

# Text as it is, and anything else as JSON, because Python takes 1, 1.0 and True for one key.
Leaf = str | bytes

NULL = b"null"

words = re.compile(r"[^\W_]+").findall
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def leaf_of(value: Json) -> Leaf:
    if isinstance(value, str):
        return value
    # A copy, since what orjson returns keeps its whole buffer.
    return bytes(memoryview(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)))


def value_of(leaf: Leaf) -> Json:
    return leaf if isinstance(leaf, str) else orjson.loads(leaf)


def spelling(leaf: Leaf) -> str:
    return leaf if isinstance(leaf, str) else leaf.decode()


def number(text: str) -> int | float | None:
    if not (found := _NUMBER.fullmatch(text)):
        return None
    return float(text) if found.lastindex else int(text)


def items(value: Json) -> Iterator[Json]:
    """The value itself, or the items of a list at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from items(item)
    else:
        yield value


def scalars(value: Json) -> Iterator[Json]:
    """Every scalar in a value, inside lists and hashes too."""
    for item in items(value):
        if isinstance(item, dict):
            yield from scalars(list(item.values()))
        else:
            yield item


def steps(path: str, keys: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each key that `path` can start with, and the rest. A key may itself hold dots."""
    for key in keys:
        if path.startswith(key):
            if len(path) == len(key):
                yield key, None
            elif path[len(key)] == ".":
                yield key, path[len(key) + 1 :]


def reach(value: Json, path: str) -> Iterator[Json]:
    """Every value at a dotted path."""
    for item in items(value):
        if isinstance(item, dict):
            for key, rest in steps(path, item):
                if rest is None:
                    yield item[key]
                else:
                    yield from reach(item[key], rest)
