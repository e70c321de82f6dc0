"""Cells that hold a tick, or a list of names."""

import re
from collections.abc import Container

from kvclass.errors import Invalid
from kvclass.formats import csv_text, json_reading
from kvclass.formats.source import Mistake
from kvclass.model.values import Json

YES = frozenset(("yes", "y", "x", "true", "1", "on", "\u2713", "\u2714"))
NO = frozenset(("no", "n", "-", "false", "0", "off"))

_BETWEEN_NAMES = re.compile(r"[\s,;|]+")
_PROSE = re.compile(r"and|or|plus|with|not|no|none|n/a|tbd|etc\.?|\W+|\(.*|.*\)", re.I)


def tick(cell: str) -> str:
    return csv_text.unguard(cell).lower()


def is_ticked(cell: str) -> bool:
    if cell and tick(cell) not in YES and tick(cell) not in NO:
        raise Invalid(f"{cell!r:.60} is not yes, x or no")
    return tick(cell) in YES


def listed(text: str, known: Container[str] = ()) -> list[Json]:
    """A word such as `and` is a name only if it is `known`, or in a JSON list."""
    if text.startswith("["):
        try:
            return list(json_reading.load(text))
        except Mistake as mistake:
            raise Invalid(f"{mistake.cause}; write names with commas and no brackets") from None
    words = words_of(text)
    for word in words:
        if _PROSE.fullmatch(word) and word not in known:
            raise Invalid(
                f"{word!r:.60} in {text!r:.60} does not look like a name; write only names with"
                " commas between, or a JSON list, or leave the cell blank"
            )
    return [*words]


def words_of(text: str) -> list[str]:
    return [word for word in _BETWEEN_NAMES.split(text) if word]
