"""What a node would inherit with other parents, for a form that has not been saved."""

from collections.abc import Iterator

from kvclass.analysis.trace import Trace, words
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET
from kvclass.model.nodes import Document, Node


def inherited_by(graph: Graph, draft: Node) -> Document:
    """Of the draft's own declarations only `attribute` counts, for the values that merge."""
    known = tuple(name for name in draft.parent if name in graph.nodes)
    graph = graph.side(graph.changes_of(draft.node_id))
    # Under no name, so that a parent which descends from the stored node makes no cycle.
    bare = Node("", draft.kind, known, matched=draft.matched)
    trace = Trace(graph, bare)
    under = trace.views[""].attribute
    merged = {
        name: result
        for name, own in draft.attribute.items()
        if name in graph.merges
        and name in under
        and (result := graph.merges[name](under[name], own)) is not own
    }
    return {
        "parent": list(graph.parents(bare)),
        "matched": [name for name in draft.matched if name not in known],
        "missing": [name for name in draft.parent if name not in known],
        "inherited": list(_items(trace)),
        "merged": merged,
    }


def _items(trace: Trace) -> Iterator[Document]:
    for subject, word in words(trace.views[""]):
        if word is not UNSET and (word or subject.field != "class"):
            yield subject._asdict() | {"value": word, "source": trace.sources(subject)}
