"""Reads staged changes that someone may have edited by hand, and says what is wrong with them."""

from collections.abc import Iterator

import orjson

from kvclass.analysis.check.soundness import Problem
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import Edit, Staged
from kvclass.model import values
from kvclass.model.nodes import HOST, Document, Node
from kvclass.store.inspection import Inspection, Mend
from kvclass.store.store import Damaged


async def read(inspection: Inspection, change_id: str) -> Document:
    """As the history item that makes it. Raises Damaged if it cannot be read."""
    edits_key, reached_key = f"staged_edits:{change_id}", f"reached:{change_id}"
    for key, expected in ((edits_key, "hash"), (reached_key, "set")):
        if (found := await inspection.type_of(key)) not in (expected, "none"):
            raise Damaged(f"{key} is a {found}, not a {expected}")
    by_text: dict[str, list[str]] = {}
    for name, text in (await inspection.hash_of(edits_key)).items():
        by_text.setdefault(text, []).append(name)
    edits = []
    for text, names in by_text.items():
        try:
            edit = Edit(**orjson.loads(text))
            edit.applied_to(Node("")).document()
        except (ValueError, TypeError, AttributeError):
            raise Damaged(f"the edit of {names[0]} is not a `before` and an `after`") from None
        edits.append({"node": names, **edit._asdict()})
    whole = {"edit": edits, "reached": await inspection.set_of(reached_key)}
    return {"staged_id": change_id, "before": None, "after": whole}


def problems(graph: Graph, change_id: str, change: Staged) -> Iterator[Problem]:
    key = f"reached:{change_id}"
    for name in sorted(change.reached):
        if graph.nodes.get(name, Node(name)).kind != HOST:
            mend = Mend("remove", key, name)
            yield Problem(f"{key} holds {name}, which is no host", "staged", "", mend)
    key = f"staged_edits:{change_id}"
    for name, edit in change.edits.items():
        if name not in graph.nodes:
            mend = Mend("forget", key, name)
            yield Problem(f"{key} holds {name}, which is no node", "staged", "", mend)
        elif not _fits(graph.nodes[name], edit):
            sentence = f"{name} is not as the staged change {change_id} found it; abort the change"
            yield Problem(sentence, "staged")
    for name in sorted(change.moved.keys() - graph.nodes.keys()):
        sentence = f"the staged change {change_id} moves hosts under {name}, which does not exist"
        yield Problem(sentence, "staged")


def _fits(node: Node, edit: Edit) -> bool:
    undone = Edit(edit.after, edit.before).applied_to(node)
    return values.same(undone.document(), node.document())
