"""Sensitive values that a host could get by claiming facts."""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kvclass.access.secrets import is_sensitive_parameter
from kvclass.errors import Conflict, ExposedSecret, some
from kvclass.facts.subject import subject
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import GROUP, HOST, Node
from kvclass.pe.nodes import config_data_of
from kvclass.query.evaluate import holds
from kvclass.query.rule import parse_rule

# Hosts that no rule is meant for. A term that lets both in, such as `name:*`, guards nothing.
_STRANGERS = ("qzx.invalid", "jvk.test")

REMEDY = (
    "guard the rule with a name or trusted.* term, move the value,"
    " or allow it with the attribute's setting by_facts (kvclass attribute set KEY --by-facts)"
)


class Secret(NamedTuple):
    class_id: str  # Empty for an attribute.
    name: str
    value: bytes

    def __str__(self) -> str:
        if self.class_id:
            return f"the sensitive parameter {self.name!r} of {self.class_id!r}"
        return f"the sensitive attribute {self.name!r}"


# By rule group.
Exposures = dict[str, set[Secret]]


def guarded_names(graph: Graph) -> frozenset[str]:
    return graph.sensitive - graph.by_facts


def has_open_rule(graph: Graph) -> bool:
    """Whether facts alone let a host into any group."""
    return any(_for_strangers(graph, name) is None for name in graph.rule_groups)


def claimable(graph: Graph, names: frozenset[str]) -> Exposures:
    """The values of `names` in each group that facts alone let a host into."""
    groups = [name for name in graph.rule_groups if names and _for_strangers(graph, name) is None]
    if not groups:
        return {}
    dormant = _dormant(graph, names)
    found = {}
    for name in sorted(groups):
        if not (dormant or _may_give(graph, names, graph.nodes[name])):
            continue
        view = graph.view(graph.nodes[name])
        woken = (secret for secret in dormant if view.classes.get(secret.class_id))
        given = _given(graph, names, graph.nodes[name])
        found[name] = given.union(_parameters(names, view.parameter), woken)
    return {name: secrets for name, secrets in found.items() if secrets}


def exposures(graph: Graph, names: frozenset[str]) -> Exposures:
    """The claimable values, without those that a host gets anyway, whatever it claims."""
    if not (found := claimable(graph, names)):
        return {}
    everyones = tuple(name for name in sorted(graph.rule_groups) if _for_strangers(graph, name))
    public = _given(graph, names, Node(_STRANGERS[0], HOST, matched=everyones))
    return {name: secrets - public for name, secrets in found.items() if secrets - public}


def withholding(graph: Graph, exposed: Exposures, host: Node) -> Conflict | None:
    """Why a host that has claimed its way into the groups of `exposed` cannot have them.

    `host` has the groups that it had before, and those that it matches by right.
    """
    above, has = graph.ancestors(host), _given(graph, guarded_names(graph), host)
    new = {name: exposed[name] - has for name in exposed.keys() - above}
    if not any(new.values()):
        return None
    return Conflict(
        f"{host.node_id} matches by its own facts alone, so it gets no answer: {told(new)}"
    )


def refuse_new_exposures(before: Graph, after: Graph) -> list[str]:
    """Marking a name sensitive is never refused. The warnings say what that leaves to decide."""
    found = exposures(after, guarded_names(after))
    if not found:
        return []
    names = guarded_names(before) & guarded_names(after)
    had = exposures(before, names)
    new = {
        name: secrets - had[name]
        if name in had and before.nodes[name].match == after.nodes[name].match
        else secrets
        for name, secrets in exposures(after, names).items()
    }
    if any(new.values()):
        given = set().union(*new.values())
        marks = names & {mark for it in given for mark in (it.name, f"{it.class_id}::{it.name}")}
        detail = f"a host can claim any fact, and with this write {told(new)}"
        raise ExposedSecret(detail, attribute=sorted(marks))
    return [undecided(found)] if guarded_names(after) - names else []


def undecided(found: Exposures) -> str:
    return f"hosts that newly match get no answer, because {told(found)}"


def told(found: Exposures) -> str:
    pairs = sorted((group, secret) for group, secrets in found.items() for secret in secrets)
    gifts = dict.fromkeys(f"the fact rule of {group!r} gives {secret}" for group, secret in pairs)
    return f"{some(list(gifts), 3, ', ')}; {REMEDY}"


def _for_strangers(graph: Graph, group: str) -> bool | None:
    return _admits_strangers(graph.nodes[group].match or "")


@functools.lru_cache(maxsize=4096)
def _admits_strangers(rule: str) -> bool | None:
    """None where it is up to their facts."""
    verdicts = set()
    for name in _STRANGERS:
        hostname, _, domain = name.partition(".")
        trusted = {"authenticated": "remote", "certname": name, "hostname": hostname}
        verdicts.add(holds(parse_rule(rule), subject(name, {}, trusted | {"domain": domain})))
    return False if False in verdicts else None if None in verdicts else True


def _dormant(graph: Graph, names: frozenset[str]) -> set[Secret]:
    """Parameters that groups have without their class. A group that gives it brings them out."""
    declared = [node.class_parameter for node in graph.nodes.values() if node.class_parameter]
    if not any(any(_parameters(names, by_class)) for by_class in declared):
        return set()
    return {
        secret
        for view in (graph.view(node) for node in graph.nodes.values() if node.kind == GROUP)
        for secret in _parameters(names, view.parameter)
        if not view.classes.get(secret.class_id)
    }


def _may_give(graph: Graph, names: frozenset[str], node: Node) -> bool:
    """From declarations alone, which spares resolving most groups."""
    return any(
        each.class_parameter or not names.isdisjoint(each.attribute) or config_data_of(each)
        for each in (node, *map(graph.nodes.__getitem__, graph.ancestors(node)))
    )


def _given(graph: Graph, names: frozenset[str], node: Node) -> set[Secret]:
    entry = graph.entry(node)
    attributes = entry["attribute"]
    found = {Secret("", name, values.identity(attributes[name])) for name in names & {*attributes}}
    found.update(_parameters(names, entry.get("class_parameter", {})))
    for each in (node, *map(graph.nodes.__getitem__, graph.ancestors(node))):
        found.update(_parameters(names, config_data_of(each)))
    return found


def _parameters(
    names: frozenset[str], by_class: Mapping[str, Mapping[str, values.Json]]
) -> Iterator[Secret]:
    for class_id, given in by_class.items():
        for name, value in given.items():
            if is_sensitive_parameter(names, class_id, name):
                yield Secret(class_id, name, values.identity(value))
