"""Turns a write into the edits of a staged change, and holds large writes to those that exist."""

from collections.abc import Iterable, Iterator

from kvclass.changes.transition import Transition
from kvclass.errors import Conflict, Invalid, Outdated
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import Edit
from kvclass.model.nodes import GROUP, Document

_OF_GROUPS = ("class", "cancel", "attribute", "unset", "class_parameter", "environment")


def unstageable(what: str) -> Invalid:
    return Invalid(
        f"{what} cannot go in stages; those work for edits of hosts, and for the classes, "
        "cancels, attributes, unsets, class parameters and environment of groups"
    )


def of_items(graph: Graph, change: Iterable[Document]) -> dict[str, Edit]:
    """From the history items that the write would make. Refuses what cannot be staged."""
    items, edits = list(change), {}
    if any("renamed" in item for item in items):
        raise unstageable("a rename")
    for item in items:
        before, after = item["before"], item["after"]
        if "node_id" in item:
            edit = _checked(graph, item["node_id"], before, after)
            if any(edit):
                edits[item["node_id"]] = edit
        elif "attribute_id" in item:
            raise unstageable(f"changing the settings of the attribute {item['attribute_id']}")
        elif "class_id" in item and (before or after):
            raise unstageable(f"changing the settings of the class {item['class_id']}")
    return edits


def _checked(graph: Graph, name: str, before: Document | None, after: Document | None) -> Edit:
    if before is None or after is None:
        raise unstageable(f"{'creating' if before is None else 'deleting'} {name}")
    if name not in graph.nodes:
        raise Outdated(f"{name} changed while this write was being prepared; try again")
    # Rules decide `matched`, on both sides alike.
    edit = Edit(*({k: v for k, v in side.items() if k != "matched"} for side in (before, after)))
    for key in sorted({*edit.before, *edit.after}):
        if key == "kind" or (graph.nodes[name].kind == GROUP and key not in _OF_GROUPS):
            raise unstageable(f"changing the {key} of {name}")
    return edit


def of_transition(transition: Transition) -> dict[str, Edit]:
    if transition.changes_settings:
        raise unstageable("changing the settings of a class or an attribute")
    return of_items(transition.before, _items(transition, transition.changed_nodes))


def _items(transition: Transition, names: Iterable[str]) -> Iterator[Document]:
    for name in names:
        old, new = transition.before.nodes.get(name), transition.after.nodes.get(name)
        before, after = Edit.between(old, new) if old and new else (old and {}, new and {})
        yield {"node_id": name, "before": before, "after": after}


def withdrawals(transition: Transition, *, override: bool) -> list[Document]:
    """The history items that end the staged changes in its way, if `override` allows that.

    Lua refuses the same, but only at the step that meets one, when others are already written.
    """
    found = []
    for change_id, staged in transition.before.staged.items():
        names = (staged.edits.keys() | staged.moved.keys()) & set(transition.changed_nodes)
        for item in _items(transition, sorted(names)):
            name, edit = item["node_id"], staged.edits.get(item["node_id"], Edit({}, {}))
            if item["after"] is None:
                clashes = transition.before.passes_on(name)
            else:
                written = Edit(item["before"], item["after"]).declarations()
                clashes = any(edit) and bool(written & {*edit.declarations(), ("kind", "")})
            if clashes and not override:
                raise Conflict(
                    f"the staged change {change_id} edits the same declarations of {name}; wait "
                    "for it or abort it, or withdraw it with this write: override=true",
                    change_id=change_id,
                )
            if clashes:
                found.append({"staged_id": change_id, "before": staged.document(), "after": None})
                break
    return found
