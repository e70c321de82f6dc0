"""Whether a JSON value fits a Puppet data type. What is not known here accepts anything."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kvclass.code.patterns import may_match
from kvclass.code.type_syntax import ANY, Regex, Type, parse
from kvclass.model.values import Json

Arguments = tuple[Any, ...]

_SCALAR = (str, int, float, bool)
_PLAIN_TYPES: dict[str, tuple[type, ...]] = {
    "collection": (list, dict),  # Puppet does not always hold a parameter to its size.
    "scalar": _SCALAR,
    "scalardata": _SCALAR,
    "undef": (type(None),),
}
_NEVER_JSON = frozenset({
    "binary", "callable", "catalogentry", "class", "default", "deferred", "error", "regexp",
    "resource", "semver", "semverrange", "timespan", "timestamp", "type", "uri",
})  # fmt: skip


@dataclass(frozen=True)
class Sensitive:
    """A value as the node terminus wraps it."""

    value: Json


class _Unknown(Exception):
    """The type has arguments of a form that is not known here."""


def fits(type_text: str, value: Json | Sensitive, aliases: Mapping[str, str]) -> bool:
    """`aliases` are by their names in lower case."""
    try:
        return _Check(aliases).fits(parse(type_text), value)
    except RecursionError:
        return True


def takes_only_sensitive(type_text: str, aliases: Mapping[str, str]) -> bool:
    """Apart from undef."""
    names, pending, seen = set(), [parse(type_text)], set()
    while pending:
        name, arguments = pending.pop()
        if name in ("optional", "variant", "notundef") and arguments:
            pending += (one if isinstance(one, Type) else ANY for one in arguments)
        elif name not in aliases:
            names.add(name)
        elif name not in seen:
            seen.add(name)
            pending.append(parse(aliases[name]))
    return names - {"undef"} == {"sensitive"}


def _within(amount: float, bounds: Arguments) -> bool:
    if len(bounds) == 1 and isinstance(bounds[0], Type) and bounds[0].name == "integer":
        bounds = bounds[0].arguments
    if len(bounds) > 2 or any(type(one) not in (int, float, type(None)) for one in bounds):
        raise _Unknown
    least, most = (*bounds, None, None)[:2]
    return bool(
        (-math.inf if least is None else least) <= amount <= (math.inf if most is None else most)
    )


def _types_and_size(arguments: Arguments, most: int | None = None) -> tuple[Arguments, Arguments]:
    count = next((i for i, one in enumerate(arguments) if not isinstance(one, Type)), None)
    types = arguments[:count][:most]
    return types, arguments[len(types) :]


def _flat(arguments: Arguments) -> Iterator[Any]:
    for one in arguments:
        yield from one if isinstance(one, list) else [one]


class _Check:
    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases
        # Without it, an alias that branches into itself takes exponential time.
        self._verdicts: dict[tuple[str, int], bool] = {}

    def fits(self, expected: Any, value: Any) -> bool:
        if isinstance(expected, str):  # As in Optional['on'].
            return bool(expected == value)
        if not isinstance(expected, Type):
            return True
        name, arguments = expected
        if rule := _RULES.get(name):
            kinds, check = rule
            try:
                return (not kinds or type(value) in kinds) and check(self, arguments, value)
            except _Unknown:
                return True
        if name in _PLAIN_TYPES:
            return type(value) in _PLAIN_TYPES[name]
        if name in self._aliases and not arguments:
            key = name, id(value)
            if key not in self._verdicts:
                self._verdicts[key] = True
                self._verdicts[key] = self.fits(parse(self._aliases[name]), value)
            return self._verdicts[key]
        return name not in _NEVER_JSON

    def number(self, arguments: Arguments, value: float) -> bool:
        return _within(value, arguments)

    def sized(self, arguments: Arguments, value: Any) -> bool:
        return _within(len(value), arguments)

    def boolean(self, arguments: Arguments, value: bool) -> bool:
        return not arguments or value in arguments

    def enum(self, arguments: Arguments, value: str) -> bool:
        choices = [one for one in _flat(arguments) if not isinstance(one, bool)]
        if not choices or not all(isinstance(one, str) for one in choices):
            raise _Unknown
        if arguments[-1] is True:
            return value.casefold() in map(str.casefold, choices)
        return value in choices

    def pattern(self, arguments: Arguments, value: str) -> bool:
        for one in _flat(arguments):
            if isinstance(one, Type) and one.name in ("regexp", "pattern"):
                if self.pattern(one.arguments, value):
                    return True
            elif not isinstance(one, str | Regex):
                raise _Unknown
            elif may_match(one if isinstance(one, str) else one.source, value):
                return True
        return not arguments

    def variant(self, arguments: Arguments, value: Any) -> bool:
        return not arguments or any(self.fits(one, value) for one in _flat(arguments))

    def optional(self, arguments: Arguments, value: Any) -> bool:
        return value is None or self.variant(arguments, value)

    def not_undef(self, arguments: Arguments, value: Any) -> bool:
        return value is not None and self.variant(arguments, value)

    def sensitive(self, arguments: Arguments, value: Sensitive) -> bool:
        return self.variant(arguments, value.value)

    def array(self, arguments: Arguments, value: list[Json]) -> bool:
        types, size = _types_and_size(arguments, 1)
        return _within(len(value), size) and all(self.variant(types, item) for item in value)

    def sequence(self, arguments: Arguments, value: list[Json]) -> bool:
        types, size = _types_and_size(arguments)
        if not types:
            return _within(len(value), size)
        return _within(len(value), size or (len(types), len(types))) and all(
            self.fits(types[min(place, len(types) - 1)], item) for place, item in enumerate(value)
        )

    def hash(self, arguments: Arguments, value: dict[str, Json]) -> bool:
        types, size = _types_and_size(arguments, 2)
        return _within(len(value), size) and all(
            self.variant(types[:1], key) and self.variant(types[1:], item)
            for key, item in value.items()
        )

    def struct(self, arguments: Arguments, value: dict[str, Json]) -> bool:
        if len(arguments) != 1 or not isinstance(arguments[0], dict):
            raise _Unknown
        members = {_key_name(key): (key, expected) for key, expected in arguments[0].items()}
        for name, (key, expected) in members.items():
            if name in value or isinstance(key, str):
                if not self.fits(expected, value.get(name)):
                    return False
            elif key.name == "notundef":
                return False
        return value.keys() <= members.keys()


def _key_name(key: Any) -> str:
    if isinstance(key, Type) and key.name in ("optional", "notundef") and len(key.arguments) == 1:
        key = key.arguments[0]
    if not isinstance(key, str):
        raise _Unknown
    return key


_RULES: dict[str, tuple[tuple[type, ...], Callable[[_Check, Arguments, Any], bool]]] = {
    "integer": ((int,), _Check.number),
    "float": ((float,), _Check.number),
    "numeric": ((int, float), _Check.number),
    "boolean": ((bool,), _Check.boolean),
    "string": ((str,), _Check.sized),
    "enum": ((str,), _Check.enum),
    "pattern": ((str,), _Check.pattern),
    "array": ((list,), _Check.array),
    "tuple": ((list,), _Check.sequence),
    "hash": ((dict,), _Check.hash),
    "struct": ((dict,), _Check.struct),
    "sensitive": ((Sensitive,), _Check.sensitive),
    "variant": ((), _Check.variant),
    "optional": ((), _Check.optional),
    "notundef": ((), _Check.not_undef),
}
