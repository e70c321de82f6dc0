"""Merges parameters and resolves their references.

A key is merged only when it is asked for, and one level at a time. So a reference sees the final
value, and may point into the mapping that holds it.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from kvclass.formats.source import shorten
from kvclass.importers.reclass.settings import Settings
from kvclass.importers.reclass.syntax import Fault, Fields, Layer, Query, Reference, Template
from kvclass.model import limits
from kvclass.model.values import Json

_UNKNOWN: Any = object()


class Missing(Fault):
    """A reference to nothing."""


@dataclass(slots=True, eq=False)
class _Slot:
    """A key or a list item, with all that was said of it."""

    path: tuple[str, ...]
    layers: list[Layer]
    reads_prefixes: bool  # Not in a list or under a `~key`, unless mappings merge there.
    merged: Any = _UNKNOWN  # A scalar, or a list or dict of slots.
    value: Json = _UNKNOWN
    size: int = 1
    fault: Fault | None = None


class Parameters:
    def __init__(self, sources: Iterable[Fields], settings: Settings) -> None:
        self.faults: list[Fault] = []
        self._settings = settings
        self._delimiter = re.compile(r"(?<!\\)" + re.escape(settings.delimiter))
        self._merging: list[_Slot] = []
        self._expanding: list[_Slot] = []
        self._top = self._children((), sources, reads_prefixes=True)

    def keys_of(self, source: Fields) -> list[str]:
        return [*self._children((), [source], reads_prefixes=True)]

    def resolve(self, keys: Iterable[str] | None = None) -> dict[str, Json]:
        """Leaves out the keys that fail, and adds to `faults`."""
        resolved = {}
        for key in self._top if keys is None else keys:
            slot = self._top[key]
            try:
                resolved[key] = self._value(slot)
            except Fault as fault:
                self.faults.append(fault)
            except RecursionError:
                self.faults.append(self._fault(slot, "goes through too many references"))
        return resolved

    def text(self, layer: Layer) -> str:
        try:
            return str(self._value(_Slot((), [layer], False)))
        except RecursionError:
            raise Fault(layer.where, "this goes through too many references") from None

    def _name(self, slot: _Slot) -> str:
        return shorten(self._settings.delimiter.join(slot.path))

    def _fault(self, slot: _Slot, cause: str) -> Fault:
        return Fault(slot.layers[-1].where, f"{self._name(slot)!r} {cause}")

    def _check_size(self, slot: _Slot, size: int) -> None:
        if size > limits.DOCUMENT_BYTES:
            raise self._fault(slot, "grows past the limit of 1 MiB for a node document")

    def _enter(self, slot: _Slot, under_way: list[_Slot]) -> None:
        if slot in under_way:
            loop = [*under_way[under_way.index(slot) :]]
            start = loop.index(min(loop, key=lambda it: it.path))  # One loop, one message.
            loop = loop[start:] + loop[: start + 1]
            path = " -> ".join(map(self._name, loop))
            raise Fault(loop[0].layers[-1].where, f"references form a loop: {path}")
        under_way.append(slot)

    def _value(self, slot: _Slot) -> Json:
        if slot.value is not _UNKNOWN:
            return slot.value
        merged = self._merged(slot)
        if not isinstance(merged, list | dict):
            slot.value, slot.size = merged, len(merged) + 1 if isinstance(merged, str) else 1
            return merged
        self._enter(slot, self._expanding)
        try:
            if len(slot.path) > limits.VALUE_NESTING:
                raise self._fault(slot, f"nests deeper than the limit of {limits.VALUE_NESTING}")
            children = [*merged.values()] if isinstance(merged, dict) else merged
            items = self._values(children, slot)
        except Fault as fault:
            slot.fault = fault
            raise
        finally:
            self._expanding.pop()
        slot.value = dict(zip(merged, items, strict=True)) if isinstance(merged, dict) else items
        return slot.value

    def _values(self, children: list[_Slot], holder: _Slot) -> list[Json]:
        items, missing = [], None
        for child in children:
            try:
                items.append(self._value(child))
            except Missing as fault:  # Go on, to list them all.
                self.faults.append(missing := fault)
            holder.size += child.size
            self._check_size(holder, holder.size)
        if missing:
            raise missing
        return items

    def _merged(self, slot: _Slot) -> Any:
        if slot.fault:
            raise slot.fault.with_traceback(None)
        if slot.merged is _UNKNOWN:
            self._enter(slot, self._merging)
            try:
                slot.merged = self._merge(slot)
            except Fault as fault:
                slot.fault = fault
                raise
            finally:
                self._merging.pop()
        return slot.merged

    def _merge(self, slot: _Slot) -> Any:
        settings = self._settings
        kept: list[Any] = [None]  # One scalar, or the lists or mappings to join.
        under = slot.layers[0]
        forgiven = None
        for number, layer in enumerate(slot.layers, 1):
            try:
                new = self._rendered(layer, slot)
            except Missing as missing:
                replaced = number < len(slot.layers) and _kind(kept[0]) == "scalar"
                if not (replaced and settings.ignore_overwritten_missing_references):
                    raise
                new, forgiven = None, missing
            if number > 1 and under.constant:
                if settings.strict_constant_parameters:
                    cause = f"{self._name(slot)!r} is a constant, set at {under.where}"
                    raise Fault(layer.where, cause)
                continue
            if kept[0] is None or layer.overrides:
                kept = [new]
            else:
                kept = self._laid(kept, new, slot, under, layer)
            under = layer
        kind = _kind(kept[0])
        if kind == "scalar":
            return kept[0]
        if forgiven:
            raise forgiven
        if kind == "list":
            self._check_size(slot, sum(map(len, kept)))
            return [
                it if isinstance(it, _Slot) else _Slot((*slot.path, str(index)), [it], False)
                for index, it in enumerate(item for part in kept for item in part)
            ]
        prefixed = under.overrides or under.constant
        reads_prefixes = len(kept) > 1 or (slot.reads_prefixes and not prefixed)
        if len(kept) == 1 and isinstance(kept[0], dict):
            return kept[0]
        return self._children(slot.path, map(_as_fields, kept), reads_prefixes)

    def _laid(self, kept: list[Any], new: Any, slot: _Slot, under: Layer, over: Layer) -> list[Any]:
        settings = self._settings
        clears = new is None and settings.allow_none_override
        match _kind(new), _kind(kept[0]):
            case ("list", "list") | ("mapping", "mapping"):
                return [*kept, new]
            case "list", "scalar" if settings.allow_list_over_scalar:
                return [[Layer(kept[0], under.where)], new]
            case "scalar", "scalar":
                return [new]
            case "scalar", "list" if clears or settings.allow_scalar_over_list:
                return [new]
            case "scalar", "mapping" if clears or settings.allow_scalar_over_dict:
                return [new]
            case "mapping", "scalar" if settings.allow_dict_over_scalar:
                return [new]
        raise Fault(
            over.where,
            f"{self._name(slot)!r} is a {_kind(new)} here and a {_kind(kept[0])} at {under.where};"
            f" to replace it, start its key with {settings.dict_key_override_prefix}",
        )

    def _children(
        self, path: tuple[str, ...], sources: Iterable[Fields], reads_prefixes: bool
    ) -> dict[str, _Slot]:
        children: dict[str, _Slot] = {}
        for source in sources:
            for key, layer in source.entries:
                if reads_prefixes and key[:1] == self._settings.dict_key_override_prefix:
                    key, layer = key[1:], layer._replace(overrides=True)
                elif reads_prefixes and key[:1] == self._settings.dict_key_constant_prefix:
                    key, layer = key[1:], layer._replace(constant=True)
                if key in children:
                    children[key].layers.append(layer)
                else:
                    children[key] = _Slot((*path, key), [layer], reads_prefixes)
        return children

    def _rendered(self, layer: Layer, slot: _Slot) -> Any:
        match layer.value:
            case _Slot() as other:
                return self._merged(other)
            case Template((Reference() as whole,)):
                return self._merged(self._target(whole, layer, slot))
            case Template(parts):
                return self._joined(parts, layer, slot)
            case Query(text):
                cause = f"inventory queries are not supported: {shorten(text)!r}; use a search"
                raise Fault(layer.where, cause)
        return layer.value

    def _joined(self, parts: Iterable[str | Reference], layer: Layer, slot: _Slot) -> str:
        text = ""
        for it in parts:
            text += it if isinstance(it, str) else str(self._value(self._target(it, layer, slot)))
            self._check_size(slot, len(text))
        return text

    def _target(self, reference: Reference, layer: Layer, slot: _Slot) -> _Slot:
        path = self._joined(reference.parts, layer, slot)
        *way, last = self._delimiter.split(path)
        holder: Any = self._top
        try:
            for key in way:
                holder = self._merged(_step(holder, key))
            if isinstance(holder, dict):  # In reclass no path ends at a list's item.
                return _step(holder, last)
        except (LookupError, ValueError):
            pass
        raise Missing(layer.where, f"${{{shorten(path)}}} refers to nothing")


def _step(holder: Any, key: str) -> _Slot:
    if not isinstance(holder, list | dict):
        raise KeyError(key)
    found: _Slot = holder[int(key)] if isinstance(holder, list) else holder[key]
    return found


def _kind(value: Any) -> str:
    if isinstance(value, Fields | dict):
        return "mapping"
    return "list" if isinstance(value, list) else "scalar"


def _as_fields(mapping: Fields | dict[str, _Slot]) -> Fields:
    if isinstance(mapping, Fields):
        return mapping
    return Fields([(key, Layer(slot, slot.layers[-1].where)) for key, slot in mapping.items()])
