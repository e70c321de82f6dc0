"""`--source`: a record in each node's `meta` of what a source wrote, and merging by it.

A record has names and never a value, since `meta` is not redacted.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kvclass.access.secrets import REDACTED
from kvclass.errors import Invalid
from kvclass.inheritance.difference import ABSENT
from kvclass.model import values
from kvclass.model.nodes import HOST, Document, Node
from kvclass.model.values import Json
from kvclass.sources.declarations import (
    KIND,
    META_KEY,
    NODE,
    ORDER,
    RECORDS,
    Declaration,
    changes_between,
    declarations_of,
    in_words,
    merged_parents,
    node_of,
    opposite,
)

_NAME = re.compile(r"[\w.:/@-]{1,100}")
_ACCEPTED = "accepted"  # In a record: the last revision by others that an import let stand.


def source_name(given: str) -> str:
    if not _NAME.fullmatch(given):
        raise Invalid("a source has a name of up to 100 letters, digits and ._-:/@")
    return given


def records_in(meta: Mapping[str, Json] | None) -> Document:
    records = (meta or {}).get(META_KEY)
    return records if isinstance(records, dict) else {}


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
    drifted: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # Node, key: revision.
    accepts_all: bool = False  # Also the drift that the input says nothing about.
    warnings: list[str] = field(default_factory=list)

    def has_record(self, node: Node) -> bool:
        return self.name in records_in(node.meta)

    def written(self, node: Node | None) -> set[Declaration]:
        """What its record names; nothing, if that is damaged."""
        try:
            return set(_listed(records_in(node.meta if node else None).get(self.name, {})))
        except (AttributeError, TypeError):
            return set()

    def only_others_wrote(self, node: Node, declaration: Declaration) -> bool:
        _, mine, others, _ = self._shared(node)
        return declaration in others and declaration not in mine

    def joined(self, node: Node, class_id: str) -> Node:
        declared, mine, _, records = self._shared(node)
        it = ("class", class_id)
        new = self._recorded(node.node_id, node.kind, declared | {it: True}, mine | {it}, records)
        return new._replace(matched=node.matched)

    def left(self, node: Node, class_id: str) -> Node:
        declared, mine, others, records = self._shared(node)
        if (it := ("class", class_id)) not in others:
            declared.pop(it, None)
        new = self._recorded(node.node_id, node.kind, declared, mine - {it} or None, records)
        return new._replace(matched=node.matched)

    def trespass(self, old: Node | None, new: Node | None) -> str | None:
        """What about this write no import of the source would do, short of adopting."""
        if new is None:
            return None if old is None or self.released(old)[1] else "delete what others wrote"
        was = self._shared(old) if old else _Shared({}, {NODE}, {}, {})
        now = self._shared(new)
        if now.records | {self.name: None} != was.records | {self.name: None}:
            return "change the record of another source"
        if old is None and NODE not in now.mine:
            return "make a node without its record"
        for it in now.mine - was.mine - was.others.keys():
            if it == NODE or (it[0] == "class" and it in was.declared):
                return f"adopt {'the node' if it == NODE else in_words(it)}"
        if old and new.kind not in (None, old.kind) and NODE not in was.mine:
            return "change the kind of a node that it did not make"
        for it, (_, after) in changes_between(old, new).items():
            if after is ABSENT and (it not in was.mine or it in was.others):
                return f"remove {in_words(it)}, which others wrote"
            if it in now.declared and it not in now.mine and after != REDACTED:
                return f"set {in_words(it)} without recording it"
        return None

    def applied(
        self, old: Node | None, new: Node, where: str, covers: Callable[[Declaration], bool]
    ) -> Node:
        """Of what the source wrote before, only what it `covers` now can go."""
        wanted = declarations_of(new)
        wanted.pop(RECORDS, None)  # An export has them, and they would be out of date.
        if old is None:
            return self._recorded(new.node_id, new.kind or HOST, wanted, {*wanted, NODE}, {})
        declared, mine, others, records = self._shared(old)
        if self.adopt:
            mine.add(NODE)
        if new.kind not in (None, old.kind) and NODE not in mine:
            raise Invalid(f"{old.node_id} is a {old.kind} that {self.name} did not make")
        contradicted = set(map(opposite, wanted))
        for it in [it for it in mine - wanted.keys() if covers(it) or it in contradicted]:
            if it != NODE:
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
        node = self._recorded(old.node_id, new.kind or old.kind, declared, mine, records, wanted)
        return node._replace(parent=merged_parents(old.parent, new.parent, node.parent))

    def released(self, old: Node) -> tuple[Node, bool]:
        """Without what the source wrote; and whether it made the node, and nothing else is left."""
        declared, mine, others, records = self._shared(old)
        left = {it: value for it, value in declared.items() if it not in mine or it in others}
        node = self._recorded(old.node_id, old.kind, left, mine & {NODE} or None, records)
        is_shared = any(
            name != self.name and set(_listed(it)) != {NODE} for name, it in records.items()
        )
        return node, NODE in mine and not left and not is_shared

    def _shared(self, node: Node) -> _Shared:
        declared = declarations_of(node)
        records = declared.pop(RECORDS, {})
        try:
            written = {name: set(_listed(record)) for name, record in records.items()}
        except (AttributeError, TypeError):
            raise Invalid(
                f"meta.{META_KEY} of the stored node {node.node_id} is damaged; remove it"
            ) from None
        mine = written.pop(self.name, set())
        others = {it: name for name, theirs in written.items() for it in theirs}
        return _Shared(declared, mine, others, records)

    def _accepted(self, node_id: str, record: Document, wanted: Iterable[Declaration]) -> Json:
        """Drift ends with the source's next write. Where the input agrees, this is all of it."""
        if drift := self.drifted.get(node_id):
            own = map(in_words, (*_listed(record), *wanted, ORDER, KIND))
            if self.accepts_all or not drift.keys().isdisjoint(own):
                return max(drift.values())
        return record.get(_ACCEPTED)

    def _recorded(
        self,
        node_id: str,
        kind: str | None,
        declared: Mapping[Declaration, Json],
        mine: set[Declaration] | None,
        records: Document,
        spoken_of: Iterable[Declaration] = (),
    ) -> Node:
        record = _record(mine or ())
        if accepted := self._accepted(node_id, records.get(self.name, {}), spoken_of):
            record[_ACCEPTED] = accepted
        records = {**records, self.name: record}
        if mine is None:
            del records[self.name]
        return node_of(node_id, kind, {**declared, RECORDS: records} if records else declared)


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
        if key == _ACCEPTED:
            continue
        if names is True:
            yield (key,)
        elif isinstance(names, dict):
            yield from ((key, outer, name) for outer, inner in names.items() for name in inner)
        else:
            yield from ((key, name) for name in names)
