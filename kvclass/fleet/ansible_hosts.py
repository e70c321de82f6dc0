"""The hosts of Ansible's inventory. Those that are declared alike share most of their text."""

import functools
import re
import secrets
from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

import orjson

from kvclass.access.secrets import without_secrets
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from kvclass.render import ansible
from kvclass.render.ansible_names import is_setting
from kvclass.render.identifiers import word

_MOST_TEMPLATE_BYTES = 16_000_000
# Random, so that no stored text is taken for a blank.
_BLANK = f"blank{secrets.token_hex(12)}-"
_BLANKS = re.compile(rb'"%b(\d+)"' % _BLANK.encode())


class _Template(NamedTuple):
    """A host's variables, with a %b for each of its own values, and a last one for its classes."""

    text: bytes
    attributes: list[str]
    classes: list[str]  # The inherited ones.
    ancestors: tuple[str, ...]


class AnsibleHosts:
    """For one inventory. `graph` must not change meanwhile."""

    def __init__(self, graph: Graph, hidden: frozenset[str], allowed: Collection[str]) -> None:
        self._graph, self._hidden, self._allowed = graph, hidden, allowed
        self._above = functools.cache(lambda name: graph.ancestors(graph.nodes[name]))
        self._templates: dict[Hashable, _Template | None] = {}
        self._seen: set[int] = set()
        self._room = _MOST_TEMPLATE_BYTES
        # Joining one of these may bring inherited parameters to life.
        self._with_parameters = {
            name for node in graph.nodes.values() for name in node.class_parameter
        }

    def listed(self, names: Sequence[str]) -> Iterator[ansible.Listed]:
        graph = self._graph
        for node in map(graph.nodes.__getitem__, names):
            # As for a lookup: a host that has only sent facts must not be given empty variables.
            if not graph.is_classified(node):
                continue
            filled = None
            if self._only_adds(node):
                shape = (node.parent, node.matched, node.kind, node.environment, *node.attribute)
                if template := self._templates.get(shape) or self._offered(shape, node):
                    filled = _filled(template, node)
            yield filled or ansible.listed(self._resolved(node), self._allowed)

    def _only_adds(self, node: Node) -> bool:
        return not (
            node.cancel
            or node.unset
            or node.class_parameter
            or not self._with_parameters.isdisjoint(node.classes)
            or (self._graph.staged and self._graph.changes_of(node.node_id))
        )

    def _resolved(self, node: Node) -> ansible.Host:
        entry, withheld = without_secrets(self._hidden, self._graph.entry(node))
        ancestors = set(entry["parent"]).union(*map(self._above, entry["parent"]))
        return ansible.Host(entry, ancestors, withheld)

    def _offered(self, shape: Hashable, node: Node) -> _Template | None:
        """Makes a template at the second host of a shape: for one alone it would be wasted."""
        if hash(shape) in self._seen and shape not in self._templates and self._room > 0:
            self._templates[shape] = self._template(node)
        self._seen.add(hash(shape))
        return self._templates.get(shape)

    def _template(self, node: Node) -> _Template | None:
        """Resolves and renders, like any other, a host that has blanks for the node's values."""
        own = list(node.attribute)
        if any(name in self._graph.merges or is_setting(word(name)) for name in own):
            return None  # What becomes of these depends on the value.
        blanks = {name: f"{_BLANK}{number}" for number, name in enumerate(own)}
        host = self._resolved(node._replace(attribute=blanks, classes=()))
        classes, host.entry["class"] = host.entry["class"], [f"{_BLANK}{len(own)}"]
        if not ansible.is_plain(orjson.dumps(classes)):
            return None
        text = ansible.listed(host, self._allowed).variables
        parts = _BLANKS.split(text.replace(b"%", b"%%"))
        *before, last_but_one, last = parts[::2]
        self._room -= len(text)
        return _Template(
            b"%b".join([*before, last_but_one.removesuffix(b"["), last.removeprefix(b"]")]),
            [own[int(number)] for number in parts[1:-2:2]],
            classes,
            tuple(host.ancestors),
        )


def _filled(template: _Template, node: Node) -> ansible.Listed | None:
    """None if something of the host's own has to be marked as text."""
    text, attributes, classes, ancestors = template
    values = tuple(map(orjson.dumps, map(node.attribute.get, attributes)))
    if not ansible.is_plain(b",".join((*values, orjson.dumps(node.classes)))):
        return None
    if node.classes:
        classes = sorted([*classes, *[name for name in node.classes if name not in classes]])
    return ansible.Listed(node.node_id, text % (*values, orjson.dumps(classes)), classes, ancestors)
