"""Versions, such as 11.10 or 5.10.0-21-amd64, in the order of their numbers."""

import re

# The numbers without trailing zeros, then the rest as text and numbers in turn.
Order = tuple[tuple[int, ...], tuple[str | int, ...]]

_NUMBER = r"[0-9]{1,40}"
_VERSION = re.compile(rf"v?({_NUMBER}(?:\.{_NUMBER})*)(.*)", re.DOTALL)

has_two_dots = re.compile(r"v?[0-9]+\.[0-9]+\.[0-9]").match
# A number that is a version too.
is_plain_number = re.compile(r"[0-9]+(\.[0-9]+)?").fullmatch


def order(text: str) -> Order | None:
    """The key by which versions sort, or None for text that is no version."""
    if not (found := _VERSION.fullmatch(text)):
        return None
    numbers = list(map(int, found[1].split(".")))
    while numbers and not numbers[-1]:
        numbers.pop()
    rest = enumerate(re.split(f"({_NUMBER})", found[2]))
    return tuple(numbers), tuple(int(part) if place % 2 else part for place, part in rest)
