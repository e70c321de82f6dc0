"""What a change does to the hosts of a fleet, grouped by kind of difference."""

from collections.abc import Iterable
from typing import NamedTuple

from kvclass.fleet.turns import in_turns
from kvclass.inheritance.difference import Difference, differences
from kvclass.inheritance.graph import Graph, Impact
from kvclass.inheritance.resolver import UNSET, View
from kvclass.model import HOST, Document, Node
from kvclass.values import same

_EXAMPLES = 3
_MOST_DIFFERENCES = 1000
_SUMMARIES = {
    "created": ("is created", "are created"),
    "deleted": ("is deleted", "are deleted"),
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


class Preview(NamedTuple):
    affected: list[str]
    unaffected: int
    difference: list[Document]

    def document(self) -> Document:
        shown = self.difference[:_MOST_DIFFERENCES]
        return {"affected": len(self.affected), "unaffected": self.unaffected, "difference": shown}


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

    def concern_view(self, view: View) -> bool:
        return not (
            self.classes.isdisjoint(view.classes)
            and self.classes.isdisjoint(view.parameter)
            and self.attributes.isdisjoint(view.attribute)
            and not (self.environment and view.environment)
        )

    def concern_node(self, node: Node) -> bool:
        return not (
            self.classes.isdisjoint(node.classes)
            and self.attributes.isdisjoint(node.attribute)
            and not (node.cancel or node.unset or node.class_parameter or node.environment)
        )


class Comparison:
    """Compares hosts in two graphs, sharing the work among those that must differ alike."""

    def __init__(self, before: Graph, after: Graph, impact: Impact) -> None:
        self._before, self._after = before, after
        self._topics = _Topics(impact.attributes)
        for name in after.parents_among(impact.reached) & before.nodes.keys():
            self._topics.add(before.parent_view(name), after.parent_view(name))
        self._bears: dict[str, bool] = {}
        self._shared: dict[tuple[str, ...], list[Difference]] = {}

    def of(self, name: str) -> list[Difference]:
        old, new = self._before.nodes.get(name), self._after.nodes.get(name)
        if not (old and old.kind == HOST) and not (new and new.kind == HOST):
            return []
        if old is None or new is None:
            return [Difference("deleted" if old else "created")]
        parents = self._after.parents(new)
        if old is not new or parents != self._before.parents(old) or self._topics.concern_node(new):
            return self._compare(old, new)
        key = tuple(filter(self._bears_on_topics, parents))
        if key not in self._shared:
            self._shared[key] = self._compare(old, new)
        return self._shared[key]

    def _compare(self, old: Node, new: Node) -> list[Difference]:
        return list(differences(self._before.entry(old), self._after.entry(new)))

    def _bears_on_topics(self, parent: str) -> bool:
        if parent not in self._bears:
            views = (self._before.parent_view(parent), self._after.parent_view(parent))
            self._bears[parent] = any(map(self._topics.concern_view, views))
        return self._bears[parent]


async def preview(before: Graph, after: Graph, impact: Impact) -> Preview:
    """Both graphs must stand still, so pass copies."""
    comparison = Comparison(before, after, impact)
    affected = []
    groups: dict[tuple[str, str | None, str | None], Document] = {}
    async for name in in_turns(sorted(impact.reached)):
        if found := comparison.of(name):
            affected.append(name)
        for difference in found:
            group = groups.get(difference[:3])
            if group is None:
                group = groups[difference[:3]] = _new_group(difference)
            group["count"] += 1
            if group["count"] <= _EXAMPLES:
                group["example"].append({"node_id": name, **difference.values()})
    for group in groups.values():
        phrase = _SUMMARIES[group["kind"]][group["count"] != 1].format_map(group)
        group["summary"] = f"{group['count']:,} {phrase}"
    hosts = {name for name, node in after.nodes.items() if node.kind == HOST}
    largest_first = sorted(groups.values(), key=lambda group: (-group["count"], group["summary"]))
    return Preview(affected, len(hosts.difference(affected)), largest_first)


def _new_group(difference: Difference) -> Document:
    named = {"kind": difference.kind, "name": difference.name, "parameter": difference.parameter}
    return {**{key: value for key, value in named.items() if value}, "count": 0, "example": []}
