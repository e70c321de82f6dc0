"""`--source`: a record in each node's `meta` of what a source wrote, and merging by it.

A record has names and never a value, since `meta` is not redacted.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kvclass.access.secrets import REDACTED
from kvclass.errors import Invalid
from kvclass.importers.declarations import (
    Declaration,
    declarations_of,
    in_words,
    merged_parents,
    node_of,
    opposite,
)
from kvclass.model import values
from kvclass.model.nodes import HOST, Document, Node
from kvclass.model.values import Json

META_KEY = "kvclass_source"
_RECORDS = ("meta", META_KEY)
_CREATED = ("node",)  # In a record: the source made the node itself.


class _Shared(NamedTuple):
    """A stored node, as one source sees it."""

    declared: dict[Declaration, Json]
    mine: set[Declaration]
    others: dict[Declaration, str]  # With the name of a source that wrote it.
    records: Document


@dataclass
class Source:
    name: str
    adopt: bool = False
    warnings: list[str] = field(default_factory=list)

    def has_record(self, node: Node) -> bool:
        records = (node.meta or {}).get(META_KEY)
        return isinstance(records, dict) and self.name in records

    def applied(
        self, old: Node | None, new: Node, where: str, covers: Callable[[Declaration], bool]
    ) -> Node:
        """Of what the source wrote before, only what it `covers` now can go."""
        wanted = declarations_of(new)
        wanted.pop(_RECORDS, None)  # An export has them, and they would be out of date.
        if old is None:
            return self._recorded(new.node_id, new.kind or HOST, wanted, {*wanted, _CREATED}, {})
        declared, mine, others, records = self._shared(old)
        if self.adopt:
            mine.add(_CREATED)
        if new.kind not in (None, old.kind) and _CREATED not in mine:
            raise Invalid(f"{old.node_id} is a {old.kind} that {self.name} did not make")
        contradicted = set(map(opposite, wanted))
        for it in [it for it in mine - wanted.keys() if covers(it) or it in contradicted]:
            if it != _CREATED:
                mine.remove(it)
                if it not in others:
                    declared.pop(it, None)
        for it, value in wanted.items():
            if opposite(it) in declared:
                mine.discard(it)
                self.warnings.append(
                    f"{where}: {old.node_id} does not get {in_words(it)}, because"
                    f" {others.get(opposite(it), 'someone else')} set {in_words(opposite(it))}"
                )
                continue
            if it in declared and it in others and not _may_be_same(declared[it], value):
                self.warnings.append(
                    f"{where}: {in_words(it)} of {old.node_id} replaces what {others[it]} wrote"
                )
            if it[0] != "class" or it not in declared or it in mine or it in others or self.adopt:
                mine.add(it)
            else:
                self.warnings.append(
                    f"{where}: {old.node_id} had {in_words(it)} already, so it stays if"
                    f" {self.name} drops it; --adopt takes it over"
                )
            declared[it] = value
        node = self._recorded(old.node_id, new.kind or old.kind, declared, mine, records)
        return node._replace(parent=merged_parents(old.parent, new.parent, node.parent))

    def released(self, old: Node) -> tuple[Node, bool]:
        """Without what the source wrote; and whether it made the node, and nothing else is left."""
        declared, mine, others, records = self._shared(old)
        left = {it: value for it, value in declared.items() if it not in mine or it in others}
        node = self._recorded(old.node_id, old.kind, left, mine & {_CREATED} or None, records)
        is_shared = any(name != self.name and it != {"node": True} for name, it in records.items())
        return node, _CREATED in mine and not left and not is_shared

    def _shared(self, node: Node) -> _Shared:
        declared = declarations_of(node)
        records = declared.pop(_RECORDS, {})
        try:
            written = {name: set(_listed(record)) for name, record in records.items()}
        except (AttributeError, TypeError):
            raise Invalid(
                f"meta.{META_KEY} of the stored node {node.node_id} is damaged; remove it"
            ) from None
        mine = written.pop(self.name, set())
        others = {it: name for name, theirs in written.items() for it in theirs}
        return _Shared(declared, mine, others, records)

    def _recorded(
        self,
        node_id: str,
        kind: str | None,
        declared: Mapping[Declaration, Json],
        mine: set[Declaration] | None,
        records: Document,
    ) -> Node:
        records = {**records, self.name: _record(mine or ())}
        if mine is None:
            del records[self.name]
        return node_of(node_id, kind, {**declared, _RECORDS: records} if records else declared)


def _may_be_same(stored: Json, given: Json) -> bool:
    return stored == REDACTED or values.same(stored, given)


def _record(written: Iterable[Declaration]) -> Document:
    record: Document = {}
    for key, *names in sorted(written):
        if not names:
            record[key] = True
        elif len(names) == 1:
            record.setdefault(key, []).append(names[0])
        else:
            record.setdefault(key, {}).setdefault(names[0], []).append(names[1])
    return record


def _listed(record: Document) -> Iterable[Declaration]:
    for key, names in record.items():
        if names is True:
            yield (key,)
        elif isinstance(names, dict):
            yield from ((key, outer, name) for outer, inner in names.items() for name in inner)
        else:
            yield from ((key, name) for name in names)
