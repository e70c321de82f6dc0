"""Makes each imported host resolve to what its source gives it, and proves that it does."""

from collections.abc import Mapping
from typing import NamedTuple

from kvclass.errors import KvclassError, some
from kvclass.formats.documents import read_node
from kvclass.importers.plan import Input, Stored
from kvclass.inheritance import hierarchy_checks
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.hierarchy import Hierarchy
from kvclass.inheritance.resolver import UNSET, lay
from kvclass.model import names, values
from kvclass.model.names import DEFAULT_GROUP
from kvclass.model.nodes import HOST, AttributeSettings, Document, Node
from kvclass.model.values import Json
from kvclass.sources.declarations import Declaration, declarations_of, in_words, node_of, opposite

_RESOLVED_KEYS = ("class", "attribute", "class_parameter", "environment")

Result = dict[Declaration, Json]


class Overrides(NamedTuple):
    verified: int  # Hosts.
    by_host: dict[str, list[str]]
    warnings: list[str]


def reconcile(
    given: Input, expected: Mapping[str, Document], store: Stored, around: Mapping[str, Node]
) -> Overrides:
    """Changes `given`. `around` has the stored nodes as they will be, if it does not name them.

    Rule groups play no part, nor does what others declared on an imported node.
    """
    hierarchy = _sound_hierarchy(given, store, around) if expected else None
    if hierarchy is None:
        return Overrides(0, {}, [])
    graph, depth = Graph(hierarchy.nodes.values(), None, _merges(given, store)), hierarchy.depth
    by_host, under_default = {}, []
    # A host may be another's parent, which then inherits its overrides too.
    for spelling in sorted(expected, key=lambda name: depth.get(names.fold(name), 0)):
        entry = given.nodes.get(names.fold(spelling))
        if entry is None or not isinstance(entry.item, Node):
            given.mistakes.append(f"{spelling}: the source has this host, but no document for it")
            continue
        node, where = graph.nodes[entry.item.node_id], entry.source.where
        try:
            wanted = declarations_of(read_node(_resolved_part(expected[spelling]), node.node_id))
        except KvclassError as error:
            given.mistakes.append(f"{where}: {error.detail}")
            continue
        wanted = {it: value for it, value in wanted.items() if _counts(it, wanted)}
        if not (differing := _differences(_result(graph, node), wanted)):
            continue
        node = _overridden(graph, node, wanted, differing)
        if left := _differences(_result(graph, node), wanted):
            given.mistakes += (f"{where}: {node.node_id}: {_why(graph, it)}" for it in left)
            continue
        given.put(node, where)
        graph.add(node)  # Its view is not remembered yet: its children come later.
        by_host[node.node_id] = [
            in_words(it if it in wanted else opposite(it) or it) for it in differing
        ]
        if not node.parent and graph.has_default and DEFAULT_GROUP not in given.nodes:
            under_default.append(node.node_id)
    warnings = [
        f"the store's group {DEFAULT_GROUP} reaches hosts without a parent, so overrides undo what"
        f" it gives {some(under_default)}"
    ]
    return Overrides(len(expected), by_host, warnings if under_default else [])


def _sound_hierarchy(given: Input, store: Stored, around: Mapping[str, Node]) -> Hierarchy | None:
    nodes = {name: node for name, node in around.items() if name not in given.nodes}
    where = {}
    for node, place in given.puts():
        old = store.nodes.get(node.node_id)
        nodes[node.node_id] = node._replace(kind=node.kind or (old.kind if old else HOST))
        where[node.node_id] = place
    if given.mistakes:
        return None
    hierarchy = Hierarchy(nodes)
    given.mistakes += hierarchy_checks.mistakes(Hierarchy({}), hierarchy, where, ())
    return None if given.mistakes else hierarchy


def _merges(given: Input, store: Stored) -> dict[str, Document]:
    merges = {
        it["attribute_id"]: it.get("merge") for it in store.settings.values() if "merge" in it
    }
    for item, _ in given.settings.values():
        if isinstance(item, AttributeSettings) and item.merge:
            merges[item.attribute_id] = item.merge
    return {name: {"merge": merge} for name, merge in merges.items() if merge != "replace"}


def _resolved_part(document: Document) -> Document:
    return {key: document[key] for key in _RESOLVED_KEYS if key in document}


def _counts(declaration: Declaration, wanted: Result) -> bool:
    return declaration[0] != "class_parameter" or ("class", declaration[1]) in wanted


def _result(graph: Graph, node: Node) -> Result:
    entry = graph.entry(node)
    return declarations_of(Node.from_stored({"node_id": "", **_resolved_part(entry)}))


def _differences(result: Result, wanted: Result) -> list[Declaration]:
    """The order of a hash's keys is no difference: some tools sort them on the way out."""
    return [
        it
        for it, value in wanted.items()
        if it not in result
        or (value is not result[it] and values.identity(value) != values.identity(result[it]))
    ] + [it for it in result if it not in wanted and _counts(it, wanted)]


def _overridden(graph: Graph, node: Node, wanted: Result, differing: list[Declaration]) -> Node:
    inherited = lay(graph.inherited(node), graph.merges)
    declared = declarations_of(node)
    for it in differing:
        if it in wanted:
            declared[it] = wanted[it]
            declared.pop(opposite(it), None)
            continue
        declared.pop(it, None)
        if (it[0] == "class" and inherited.classes.get(it[1])) or (
            it[0] == "attribute" and inherited.attribute.get(it[1], UNSET) is not UNSET
        ):
            declared[opposite(it)] = True
    return node_of(node.node_id, node.kind, declared)


def _why(graph: Graph, declaration: Declaration) -> str:
    what = in_words(declaration)
    if declaration[0] == "attribute" and declaration[1] in graph.merges:
        merge = graph.attribute_settings[declaration[1]]["merge"]
        return f"{what} would differ from the source's, because it is set to `merge: {merge}`"
    return f"it would inherit {what}, which the source does not give it and no override removes"
