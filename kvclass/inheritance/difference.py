"""How two resolved entries differ."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from kvclass.model import values
from kvclass.model.nodes import ENTRY_FIELDS, Entry
from kvclass.model.values import Json

ABSENT: Any = object()

_OTHER_KEYS = ("kind", *ENTRY_FIELDS)


class Difference(NamedTuple):
    """`before` or `after` is ABSENT where there is no value, which is not the same as null."""

    kind: str
    name: str | None = None
    parameter: str | None = None
    before: Json = ABSENT
    after: Json = ABSENT

    def values(self) -> dict[str, Json]:
        both = {"before": self.before, "after": self.after}
        return {side: value for side, value in both.items() if value is not ABSENT}


def differences(before: Entry, after: Entry) -> Iterator[Difference]:
    if before["class"] != after["class"]:
        had, has = set(before["class"]), set(after["class"])
        yield from (Difference("gain_class", name) for name in sorted(has - had))
        yield from (Difference("lose_class", name) for name in sorted(had - has))
    for name, old, new in _changed(before["attribute"], after["attribute"]):
        verb = "set" if old is ABSENT else "lose" if new is ABSENT else "change"
        yield Difference(f"{verb}_attribute", name, None, old, new)
    old_given, new_given = before.get("class_parameter", {}), after.get("class_parameter", {})
    for name in sorted(old_given.keys() | new_given.keys()):
        for parameter, old, new in _changed(old_given.get(name, {}), new_given.get(name, {})):
            yield Difference("class_parameter", name, parameter, old, new)
    for key in ("environment", "parent", *_OTHER_KEYS):
        old, new = before.get(key, ABSENT), after.get(key, ABSENT)
        if old != new:
            topic = Difference("other", key) if key in _OTHER_KEYS else Difference(key)
            yield topic._replace(before=old, after=new)


def _changed(
    before: Mapping[str, Json], after: Mapping[str, Json]
) -> Iterator[tuple[str, Json, Json]]:
    suspects = [name for name, value in after.items() if before.get(name, ABSENT) is not value]
    for name in sorted({*suspects, *(before.keys() - after.keys())}):
        old, new = before.get(name, ABSENT), after.get(name, ABSENT)
        if old is ABSENT or new is ABSENT or not values.same(old, new):
            yield name, old, new
