"""Findings across the fleet, each with the nodes that have it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from kvclass.code.environment import DEFAULT_ENVIRONMENT
from kvclass.fleet.code_findings import MISSING_PARAMETER, SCHEMA, Codes, Finding, Judge, Survey
from kvclass.fleet.turns import in_turns
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import HOST, Node

_NODES_PER_TURN = 1000
_MOST_SUGGESTIONS = 50  # Each looks through all the classes.

Causes = dict[Finding, list[str]]


class Cause(NamedTuple):
    finding: Finding
    message: str
    nodes: list[str]


def codes_in_use(codes: Codes, nodes: Iterable[Node]) -> Codes:
    """Environments that no node names are never parsed."""
    names = {node.environment for node in nodes} | {DEFAULT_ENVIRONMENT}
    return {name: codes[name] for name in codes if name in names}


def classes_given(nodes: Iterable[Node]) -> set[str]:
    return set().union(*{node.classes for node in nodes})


async def lots(nodes: list[Node], now: Survey, earlier: Survey) -> list[list[str]]:
    """The nodes' names, together where they have the same findings in both surveys."""
    alone: list[list[str]] = []
    by_parents: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    old, has_a_say = earlier.graph.nodes.get, now.has_a_say
    async for start in in_turns(range(0, len(nodes), _NODES_PER_TURN)):
        for node in nodes[start : start + _NODES_PER_TURN]:
            name = node.node_id
            if node.kind != HOST or old(name) is not node or has_a_say(node):
                alone.append([name])
            elif node.matched or not node.parent:
                by_parents[now.graph.parents(node)].append(name)
            else:
                by_parents[node.parent].append(name)
    parents: set[str] = set().union(*by_parents)
    # `default` may be new or gone, and then hosts have other parents than they had.
    heard = {
        name
        for name in parents
        if name == DEFAULT_GROUP or now.offers(name) or earlier.offers(name)
    }
    alike: defaultdict[object, list[str]] = defaultdict(list)
    for given, hosts in by_parents.items():
        alike[tuple(filter(heard.__contains__, given)), not given] += hosts
    return [*alone, *alike.values()]


def by_cause(alike: Mapping[frozenset[Finding], Collection[str]]) -> Causes:
    """The most widespread first."""
    causes: dict[Finding, list[str]] = {}
    for findings, names in alike.items():
        for finding in _as_told(findings):
            causes.setdefault(finding, []).extend(names)
    ranked = sorted(causes, key=lambda finding: (-len(causes[finding]), finding))
    return {finding: causes[finding] for finding in ranked}


def _as_told(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Wrong values that read alike are one cause, and so are all that one class misses."""
    missing: defaultdict[Finding, list[str]] = defaultdict(list)
    for finding in sorted(findings):
        if finding.kind == MISSING_PARAMETER:
            missing[finding._replace(parameter="")].append(finding.parameter)
        else:
            yield finding._replace(value=b"")
    yield from (one._replace(parameter=" ".join(names)) for one, names in missing.items())


async def in_fleet(judge: Judge, attributes: Iterable[str] = ()) -> list[Cause]:
    """Of hosts, and for schemas of groups too. The graph must not change meanwhile."""
    graph, nodes = judge.graph, judge.graph.nodes.values()
    classes = judge.doubtful_classes(classes_given(nodes), nodes)
    survey = Survey(judge, classes, judge.doubtful_attributes(attributes, nodes))
    alike: dict[frozenset[Finding], list[str]] = {}
    async for lot in in_turns(await lots(list(nodes), survey, survey)):
        node = graph.nodes[lot[0]]
        found = survey.of(node)
        if node.kind != HOST:
            found = frozenset(finding for finding in found if finding.kind == SCHEMA)
        alike.setdefault(found, []).extend(lot)
    return [
        Cause(
            finding, finding.message(judge.codes, suggest=rank < _MOST_SUGGESTIONS), sorted(names)
        )
        async for rank, (finding, names) in in_turns(enumerate(by_cause(alike).items()))
    ]
