"""Warnings about the rules that a write has set."""

import contextlib
from collections.abc import Sequence

from kvclass.changes.base import Context
from kvclass.errors import KvclassError
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Node
from kvclass.query.rule import parse_rule
from kvclass.search.doubts import rule_doubts

# Each new path is read from the facts of the whole fleet.
_MOST_RULES = 20


def new_rules(before: Graph, nodes: Sequence[Node]) -> dict[str, str]:
    """Each group's new match."""
    return {
        node.node_id: node.match
        for node in nodes
        if node.match and node.match != before.nodes.get(node.node_id, Node("")).match
    }


async def warn_of_rules(context: Context, rules: dict[str, str]) -> None:
    with contextlib.suppress(KvclassError):  # The write stands all the same.
        async with context.index.snapshot(context.who) as (snapshot, _):
            for name, match in list(rules.items())[:_MOST_RULES]:
                found = await rule_doubts(snapshot, parse_rule(match))
                context.warn(*(f"the match of {name}: {doubt}" for doubt in found))
