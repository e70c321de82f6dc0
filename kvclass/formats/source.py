"""What the readers share: decoding, the limit on nesting, and mistakes that know their place."""

import json

from kvclass.errors import KvclassError, Malformed, OverLimit
from kvclass.model import limits, values

# A value sits a few levels inside its document or batch. values.check applies the exact limit.
MAX_DEPTH = limits.VALUE_NESTING + 8

NO_BREAK_SPACE = "\xa0"

_LONGEST_INTEGER = len(str(values.SMALLEST_INTEGER))

Place = tuple[int, int]  # Line and column, both from 1.


class Mistake(Exception):
    """A request is refused with its first mistake; an import lists them all."""

    def __init__(self, cause: str, place: Place, kind: type[KvclassError] = Malformed) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line, self.column = place
        self.kind = kind

    def refusal(self) -> KvclassError:
        detail = f"line {self.line}, column {self.column}: {self.cause}"
        return self.kind(detail, line=self.line, column=self.column)


class Places:
    """Finds the places of rising offsets in one pass over the text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._offset = 0
        self._line = 1
        self._line_start = 0

    def at(self, offset: int) -> Place:
        if breaks := self._text.count("\n", self._offset, offset):
            self._line += breaks
            self._line_start = self._text.rindex("\n", self._offset, offset) + 1
        self._offset = offset
        return self._line, offset - self._line_start + 1


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, which is all that JSON and YAML allow."""
    try:
        return as_lines(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding).removeprefix("\ufeff")
        cause = f"the byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}"
        raise Mistake(f"{cause}; save it as UTF-8", Places(before).at(len(before))) from None


def as_lines(text: str) -> str:
    if "\0" in text:
        cause = "a NUL byte: this is binary, or UTF-16 with no byte order mark; save it as UTF-8"
        raise Mistake(cause, Places(text).at(text.index("\0")))
    return text if "\n" in text else text.replace("\r", "\n")


def hint(text: str, offset: int) -> str:
    """A suffix for a syntax error at `offset`, when its cause is a common slip or hard to see."""
    if text.startswith("```", offset):
        return "; remove the Markdown fence"
    if text.startswith("\t", offset):
        return "; indent with spaces, not tabs"
    if text.startswith(("//", "/*", "#"), offset):
        return "; a comment cannot stand here"
    if text.startswith(("}", "]"), offset) and text[:offset].rstrip().endswith(","):
        return "; remove the comma before the closing bracket"
    if NO_BREAK_SPACE in text[max(offset - 80, 0) : offset + 1]:
        return "; there is a no-break space (U+00A0) just before this"
    return ""


def fits_64_bits(digits: str) -> bool:
    # The length comes first: int() is quadratic, and raises on thousands of digits.
    return (
        len(digits) <= _LONGEST_INTEGER
        and values.SMALLEST_INTEGER <= int(digits) <= values.LARGEST_INTEGER
    )


def integer_too_large(digits: str, place: Place) -> Mistake:
    cause = (
        f"the integer {shorten(digits)} is over the limit of 64 bits; quote it to keep it as text"
    )
    return Mistake(cause, place, OverLimit)


def too_deep(place: Place) -> Mistake:
    return Mistake(f"nested deeper than the limit of {limits.VALUE_NESTING}", place, OverLimit)


def duplicate_key(key: str, place: Place) -> Mistake:
    return Mistake(f"duplicate key {shorten(key)!r}", place)


def shorten(text: str) -> str:
    return text if len(text) <= 60 else text[:57] + "..."


def size(count: int) -> str:
    return f"{count:,} bytes" if count % limits.MIB else f"{count // limits.MIB} MiB"
