"""Text with `${references}` in it, and the shapes that parameters have before they are merged."""

import re
from typing import Any, NamedTuple

from kvclass.formats.source import shorten
from kvclass.model import limits


class Fault(Exception):
    def __init__(self, where: str, cause: str) -> None:
        super().__init__(f"{where}: {cause}")


class Reference(NamedTuple):
    parts: tuple["str | Reference", ...]  # Joined, they spell the path.


class Template(NamedTuple):
    parts: tuple[str | Reference, ...]


class Query(NamedTuple):
    text: str


class Layer(NamedTuple):
    """One file's word on one key: a scalar, Template, Query, Fields, or list of layers."""

    value: Any
    where: str
    overrides: bool = False
    constant: bool = False


class Fields(NamedTuple):
    """A mapping whose keys still have their `~` or `=`."""

    entries: list[tuple[str, Layer]]


_HALVED = r"\\(?P<halved>\\)(?=\$[{\[]|[}\]])"
_OUTSIDE = re.compile(
    rf"{_HALVED}|\\(?P<escaped>\$[{{\[])|(?P<open>\$\{{)|(?P<query>\$\[)"
    r"|(?P<text>(?:(?!\\{0,2}\$[{\[]).)++)",
    re.DOTALL,
)
_INSIDE = re.compile(
    rf"{_HALVED}|\\(?P<escaped>\$\{{|\}})|(?P<open>\$\{{)|(?P<close>\}})"
    r"|(?P<text>(?:(?!\\{0,2}(?:\$\{|\})).)++)",
    re.DOTALL,
)


def parse_text(text: str, where: str) -> str | Template | Query:
    if "${" not in text and "$[" not in text:
        return text
    text = text.expandtabs()  # As reclass's parser does, in such text only.
    unclosed: list[list[str | Reference]] = [[]]
    offset = 0
    while token := (_INSIDE if len(unclosed) > 1 else _OUTSIDE).match(text, offset):
        offset = token.end()
        if token.lastgroup == "query":
            return Query(text)
        if token.lastgroup == "open":
            if len(unclosed) > limits.VALUE_NESTING:
                raise Fault(where, f"references nest deeper than {limits.VALUE_NESTING}")
            unclosed.append([])
        elif token.lastgroup == "close":
            if not (parts := unclosed.pop()):
                raise Fault(where, f"an empty reference in {shorten(text)!r}")
            unclosed[-1].append(Reference(tuple(parts)))
        else:
            unclosed[-1].append(token[token.lastgroup or 0])
    if len(unclosed) > 1:
        raise Fault(where, f"no }} ends the reference in {shorten(text)!r}; for text, write \\${{")
    return Template(tuple(unclosed[0]))
