"""The hosts that a write changes only later: when a rollout or an expiry has come or gone.

Those steps need no approval. So a write that brings hosts under one must answer for them.
"""

from kvclass.changes import permanent
from kvclass.changes.base import Context, Outlook
from kvclass.history.preview import preview
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import possible_sides
from kvclass.model.nodes import HOST
from kvclass.store.changes import ChangeStore

# What these would put back may not be in the graphs, which can be a part of the fleet.
_OF_THE_HIERARCHY = ("kind", "parent", "name", "match", "unclassified")


async def affected_later(context: Context, outlook: Outlook, hosts: set[str]) -> set[str]:
    """`hosts` are those below the nodes that it edits."""
    before, after, impact = outlook.before, outlook.after, outlook.impact
    sides = possible_sides(after.staged) if after.staged else []
    pairs = [(before.side(side), after.side(side)) for side in sides]
    above_before, above_after = _above(before, impact.reached), _above(after, impact.reached)
    temporary = await ChangeStore(context.follower.store).temporary(above_before | above_after)
    if any("parent" in temporary[name] for name in temporary.keys() - above_before):
        return hosts
    olds = {
        name: {k: v for k, v in permanent.old_texts(held).items() if k not in _OF_THE_HIERARCHY}
        for name, held in temporary.items()
        if name in before.nodes and name in after.nodes
    }
    if olds:
        old, new = before.copy(), after.copy()
        for graph in (old, new):
            graph.apply(permanent.items_for(graph, olds))
        pairs.append((old, new))
    found: set[str] = set()
    for old, new in pairs:
        found.update((await preview(old, new, impact, outlook.renames, examples=0)).affected)
    return found


async def returning(context: Context, outlook: Outlook) -> set[str]:
    """The nodes that expiries will put back under those that it edits, with their descendants."""
    changes, below = ChangeStore(context.follower.store), set(outlook.impact.reached)
    newest = below
    while more := await changes.returning_to(newest) - below:
        newest = context.graph.reached_by(more) - below
        below |= newest
    return below - outlook.impact.reached


def hosts_among(graph: Graph, names: set[str]) -> set[str]:
    return {name for name in names if name in graph.nodes and graph.nodes[name].kind == HOST}


def _above(graph: Graph, names: set[str]) -> set[str]:
    """The nodes that any of them inherits from."""
    parents = {it for name in names & graph.nodes.keys() for it in graph.parents(graph.nodes[name])}
    return parents.union(*(graph.ancestors(graph.nodes[name]) for name in parents))
