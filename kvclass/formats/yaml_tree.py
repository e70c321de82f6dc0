"""Builds trees from PyYAML's events, without recursion and without giving scalars a type.

An alias shares its anchor's tree and is only counted, so a bomb is refused before it expands.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml
from yaml.reader import Reader, ReaderError

from kvclass.errors import TooLarge
from kvclass.formats import source
from kvclass.formats.source import MAX_DEPTH, Mistake, Place, Places

Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

_CORE = "tag:yaml.org,2002:"
_TEXT_TAGS = ("!", _CORE + "str")
_TYPE_TAGS = {_CORE + name: name for name in ("int", "float", "bool", "null")}
_PUNCTUATION_BYTES = 3  # About what JSON spends on quotes and a comma.


class NotYaml(Mistake):
    """The grammar is broken, as against sound YAML that we refuse."""


class Scalar(NamedTuple):
    """Unquoted or tagged. Its type depends on where it is used, which an alias can change."""

    text: str
    tag: str | None
    place: Place


Branch = str | Scalar | list["Branch"] | dict[str, "Branch"]


@dataclass
class Tree:
    root: Branch = ""
    place: Place = (1, 1)
    item_places: list[Place] = field(default_factory=list)  # When the root is a list.
    mistakes: list[Mistake] = field(default_factory=list)


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not come yet."""

    content: list[Branch] | dict[str, Branch]
    anchor: str | None
    place: Place
    size_before: int
    values_before: int
    key: str | None = None
    merging: bool = False
    merged: dict[str, Branch] | None = None


def trees(
    text: str,
    max_bytes: int,
    adjust: Callable[[Any], None] | None = None,
    max_values: float = math.inf,
) -> Iterator[Tree]:
    """Each document that is not empty. A mistake is raised only when reading cannot go on.

    `adjust` may change each of the parser's events before it is read.
    """
    try:
        yield from _Builder(max_bytes, len(text.encode()), max_values).build(Loader(text), adjust)
    except yaml.MarkedYAMLError as error:
        raise _syntax_mistake(error, text) from None
    except ReaderError as error:
        # The two parsers count error.position differently.
        found = Reader.NON_PRINTABLE.search(text)
        cause = f"invalid YAML: the character U+{error.character:04X} must be escaped, in quotes"
        raise NotYaml(cause, Places(text).at(found.start() if found else 0)) from None
    except (ValueError, OverflowError) as error:  # From escapes that stand for no character.
        raise NotYaml(f"invalid YAML: {error}", (1, 1)) from None


class _Builder:
    def __init__(self, max_bytes: int, text_bytes: int, max_values: float) -> None:
        self._max_values = max_values
        self._values = 0
        self._max_bytes = max_bytes
        self._room = max_bytes - text_bytes
        self._size = 0
        self._tree = Tree()
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Branch, int, int] | _Open] = {}

    def build(self, loader: Any, adjust: Callable[[Any], None] | None) -> Iterator[Tree]:
        while (event := loader.get_event()) is not None:
            if adjust:
                adjust(event)
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self._scalar(event)
            elif kind is yaml.MappingStartEvent:
                self._start(event, {}, "map")
            elif kind is yaml.SequenceStartEvent:
                self._start(event, [], "seq")
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end()
            elif kind is yaml.AliasEvent:
                self._alias(event)
            elif kind is yaml.DocumentEndEvent:
                root = self._tree.root
                if not (isinstance(root, Scalar) and root.text == "" and root.tag is None):
                    yield self._tree
                self._tree = Tree()
                self._anchors.clear()

    def _scalar(self, event: Any) -> None:
        place = _place(event.start_mark)
        branch: Branch = event.value
        if event.tag is None:
            if not event.style:
                branch = Scalar(event.value, None, place)
        elif event.tag in _TYPE_TAGS:
            branch = Scalar(event.value, _TYPE_TAGS[event.tag], place)
        elif event.tag not in _TEXT_TAGS:
            self._refuse_tag(event)
        size = len(event.value.encode()) + _PUNCTUATION_BYTES
        self._size += size
        if event.anchor is not None:
            self._anchors[event.anchor] = branch, size, 1
        self._add(branch, place)

    def _start(self, event: Any, content: list[Branch] | dict[str, Branch], tag: str) -> None:
        place = _place(event.start_mark)
        if len(self._open) >= MAX_DEPTH:
            raise source.too_deep(place)
        if event.tag not in (None, "!", _CORE + tag):
            self._refuse_tag(event)
        opened = _Open(content, event.anchor, place, self._size, self._values)
        self._open.append(opened)
        self._size += _PUNCTUATION_BYTES
        if event.anchor is not None:
            self._anchors[event.anchor] = opened

    def _end(self) -> None:
        closed = self._open.pop()
        content = closed.content
        if closed.merged and isinstance(content, dict):
            content = closed.merged | content
        if closed.anchor is not None and self._anchors[closed.anchor] is closed:
            values = self._values - closed.values_before + 1
            self._anchors[closed.anchor] = content, self._size - closed.size_before, values
        self._add(content, closed.place)

    def _alias(self, event: Any) -> None:
        place = _place(event.start_mark)
        name = source.shorten(event.anchor)
        target = self._anchors.get(event.anchor)
        if target is None:
            raise Mistake(f"the alias *{name} has no anchor; quote text that starts with *", place)
        if isinstance(target, _Open):
            raise Mistake(f"the alias *{name} is recursive: it is inside its own anchor", place)
        branch, size, values = target
        self._size += size
        self._room -= size
        if self._room < 0:
            cause = f"aliases expand the text past the limit of {source.size(self._max_bytes)}"
            raise Mistake(cause, place, TooLarge)
        self._add(branch, place, values)

    def _add(self, branch: Branch, place: Place, values: int = 1) -> None:
        self._values += values
        if self._values > self._max_values:
            cause = f"the YAML is over the limit of {self._max_values:,} values, with its aliases"
            raise Mistake(cause, place, TooLarge)
        if not self._open:
            self._tree.root, self._tree.place = branch, place
            return
        holder = self._open[-1]
        if isinstance(holder.content, list):
            holder.content.append(branch)
            if len(self._open) == 1:
                self._tree.item_places.append(place)
        elif holder.merging:
            self._merge(holder, branch, place)
        elif holder.key is None:
            self._key(holder, branch, place)
        else:
            holder.content[holder.key] = branch
            holder.key = None

    def _key(self, holder: _Open, branch: Branch, place: Place) -> None:
        if isinstance(branch, list | dict):
            raise NotYaml("a key must be text; quote a value that starts with { or [", place)
        key = branch.text if isinstance(branch, Scalar) else branch
        if isinstance(branch, Scalar) and key.startswith(source.NO_BREAK_SPACE):
            # It looks like indentation, but would put the key in the wrong mapping.
            cause = "a no-break space (U+00A0) starts this key; indent with ordinary spaces"
            self._tree.mistakes.append(Mistake(cause, place))
        if key == "<<" and isinstance(branch, Scalar):
            holder.merging = True
            repeated = holder.merged is not None
        else:
            holder.key = key
            repeated = key in holder.content
        if repeated:
            self._tree.mistakes.append(source.duplicate_key(key, place))

    def _merge(self, holder: _Open, branch: Branch, place: Place) -> None:
        holder.merging = False
        holder.merged = {}
        # Of several mappings the first wins. Keys come in the order that PyYAML gives them.
        for mapping in reversed(branch) if isinstance(branch, list) else [branch]:
            if not isinstance(mapping, dict):
                cause = "the merge key << takes a mapping or a list of mappings"
                self._tree.mistakes.append(Mistake(cause, place))
                return
            holder.merged.update(mapping)

    def _refuse_tag(self, event: Any) -> None:
        tag = source.shorten(event.tag.replace(_CORE, "!!"))
        cause = f"the tag {tag!r} is not supported here; quote text that starts with !"
        self._tree.mistakes.append(Mistake(cause, _place(event.start_mark)))


def _place(mark: Any) -> Place:
    return mark.line + 1, mark.column + 1


def _syntax_mistake(error: yaml.MarkedYAMLError, text: str) -> Mistake:
    cause = f"invalid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" ({error.context}, from line {error.context_mark.line + 1})"
    mark = error.problem_mark
    if mark is None:
        return NotYaml(cause, (1, 1))
    return NotYaml(cause + source.hint(text, mark.index), _place(mark))
