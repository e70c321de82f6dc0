"""Why a node resolves as it does."""

from collections.abc import Iterator, Mapping

from kvclass.analysis.explain_rules import matched_rules, missed_rules
from kvclass.analysis.trace import Subject, Trace, words
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET
from kvclass.inheritance.staged import Edit, edited
from kvclass.model import values
from kvclass.model.nodes import GROUP, Document, Node
from kvclass.model.values import Json
from kvclass.query.evaluate import Lookup

_GIVERS_NAMED = 20


def explain(
    graph: Graph,
    node: Node,
    class_name: str | None = None,
    key: str | None = None,
    facts: Lookup | None = None,
) -> Document:
    """`class_name` keeps a class and its parameters, `key` whatever goes by that name.

    Without `facts`, rules are given but not their conditions.
    """
    staged = {key: graph.staged[key].edits for key in graph.changes_of(node.node_id)}
    fleet, stored = graph, node
    graph, node = fleet.seen_by(stored)
    trace = Trace(graph, node)
    resolved = dict(words(trace.views[node.node_id]))
    subjects = set(resolved)
    if class_name or key:
        subjects = {s for s in subjects if _is_asked(s, class_name, key)}
        if class_name:
            subjects.add(Subject("class", class_name))
        if key and not any(_is_asked(s, None, key) for s in subjects):
            subjects.update(_meanings(graph, key))
    # A parameter counts only while the node is in its class, so that is part of the answer.
    subjects |= {Subject("class", s.name) for s in subjects if s.field == "class_parameter"}
    found: Document = {"node_id": node.node_id, "class": [], "attribute": [], "class_parameter": []}
    for subject in sorted(subjects):
        item: Document = {"name": subject.name}
        if subject.parameter:
            item["parameter"] = subject.parameter
        if subject in resolved:
            item |= _outcome(subject, resolved) | _reasons(graph, trace, subject, resolved[subject])
            for declaration in (item["winner"], *item["overrode"], *item.get("merged", ())):
                declaration |= _staged_by(staged, subject, declaration["node_id"])
        else:
            item |= {"state": "absent", "winner": None, "overrode": []}
            if class_name or key:
                item |= _givers(graph, subject)
        if (class_name or key) and item["state"] in ("absent", "cancelled", "unset"):
            item |= missed_rules(graph, node, subject, facts)
        if subject.field == "environment":
            found["environment"] = item
        else:
            found[subject.field].append(item)
    if staged and (class_name or key):
        # A change may have taken away the last word on a subject.
        declared = (subject for subject, _ in words(fleet.side(()).view(stored)))
        subjects |= {s for s in declared if _is_asked(s, class_name, key)}
        staged = {
            change_id: edits
            for change_id, edits in staged.items()
            if any(_edits(edits[n], s) for n in edits.keys() & trace.views.keys() for s in subjects)
            or _moves(fleet, stored, change_id, subjects, resolved)
        }
    if staged:
        found["staged"] = [
            {"change_id": key, "node": sorted(edits.keys() & trace.views.keys())}
            for key, edits in sorted(staged.items())
        ]
    found["rule"] = matched_rules(graph, node, facts)
    found["ancestry"] = [_links(graph, graph.nodes[name]) for name in reversed(trace.views)]
    return found


def _staged_by(staged: dict[str, Mapping[str, Edit]], subject: Subject, name: str) -> Document:
    for key, edits in staged.items():
        if name in edits and _edits(edits[name], subject):
            return {"staged": key}
    return {}


def _edits(edit: Edit, subject: Subject) -> bool:
    field, name, parameter = subject
    if field == "class_parameter":  # An edit holds all of a class's parameters if any differs.
        return _differ(*(side.get(field, {}).get(name, {}).get(parameter, UNSET) for side in edit))
    return (field, "" if field == "environment" else name) in edit.declarations()


def _moves(
    fleet: Graph, node: Node, change_id: str, subjects: set[Subject], resolved: dict[Subject, Json]
) -> bool:
    """Whether the change gives the host other parents, and so another word on some subject."""
    edit = fleet.staged[change_id].edits.get(node.node_id)
    if not edit or ("parent", "") not in edit.declarations():
        return False
    others = tuple(key for key in fleet.changes_of(node.node_id) if key != change_id)
    unmoved = edited(node, (fleet.staged[key] for key in others))
    without = dict(words(Trace(fleet.side(others), unmoved).views[node.node_id]))
    return any(_differ(without.get(s, UNSET), resolved.get(s, UNSET)) for s in subjects)


def _is_asked(subject: Subject, class_name: str | None, key: str | None) -> bool:
    if subject.field in ("attribute", "environment"):
        return subject.name == key
    bare = key and key.removeprefix("::")
    return subject.name in (class_name, bare) or (
        bool(subject.parameter) and bare == f"{subject.name}::{subject.parameter}"
    )


def _meanings(graph: Graph, key: str) -> list[Subject]:
    """What a key that the node lacks is elsewhere in the fleet; else a class and an attribute."""
    bare = key.removeprefix("::") or key
    usual = [Subject("class", bare), Subject("attribute", key)]
    owner, _, parameter = bare.rpartition("::")
    others = [Subject("class_parameter", owner, parameter)] if owner else []
    if key == "environment":
        others.append(Subject(key, key))
    return [subject for subject in usual + others if any(_declarers(graph, subject))] or usual


def _declarers(graph: Graph, subject: Subject) -> Iterator[Node]:
    nodes, (field, name, parameter) = graph.nodes.values(), subject
    if field == "class":
        return (node for node in nodes if name in node.classes)
    if field == "class_parameter":
        return (node for node in nodes if parameter in node.class_parameter.get(name, ()))
    if field == "environment":
        return (node for node in nodes if node.environment)
    return (node for node in nodes if name in node.attribute)


def _givers(graph: Graph, subject: Subject) -> Document:
    declarers = list(_declarers(graph, subject))
    groups = sorted(node.node_id for node in declarers if node.kind == GROUP)
    counts = {"groups": len(groups), "hosts": len(declarers) - len(groups)}
    return {"elsewhere": {"group": groups[:_GIVERS_NAMED], **counts}}


def _outcome(subject: Subject, resolved: dict[Subject, Json]) -> Document:
    word = resolved[subject]
    if subject.field == "class":
        return {"state": "member" if word else "cancelled"}
    if word is UNSET:
        return {"state": "unset"}
    is_idle = subject.parameter and not resolved.get(Subject("class", subject.name))
    return {"state": "inactive" if is_idle else "set", "value": word}


def _reasons(graph: Graph, trace: Trace, subject: Subject, final: Json) -> Document:
    declared, sources = trace.declared[subject], trace.sources(subject)
    *merged, winner = (
        _declaration(subject, name, declared[name]) | {"path": trace.path(subject, name)}
        for name in sources
    )
    standing = set(sources)
    overrode = [
        _declaration(subject, name, declared[name])
        | {
            "by": defeat.by,
            "at": defeat.at,
            "through": defeat.through,
            "undone": defeat.is_comeback
            and defeat.by in standing
            and _differ(declared[name], final),
        }
        for name, defeat in reversed(trace.defeats.get(subject, {}).items())
        if name not in standing
    ]
    reasons: Document = {"winner": winner, "overrode": overrode}
    if merged:
        reasons |= {
            "merge": graph.attribute_settings[subject.name]["merge"],
            "merged": merged[::-1],
        }
    return reasons


def _differ(left: Json, right: Json) -> bool:
    return left is not right and (left is UNSET or right is UNSET or not values.same(left, right))


def _declaration(subject: Subject, node_id: str, word: Json) -> Document:
    if subject.field == "class":
        return {"node_id": node_id, "action": "give" if word else "cancel"}
    if word is UNSET:
        return {"node_id": node_id, "action": "unset"}
    return {"node_id": node_id, "action": "set", "value": word}


def _links(graph: Graph, node: Node) -> Document:
    def link(name: str) -> str:
        return "declared" if name in node.parent else "matched" if node.matched else "default"

    parents = [{"node_id": name, "link": link(name)} for name in graph.parents(node)]
    return {"node_id": node.node_id, "kind": node.kind, "parent": parents}
