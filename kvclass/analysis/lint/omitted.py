"""Spares lint from asking, host by host, about the inherited names that every consumer takes."""

import functools
import re
from collections import Counter, defaultdict

from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Entry, Node
from kvclass.model.values import Json
from kvclass.render.omissions import omissions

_RESPELLED = re.compile(r"[^A-Za-z0-9]")


def _look_alikes(names: set[str]) -> set[str]:
    """Those that a consumer might spell as it spells another."""
    letters = {name: _RESPELLED.sub("", name) for name in names}
    counts = Counter(letters.values())
    return {name for name in names if counts[letters[name]] > 1}


class Omitted:
    """For a graph that no longer changes."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        nodes = graph.nodes.values()
        self._similar_classes = _look_alikes({name for node in nodes for name in node.classes})
        self._similar_keys = _look_alikes({name for node in nodes for name in node.attribute})
        self._passed_on: dict[str, list[Json]] = defaultdict(list)
        for parent in graph.parents_among(set(graph.nodes)):
            for name, value in graph.nodes[parent].attribute.items():
                self._passed_on[name].append(value)
        self._class_in_doubt = functools.cache(self._doubts_class)
        self._key_in_doubt = functools.cache(self._doubts_key)

    def of(self, node: Node, entry: Entry) -> list[str]:
        """The same as `omissions` of the whole entry."""
        own, in_doubt = node.attribute, self._key_in_doubt
        doubtful = {
            "class": list(filter(self._class_in_doubt, entry["class"])),
            "attribute": {
                name: value
                for name, value in entry["attribute"].items()
                if name in own or in_doubt(name)
            },
        }
        return omissions(entry | doubtful, self._graph.tags)

    def _doubts_class(self, name: str) -> bool:
        return name in self._similar_classes or bool(omissions({"class": [name], "attribute": {}}))

    def _doubts_key(self, name: str) -> bool:
        alone = ({"class": [], "attribute": {name: value}} for value in self._passed_on[name])
        return (
            name in self._similar_keys or name in self._graph.merges or any(map(omissions, alone))
        )
