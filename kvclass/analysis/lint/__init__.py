"""Finds what is allowed, but probably not meant."""

from collections.abc import Iterable

from kvclass.analysis.lint.checks import CHECKS, LintContext
from kvclass.analysis.lint.code import code_findings
from kvclass.analysis.lint.entries import EntryChecks
from kvclass.analysis.lint.facts import FACTER_NAMES
from kvclass.fleet.code_findings import Codes
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import GROUP, HOST, Document

_EXAMPLES = 5


async def lint(
    graph: Graph, codes: Codes, fact_names: Iterable[str] = (), hidden: frozenset[str] = frozenset()
) -> list[Document]:
    """`graph` must not change meanwhile. `fact_names` are facts beyond Facter's own."""
    graph = graph.side(())  # It is about declarations, so without staged edits.
    context = LintContext(graph, FACTER_NAMES.union(fact_names))
    entries = EntryChecks(graph, hidden)
    found = await code_findings(graph, codes)
    async for node in in_turns(graph.of_kind(GROUP) + graph.of_kind(HOST)):
        own = {(name, text) for name, check in CHECKS.items() for text in check(context, node)}
        for finding in own | entries.of(node):
            found.setdefault(finding, []).append(node.node_id)
    return [
        {"check": name, "message": message, "node": _shown(name, nodes), "count": len(nodes)}
        for (name, message), nodes in sorted(found.items())
    ]


def _shown(check: str, nodes: list[str]) -> list[str]:
    """Hosts in conflict are failing their runs, so examples of them are not enough."""
    return nodes if check == "pe-conflict" else nodes[:_EXAMPLES]
