"""PE's account of how a host came by its classification."""

from collections.abc import Collection

from kvclass.facts.subject import subject
from kvclass.inheritance.graph import Graph
from kvclass.model import values
from kvclass.model.nodes import Document, Node
from kvclass.model.values import Json
from kvclass.pe import rules
from kvclass.pe.classification import classification, leaves_of, nested, offers
from kvclass.pe.groups import Setting, settings
from kvclass.pe.nodes import group_id_of
from kvclass.pe.tree import Tree
from kvclass.render.puppet import TAGS_PARAMETER

_GIVEN = ("environment", "variables", "classes", "config_data")
_CLASS_SOURCES = "puppetlabs.classifier/sources"


def explanation(
    graph: Graph, node: Node, disputed: Collection[Setting], facts: Document, trusted: Document
) -> Document:
    """`disputed` is what the host's groups are in conflict over, which redaction could hide."""
    tree, lookup = Tree(graph.nodes), subject(node.node_id, facts, trusted)
    leaves = leaves_of(tree, node)
    matching = {group["id"]: group for leaf in leaves for group in tree.lineage(leaf)}
    own = {
        "environment": node.environment,
        "variables": dict(node.attribute),
        "classes": {name: dict(node.class_parameter.get(name, {})) for name in node.classes},
    }
    document = {
        "node_as_received": {"name": node.node_id, "fact": facts, "trusted": trusted},
        "match_explanations": {
            key: rules.explain(group["rule"], lookup)
            for key, group in matching.items()
            if "rule" in group
        },
        "leaf_groups": {leaf["id"]: leaf for leaf in leaves},
        "inherited_classifications": {
            leaf["id"]: {key: tree.with_inherited(leaf).get(key, {}) for key in _GIVEN}
            for leaf in leaves
        },
        "individual_classification": {key: value for key, value in own.items() if value},
    }
    if disputed:
        offered = offers(tree, leaves)
        return document | {"conflicts": nested(it for it in offered.items() if it[0] in disputed)}
    answer = classification(graph, node, graph.classified(node))
    if not answer["parameters"][TAGS_PARAMETER]:
        del answer["parameters"][TAGS_PARAMETER]  # Nothing gave it, so there is nothing to explain.
    final = {**answer, "variables": answer["parameters"]}
    final = {key: final[key] for key in _GIVEN if key in final}
    sources = _sources(graph, node, tree, final)
    return document | {"final_classification": final, "classification_sources": sources}


def conflict_details(graph: Graph, node: Node, disputed: Collection[Setting]) -> Document:
    """For a failed lookup. It only names the groups, which its caller may not get to read."""
    tree = Tree(graph.nodes)

    def brief(offer: Document) -> Document:
        sides = ("from", "defined_by")
        return offer | {side: {key: offer[side][key] for key in ("id", "name")} for side in sides}

    offered = offers(tree, leaves_of(tree, node))
    return nested((key, list(map(brief, offered[key]))) for key in offered if key in disputed)


def _sources(graph: Graph, node: Node, tree: Tree, final: Document) -> Document:
    """A value that no matching PE group gives has no sources: it is from elsewhere in kvclass."""
    offered = offers(tree, leaves_of(tree, node))

    def sourced(setting: Setting, value: Json) -> Document:
        ids = {
            offer["defined_by"]["id"]
            for offer in offered.get(setting, ())
            if values.same(offer["value"], value)
        }
        return {"value": value, "sources": sorted(ids)}

    found = nested((setting, sourced(setting, value)) for setting, value in settings(final))
    above = [graph.nodes[name] for name in sorted(graph.ancestors(node))]
    for name in final["classes"]:
        givers = [group_id_of(group.node_id) for group in above if name in group.classes]
        by_class = found.setdefault("classes", {})
        by_class.setdefault(name, {})[_CLASS_SOURCES] = [key for key in givers if key]
    return found
