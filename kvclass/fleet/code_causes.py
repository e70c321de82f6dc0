"""Findings across the fleet, each with the nodes that have it."""

from collections.abc import Collection, Iterable, Mapping

from kvclass.code.environment import DEFAULT_ENVIRONMENT
from kvclass.fleet.code_findings import SCHEMA, Codes, Finding, Judge, Survey
from kvclass.fleet.turns import in_turns
from kvclass.model.nodes import HOST, Node

Causes = dict[Finding, list[str]]


def codes_in_use(codes: Codes, nodes: Iterable[Node]) -> Codes:
    """Environments that no node names are never parsed."""
    names = {node.environment for node in nodes} | {DEFAULT_ENVIRONMENT}
    return {name: codes[name] for name in codes if name in names}


def classes_given(nodes: Iterable[Node]) -> set[str]:
    return set().union(*{node.classes for node in nodes})


def by_cause(alike: Mapping[frozenset[Finding], Collection[str]]) -> Causes:
    """The most widespread first. Wrong values that read alike are one cause."""
    causes: dict[Finding, list[str]] = {}
    for findings, names in alike.items():
        for finding in findings:
            causes.setdefault(finding._replace(value=b""), []).extend(names)
    ranked = sorted(causes, key=lambda finding: (-len(causes[finding]), finding))
    return {finding: sorted(causes[finding]) for finding in ranked}


async def in_fleet(judge: Judge, attributes: Iterable[str] = ()) -> Causes:
    """Of hosts, and for schemas of groups too. The graph must not change meanwhile."""
    nodes = judge.graph.nodes.values()
    classes = judge.doubtful_classes(classes_given(nodes), nodes)
    survey = Survey(judge, classes, judge.doubtful_attributes(attributes, nodes))
    alike: dict[frozenset[Finding], list[str]] = {}
    async for node in in_turns(nodes):
        found = survey.of(node)
        if node.kind != HOST:
            found = frozenset(finding for finding in found if finding.kind == SCHEMA)
        alike.setdefault(found, []).append(node.node_id)
    return by_cause(alike)
