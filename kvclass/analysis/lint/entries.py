"""The checks that need a resolved entry. Most hosts share their findings with many others."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable

from kvclass.access.secrets import redacted
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import HOST, Node
from kvclass.model.values import Json
from kvclass.render.ansible_names import host_fault, is_setting
from kvclass.render.cfengine_values import is_ordinary_text
from kvclass.render.identifiers import word
from kvclass.render.omissions import omissions

_RESPELLED = re.compile(r"[^A-Za-z0-9]")

Findings = set[tuple[str, str]]  # Each a check and its message.


def _look_alikes(names: set[str]) -> set[str]:
    """Those that a consumer might spell as it spells another."""
    letters = {name: _RESPELLED.sub("", name) for name in names}
    counts = Counter(letters.values())
    return {name for name in names if counts[letters[name]] > 1}


def _is_omitted(name: str, value: Json) -> bool:
    return bool(omissions({"class": [], "attribute": {name: value}}))


class EntryChecks:
    """For a graph that no longer changes.

    A name is in doubt if a consumer may refuse it, or a value that is passed on under it. A node
    that declares nothing in doubt has no say: its findings follow from its ancestors that have.
    """

    def __init__(self, graph: Graph, hidden: frozenset[str]) -> None:
        self._graph, self._hidden = graph, hidden
        nodes = graph.nodes.values()
        self._classes = _look_alikes(set().union(*[node.classes for node in nodes]))
        self._classes.update(*[node.class_parameter for node in nodes if node.class_parameter])
        self._keys = _look_alikes(set().union(*[node.attribute for node in nodes]))
        self._keys.update(graph.merges, hidden)
        self._passed_on: dict[str, list[Json]] = defaultdict(list)
        for parent in graph.parents_among(set(graph.nodes)):
            for name, value in graph.nodes[parent].attribute.items():
                self._passed_on[name].append(value)
        self._class_in_doubt = functools.cache(self._doubts_class)
        self._key_in_doubt = functools.cache(self._doubts_key)
        self._is_text_omitted = functools.cache(_is_omitted)
        self._voice = functools.cache(self._voice_of)
        self._shared: dict[Hashable, Findings] = {}

    def of(self, node: Node) -> Findings:
        if self._has_a_say(node) or (node.kind == HOST and host_fault(node.node_id)):
            return self._found(node)
        voices = tuple(map(self._voice, self._graph.parents(node)))
        if voices not in self._shared:
            self._shared[voices] = self._found(node)
        return self._shared[voices]

    def _found(self, node: Node) -> Findings:
        entry, tags = redacted(self._hidden, self._graph.entry(node)), self._graph.tags
        own, in_doubt = node.attribute, self._key_in_doubt
        doubtful = {
            "class": list(filter(self._class_in_doubt, entry["class"])),
            "attribute": {k: v for k, v in entry["attribute"].items() if k in own or in_doubt(k)},
        }
        return {("omitted", message) for message in omissions(entry | doubtful, tags)} | {
            (
                "tag-parameters",
                f"Puppet will not get the parameters of {name!r}: it is marked as a plain tag",
            )
            for name in tags.intersection(entry.get("class_parameter", ()))
        }

    def _voice_of(self, parent: str) -> Hashable:
        """Equal for parents that pass on the same, as far as it is in doubt."""
        node = self._graph.nodes[parent]
        if self._has_a_say(node):
            return parent
        voices = tuple(filter(None, map(self._voice, self._graph.parents(node))))
        return voices[0] if len(voices) == 1 else voices

    def _has_a_say(self, node: Node) -> bool:
        if node.environment or node.class_parameter:
            return True
        for name, value in node.attribute.items():
            is_omitted = self._is_text_omitted if type(value) is str else _is_omitted
            if self._key_in_doubt(name) or (
                not is_ordinary_text(value) and is_omitted(name, value)
            ):
                return True
        return any(map(self._class_in_doubt, node.classes + node.cancel)) or any(
            map(self._key_in_doubt, node.unset)
        )

    def _doubts_class(self, name: str) -> bool:
        return name in self._classes or bool(omissions({"class": [name], "attribute": {}}))

    def _doubts_key(self, name: str) -> bool:
        # Only under one of Ansible's settings does it matter which ordinary text a value is.
        if name in self._keys or is_setting(word(name)):
            return True
        return any(_is_omitted(name, value) for value in ("text", *self._passed_on[name]))
