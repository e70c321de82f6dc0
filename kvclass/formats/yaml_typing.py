"""Turns a YAML tree into a JSON value: YAML as people type it, not as YAML 1.1 reads it."""

import math
import re
from collections.abc import Collection

import orjson

from kvclass.formats import source
from kvclass.formats.source import MAX_DEPTH, Mistake, Place
from kvclass.formats.yaml_text import float_text
from kvclass.formats.yaml_tree import Branch, Scalar
from kvclass.model.values import Json

MAX_WARNINGS = 100


def _spellings(*words: str) -> list[str]:
    return [spelling for word in words for spelling in (word, word.capitalize(), word.upper())]


_NULLS = frozenset(("", "~", *_spellings("null")))
_BOOLEANS = {
    **dict.fromkeys(_spellings("true", "yes", "on"), True),
    **dict.fromkeys(_spellings("false", "no", "off"), False),
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"0|-?[1-9][0-9]*+")
_DECIMAL = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_OTHER_NUMBER = re.compile(r"[-+]?(?:0x[0-9a-f]+|[1-9][0-9]*+(?:_[0-9]{3})+|\.inf|\.nan)", re.I)
# Nobody means a quantity by 0644 or 007, so these need no warning.
_PADDED = re.compile(r"0[0-9]+")
# {port:22} is the key "port:22" with no value.
_GLUED_KEY = re.compile(r"[^:]:[^:]")
# With a no-break space after its colon or dash, a key or an item is one piece of text.
_GLUED_VALUE = re.compile(r"(?:[\w.-]+:|-)\xa0")

Path = tuple[str | int, ...]


class YamlTyper:
    """Types the documents of one text, and gathers their warnings."""

    def __init__(self, text_keys: Collection[str], *, is_typed: bool = True) -> None:
        """What a person typed is refused for slips that a program would not make."""
        self._text_keys = text_keys
        self._is_typed = is_typed
        self._warnings: list[tuple[int, str]] = []
        self._unlisted = 0
        self._place: Place = (1, 1)
        # Holding the branch keeps its id from being used again.
        self._typed: dict[tuple[int, int, bool], tuple[Branch, Json]] = {}

    def warnings(self) -> list[tuple[int, str]]:
        """The warnings about the types of values, each with its line number."""
        if not self._unlisted:
            return self._warnings
        more = f"{self._unlisted} more unquoted values could be read in two ways"
        return [*self._warnings, (self._warnings[-1][0], more)]

    def document(self, branch: Branch, place: Place, path: Path = ()) -> Json:
        self._place = place
        if isinstance(branch, list) and not path:
            return [self.document(item, place, (index,)) for index, item in enumerate(branch)]
        if not isinstance(branch, dict):
            return self._value(branch, path, False)
        return {
            key: self._value(item, (*path, key), key in self._text_keys)
            for key, item in branch.items()
        }

    def _value(self, branch: Branch, path: Path, as_text: bool) -> Json:
        if isinstance(branch, str):
            return branch
        if isinstance(branch, Scalar):
            if self._is_typed:
                _check_spacing(branch, path)
            if branch.text in _NULLS and branch.tag in (None, "null"):
                return None
            if as_text:
                return branch.text
            return _tagged(branch) if branch.tag else self._plain(branch, path)
        if len(path) >= MAX_DEPTH:  # Aliases can nest deeper than the text does.
            raise source.too_deep(self._place)
        use = id(branch), len(path), as_text
        if use in self._typed:  # An alias. Copying is far quicker than typing it again.
            return orjson.loads(orjson.dumps(self._typed[use][1]))
        value: Json
        if isinstance(branch, list):
            value = [self._value(item, (*path, at), as_text) for at, item in enumerate(branch)]
        else:
            value = {key: self._value(item, (*path, key), False) for key, item in branch.items()}
        self._typed[use] = branch, value
        return value

    def _plain(self, scalar: Scalar, path: Path) -> Json:
        text = scalar.text
        if text in _BOOLEANS:
            meaning = "true" if _BOOLEANS[text] else "false"
            if text.lower() != meaning:
                self._warn(
                    scalar, path, f'was read as {meaning}; write {meaning}, or "{text}" for text'
                )
            return _BOOLEANS[text]
        if text[0] not in _NUMBER_STARTS or _PADDED.fullmatch(text):
            return text
        if _INTEGER.fullmatch(text):
            return _integer(scalar)
        if _DECIMAL.fullmatch(text):
            number = float(text)
            if math.isfinite(number) and text in (repr(number), float_text(number)):
                return number
        elif not _OTHER_NUMBER.fullmatch(text):
            return text
        self._warn(scalar, path, "was kept as text, as a number would print differently; quote it")
        return text

    def _warn(self, scalar: Scalar, path: Path, advice: str) -> None:
        if len(self._warnings) >= MAX_WARNINGS:
            self._unlisted += 1
            return
        steps = (f"[{s}]" if isinstance(s, int) else f".{source.shorten(s)}" for s in path)
        key = "".join(steps).removeprefix(".") or "the value"
        subject = source.shorten(scalar.text)
        self._warnings.append((scalar.place[0], f"{key}: {subject} {advice}"))


def _check_spacing(scalar: Scalar, path: Path) -> None:
    if not scalar.text and path and _GLUED_KEY.search(key := str(path[-1])):
        cause = f"the key {source.shorten(key)!r} has no value; put a space after the colon"
        raise Mistake(f"{cause}, or write null", scalar.place)
    if not scalar.tag and _GLUED_VALUE.match(scalar.text):
        cause = f"{source.shorten(scalar.text)!r} has a no-break space (U+00A0)"
        raise Mistake(f"{cause}; use an ordinary one, or quote the text", scalar.place)


def _integer(scalar: Scalar) -> int:
    if not source.fits_64_bits(scalar.text):
        raise source.integer_too_large(scalar.text, scalar.place)
    return int(scalar.text)


def _tagged(scalar: Scalar) -> Json:
    text, tag, place = scalar
    if tag == "bool" and text in _BOOLEANS:
        return _BOOLEANS[text]
    if tag == "int" and _INTEGER.fullmatch(text):
        return _integer(scalar)
    if tag == "float" and _DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        return float(text)
    raise Mistake(f"{source.shorten(text)!r} cannot be read as !!{tag}", place)
