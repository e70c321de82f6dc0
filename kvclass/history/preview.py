"""What a change does to the hosts of a fleet, grouped by kind of difference."""

import hashlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import orjson

from kvclass.access.secrets import is_secret_difference, redacted
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.difference import ABSENT, Difference, differences
from kvclass.inheritance.graph import Graph, Impact
from kvclass.inheritance.resolver import UNSET, View
from kvclass.inheritance.staged import Edit
from kvclass.model.nodes import GROUP, HOST, Document, Node
from kvclass.model.values import Json, same
from kvclass.pe import nodes as pe
from kvclass.sources.declarations import NODE, Declaration, changes_between, in_words, shown_values

# The staged changes that have reached a host, before and after.
Sides = tuple[tuple[str, ...], tuple[str, ...]]

_NO_RENAMES: Mapping[str, str] = MappingProxyType({})
_MOST_DIFFERENCES = 1000
_SUMMARIES = {
    "created": ("is created", "are created"),
    "deleted": ("is deleted", "are deleted"),
    "retired": ("is retired", "are retired"),
    "renamed": ("is renamed", "are renamed"),
    "classified": ("gets an answer where it had a 404", "get an answer where they had a 404"),
    "unclassified": ("gets a 404 where it had an answer", "get a 404 where they had an answer"),
    "plain_tag": ("gets {name} as a plain tag", "get {name} as a plain tag"),
    "puppet_class": ("gets {name} as a Puppet class", "get {name} as a Puppet class"),
    "gain_class": ("gains {name}", "gain {name}"),
    "lose_class": ("loses {name}", "lose {name}"),
    "set_attribute": ("gains the attribute {name}", "gain the attribute {name}"),
    "change_attribute": ("gets another {name}", "get another {name}"),
    "lose_attribute": ("loses the attribute {name}", "lose the attribute {name}"),
    "class_parameter": (
        "changes the parameter {parameter} of {name}",
        "change the parameter {parameter} of {name}",
    ),
    "environment": ("changes environment", "change environment"),
    "parent": ("changes parents", "change parents"),
    "other": ("changes {name}", "change {name}"),
}


class GroupChange(NamedTuple):
    node_id: str
    declared: dict[Declaration, tuple[Json, Json]]  # Each with its value before and after.

    def document(self) -> Document:
        """Names no value, so that it holds no secret."""
        before, after = self.declared.get(NODE, (True, True))
        change = "created" if before is ABSENT else "deleted" if after is ABSENT else "changed"
        keys = [in_words(it) for it in self.declared if it != NODE]
        return {"node_id": self.node_id, "change": change, "key": keys}


class Preview(NamedTuple):
    affected: dict[str, list[Difference]]  # Sorted by name.
    unaffected: int
    difference: list[Document]
    digest: str = ""
    groups: Sequence[GroupChange] = ()  # Those whose own declarations change, sorted by name.

    def document(self) -> Document:
        shown = self.difference[:_MOST_DIFFERENCES]
        counts: Document = {"affected": len(self.affected), "unaffected": self.unaffected}
        if more := len(self.difference) - len(shown):
            counts["more_differences"] = more
        if self.groups:
            counts["group"] = [group.document() for group in self.groups[:_MOST_DIFFERENCES]]
        if len(self.groups) > _MOST_DIFFERENCES:
            counts["more_groups"] = len(self.groups) - _MOST_DIFFERENCES
        return {**counts, "difference": shown, **({"effect": self.digest} if self.digest else {})}


class _Topics:
    """Everything on which some parent's view changed. Hosts can differ only in these."""

    def __init__(self, attributes: Iterable[str]) -> None:
        self.classes: set[str] = set()
        self.attributes = set(attributes)
        self.environment = False

    def add(self, old: View, new: View) -> None:
        self.classes.update(name for name, _ in old.classes.items() ^ new.classes.items())
        for name in old.parameter.keys() | new.parameter.keys():
            if not same(old.parameter.get(name), new.parameter.get(name)):
                self.classes.add(name)
        self.attributes |= old.attribute.keys() ^ new.attribute.keys()
        for name in old.attribute.keys() & new.attribute.keys():
            was, now = old.attribute[name], new.attribute[name]
            if was is not now and (was is UNSET or now is UNSET or not same(was, now)):
                self.attributes.add(name)
        self.environment |= old.environment != new.environment

    def add_edit(self, edit: Edit) -> None:
        for key, name in edit.declarations():
            if key == "attribute":
                self.attributes.add(name)
            elif name:
                self.classes.add(name)
            self.environment |= key == "environment"

    def in_view(self, view: View) -> frozenset[tuple[object, ...]]:
        """What it says on these topics. Values go by `id`, as descendants share the same ones."""
        said: list[tuple[object, ...]] = [
            ("attribute", name, id(view.attribute[name]))
            for name in view.attribute.keys() & self.attributes
        ]
        said += [("class", name, view.classes[name]) for name in view.classes.keys() & self.classes]
        for name in view.parameter.keys() & self.classes:
            said += [("parameter", name, key, id(it)) for key, it in view.parameter[name].items()]
            said.append(("parameters", name))
        if self.environment and view.environment:
            said.append(("environment", view.environment))
        return frozenset(said)

    def concern_node(self, node: Node) -> bool:
        return not (
            self.classes.isdisjoint((*node.classes, *node.cancel, *node.class_parameter))
            and self.attributes.isdisjoint((*node.attribute, *node.unset))
            and not (self.environment and node.environment)
        )


class Comparison:
    """Compares hosts in two graphs, sharing the work among those that must differ alike."""

    def __init__(
        self, before: Graph, after: Graph, impact: Impact, renames: Mapping[str, str] = _NO_RENAMES
    ) -> None:
        """`renames` maps new names to old."""
        self._before, self._after = before, after
        self._renames, self._old_names = renames, set(renames.values())
        self.retagged = before.tags ^ after.tags
        self._topics = _Topics(impact.attributes)
        self._topics.classes |= self.retagged
        for name in after.parents_among(impact.reached) & before.nodes.keys():
            self._topics.add(before.parent_view(name), after.parent_view(name))
        self._is_staged = bool(before.staged or after.staged)
        for graph in (before, after):
            for staged in graph.staged.values():
                for name in graph.parents_among(set(staged.edits)):
                    self._topics.add_edit(staged.edits[name])
        self._kinds: dict[tuple[str, Sides], int] = {}
        self._said: dict[Hashable, tuple[int, list[View]]] = {}
        self._shared: dict[tuple[tuple[int, ...], Sides], list[Difference]] = {}

    def of(self, name: str) -> list[Difference]:
        old, new = self._before.nodes.get(name), self._after.nodes.get(name)
        if not (old and old.kind == HOST) and not (new and new.kind == HOST):
            return []
        if new and old is None and (former := self._before.nodes.get(self._renames.get(name, ""))):
            return [
                Difference("renamed", before=former.node_id, after=name),
                *self._compare(former, new),
            ]
        if new is None and name in self._old_names:
            return []
        if new is None and name in self._after.retired:
            return [Difference("retired")]
        if old is None or new is None:
            return [Difference("deleted" if old else "created")]
        sides: Sides = ((), ())
        if self._is_staged:
            sides = self._before.changes_of(name), self._after.changes_of(name)
            old, new = self._before.as_reached(old), self._after.as_reached(new)
        parents = self._after.parents(new)
        if old is not new or parents != self._before.parents(old) or self._topics.concern_node(new):
            return self._compare(old, new)
        key = tuple([kind for it in parents if (kind := self._kind_of(it, sides))]), sides
        if key not in self._shared:
            self._shared[key] = self._compare(old, new)
        return self._shared[key]

    def _compare(self, old: Node, new: Node) -> list[Difference]:
        was, now = self._before.entry(old), self._after.entry(new)
        found = list(differences(was, now))
        if (has_answer := self._after.is_classified(new)) != self._before.is_classified(old):
            found.append(Difference("classified" if has_answer else "unclassified"))
        for name in sorted(self.retagged.intersection(was["class"], now["class"])):
            found.append(
                Difference("plain_tag" if name in self._after.tags else "puppet_class", name)
            )
        return found

    def _kind_of(self, parent: str, sides: Sides) -> int:
        """The same for parents that agree on the topics, before and after. 0 if it has none."""
        kind = self._kinds.get((parent, sides))
        if kind is None:
            graphs = self._before.side(sides[0]), self._after.side(sides[1])
            views = [graph.parent_view(parent) for graph in graphs]
            said = tuple(map(self._topics.in_view, views))
            # The views are kept, so that no other value can get the `id` of one of theirs.
            kind, _ = self._said.setdefault(said, (len(self._said) + 1, views))
            kind = self._kinds[parent, sides] = kind if any(said) else 0
        return kind


async def preview(
    before: Graph,
    after: Graph,
    impact: Impact,
    renames: Mapping[str, str] = _NO_RENAMES,
    examples: int = 3,
) -> Preview:
    """Both graphs must stand still, so pass copies."""
    comparison = Comparison(before, after, impact, renames)
    affected = {}
    groups: dict[tuple[str, str | None, str | None], Document] = {}
    async for name in in_turns(
        sorted(impact.reached.union(after.nodes) if comparison.retagged else impact.reached)
    ):
        if found := comparison.of(name):
            affected[name] = found
        for difference in found:
            group = groups.get(difference[:3])
            if group is None:
                group = groups[difference[:3]] = _new_group(difference)
            group["count"] += 1
            if group["count"] <= examples:
                group["example"].append({"node_id": name, **difference.values()})
    for group in groups.values():
        phrase = _SUMMARIES[group["kind"]][group["count"] != 1].format_map(group)
        group["summary"] = f"{group['count']:,} {phrase}"
    remaining = sum(node.kind == HOST for node in filter(None, map(after.nodes.get, affected)))
    largest_first = sorted(groups.values(), key=lambda group: (-group["count"], group["summary"]))
    edited = []
    for name in sorted(impact.edited):
        old, new = before.nodes.get(name), after.nodes.get(name)
        is_group = (old and old.kind == GROUP) or (new and new.kind == GROUP)
        if is_group and (declared := changes_between(old, new)):
            edited.append(GroupChange(name, declared))
    return Preview(affected, after.hosts - remaining, largest_first, groups=edited)


async def of_replacement(before: Graph, after: Graph, examples: int) -> Preview:
    """Of putting another fleet in place of this one, as a restore does."""
    names = before.nodes.keys() | after.nodes.keys()
    found = await preview(before, after, Impact(names, names, set(), set()), examples=examples)
    return found._replace(digest=await digest_of(found, after, frozenset()))


def nothing(graph: Graph) -> Preview:
    """The preview of a write that affects no host."""
    return Preview({}, graph.hosts, [], hashlib.sha256().hexdigest()[:32])


async def digest_of(found: Preview, after: Graph, hidden: frozenset[str]) -> str:
    """Of which hosts and groups change, and how. A `hidden` value counts only as changed."""
    digest, texts = hashlib.sha256(), {}
    async for name, changed in in_turns(found.affected.items()):
        if id(changed) not in texts:  # Hosts that change alike share their list.
            texts[id(changed)] = orjson.dumps(
                [
                    redacted(hidden, after.nodes[name].stored())
                    if each.kind == "created"
                    else [
                        *each[:3],
                        None if is_secret_difference(hidden, *each[:3]) else each.values(),
                    ]
                    for each in changed
                ]
            )
        digest.update(b"%b\n%b\n" % (name.encode(), texts[id(changed)]))
    async for name, declared in in_turns(found.groups):
        shown = [(it, _timeless(it, shown_values(hidden, it, *declared[it]))) for it in declared]
        digest.update(orjson.dumps([name, shown], option=orjson.OPT_SORT_KEYS))
    return digest.hexdigest()[:32]


def _timeless(declaration: Declaration, sides: Document) -> Document:
    """A PE group notes when it was last edited, which no preview can know."""
    if declaration != ("meta", pe.META_KEY):
        return sides
    return {
        side: record | {"last_edited": None} if isinstance(record, dict) else record
        for side, record in sides.items()
    }


def _new_group(difference: Difference) -> Document:
    named = {"kind": difference.kind, "name": difference.name, "parameter": difference.parameter}
    return {**{key: value for key, value in named.items() if value}, "count": 0, "example": []}
